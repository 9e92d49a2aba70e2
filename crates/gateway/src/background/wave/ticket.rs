use doorman_core::{Usd, ledger::Call};
use doorman_wire::Conversation;
use serde::{Deserialize, Serialize};

/// What, with its request and its entry so far, turns a provider's answer into the caller's and a cost.
#[derive(Serialize, Deserialize)]
pub(in crate::background) struct Ticket {
    pub(in crate::background) most_output: u64,
    pub(super) tool_fee_picos: u128,
    pub(in crate::background) conversation: Option<Conversation>,
    /// What its placeholders stand for.
    pub(in crate::background) originals: Option<Vec<u8>>,
}

/// The stored form. `postcard` has no schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
enum Kept<'a, T> {
    V1 { ticket: T, call: &'a str },
}

impl Ticket {
    pub(in crate::background) fn tool_fee(&self) -> Usd {
        Usd::from_picos(self.tool_fee_picos)
    }

    pub(in crate::background) fn kept(&self, call: &Option<Call>) -> Vec<u8> {
        let call = &serde_json::to_string(call).expect("an entry is plain data");
        postcard::to_stdvec(&Kept::V1 { ticket: self, call })
            .expect("writing to memory cannot fail")
    }

    pub(in crate::background) fn read(kept: &[u8]) -> Option<(Self, Call)> {
        let Kept::V1 { ticket, call } = postcard::from_bytes(kept).ok()?;
        Some((ticket, serde_json::from_str(call).ok()?))
    }
}
