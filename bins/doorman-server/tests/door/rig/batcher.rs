//! The providers' batch APIs at one address, with a count of what each has billed.
//!
//! A prompt's word between `<<` and `>>` names it, and its beginning says how it fares.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::{Exchange, Upstream};

pub(crate) struct Batcher {
    pub(crate) upstream: Upstream,
    books: Arc<Mutex<Books>>,
}

/// What becomes of one request.
pub(crate) enum Trouble {
    None,
    Status(u16, &'static str),
    Reply(u16, &'static str),
    /// It is done, and the connection breaks before its answer.
    Unanswered,
    /// It is done, and a proxy answers with this status.
    Masked(u16),
}

type Troubler = dyn FnMut(&str) -> Trouble + Send;

#[derive(Default)]
pub(crate) struct Books {
    /// While set, no batch ends unless it is cancelled.
    pub(crate) is_slow: bool,
    /// While set, OpenAI has not yet processed any file.
    pub(crate) is_reading_files: bool,
    /// While set, each new batch of OpenAI's is taken, and then fails with this error.
    pub(crate) failure: Option<Value>,
    trouble: Option<Box<Troubler>>,
    /// The name of each prompt that was run, directly or in a batch, and with what status.
    pub(crate) runs: Vec<(String, u16)>,
    /// How many items each batch had.
    pub(crate) sizes: Vec<usize>,
    files: BTreeMap<String, (String, String)>,
    batches: BTreeMap<String, Batch>,
    made: usize,
}

struct Batch {
    api: &'static str,
    tag: Value,
    items: Vec<(String, String)>,
    ending: Option<(&'static str, Vec<Value>)>,
}

impl Batcher {
    pub(crate) fn start() -> Self {
        let books = Arc::<Mutex<Books>>::default();
        let shared = books.clone();
        Self {
            upstream: Upstream::scripted(move |exchange| shared.lock().unwrap().serve(exchange)),
            books,
        }
    }

    pub(crate) fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap()
    }

    pub(crate) fn troubled(&self, trouble: impl FnMut(&str) -> Trouble + Send + 'static) {
        self.books().trouble = Some(Box::new(trouble));
    }

    /// How often the prompt `name` was answered, and so billed.
    pub(crate) fn billed(&self, name: &str) -> usize {
        self.books().runs.iter().filter(|run| **run == (name.into(), 200)).count()
    }

    pub(crate) fn wait_for_batches(&self, count: usize) {
        super::eventually("the batches arrive", || {
            (self.books().sizes.len() >= count).then_some(())
        });
    }

    /// OpenAI's batches cannot be deleted, and hold no content.
    pub(crate) fn wait_until_empty(&self) {
        let is_empty = |books: &Books| {
            books.files.is_empty() && books.batches.values().all(|one| one.api == "openai")
        };
        super::eventually("the provider emptied", || is_empty(&self.books()).then_some(()));
    }
}

fn name_in(body: &str) -> String {
    body.split_once("<<")
        .and_then(|(_, rest)| rest.split_once(">>"))
        .map_or("", |(name, _)| name)
        .into()
}

impl Books {
    fn serve(&mut self, exchange: &mut Exchange<'_>) -> io::Result<()> {
        let route = exchange.request.first_line.trim_end_matches(" HTTP/1.1").to_owned();
        let trouble = self.trouble.as_mut().map_or(Trouble::None, |trouble| trouble(&route));
        match trouble {
            Trouble::Status(status, headers) => {
                return exchange.reply(status, headers, r#"{"error":{"message":"Not now."}}"#);
            }
            Trouble::Reply(status, body) => return exchange.reply(status, "", body),
            Trouble::None | Trouble::Unanswered | Trouble::Masked(_) => {}
        }
        let answer = self.answer(route.split('?').next().unwrap(), exchange);
        match (trouble, answer) {
            (Trouble::Unanswered, _) => exchange.reset(),
            (Trouble::Masked(status), _) => exchange.reply(status, "", "<html></html>"),
            (_, Some((status, Value::String(text)))) => exchange.reply(status, "", &text),
            (_, Some((status, json))) => exchange.reply(status, "", &format!("{json:#}")),
            (_, None) => exchange.error(404, "no such thing"),
        }
    }

    fn answer(&mut self, route: &str, exchange: &Exchange<'_>) -> Option<(u16, Value)> {
        let (request, body) = (&exchange.request, &exchange.request.body);
        let words: Vec<_> =
            route.split([' ', '/', ':']).filter(|word| !word.starts_with("v1")).collect();
        let words: Vec<_> =
            words.into_iter().filter(|word| !["", "openai", "messages"].contains(word)).collect();
        let items = |list: &Value, id: &str| {
            let item = |item: &Value| {
                (item.pointer(id).unwrap().as_str().unwrap().into(), name_in(&item.to_string()))
            };
            list.as_array().unwrap().iter().map(item).collect()
        };
        let answer = match words[..] {
            ["POST", "files"] => {
                let name = body.split_once("filename=\"")?.1.split_once('"')?.0.into();
                let lines =
                    body.lines().filter(|line| line.starts_with('{')).collect::<Vec<_>>().join(",");
                let id = self.keep_file(name, format!("[{lines}]"));
                self.file(&id)
            }
            ["GET", "files", id] => self.file(id),
            ["GET", "files"] => {
                let files =
                    self.files.iter().map(|(id, (name, _))| json!({ "id": id, "filename": name }));
                json!({ "data": Value::from_iter(files), "has_more": false })
            }
            ["GET", "files", id, "content"] => self.files.get(id)?.1.clone().into(),
            ["DELETE", "files", id] => self.files.remove(id).map(|_| json!({}))?,
            ["POST", "batches"] if route.contains("messages") => self.begin(
                "anthropic",
                Value::Null,
                items(&request.json()["requests"], "/custom_id"),
            ),
            ["POST", "batches"] => {
                let file =
                    self.files.get(request.json()["input_file_id"].as_str()?)?.1.parse().ok()?;
                self.begin("openai", request.json()["metadata"].take(), items(&file, "/custom_id"))
            }
            ["POST", "models", _, "batchGenerateContent"] => {
                let batch = request.json()["batch"].take();
                let listed = items(&batch["inputConfig"]["requests"]["requests"], "/metadata/key");
                self.begin("gemini", batch["displayName"].clone(), listed)
            }
            ["GET", "batches"] => {
                let api =
                    ["openai", "anthropic", "gemini"][usize::from(route.contains("messages"))
                        + 2 * usize::from(route.contains("beta"))];
                let own = self.batches.iter().rev().filter(|(_, batch)| batch.api == api);
                let listed = Value::from_iter(own.map(|(id, batch)| batch.shown(id)));
                if api == "gemini" {
                    json!({ "operations": listed })
                } else {
                    json!({ "data": listed, "has_more": false })
                }
            }
            ["GET", "batches", id] => self.look(id, false)?,
            ["POST", "batches", id, "cancel"] => self.look(id, true)?,
            ["GET", "batches", id, "results"] => {
                lines(&self.batches.get(id)?.ending.as_ref()?.1).into()
            }
            ["DELETE", "batches", id] => self.batches.remove(id).map(|_| json!({}))?,
            ["POST", ..] => {
                let name = name_in(body);
                return Some(match self.run(&name).unwrap_or(503) {
                    200 => (200, exchange.plain_answer(&name)),
                    status => (status, error(status)),
                });
            }
            _ => json!({}),
        };
        Some((200, answer))
    }

    fn file(&self, id: &str) -> Value {
        json!({ "id": id, "status": if self.is_reading_files { "pending" } else { "processed" } })
    }

    fn keep_file(&mut self, name: String, content: String) -> String {
        self.made += 1;
        self.files.insert(format!("file-{}", self.made), (name, content));
        format!("file-{}", self.made)
    }

    /// A batch that nobody polls is run and billed all the same.
    fn begin(&mut self, api: &'static str, tag: Value, items: Vec<(String, String)>) -> Value {
        self.sizes.push(items.len());
        let id = format!("b{:04}", self.sizes.len());
        let mut batch = Batch { api, tag, items, ending: None };
        let shown = batch.shown(&id);
        batch.ending = self.failure.clone().map(|error| ("failed", vec![error]));
        self.batches.insert(id.clone(), batch);
        self.look(&id, false);
        shown
    }

    /// A cancelled batch has answered its first item.
    fn look(&mut self, id: &str, cancels: bool) -> Option<Value> {
        let mut batch = self.batches.remove(id)?;
        if batch.ending.is_none() && (cancels || !self.is_slow) {
            let mut results = Vec::new();
            for (index, (custom_id, name)) in batch.items.iter().enumerate().rev() {
                let status = (!cancels || index == 0).then(|| self.run(name)).flatten();
                results.extend(
                    (status != Some(0)).then(|| result(batch.api, custom_id, name, status)),
                );
            }
            if batch.api == "openai" {
                let (good, bad): (Vec<_>, _) = results
                    .iter()
                    .cloned()
                    .partition(|line| line["response"]["status_code"] == 200);
                batch.tag["files"] = json!([good, bad].map(|part| {
                    (!part.is_empty()).then(|| self.keep_file(String::new(), lines(&part)))
                }));
            }
            batch.ending = Some((if cancels { "cancelled" } else { "completed" }, results));
        }
        let shown = batch.shown(id);
        self.batches.insert(id.into(), batch);
        Some(shown)
    }

    /// Nothing if it expires, and 0 if it is left out.
    fn run(&mut self, name: &str) -> Option<u16> {
        let earlier = self.runs.iter().filter(|(one, _)| one == name).count();
        let status = match (name.split('-').next().unwrap(), earlier) {
            ("bad", _) => 400,
            ("broken", _) | ("flaky", 0) => 500,
            ("busy", 0..7) => 429,
            ("late", 0) => 1,
            ("lost", 0) => 0,
            _ => 200,
        };
        self.runs.push((name.into(), status));
        Some(status).filter(|status| *status != 1)
    }
}

impl Batch {
    fn shown(&self, id: &str) -> Value {
        let (status, results) = self.ending.clone().unzip();
        let now = jiff::Timestamp::now();
        match self.api {
            "openai" => json!({
                "id": id, "status": status.unwrap_or("in_progress"), "created_at": now.as_second(), "completed_at": now.as_second(),
                "errors": {"data": results.clone().filter(|_| status == Some("failed"))},
                "request_counts": {"completed": results.iter().flatten().filter(|line| line["response"]["status_code"] == 200).count()},
                "metadata": self.tag, "output_file_id": self.tag["files"][0], "error_file_id": self.tag["files"][1],
            }),
            "anthropic" => json!({
                "id": id, "type": "message_batch", "processing_status": status.map_or("in_progress", |_| "ended"),
                "created_at": now, "ended_at": now, "request_counts": {"processing": self.items.len()},
            }),
            _ => json!({"name": format!("batches/{id}"), "metadata": {
                "displayName": self.tag, "endTime": now, "output": {"inlinedResponses": {"inlinedResponses": results}},
                "state": format!("BATCH_STATE_{}", status.unwrap_or("running").replace("completed", "succeeded").to_uppercase()),
            }}),
        }
    }
}

fn lines(results: &[Value]) -> String {
    results.iter().map(|line| format!("{line}\n")).collect()
}

fn error(status: u16) -> Value {
    let kind = match status {
        400 => "invalid_request_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    json!({"type": "error", "error": {"type": kind, "message": "It went wrong."}})
}

fn result(api: &str, id: &str, name: &str, status: Option<u16>) -> Value {
    let answer = |path| super::apis::plain_answer(path, name);
    match (api, status) {
        ("openai", None) => {
            json!({"custom_id": id, "response": null, "error": {"code": "batch_expired", "message": ""}})
        }
        ("openai", Some(status)) => {
            let mut body = if status == 200 { answer("completions") } else { error(status) };
            body["service_tier"] = "default".into();
            json!({"custom_id": id, "response": {"status_code": status, "request_id": "theirs", "body": body}, "error": null})
        }
        ("anthropic", None) => json!({"custom_id": id, "result": {"type": "expired"}}),
        ("anthropic", Some(200)) => {
            json!({"custom_id": id, "result": {"type": "succeeded", "message": answer("messages")}})
        }
        ("anthropic", Some(status)) => {
            json!({"custom_id": id, "result": {"type": "errored", "error": error(status)}})
        }
        (_, Some(200)) => json!({"metadata": {"key": id}, "response": answer("generateContent")}),
        (_, status) => {
            let code = status.map_or(1, |status| {
                [3, 8, 13][usize::from(status > 400) + usize::from(status > 429)]
            });
            json!({"metadata": {"key": id}, "error": {"code": code, "message": "It went wrong."}})
        }
    }
}
