//! A request as one upstream gets it.

mod address;
mod fit;
mod like;
mod translated;

use std::collections::BTreeSet;

use bytes::Bytes;
use doorman_core::{Format, Pieces, Refusal};

pub use address::Address;

use crate::Request;
use crate::answer::Translation;
use crate::neutral::unfit;

/// A request made ready for one [`Address`], and not yet scrubbed.
#[derive(Default)]
pub struct Outgoing {
    /// Its JSON. A long prompt that needs no scrubbing is not copied.
    pub body: Pieces,
    /// The values in it that the upstream itself issued.
    pub issued: BTreeSet<Vec<u8>>,
    /// The names of what was left out.
    pub dropped: Vec<String>,
    /// The cap on each choice's output that it has.
    pub output_cap: Option<u64>,
    pub(crate) translation: Option<Box<Translation>>,
}

impl Request<'_> {
    /// Makes it ready for `address`, or says why it would mean something else there. `whole` is
    /// what it was read from.
    pub fn outgoing(&self, address: &Address<'_>, whole: &Bytes) -> Result<Outgoing, Refusal> {
        let output_cap = match self.max_output_tokens.or(address.output_cap) {
            _ if !address.format.generates() => None,
            // Anthropic wants one, and all its current models can write this much.
            None if address.format == Format::Messages => Some(32_000),
            cap => cap,
        };
        // It is priced apart, so only the deployment may ask for it.
        let geo = self.body.get("inference_geo").filter(|geo| *geo != b"\"global\"");
        if geo.is_some_and(|geo| address.switch("inference_geo").map(str::as_bytes) != Some(geo)) {
            return Err(unfit("this `inference_geo`"));
        }
        // Anthropic then fills its cache and writes nothing, where others would write without end.
        if self.format == Format::Messages
            && address.format != self.format
            && self.body.get("max_tokens") == Some(b"0")
        {
            return Err(unfit("a `max_tokens` of 0"));
        }
        let mut outgoing = match address.format == self.format {
            true => like::edit(self, address, output_cap, whole),
            false => translated::translate(self, address, output_cap),
        }?;
        if self
            .max_output_tokens
            .zip(outgoing.output_cap)
            .is_some_and(|(asked, sent)| asked != sent)
        {
            outgoing.dropped.push("max_tokens".into());
        }
        Ok(outgoing)
    }
}
