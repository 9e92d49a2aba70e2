//! The ways in which an attempt fails, and what each means for the caller and the bill.

use std::time::Duration;

use bytes::Bytes;
use doorman_core::{Code, Name, Refusal, SendError};
use doorman_wire::{AnswerFault, Cause, Complaint};

use crate::body::{Unread, no_memory};

const BUSY: &str = "upstream_busy";
const UNREACHABLE: &str = "upstream_unreachable";
const OUT_OF_MONEY: &str = "upstream_out_of_money";
const STALE_REASONING: &str = "stale_reasoning";
pub(crate) const QUEUE_WAIT: &str = "queue_wait";
pub(crate) const TOO_LONG: &str = "context_length_exceeded";
const TOO_SLOW: &str = "first_token_timeout";

/// Why a call, or one attempt at it, failed.
pub(crate) struct Fault {
    pub(crate) refusal: Refusal,
    /// The upstream's status and body, when the caller should see them as they are.
    pub(crate) complaint: Option<Box<(u16, Bytes)>>,
    /// Whether the upstream may have done work that it will charge for.
    pub(crate) is_billable: bool,
    /// Whether Doorman has made the attempts that are worth making.
    pub(crate) has_been_retried: bool,
    /// Whether the connection was refused or broke.
    pub(crate) is_severed: bool,
    /// Whether one replica failed, and another is well.
    pub(crate) has_other_replica: bool,
}

impl From<Refusal> for Fault {
    fn from(refusal: Refusal) -> Self {
        Self {
            refusal,
            complaint: None,
            is_billable: false,
            has_been_retried: false,
            is_severed: false,
            has_other_replica: false,
        }
    }
}

impl Fault {
    /// Whether the tier lacks budget, share or capacity, so that the workflow decides what follows.
    pub(crate) fn is_lack(&self) -> bool {
        let is_shortage = matches!(
            self.refusal.code,
            Code::BudgetExhausted | Code::BudgetHeld | Code::TierCapacityUnavailable
        );
        is_shortage
            || self.refusal.reason == "bulk_work"
            || (self.is_upstreams() && self.refusal.code != Code::InvalidRequest)
    }

    /// Whether that lack can end with time.
    pub(crate) fn may_pass(&self) -> bool {
        self.is_lack() && (!self.refusal.is_final || self.refusal.code == Code::BudgetExhausted)
    }

    /// Whether it is something that an upstream can say or do.
    pub(crate) fn is_upstreams(&self) -> bool {
        matches!(
            self.refusal.code,
            Code::UpstreamError | Code::UpstreamTimeout | Code::RateLimited | Code::InvalidRequest
        )
    }

    /// Whether the upstream had no room, and took nothing on.
    pub(crate) fn is_busy(&self) -> bool {
        matches!(self.refusal.reason, BUSY | UNREACHABLE)
    }

    /// Whether the upstream's account is empty, for all of its deployments.
    pub(crate) fn is_out_of_money(&self) -> bool {
        self.refusal.reason == OUT_OF_MONEY
    }

    /// Whether the upstream refused the reasoning that it once issued.
    pub(crate) fn is_stale_reasoning(&self) -> bool {
        self.refusal.reason == STALE_REASONING
    }

    /// Whether the candidate was passed over in the hope of a better one, and serves if there is none.
    pub(crate) fn is_second_best(&self) -> bool {
        matches!(self.refusal.reason, QUEUE_WAIT | doorman_tier_router::OUTPUT_TOO_LONG)
    }

    /// Whether the model may have begun an answer. A prompt that was refused has none.
    pub(crate) fn may_have_written(&self) -> bool {
        self.refusal.code != Code::InvalidRequest
    }

    /// Whether it counts against the upstream's breaker. A full special class, a workflow's own
    /// deadline and a mistake in the configuration say nothing of its health.
    pub(crate) fn shows_illness(&self, is_standard_class: bool) -> bool {
        let Refusal { code, reason, is_final, .. } = self.refusal;
        matches!(code, Code::UpstreamError | Code::UpstreamTimeout)
            && !is_final
            && reason != TOO_SLOW
            && (is_standard_class || reason != BUSY)
    }

    /// Whether the trouble is with Doorman itself.
    pub(crate) fn is_doormans(&self) -> bool {
        matches!(self.refusal.code, Code::LedgerUnavailable | Code::Overloaded)
    }

    pub(crate) fn billable(refusal: Refusal) -> Self {
        Self { is_billable: true, ..refusal.into() }
    }

    pub(crate) fn of_exchange(upstream: &Name, error: SendError) -> Self {
        let is_severed = error != SendError::TimedOut;
        let fault = match error {
            SendError::Unreachable(_) => {
                blame(upstream, Code::UpstreamError, error).because(UNREACHABLE).into()
            }
            SendError::Broken => Self::billable(blame(upstream, Code::UpstreamError, error)),
            SendError::TimedOut => Self::billable(blame(upstream, Code::UpstreamTimeout, error)),
        };
        Self { is_severed, ..fault }
    }

    pub(crate) fn too_slow(upstream: &Name) -> Self {
        let what = "did not begin its answer within the workflow's `first_token_timeout`";
        Self::billable(blame(upstream, Code::UpstreamTimeout, what).because(TOO_SLOW))
    }

    pub(crate) fn of_reading(upstream: &Name, unread: Unread<SendError>) -> Self {
        match unread {
            Unread::TooLarge => {
                Self::billable(blame(upstream, Code::UpstreamError, "sent too large an answer"))
            }
            Unread::NoMemory => Self::billable(no_memory()),
            Unread::Stalled => Self::of_exchange(upstream, SendError::TimedOut),
            Unread::Failed(error) => Self::of_exchange(upstream, error),
        }
    }

    pub(crate) fn of_answer(upstream: &Name, fault: AnswerFault) -> Self {
        let (what, said) = match fault {
            AnswerFault::Reported(complaint) => return Self::of_report(upstream, complaint),
            AnswerFault::Failed(reason) => ("could not finish its answer", Some(reason)),
            AnswerFault::Garbled => ("sent something other than its API's answer", None),
            AnswerFault::TooLarge => ("sent an event with no end", None),
            AnswerFault::Unfinished => ("ended its answer with no finish reason", None),
        };
        Self::billable(quoting(blame(upstream, Code::UpstreamError, what), said))
    }

    /// For an error inside a 200, which may follow work that is charged for.
    fn of_report(upstream: &Name, Complaint { cause, message, .. }: Complaint) -> Self {
        let reported = |code| blame(upstream, code, "reported an error in its answer");
        let refusal = match cause {
            Some(Cause::OutOfMoney) => return out_of_money(upstream).into(),
            Some(Cause::TooLong | Cause::StaleReasoning) => {
                return quoting(invalid(reported(Code::InvalidRequest), cause), message).into();
            }
            Some(Cause::Invalid | Cause::Filtered) => reported(Code::InvalidRequest),
            Some(Cause::Busy) => reported(Code::UpstreamError).because(BUSY),
            _ => reported(Code::UpstreamError),
        };
        Self::billable(quoting(refusal, message))
    }

    /// For any status but 200. `shares_errors` if the caller could read `body`.
    pub(crate) fn of_status(
        upstream: &Name,
        (status, body): (u16, Bytes),
        wait: Option<Duration>,
        shares_errors: bool,
    ) -> Self {
        let Complaint { message: said, cause, retry_after, is_well_formed } =
            Complaint::read(&body);
        let wait = wait.or(retry_after);
        let answered =
            |code, meaning| blame(upstream, code, format_args!("answered {status}{meaning}"));
        let lasting = |meaning| answered(Code::UpstreamError, meaning).finally().into();
        let refusal = match (status, cause) {
            // These bodies are not quoted: they name parts of the credential, or the account.
            (401 | 403, _) | (400, Some(Cause::Credential)) => {
                return lasting(
                    " and refused Doorman's credential; see `doorman-admin rotate-key`",
                );
            }
            (402, _) | (400 | 429, Some(Cause::OutOfMoney)) => {
                return out_of_money(upstream).into();
            }
            (429, Some(Cause::DailyQuota)) => {
                answered(Code::UpstreamError, "; this model's quota for the day is spent")
                    .because("upstream_daily_quota")
                    .finally()
            }
            (400, Some(Cause::Class)) => {
                answered(Code::UpstreamError, " and does not offer this class")
                    .because("class_refused")
                    .finally()
            }
            (400 | 413 | 422, _) => {
                let refusal = invalid(
                    answered(Code::InvalidRequest, " and will not take this request"),
                    cause,
                );
                let said = said.unwrap_or_else(|| String::from_utf8_lossy(&body).into_owned());
                let complaint = (is_well_formed && shares_errors).then(|| Box::new((status, body)));
                let is_billable = cause == Some(Cause::Filtered);
                return Self { complaint, is_billable, ..refusal.quoting(&said).into() };
            }
            (300..400, _) => {
                return lasting(", and Doorman follows no redirect; correct its `url`");
            }
            (404, _) => {
                answered(Code::UpstreamError, "; check its `url` and the deployment's `model`")
                    .finally()
            }
            (429, _) => answered(Code::RateLimited, " and asks for fewer calls")
                .because(BUSY)
                .retry_after(wait.unwrap_or(Duration::from_secs(1))),
            (408 | 504, _) => answered(Code::UpstreamTimeout, ""),
            (503 | 529, _) => {
                Refusal { retry_after: wait, ..answered(Code::UpstreamError, "").because(BUSY) }
            }
            _ => Refusal { retry_after: wait, ..answered(Code::UpstreamError, "") },
        };
        quoting(refusal, said).into()
    }
}

pub(crate) fn blame(upstream: &Name, code: Code, what: impl std::fmt::Display) -> Refusal {
    Refusal::new(code, format!("The upstream `{upstream}` {what}."))
}

fn out_of_money(upstream: &Name) -> Refusal {
    blame(upstream, Code::UpstreamError, "says that the account there has run out of money")
        .because(OUT_OF_MONEY)
        .finally()
}

fn invalid(refusal: Refusal, cause: Option<Cause>) -> Refusal {
    match cause {
        Some(Cause::TooLong) => refusal.because(TOO_LONG),
        Some(Cause::StaleReasoning) => refusal.because(STALE_REASONING),
        _ => refusal,
    }
}

pub(crate) fn ledger_down() -> Refusal {
    let message =
        "The ledger cannot write, so no call is sent. The operator should check its disk.";
    Refusal::new(Code::LedgerUnavailable, message)
}

pub(crate) fn shutting_down() -> Refusal {
    Refusal::new(Code::Overloaded, "Doorman shut down before the answer was complete.")
}

fn quoting(refusal: Refusal, said: Option<String>) -> Refusal {
    match said {
        Some(said) => refusal.quoting(&said),
        None => refusal,
    }
}
