//! What is changed in an answer that keeps its format.

use bytes::BytesMut;
use doorman_core::Format;

use super::Expected;
use crate::json::{Edit, Object, Spelling, Splice, Value};
use crate::{messages, sse};

impl Expected {
    /// What seals the state at or under `value`, and the ids of `response`.
    pub(super) fn seals(&self, value: Value<'_>, response: Value<'_>) -> Vec<Splice> {
        let mut splices = Vec::new();
        self.sealer.seal_all(value, &mut splices);
        if self.caller == Format::Responses {
            self.sealer.seal_ids(response, self.previous.as_deref(), &mut splices);
        }
        splices
    }

    /// Writes `event`, whose data is `root`, for the caller. `reasoning` is what it completes.
    pub(super) fn pass_on(
        &self,
        event: &[u8],
        root: Value<'_>,
        reasoning: Option<&str>,
        out: &mut BytesMut,
    ) {
        let data = root.raw().as_bytes();
        let changed = match (self.caller, &*root.kind()) {
            (Format::Chat, _) if self.shows_usage || !root.get("usage").exists() => None,
            (Format::Chat, _) if root.get("choices").children().next().is_none() => return,
            (Format::Chat, _) => {
                let chunk = Object::scan(data, &["usage"], Spelling::Exact).ok();
                chunk.map(|chunk| chunk.edited(&[("usage", Edit::Remove)]))
            }
            // The seal holds the whole block, so it takes the signature's place at the block's end.
            (_, "content_block_delta") if root.get("delta").kind() == "signature_delta" => return,
            (_, "content_block_stop") => {
                let seal = reasoning.map(|block| self.sealer.reasoning(Some(block)));
                seal.iter()
                    .for_each(|seal| messages::write_signature(root.count_of("index"), seal, out));
                None
            }
            (_, "content_block_start") if is_unsigned(root.get("content_block")) => None,
            _ => Splice::apply_any(self.seals(root, root.get("response")), data),
        };
        match changed {
            Some(data) => sse::rewrite(event, &data, out),
            None => out.extend_from_slice(event),
        }
    }
}

fn is_unsigned(block: Value<'_>) -> bool {
    block.kind() == "thinking" && block.get("signature").filled().is_none()
}
