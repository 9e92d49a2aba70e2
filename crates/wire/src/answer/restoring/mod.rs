//! Puts originals back into the strings of an answer, and leaves its other bytes alone.

mod chat;
mod typed;

use std::{borrow::Cow, collections::HashMap, sync::Arc};

use bytes::BytesMut;
use doorman_core::{Format, Originals, Restorer};

use super::AnswerFault;
use crate::json::{self, Splice, Tree, Value};
use crate::sse;

/// Far more than all choices and tool calls of one answer.
const MOST_GROWING_TEXTS: usize = 4096;

/// One step of the way from a document's root to one of its values.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Step<'a> {
    Key(Cow<'a, str>),
    /// An item's own `index`, which is what a stream's events agree on, or else its position.
    Item(u64),
}

/// Restores the answer to one request, in its caller's format.
pub(super) struct Restoring {
    format: Format,
    originals: Arc<dyn Originals>,
    text_is_json: bool,
    /// Chat's texts that may go on in a later event.
    growing: HashMap<Vec<Step<'static>>, Box<dyn Restorer>>,
    /// The same for the other formats.
    lanes: Vec<typed::Lane>,
    /// How many events have been added, by which the later ones' numbers move.
    added: u64,
}

impl Restoring {
    pub(super) fn new(format: Format, text_is_json: bool, originals: Arc<dyn Originals>) -> Self {
        Self {
            format,
            originals,
            text_is_json,
            growing: HashMap::new(),
            lanes: Vec::new(),
            added: 0,
        }
    }

    /// Nothing if it holds no placeholder.
    pub(super) fn whole(&self, json: &[u8]) -> Result<Option<Vec<u8>>, AnswerFault> {
        let tree = Tree::of_bytes(json).map_err(|_| AnswerFault::Garbled)?;
        Ok(Splice::apply_any(changes(tree.root(), |path, text| self.restored(path, text)), json))
    }

    pub(super) fn event(&mut self, event: &[u8], out: &mut BytesMut) -> Result<(), AnswerFault> {
        let data = sse::data(event);
        let splices = match Tree::of_bytes(&data) {
            Ok(tree) if self.format == Format::Chat => self.chunk(tree.root(), out),
            Ok(tree) => self.typed_event(event, tree.root(), out),
            // A comment, or the end.
            Err(_) => Vec::new(),
        };
        match Splice::apply_any(splices, &data) {
            Some(data) => sse::rewrite(event, &data, out),
            None => out.extend_from_slice(event),
        }
        (self.growing.len() + self.lanes.len() <= MOST_GROWING_TEXTS)
            .then_some(())
            .ok_or(AnswerFault::Garbled)
    }

    /// A string that comes whole.
    fn restored(&self, path: &[Step<'_>], text: &str) -> String {
        self.restorer(path).push(text, true)
    }

    /// For the string at `path`.
    fn restorer(&self, path: &[Step<'_>]) -> Box<dyn Restorer> {
        let text_key = if self.format == Format::Chat { "content" } else { "text" };
        let is_under = |keys: &[&str]| path.iter().any(|step| keys.contains(&step.key()));
        let is_json = match path.last().map_or("", Step::key) {
            _ if is_under(&["input", "summary"]) => false,
            "arguments" | "partial_json" => true,
            key => key == text_key && self.text_is_json,
        };
        self.originals.clone().restorer(is_json)
    }
}

impl Step<'_> {
    fn key(&self) -> &str {
        if let Self::Key(key) = self { key } else { "" }
    }
}

/// Offers `change` each string under `root`, and each key of a tool's input.
fn changes(root: Value<'_>, mut change: impl FnMut(&[Step<'_>], &str) -> String) -> Vec<Splice> {
    let mut splices = Vec::new();
    visit(root, &mut Vec::new(), &mut |path, text, range| {
        let changed = change(path, text);
        if changed != text {
            splices.push(Splice { range, with: json::escape(&changed).into_owned() });
        }
    });
    splices
}

fn visit<'a>(
    value: Value<'a>,
    path: &mut Vec<Step<'a>>,
    each: &mut impl FnMut(&[Step<'_>], &str, std::ops::Range<usize>),
) {
    if value.spelling().is_some() {
        return each(path, &value.text(), value.range().start + 1..value.range().end - 1);
    }
    let is_input = value.is_object() && path.iter().any(|step| step.key() == "input");
    for (child, position) in value.children().zip(0..) {
        if is_input {
            each(&[], &child.key(), child.key_range());
        }
        path.push(match value.is_object() {
            true => Step::Key(child.key()),
            false => Step::Item(child.get("index").count().unwrap_or(position)),
        });
        visit(child, path, each);
        path.pop();
    }
}
