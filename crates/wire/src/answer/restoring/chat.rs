//! Chat's events, in which any string of a choice's `delta` may grow.

use bytes::BytesMut;
use serde_json::json;

use super::{Restoring, Step, changes};
use crate::json::{Edit, Object, Spelling, Splice, Value};
use crate::sse;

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

impl Restoring {
    /// The changes to `chunk`. What its finished choices still held back is written first.
    pub(super) fn chunk(&mut self, chunk: Value<'_>, out: &mut BytesMut) -> Vec<Splice> {
        let finished = chunk
            .get("choices")
            .children()
            .filter(|choice| choice.get("finish_reason").filled().is_some());
        let finished: Vec<_> =
            finished.map(|choice| Step::Item(choice.count_of("index"))).collect();
        let is_finished =
            |path: &[Step<'_>]| path.get(1).is_some_and(|choice| finished.contains(choice));
        let splices = changes(chunk, |path, text| {
            if !is_growing(path) {
                return self.restored(path, text);
            }
            let fresh = self.restorer(path);
            let owned = path.iter().map(|step| match step {
                Step::Key(key) => Step::Key(key.to_string().into()),
                Step::Item(index) => Step::Item(*index),
            });
            self.growing.entry(owned.collect()).or_insert(fresh).push(text, is_finished(path))
        });
        for (path, mut restorer) in self.growing.extract_if(|path, _| is_finished(path)) {
            let held = restorer.push("", true);
            if !held.is_empty()
                && let Ok(chunk) =
                    Object::scan(chunk.raw().as_bytes(), &["choices", "usage"], Spelling::Exact)
            {
                let mut choices = nest(&path[1..], held.into());
                choices[0]["finish_reason"] = serde_json::Value::Null;
                let choices = Edit::Set(choices.to_string().into_bytes().into());
                sse::rewrite(
                    b"",
                    &chunk.edited(&[("choices", choices), ("usage", Edit::Remove)]),
                    out,
                );
            }
        }
        splices
    }
}

fn is_growing(path: &[Step<'_>]) -> bool {
    let key = path.last().map_or("", Step::key);
    path.get(2).is_some_and(|part| part.key() == "delta")
        && !(key.is_empty()
            || WHOLE.contains(&key)
            || key.ends_with("_id")
            || key.ends_with("_signature"))
}

/// The least JSON that has `value` at `path`.
fn nest(path: &[Step<'_>], value: serde_json::Value) -> serde_json::Value {
    path.iter().rev().fold(value, |mut inner, step| match step {
        Step::Key(key) => json!({ &**key: inner }),
        Step::Item(index) => {
            if let Some(item) = inner.as_object_mut() {
                item.insert("index".into(), (*index).into());
            }
            json!([inner])
        }
    })
}
