//! Promise 5: budgets are hard. And nothing runs or bills twice.

use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::rig::{
    Call, Capacity, Door, Provider, Response, Upstream, assert_has, config, eventually,
};

fn standard(call: Call) -> Call {
    call.header("x-doorman-tier", "interactive_standard")
}

fn on_sol(provider: &Provider, change: (&str, &str)) -> String {
    provider.config(&[("[\"luna\"]", "[\"sol\"]"), change])
}

#[test]
fn a_thousand_calls_at_once_never_pass_a_small_budget() {
    let hard = rustix::process::getrlimit(rustix::process::Resource::Nofile).maximum;
    rustix::process::setrlimit(
        rustix::process::Resource::Nofile,
        rustix::process::Rlimit { current: hard, maximum: hard },
    )
    .unwrap();
    let provider = Provider::start();
    let door = Door::with(&on_sol(&provider, ("\"200\"", "\"0.105\"")));
    let call = standard(door.chat("assistant"));
    let callers: Vec<_> = (0..1000).map(|_| call.begin()).collect();
    let statuses: Vec<_> =
        callers.into_iter().map(|caller| Response::read(caller).status()).collect();
    // Each costs $0.01002.
    assert_eq!(
        (statuses.iter().filter(|status| **status == 200).count(), provider.chats().len()),
        (10, 10)
    );
    assert!(statuses.iter().all(|status| [200, 402, 429].contains(status)));
}

#[test]
fn every_cap_stops_calls_and_still_does_after_a_restart() {
    let same = ("\"200\"", "\"200\"");
    for (change, options, named) in [
        (("\"200\"", "\"0.015\""), "", "monthly budget of the module `support`"),
        (
            ("\"200\"", "\"200\"\ndaily_budget_usd = 0.015"),
            "",
            "daily budget of the module `support`",
        ),
        (("\"500\"", "\"0.015\""), "", "monthly budget of external compute"),
        (same, "--daily-budget 0.015", "daily budget of this key"),
        (same, "--monthly-budget 0.015", "monthly budget of this key"),
    ] {
        let provider = Provider::start();
        let mut door = Door::with(&on_sol(&provider, change));
        door.key = door
            .admin(format!("key create --module support --workflow reply {options}").trim_end());
        standard(door.chat("assistant")).send().ok();
        for _ in 0..2 {
            let message = standard(door.chat("assistant")).send().refused(402, "budget_exhausted");
            assert!(
                message.contains(named) && message.contains("$0.01002 is spent and $0 is held"),
                "{message}"
            );
            door.stop();
            door.start_again();
        }
    }
}

#[test]
fn a_keys_premium_budget_and_the_burst_budget_are_caps_too() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let voice = door.caller("voice_loop", "--premium-daily-budget 0.03");
    voice.send().ok();
    assert!(
        voice
            .send()
            .refused(402, "voice_capacity_unavailable")
            .contains("daily premium budget of this key")
    );

    let burst = config(&Upstream::answering()).replace("\"local\"", "\"burst\"")
        + "[burst]\nmonthly_budget_usd = 0.1";
    assert!(
        Door::with(&burst)
            .chat("chat")
            .send()
            .refused(402, "budget_exhausted")
            .contains("burst compute")
    );
}

#[test]
fn each_module_of_a_template_has_a_budget_of_its_own() {
    let provider = Provider::start();
    let door = Door::with(&on_sol(
        &provider,
        (
            "[modules.support]",
            "[modules.\"saas-*\"]\nmonthly_budget_usd = 0.015\n[modules.support]",
        ),
    ));
    let call = standard(door.chat("assistant"))
        .key(&door.admin("key create --module saas-* --workflow reply"));
    let statuses = ["saas-a", "saas-a", "saas-b", "support", "saas-*"]
        .map(|id| call.clone().header("x-module-id", id).send().status());
    assert_eq!(statuses, [200, 402, 200, 403, 400]);
    call.send().refused(400, "invalid_module_id");
    standard(door.chat("assistant"))
        .key(&door.admin("key create --module saas-c --workflow reply"))
        .send()
        .ok();
}

#[test]
fn huge_caps_with_tiny_replies_lock_nobody_out_and_leave_no_hold() {
    let upstream = Upstream::scripted(|exchange| match exchange.prompt().as_str() {
        "fail" => exchange.error(400, "no"),
        "leave" => exchange.hang(),
        _ => exchange.answer(),
    });
    let door = Door::with(&config(&upstream).replace("\"500\"", "\"3.5\""));
    let holds_a_dollar = door.chat("outside").field("max_tokens", json!(100_000));
    let abandoned = holds_a_dollar.clone().saying("leave").begin();
    upstream.wait_for_chats(1);
    let callers: Vec<_> = ["Hi", "fail"]
        .repeat(10)
        .into_iter()
        .map(|prompt| holds_a_dollar.clone().saying(prompt).begin())
        .collect();
    assert_eq!(
        callers.into_iter().map(|caller| Response::read(caller).status()).collect::<Vec<_>>(),
        [200, 400].repeat(10)
    );

    let too_much = door.chat("outside").field("max_tokens", json!(400_000));
    assert!(
        too_much.send().refused(402, "budget_exhausted").contains("$0.00174 is spent and $1.000")
    );
    drop(abandoned);
    eventually("no hold", || too_much.send().body.contains("and $0 is held").then_some(()));
}

#[test]
fn an_overrun_is_recorded_in_full() {
    let provider = Provider::start();
    let door = Door::with(&on_sol(&provider, ("\"200\"", "\"0.005\"")));
    let call = standard(door.chat("assistant")).field("max_tokens", json!(1));
    assert_has!(door.call_entry(&call.send().ok().id()), {"settled_cost_usd": "0.01002"});
    assert!(call.send().refused(402, "budget_exhausted").contains("$0.01002 is spent"));
}

#[test]
fn retry_later_says_when_and_a_repeated_key_runs_and_bills_once() {
    let provider = Provider::start();
    let mut door = Door::with(&provider.config(&[("\"proceed_on_standard\"", "\"retry_later\"")]));
    let call = door.caller("reply", "").header("idempotency-key", "order-1");
    provider.set(Capacity::Refusing);
    let later = call.send();
    later.refused(429, "retry_later");
    assert_eq!((later.header("retry-after"), later.header("x-should-retry")), (Some("1"), None));

    provider.set(Capacity::Plenty);
    let (first, again) = (call.send().ok(), call.send().ok());
    assert_eq!((&again.body, again.header("x-doorman-cost-usd")), (&first.body, Some("0")));
    assert_has!(door.call_entry(&again.id()), {"replay_of": first.id(), "settled_cost_usd": "0"});
    call.clone().header("x-doorman-end-user", "other").send().refused(409, "idempotency_conflict");
    assert!(
        call.saying("Other").send().refused(409, "idempotency_conflict").contains("another body")
    );

    door.crash();
    door.start_again();
    let after = door.caller("reply", "").header("idempotency-key", "order-1").send();
    assert!(after.refused(409, "idempotency_conflict").contains(&first.id()));
    assert_eq!(provider.chats().len(), 2);
}

#[test]
fn a_key_that_is_in_use_holds_back_its_twins_and_not_another_modules() {
    let answer = Arc::new(Barrier::new(2));
    let upstream = Upstream::scripted({
        let answer = answer.clone();
        move |exchange| {
            answer.wait();
            exchange.answer()
        }
    });
    let door = Door::before(&upstream);
    let call = door.chat("chat").header("idempotency-key", "k");
    let first = call.begin();
    upstream.wait_for_chats(1);
    assert!(call.send().refused(409, "idempotency_conflict").contains("still running"));
    answer.wait();
    Response::read(first).ok();

    let other = call.key(&door.admin("key create --module billing")).begin();
    answer.wait();
    assert_ne!(Response::read(other).ok().header("x-doorman-cost-usd"), Some("0"));
}

#[test]
fn an_error_after_counted_tokens_or_content_is_paid_for() {
    let upstream = Upstream::scripted(|exchange| {
        let error = serde_json::json!({"code": "insufficient_quota", "message": "No money"});
        if exchange.request.json()["stream"] == true {
            exchange.open_stream()?;
            exchange.deltas(&["Hello"])?;
            return exchange.event(serde_json::json!({ "error": error }));
        }
        let usage = serde_json::json!({"input_tokens": 9000, "output_tokens": 700});
        exchange.send(
            "",
            serde_json::json!({"status": "failed", "output": [], "error": error, "usage": usage}),
        )
    });
    let door = Door::with(&crate::rig::every_api(&upstream, ""));
    let failed = door.ask("responses", "openai", "Hi").send();
    assert_eq!(door.call_entry(&failed.id())["settled_cost_usd"], "0.0097");
    let mut cut = door.ask("chat/completions", "openai", "Hi").streamed().send().ok();
    assert!(cut.events().concat().contains("run out of money"));
    assert_ne!(door.call_entry(&cut.id())["settled_cost_usd"], "0");
}
