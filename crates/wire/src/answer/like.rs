//! What is changed in an answer that keeps its format.

use bytes::BytesMut;
use doorman_core::{Api, Format};

use super::Expected;
use crate::json::{Edit, Object, Spelling, Splice, Value};
use crate::{messages, sse};

impl Expected {
    /// What seals the state in `root`, an answer or an event. What it only repeats of the request
    /// gets no seal, or a caller could have one put on any id.
    pub(super) fn seals(&self, root: Value<'_>) -> Vec<Splice> {
        let (sealer, mut splices) = (&self.sealer, Vec::new());
        let answer = root.get("response").or(root.get("message")).or(root);
        let parts = ["output", "content", "item", "content_block"].map(|key| answer.get(key));
        match parts.into_iter().find(|parts| parts.exists()) {
            Some(parts) => {
                sealer.seal_all(parts, &mut splices);
                splices.extend(
                    answer.get("container").get("id").each().map(|id| sealer.reference(id)),
                );
            }
            None if answer.get("tools").exists() => {}
            None => sealer.seal_all(answer, &mut splices),
        }
        if self.caller == Format::Responses {
            sealer.seal_ids(answer, self.previous.as_deref(), &mut splices);
        }
        splices
    }

    /// Whether `event` may be one of those in which Azure reports on its filter.
    pub(super) fn may_be_a_filters(&self, event: &[u8]) -> bool {
        self.sealer.upstream.api == Api::Azure
            && memchr::memmem::find(event, br#""object":"""#).is_some()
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
            (Format::Chat, _) if is_a_report(root) => Splice::apply_any(completing(root), data),
            (Format::Chat, _) if self.shows_usage || !root.get("usage").exists() => None,
            (Format::Chat, _) if root.get("choices").children().next().is_none() => return,
            (Format::Chat, _) => {
                let chunk = Object::scan(data, &["usage"], Spelling::Exact).ok();
                chunk.map(|chunk| chunk.edited(&[("usage", Edit::Remove)]))
            }
            // The seal holds the whole block, so it takes the signature's place at the block's end.
            (_, "content_block_delta") if root.get("delta").kind() == "signature_delta" => return,
            (_, "content_block_stop") => {
                if let Some(block) = reasoning {
                    messages::write_signature(
                        root.count_of("index"),
                        &self.sealer.reasoning(Some(block)),
                        out,
                    );
                }
                None
            }
            (_, "content_block_start") if is_unsigned(root.get("content_block")) => None,
            _ => Splice::apply_any(self.seals(root), data),
        };
        match changed {
            Some(data) => sse::rewrite(event, &data, out),
            None => out.extend_from_slice(event),
        }
    }
}

/// Whether `chunk` is one of Azure's reports on its filter, and stops nothing. OpenAI's SDK takes an
/// answer's usage from its last chunk, so none may follow the usage.
pub(super) fn is_an_idle_report(chunk: Value<'_>) -> bool {
    is_a_report(chunk)
        && chunk.get("choices").children().all(|choice| !choice.get("finish_reason").exists())
}

fn is_a_report(chunk: Value<'_>) -> bool {
    chunk.get("object").spelling() == Some("") && !chunk.get("usage").exists()
}

/// What such a report lacks to be a chunk that any client can read.
fn completing(report: Value<'_>) -> Vec<Splice> {
    let lacking = report
        .get("choices")
        .children()
        .filter(|choice| choice.get("index").exists() && !choice.get("delta").exists());
    let deltas = lacking
        .map(|choice| choice.range().end - 1)
        .map(|at| Splice { range: at..at, with: r#","delta":{}"#.into() });
    deltas
        .chain([Splice {
            range: report.get("object").range(),
            with: r#""chat.completion.chunk""#.into(),
        }])
        .collect()
}

fn is_unsigned(block: Value<'_>) -> bool {
    block.kind() == "thinking" && block.get("signature").filled().is_none()
}
