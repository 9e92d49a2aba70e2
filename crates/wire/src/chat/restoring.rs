//! Puts originals back into the strings of an answer, and leaves its other bytes alone.

use std::{collections::HashMap, sync::Arc};

use doorman_core::{Feature, Originals, Restorer};
use jiter::{Jiter, JiterError, Peek};
use serde_json::{Value, json};

use super::{Garbled, Request};
use crate::json::{self, Splice};

/// The strings of a delta that come whole. Any other may go on in the next event.
const WHOLE: [&str; 11] = [
    "data",
    "format",
    "id",
    "mime_type",
    "model",
    "name",
    "role",
    "signature",
    "title",
    "type",
    "url",
];

/// Far more than all choices and tool calls of one answer.
const MOST_GROWING_TEXTS: usize = 4096;

/// The way from a document's root to one of its values.
type Path = Vec<Step>;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
enum Step {
    Key(String),
    /// An item's own `index`, which is what a stream's events agree on, or else its position.
    Item(u64),
}

/// Restores the answer to one request.
pub struct Restoring {
    originals: Arc<dyn Originals>,
    content_is_json: bool,
    growing: HashMap<Path, Box<dyn Restorer>>,
}

impl Restoring {
    /// For the answer to `request`, whose placeholders stand for `originals`.
    pub fn new(request: &Request<'_>, originals: Arc<dyn Originals>) -> Self {
        Self {
            originals,
            content_is_json: request.needs(Feature::StructuredOutput),
            growing: HashMap::new(),
        }
    }

    /// An unstreamed answer, restored. Nothing if it holds no placeholder.
    pub fn whole(&mut self, json: &[u8]) -> Result<Option<Vec<u8>>, Garbled> {
        json::check(json).map_err(|_| Garbled)?;
        self.chunk(json, &[])
    }

    /// One event's valid JSON, restored. Texts of the `finished` choices hold nothing back.
    pub(super) fn chunk(
        &mut self,
        json: &[u8],
        finished: &[u64],
    ) -> Result<Option<Vec<u8>>, Garbled> {
        let mut splices = Vec::new();
        let mut restore = |path: &Path, text: &str| self.restore(path, text, finished);
        each_string(&mut Jiter::new(json), &mut Vec::new(), &mut restore, &mut splices)
            .map_err(|_| Garbled)?;
        if self.growing.len() > MOST_GROWING_TEXTS {
            return Err(Garbled);
        }
        Ok((!splices.is_empty()).then(|| Splice::apply(&splices, json)))
    }

    /// The `choices` of events that bring what the `finished` choices still hold back.
    pub(super) fn leftovers(&mut self, finished: &[u64]) -> Vec<Vec<u8>> {
        if finished.is_empty() {
            return Vec::new();
        }
        let ended = self.growing.extract_if(|path, _| is_in(path, finished));
        let held = ended.map(|(path, mut restorer)| (path, restorer.push("", true)));
        let choices = held.filter(|(_, text)| !text.is_empty()).map(|(path, text)| {
            let mut choices = nest(&path[1..], text.into());
            choices[0]["finish_reason"] = Value::Null;
            choices.to_string().into_bytes()
        });
        choices.collect()
    }

    fn restore(&mut self, path: &Path, text: &str, finished: &[u64]) -> String {
        let key = match path.last() {
            Some(Step::Key(key)) => key.as_str(),
            _ => "",
        };
        let is_json = key == "arguments" || (key == "content" && self.content_is_json);
        let restorer = || self.originals.clone().restorer(is_json);
        let is_growing = matches!(path.get(2), Some(Step::Key(part)) if part == "delta")
            && !(key.is_empty()
                || WHOLE.contains(&key)
                || key.ends_with("_id")
                || key.ends_with("_signature"));
        if !is_growing {
            return restorer().push(text, true);
        }
        let is_last = is_in(path, finished);
        match self.growing.get_mut(path) {
            Some(restorer) => restorer.push(text, is_last),
            None => self.growing.entry(path.clone()).or_insert_with(restorer).push(text, is_last),
        }
    }
}

fn is_in(path: &Path, choices: &[u64]) -> bool {
    matches!(path.get(1), Some(Step::Item(index)) if choices.contains(index))
}

/// The least JSON that has `value` at `path`.
fn nest(path: &[Step], value: Value) -> Value {
    path.iter().rev().fold(value, |mut inner, step| match step {
        Step::Key(key) => json!({ key: inner }),
        Step::Item(index) => {
            if let Some(item) = inner.as_object_mut() {
                item.insert("index".into(), (*index).into());
            }
            json!([inner])
        }
    })
}

fn each_string(
    reader: &mut Jiter<'_>,
    path: &mut Path,
    change: &mut impl FnMut(&Path, &str) -> String,
    splices: &mut Vec<Splice>,
) -> Result<(), JiterError> {
    match reader.peek()? {
        Peek::String => {
            let start = reader.current_index() + 1;
            let text = reader.known_str()?;
            let changed = change(path, text);
            if changed != text {
                let with = json::escape(&changed).into_owned();
                splices.push(Splice { range: start..reader.current_index() - 1, with });
            }
        }
        Peek::Object => {
            let mut next = reader.known_object()?;
            while let Some(key) = next {
                path.push(Step::Key(key.to_owned()));
                each_string(reader, path, change, splices)?;
                path.pop();
                next = reader.next_key()?;
            }
        }
        Peek::Array => {
            let (mut next, mut position) = (reader.known_array()?, 0);
            while next.is_some() {
                path.push(Step::Item(own_index(reader.clone()).unwrap_or(position)));
                each_string(reader, path, change, splices)?;
                path.pop();
                (next, position) = (reader.array_step()?, position + 1);
            }
        }
        other => reader.known_skip(other)?,
    }
    Ok(())
}

fn own_index(mut item: Jiter<'_>) -> Option<u64> {
    let mut key = item.next_object_bytes().ok()??;
    while key != b"index" {
        item.next_skip().ok()?;
        key = item.next_key_bytes().ok()??;
    }
    str::from_utf8(item.next_number_bytes().ok()?).ok()?.parse().ok()
}
