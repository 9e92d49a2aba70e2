//! One job leaves its wave: its answer is restored, translated and priced as any call's would be.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::jobs::{Job, JobState};
use doorman_core::ledger::{Call, Completion, CostBasis, Ingestion, Origin, TierOutcome};
use doorman_core::{Carried, Code, Draft, Leeway, Originals, Quirks, Refusal, Usage, Usd};
use doorman_jobs::Verdict;
use doorman_wire::batch::Outcome;
use doorman_wire::{Address, Expected, Outgoing, Reading, Request, Sealer};
use jiff::Timestamp;

use super::Wave;
use super::ingest::Remainder;
use super::provider::Provider;
use super::ticket::Ticket;
use crate::background::closing::{Closing, Dispatched, Rules, Run};
use crate::background::order::{Order, unreadable};
use crate::desk::Desk;
use crate::fault::{Fault, blame};

pub(super) struct Passenger<'a> {
    pub(super) desk: &'a Desk,
    pub(super) wave: &'a Wave,
    pub(super) job: Job,
    pub(super) ticket: Option<Vec<u8>>,
}

impl Passenger<'_> {
    pub(super) fn arrive(
        self,
        provider: &Provider<'_>,
        request: Option<Vec<u8>>,
        Outcome { request_id, answer, .. }: Outcome,
        ended_at: Timestamp,
    ) -> Closing {
        let Some((status, body)) = answer else {
            return self.remain(&Remainder::Unfinished(ended_at, 0));
        };
        let order = request.and_then(|request| Order::read(&request.into()));
        let Some(((ticket, mut call), order)) =
            self.ticket.as_deref().and_then(Ticket::read).zip(order)
        else {
            return self.remain(&Remainder::Uncertain(unreadable().message.into()));
        };
        let expectation = order.request().and_then(|request| {
            Ok((
                self.expected(provider, (&request, &order.body), &call.origin, &ticket)?,
                request.input_tokens.likely,
            ))
        });
        let (expected, likely_input) = match expectation {
            Ok(expectation) => expectation,
            Err(why) => {
                return self.remain(&Remainder::Uncertain(format!(
                    "Its answer cannot be read. {}",
                    why.message
                )));
            }
        };
        let (reading, answer) = match status {
            200 => {
                let (reading, changed) = expected.whole(&body);
                let answer = changed.map(|changed| changed.unwrap_or(body));
                (reading, answer.map_err(|fault| Fault::of_answer(provider.name(), fault)))
            }
            _ => {
                let said = (status, body.into());
                (
                    Reading::default(),
                    Err(Fault::of_status(provider.name(), said, None, expected.shares_errors())),
                )
            }
        };
        call.provider_request_id = request_id.map(|id| id.as_str().into());
        if reading.usage.is_some() || answer.as_ref().err().is_none_or(|fault| fault.is_billable) {
            let guess = Usage::new(likely_input, reading.estimated_output.min(ticket.most_output));
            let (usage, is_reported) = (reading.usage.unwrap_or(guess), reading.usage.is_some());
            let basis = if is_reported && ticket.tool_fee().is_zero() {
                CostBasis::Reported
            } else {
                CostBasis::Estimated
            };
            (call.input_tokens, call.output_tokens) = (Some(usage.input), Some(usage.output));
            // Whatever class the answer reports, a batch has the batch price.
            charge(&mut call, self.wave.price.of(usage) + ticket.tool_fee(), basis);
        }
        match answer {
            Ok(answer) => {
                let run = self.run(call, Some(ended_at));
                Closing::answered(self.job, run, &answer)
            }
            Err(fault) => self.fail(call, fault, Some(ended_at)),
        }
    }

    pub(super) fn remain(mut self, remainder: &Remainder) -> Closing {
        let Some((_, mut call)) = self.ticket.as_deref().and_then(Ticket::read) else {
            // Its dispatch stays open until the next start, which charges its reservation.
            self.job.progress.note = Some(unreadable().message.into());
            let verdict = Verdict::End(JobState::Uncertain);
            return doorman_jobs::Outcome { job: self.job, verdict, content: None }.into();
        };
        let upstream = &self.wave.upstream;
        match remainder {
            Remainder::Unsent => {
                let why = Refusal::new(Code::Overloaded, "Its batch was not submitted.");
                let run = Run {
                    submitted_at: None,
                    ..self.run(ended(call, Completion::Interrupted, &why), None)
                };
                Closing::again(self.job, run, Ingestion::Unsent, Some(Duration::ZERO))
            }
            Remainder::Unfinished(ended_at, lost) => {
                if *lost > 0 {
                    // Nobody can say which those were, so each job pays its share of their worst case.
                    let (reserved, items) = (
                        call.estimated_cost_usd.unwrap_or_default().picos(),
                        self.wave.items as u128,
                    );
                    let share = reserved.saturating_mul(items.min((*lost).into())).div_ceil(items);
                    charge(&mut call, Usd::from_picos(share), CostBasis::Reserved);
                }
                let why = blame(
                    upstream,
                    Code::UpstreamError,
                    "ended its batch with no result for this job",
                );
                let call = match self.job.is_cancelling {
                    true => Call { completion_status: Completion::ClientAborted, ..call },
                    false => ended(call, Completion::UpstreamError, &why),
                };
                let run = self.run(call, Some(*ended_at));
                Closing::again(self.job, run, Ingestion::Unfinished, None)
            }
            Remainder::Failed(why, ended_at) => self.fail(call, why.clone().into(), *ended_at),
            Remainder::Uncertain(doubt) => {
                let message = format!(
                    "This job may have been run and paid for. {doubt} An operator can have it run again with `doorman-admin job retry`."
                );
                let why = Refusal::new(Code::UpstreamError, message);
                let reserved = call.estimated_cost_usd.unwrap_or_default();
                charge(&mut call, reserved, CostBasis::Reserved);
                let run = self.run(ended(call, Completion::Interrupted, &why), None);
                Closing::uncertain(self.job, run, &why)
            }
        }
    }

    fn fail(self, call: Call, fault: Fault, ended_at: Option<Timestamp>) -> Closing {
        let rules = Rules::of(&self.desk.setup.load(), &call.origin);
        let run = self.run(ended(call, Completion::UpstreamError, &fault.refusal), ended_at);
        Closing::failed(self.job, run, fault, &rules)
    }

    fn run(&self, mut call: Call, completed_at: Option<Timestamp>) -> Run {
        let (submitted_at, now) = (self.wave.submitted_at, self.desk.clock.now());
        // A provider's clock may be behind, or count whole seconds.
        let completed_at = completed_at.map(|moment| moment.max(submitted_at));
        let ms = |from, to: Timestamp| to.duration_since(from).as_millis().try_into().unwrap_or(0);
        call.inference_ms = completed_at.map(|completed_at| ms(submitted_at, completed_at));
        call.latency_ms = Some(ms(self.job.created_at, now));
        Run {
            call,
            dispatched: Dispatched::OnTheBooks,
            submitted_at: Some(submitted_at),
            completed_at,
            provider_batch_id: self.wave.batch.clone(),
        }
    }

    /// The request is translated again, for what that says of how to read its answer.
    fn expected(
        &self,
        provider: &Provider<'_>,
        (request, body): (&Request<'_>, &Bytes),
        &Origin { request_id, ref workflow, .. }: &Origin,
        ticket: &Ticket,
    ) -> Result<Box<Expected>, Refusal> {
        let (desk, format, module) = (self.desk, self.wave.format, &self.job.module);
        let upstream = provider.endpoint.upstream.clone();
        let mut outgoing = Outgoing::default();
        if format != request.format {
            let workflow =
                workflow.as_ref().and_then(|name| provider.setup.policy.workflows.get(name));
            let address = Address {
                upstream: &upstream,
                format,
                model: self.wave.model.as_str(),
                quirks: Quirks::default(),
                output_cap: None,
                window: None,
                switches: &[],
                own_cache: None,
                may_store: false,
                may_search: false,
                brought: &request.brought(
                    &*desk.seals,
                    module,
                    workflow.map_or(&[], |rules| &rules.provider_ids),
                )?,
                takes_reasoning: true,
                request_id,
            };
            outgoing = request.outgoing(&address, body)?;
        }
        let sealer = Sealer {
            seals: desk.seals.clone(),
            module: module.clone(),
            upstream,
            format,
            conversation: ticket.conversation,
        };
        let now = || desk.clock.now().as_second().unsigned_abs();
        Ok(Expected::new(
            (request, request_id),
            &mut outgoing,
            sealer,
            self.originals(provider, ticket)?,
            now,
        ))
    }

    /// A table comes back as it does for a conversation's next turn, here one with nothing in it.
    fn originals(
        &self,
        provider: &Provider<'_>,
        ticket: &Ticket,
    ) -> Result<Option<Arc<dyn Originals>>, Refusal> {
        let Some(earlier) = ticket.originals.clone() else { return Ok(None) };
        let carried = &Carried { earlier: Some(earlier), ..Carried::default() };
        let nothing = Draft { json: b"{}", format: self.wave.format, carried };
        Ok(provider.setup.sanitizer.scrub(nothing, &self.job.module, Leeway::NONE)?.originals)
    }
}

fn charge(call: &mut Call, cost: Usd, basis: CostBasis) {
    call.settled_cost_usd = call.settled_cost_usd + cost;
    call.cost_basis = call.cost_basis.max(Some(basis));
}

fn ended(call: Call, completion_status: Completion, why: &Refusal) -> Call {
    Call {
        completion_status,
        tier_outcome: TierOutcome::Rejected,
        downgrade_reason: Some(why.reason.into()),
        error_code: Some(why.code),
        error_message: Some(why.message.to_string()),
        ..call
    }
}
