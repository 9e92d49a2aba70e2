//! The events of the Messages and Responses APIs, each of which has one growing text at most.

use bytes::BytesMut;
use doorman_core::Restorer;

use super::{Restoring, Step, changes};
use crate::json::{self, Json, Splice, Tree, Value};
use crate::sse;

/// One text that comes in pieces.
pub(super) struct Lane {
    /// Its block or item, its part of that, and the type of its events.
    name: (u64, u64, String),
    restorer: Box<dyn Restorer>,
    /// Its last event, as a pattern for one more.
    event: Vec<u8>,
}

impl Restoring {
    /// The changes to `event`, whose data is `root`. What it ends, and was held back, is written first.
    pub(super) fn typed_event(
        &mut self,
        event: &[u8],
        root: Value<'_>,
        out: &mut BytesMut,
    ) -> Vec<Splice> {
        let (kind, block) = (root.kind(), root.get("index").or(root.get("output_index")).count());
        let piece = piece(root);
        let ends_something =
            kind.ends_with(".done") || kind.ends_with("_stop") || kind == "message_delta";
        if ends_something || root.get("response").exists() {
            let has_ended = |lane: &mut Lane| block.is_none_or(|block| lane.name.0 == block);
            for lane in self.lanes.extract_if(.., has_ended).collect::<Vec<_>>() {
                self.write_what_is_held(lane, root.get("sequence_number").count(), out);
            }
        }
        let is_a_thought = kind.contains("reasoning");
        let mut splices = changes(root, |path, text| match path {
            [delta, ..] if piece.exists() && delta.key() == "delta" => text.into(),
            _ if is_a_thought => self.restored(&[], text),
            _ => self.restored(path, text),
        });
        if piece.exists() {
            let part = root.get("content_index").or(root.get("summary_index")).count();
            let name = (block.unwrap_or(0), part.unwrap_or(0), format!("{kind} {}", piece.key()));
            let text = self.lane(name, event).restorer.push(&piece.text(), false);
            splices.extend((text != piece.text()).then(|| replacing(piece, &text)));
        }
        splices.extend(
            self.renumbering(root, root.get("sequence_number").count()).filter(|_| self.added > 0),
        );
        splices
    }

    fn lane(&mut self, name: (u64, u64, String), event: &[u8]) -> &mut Lane {
        let index = self.lanes.iter().position(|lane| lane.name == name).unwrap_or_else(|| {
            let key = match &name.2 {
                kind if kind.contains("arguments") || kind.ends_with("partial_json") => "arguments",
                kind if kind.contains("output_text") || kind.ends_with(" text") => "text",
                _ => "",
            };
            let restorer = self.restorer(&[Step::Key(key.into())]);
            self.lanes.push(Lane { name, restorer, event: Vec::new() });
            self.lanes.len() - 1
        });
        event.clone_into(&mut self.lanes[index].event);
        &mut self.lanes[index]
    }

    /// `sequence` is the number of the event before which it goes.
    fn write_what_is_held(&mut self, mut lane: Lane, sequence: Option<u64>, out: &mut BytesMut) {
        let (held, data) = (lane.restorer.push("", true), sse::data(&lane.event));
        let Some(tree) = Tree::of_bytes(&data).ok().filter(|_| !held.is_empty()) else { return };
        let mut splices = vec![replacing(piece(tree.root()), &held)];
        splices.extend(self.renumbering(tree.root(), sequence));
        sse::rewrite(&lane.event, &Splice::apply_any(splices, &data).unwrap_or_default(), out);
        self.added += 1;
    }

    fn renumbering(&self, root: Value<'_>, sequence: Option<u64>) -> Option<Splice> {
        let own = Some(root.get("sequence_number")).filter(|own| own.exists())?;
        Some(Splice {
            range: own.range(),
            with: sequence?.saturating_add(self.added).into_string(),
        })
    }
}

/// The text by which an event makes a longer one grow.
fn piece(root: Value<'_>) -> Value<'_> {
    let delta = root.get("delta");
    let piece = delta.get("text").or(delta.get("partial_json")).or(delta.get("thinking")).or(delta);
    Some(piece).filter(|piece| piece.spelling().is_some()).unwrap_or_default()
}

fn replacing(string: Value<'_>, text: &str) -> Splice {
    Splice { range: string.range(), with: json::escape(text).into_string() }
}
