use std::fmt;

use bytes::Bytes;
use doorman_core::ledger::TierOutcome;
use doorman_core::{ComputeTier, Format, Refusal, RequestId, ServiceTier, Usd};
use doorman_wire::error_body;

use crate::Events;

/// An answered call.
pub struct Reply {
    /// How it was served.
    pub receipt: Receipt,
    /// The parameters that the model does not take, and that were left out.
    pub dropped: Vec<String>,
    /// The answer, in the shape of the API that was called.
    pub content: Content,
}

/// An answer.
pub enum Content {
    /// All of it.
    Whole(Bytes),
    /// Server-sent events, as they arrive.
    Stream(Events),
}

/// What a caller is told about how a call was served.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Receipt {
    /// The `request_id` of its ledger entries.
    pub request_id: RequestId,
    /// Where the last attempt ran.
    pub compute: Option<ComputeTier>,
    /// The service tier served, or for a stream the one selected.
    pub tier: Option<ServiceTier>,
    /// How that compares with the tier asked for.
    pub outcome: TierOutcome,
    /// Why they differ, or else why the first candidate did not serve.
    pub reason: Option<&'static str>,
    /// What it cost. Unknown while a stream is open.
    pub cost: Option<Usd>,
}

/// A call that got no answer.
#[derive(Debug, Clone)]
pub struct Rejection {
    /// How far it came.
    pub receipt: Receipt,
    /// Why.
    pub refusal: Refusal,
    /// An upstream's own complaint about the request: its status and body.
    pub(crate) complaint: Option<Box<(u16, Bytes)>>,
}

impl Rejection {
    /// For a request that was refused before it became a call.
    pub fn at_the_door(refusal: Refusal) -> Box<Self> {
        let receipt = Receipt {
            request_id: RequestId::random(),
            compute: None,
            tier: None,
            outcome: TierOutcome::Rejected,
            reason: Some(refusal.reason),
            cost: None,
        };
        Box::new(Self { receipt, refusal, complaint: None })
    }

    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.complaint.as_deref().map_or(self.refusal.code.status(), |(status, _)| *status)
    }

    /// The error in the shape of `format`, which was called. An upstream's complaint in that shape
    /// is passed on whole, since callers act on codes such as `context_length_exceeded`.
    pub fn body(&self, format: Format) -> Bytes {
        let own = || error_body(format, &self.refusal).into();
        self.complaint.as_deref().map_or_else(own, |(_, body)| body.clone())
    }
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.refusal.code.as_str(), self.refusal)
    }
}

impl std::error::Error for Rejection {}
