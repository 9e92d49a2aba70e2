//! An entry's fields as JSON, each after a comma.
//!
//! The two entries of each call are written field by field, which is faster than
//! `serde_json` and gives the same bytes. A field that is added must be named here to compile.

use doorman_core::ledger::{Call, Dispatch, Entry, Origin, Service, Target};
use doorman_core::{Format, Funding, Tally};
use serde::Serialize;

use super::value::{BySerde, Value as _};

/// Writes each variable under its own name, unless it is `None`.
macro_rules! put {
    ($out:ident: $($field:ident),*) => {
        $($field.put(concat!(",\"", stringify!($field), "\":"), $out);)*
    };
}

pub(super) fn write(entry: &Entry, out: &mut Vec<u8>) {
    match entry {
        Entry::Dispatch(dispatch) => write_dispatch(dispatch, out),
        Entry::Call(call) => write_call(call, out),
        other => flattened(other, out),
    }
}

fn write_dispatch(dispatch: &Dispatch, out: &mut Vec<u8>) {
    let Dispatch {
        origin,
        target,
        service,
        attempt,
        reserved_usd,
        spent_usd,
        credential,
        credential_version,
        sanitized_outbound,
        tally,
        wave_id,
        config,
    } = dispatch;
    let (entry_type, spent_usd) = ("dispatch", Some(*spent_usd).filter(|spent| !spent.is_zero()));
    put!(out: entry_type);
    write_origin(origin, out);
    write_target(target, out);
    write_service(service, out);
    put!(out: attempt, reserved_usd, spent_usd, credential, credential_version, sanitized_outbound);
    write_tally(tally, out);
    let wave_id = wave_id.map(BySerde);
    put!(out: wave_id, config);
}

fn write_call(call: &Call, out: &mut Vec<u8>) {
    let Call {
        origin,
        target,
        service,
        tier_unconfirmed,
        unknown_provider_tier,
        provider_request_id,
        tier_outcome,
        downgrade_reason,
        rollout,
        replay_of,
        dropped,
        input_tokens,
        output_tokens,
        estimated_cost_usd,
        settled_cost_usd,
        cost_basis,
        inference_ms,
        latency_ms,
        retries,
        sanitized_outbound,
        tally,
        job,
        completion_status,
        error_code,
        error_message,
    } = call;
    let (entry_type, tier_unconfirmed) = ("call", tier_unconfirmed.then_some(true));
    let (downgrade_reason, dropped) = (downgrade_reason.as_deref(), unless_empty(dropped));
    let (rollout, cost_basis) = (rollout.as_ref().map(BySerde), cost_basis.map(BySerde));
    let (completion_status, error_code) = (BySerde(completion_status), error_code.map(BySerde));
    put!(out: entry_type);
    write_origin(origin, out);
    target.iter().for_each(|target| write_target(target, out));
    service.iter().for_each(|service| write_service(service, out));
    put!(out: tier_unconfirmed, unknown_provider_tier, provider_request_id, tier_outcome, downgrade_reason);
    put!(out: rollout, replay_of, dropped, input_tokens, output_tokens, estimated_cost_usd);
    put!(out: settled_cost_usd, cost_basis, inference_ms, latency_ms, retries, sanitized_outbound);
    write_tally(tally, out);
    job.iter().for_each(|job| flattened(job, out));
    put!(out: completion_status, error_code, error_message);
}

fn write_origin(origin: &Origin, out: &mut Vec<u8>) {
    let Origin {
        request_id,
        route,
        module_id,
        api_key_id,
        workflow,
        end_user_id,
        record_ids,
        archive_name,
        model_alias,
        requested_gateway_tier,
        job_id,
        batch_id,
    } = origin;
    let (job_id, batch_id) = (job_id.map(BySerde), batch_id.map(BySerde));
    let record_ids = unless_empty(record_ids);
    let route = (*route != Format::Chat).then(|| route.as_str());
    put!(out: request_id, route, module_id, api_key_id, workflow, end_user_id, record_ids);
    put!(out: archive_name, model_alias, requested_gateway_tier, job_id, batch_id);
}

fn write_target(target: &Target, out: &mut Vec<u8>) {
    let Target { deployment, model, compute_tier, selected_provider, region } = target;
    put!(out: deployment, model, compute_tier, selected_provider, region);
}

fn write_service(service: &Service, out: &mut Vec<u8>) {
    let Service { selected_gateway_tier, selected_provider_tier, billing_line, funding } = service;
    let Funding { budget, override_id } = funding;
    let budget = budget.map(BySerde);
    put!(out: selected_gateway_tier, selected_provider_tier, billing_line, budget, override_id);
}

fn write_tally(tally: &Tally, out: &mut Vec<u8>) {
    if *tally != Tally::default() {
        flattened(tally, out);
    }
}

/// The braces of `object` give way, so that its fields join the line's.
fn flattened(object: &impl Serialize, out: &mut Vec<u8>) {
    let brace = out.len();
    BySerde(object).write(out);
    out[brace] = b',';
    out.pop();
}

fn unless_empty<T>(items: &[T]) -> Option<BySerde<&[T]>> {
    (!items.is_empty()).then_some(BySerde(items))
}

#[cfg(test)]
mod tests {
    use doorman_core::RequestId;
    use doorman_core::jobs::{BatchId, JobId, WaveId};
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn any_entry_is_written_as_serde_writes_it() {
        let needed = json!({
            "request_id": RequestId::random(), "api_key_id": "k", "deployment": "d\\", "model": "m", "compute_tier": "burst",
            "selected_provider": "p", "selected_gateway_tier": "interactive_fast", "selected_provider_tier": "fast",
            "attempt": 2, "reserved_usd": "12.5", "sanitized_outbound": true, "config": "c",
            "tier_outcome": "queued", "settled_cost_usd": "0", "retries": 1, "completion_status": "ok",
        });
        let Value::Object(optional) = json!({
            "route": "count_tokens", "module_id": "a", "workflow": "w", "end_user_id": "\"ñ\"\n", "record_ids": ["r", "\\"], "archive_name": "n",
            "model_alias": "x", "requested_gateway_tier": "reserved_capacity", "region": "eu", "billing_line": "b",
            "budget": "premium", "override_id": "o", "spent_usd": "0.000000000001", "credential": "s", "credential_version": 3,
            "sanitized_counts": {"email": 2}, "unscanned": ["image"], "tier_unconfirmed": true, "unknown_provider_tier": "u",
            "provider_request_id": "i\t", "downgrade_reason": "why", "rollout": {"mode": "shadow", "cohort": true},
            "replay_of": RequestId::random(), "dropped": [{"deployment": "e", "reason": "r"}], "input_tokens": 4,
            "output_tokens": 5, "estimated_cost_usd": "1", "cost_basis": "reserved", "inference_ms": 6, "latency_ms": 7,
            "job_id": JobId::next(), "batch_id": BatchId::next(), "wave_id": WaveId::next(),
            "accepted_at": "2027-01-02T00:00:00Z", "ingestion_status": "unsent",
            "error_code": "overloaded", "error_message": "It said \"no\".",
        }) else {
            unreachable!()
        };
        let choices =
            optional.iter().map(|one| vec![one]).chain([Vec::new(), optional.iter().collect()]);
        for (chosen, entry_type) in
            choices.flat_map(|chosen| [(chosen.clone(), "dispatch"), (chosen, "call")])
        {
            let mut fields = needed.clone();
            fields["entry_type"] = entry_type.into();
            chosen.into_iter().for_each(|(name, value)| fields[name] = value.clone());
            let entry: Entry = serde_json::from_str(&fields.to_string()).unwrap();
            let (mut own, mut by_serde) = (Vec::new(), Vec::new());
            write(&entry, &mut own);
            flattened(&entry, &mut by_serde);
            assert_eq!(String::from_utf8(own), String::from_utf8(by_serde));
        }
    }
}
