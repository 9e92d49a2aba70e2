//! What the providers' batch APIs answer. Azure's has OpenAI's form.

use doorman_core::jobs::{JobId, WaveId};
use doorman_core::{Api, ProviderId};
use jiff::Timestamp;

use crate::json::{Tree, Value};

/// How a provider's batch stands.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Standing {
    /// Its id.
    pub id: ProviderId,
    /// Whether the provider has yet to say that it will run it.
    pub is_being_checked: bool,
    /// Whether the provider has finished with it.
    pub has_ended: bool,
    /// Whether it was cancelled or ran out of time, so that items may have no result.
    pub was_cut_short: bool,
    /// When it ended.
    pub ended_at: Option<Timestamp>,
    /// How many items the provider says that it answered.
    pub answered: u64,
    /// The files that have its results.
    pub files: Vec<ProviderId>,
    /// The results that came with it.
    pub results: Vec<Outcome>,
    /// Why it failed as a whole, if it did.
    pub failure: Option<Failure>,
}

/// Why a whole batch was not run.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Failure {
    /// The account has too much queued.
    TooMuchQueued,
    /// These lines, from 1, are at fault, each for this reason.
    Lines(Vec<(u64, String)>),
    /// Something else, in the provider's words.
    Other(String),
}

/// What came of one item.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    /// Which one.
    pub job: JobId,
    /// The provider's id for it.
    pub request_id: Option<ProviderId>,
    /// The status and body that an ordinary call would have got. Nothing if it was not run.
    pub answer: Option<(u16, Vec<u8>)>,
}

/// A file at the provider.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StoredFile {
    /// Its id.
    pub id: ProviderId,
    /// Whether no batch can take it yet.
    pub is_pending: bool,
}

/// What one page of a list says of a wave's batch or file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Search {
    /// It has this id.
    Found(ProviderId),
    /// This one has no tag, and its age and size fit.
    Alike(ProviderId),
    /// It may be on the page at this cursor.
    Further(String),
    /// There is none.
    Absent,
}

/// What a wave made at a provider, if it made anything.
#[derive(Debug, Clone, Copy)]
pub struct Wanted<'a> {
    /// Its tag.
    pub wave: WaveId,
    /// Its size.
    pub items: usize,
    /// It was not made before this.
    pub since: Timestamp,
    /// The batches that are known to be other waves'.
    pub others: &'a [ProviderId],
}

const TOO_MUCH_QUEUED: &str = "token_limit_exceeded";

/// These come with a line's number, though any request would have got them.
const NO_LINES_FAULT: [&str; 5] =
    ["model_not_found", "model_mismatch", "mismatched_model", "url_mismatch", "too_many_tasks"];

/// Whether an error says that the account's batches hold as many tokens as they may.
pub fn has_too_much_queued(error: &[u8]) -> bool {
    Tree::of_bytes(error)
        .is_ok_and(|tree| tree.root().get("error").get("code").text() == TOO_MUCH_QUEUED)
}

fn id(value: Value<'_>) -> Option<ProviderId> {
    ProviderId::new(&value.text())
}

fn time(value: Value<'_>) -> Option<Timestamp> {
    let seconds =
        value.count().and_then(|seconds| Timestamp::from_second(seconds.try_into().ok()?).ok());
    seconds.or_else(|| value.text().parse().ok())
}

impl Standing {
    /// Reads the answer to making, polling or cancelling a batch.
    pub fn read(api: Api, body: &[u8]) -> Option<Self> {
        let tree = Tree::of_bytes(body).ok()?;
        let batch = tree.root();
        let blank = Self {
            id: id(batch.get("id").or(batch.get("name")))?,
            is_being_checked: false,
            has_ended: false,
            was_cut_short: false,
            ended_at: None,
            answered: 0,
            files: Vec::new(),
            results: Vec::new(),
            failure: None,
        };
        Some(match api {
            Api::Anthropic => Self {
                has_ended: batch.get("processing_status").text() == "ended",
                ended_at: time(batch.get("ended_at")),
                answered: batch.get("request_counts").count_of("succeeded"),
                ..blank
            },
            Api::Gemini => blank.with_geminis(batch),
            _ => blank.with_openais(batch),
        })
    }

    fn with_openais(self, batch: Value<'_>) -> Self {
        let status = batch.get("status").text();
        let errors = batch.get("errors").get("data").children();
        let failure = (status == "failed").then(|| {
            let message = |error: Value<'_>| error.get("message").text().into_owned();
            let lines = errors
                .clone()
                .filter(|error| !NO_LINES_FAULT.contains(&&*error.get("code").text()))
                .filter_map(|error| Some((error.get("line").count()?, message(error))));
            match lines.collect::<Vec<_>>() {
                _ if errors.clone().any(|error| error.get("code").text() == TOO_MUCH_QUEUED) => {
                    Failure::TooMuchQueued
                }
                lines if lines.is_empty() => {
                    Failure::Other(errors.clone().map(message).next().unwrap_or_default())
                }
                lines => Failure::Lines(lines),
            }
        });
        Self {
            is_being_checked: status == "validating",
            has_ended: matches!(&*status, "completed" | "failed" | "expired" | "cancelled"),
            was_cut_short: matches!(&*status, "expired" | "cancelled"),
            ended_at: time(batch.get(&format!("{status}_at"))),
            answered: batch.get("request_counts").count_of("completed"),
            files: ["output_file_id", "error_file_id"]
                .into_iter()
                .filter_map(|name| id(batch.get(name)))
                .collect(),
            failure,
            ..self
        }
    }

    fn with_geminis(self, operation: Value<'_>) -> Self {
        let batch = operation.get("metadata");
        let state = batch.get("state").text();
        let state = state.rsplit_once("_STATE_").map_or("", |(_, state)| state);
        let output = batch.get("output").or(operation.get("response"));
        let inlined = output.get("inlinedResponses").get("inlinedResponses").children();
        // It writes 64-bit numbers as strings.
        let answered =
            batch.get("batchStats").get("successfulRequestCount").raw().trim_matches('"').parse();
        Self {
            has_ended: matches!(state, "SUCCEEDED" | "FAILED" | "CANCELLED" | "EXPIRED"),
            was_cut_short: matches!(state, "CANCELLED" | "EXPIRED"),
            ended_at: time(batch.get("endTime")),
            answered: answered.unwrap_or(0),
            files: Vec::from_iter(id(output.get("responsesFile"))),
            results: inlined.filter_map(Outcome::of_gemini).collect(),
            failure: (state == "FAILED")
                .then(|| Failure::Other(operation.get("error").get("message").text().into())),
            ..self
        }
    }
}

impl Outcome {
    /// Reads one line of results. Nothing unless it names a job.
    pub fn read(api: Api, line: &[u8]) -> Option<Self> {
        let tree = Tree::of_bytes(line).ok()?;
        let line = tree.root();
        let (result, response) = (line.get("result"), line.get("response"));
        let (request_id, answer) = match api {
            Api::Gemini => return Self::of_gemini(line),
            Api::Anthropic => {
                let (message, error) = (result.get("message"), result.get("error"));
                let answer = match &*result.kind() {
                    "succeeded" => Some((200, message)),
                    "errored" => Some((status_of(&error.get("error").kind()), error)),
                    _ => None,
                };
                (error.get("request_id"), answer)
            }
            _ => {
                let status =
                    response.get("status_code").count().and_then(|status| status.try_into().ok());
                let answer = match (status, &*line.get("error").get("code").text()) {
                    (_, "batch_expired" | "batch_cancelled") => None,
                    (Some(status), _) => Some((status, response.get("body").or(line))),
                    (None, code) => Some((status_of(code), line)),
                };
                (response.get("request_id"), answer)
            }
        };
        Some(Self {
            job: line.get("custom_id").text().parse().ok()?,
            request_id: id(request_id),
            answer: answer.map(|(status, body)| (status, body.raw().into())),
        })
    }

    fn of_gemini(item: Value<'_>) -> Option<Self> {
        let answer =
            match (item.get("response"), item.get("error").or(item.get("status")).count_of("code"))
            {
                (response, _) if response.exists() => Some((200, response)),
                // These are gRPC's codes, which some versions give as HTTP's.
                (_, 1) => None,
                (_, 3 | 9 | 11) => Some((400, item)),
                (_, 8) => Some((429, item)),
                (_, 14) => Some((503, item)),
                (_, status @ 400..600) => Some((status as u16, item)),
                _ => Some((500, item)),
            };
        Some(Self {
            job: item.get("metadata").get("key").or(item.get("key")).text().parse().ok()?,
            request_id: None,
            answer: answer.map(|(status, body)| (status, body.raw().into())),
        })
    }
}

/// The status that goes with an error's type or code.
fn status_of(kind: &str) -> u16 {
    match kind {
        "authentication_error" => 401,
        "billing_error" => 402,
        "permission_error" => 403,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "overloaded_error" => 529,
        _ if kind.starts_with("rate_limit") => 429,
        _ if kind.starts_with("invalid_") || kind == "content_filter" => 400,
        _ => 500,
    }
}

impl StoredFile {
    /// Reads the answer to uploading a file, or to asking about one.
    pub fn read(body: &[u8]) -> Option<Self> {
        let tree = Tree::of_bytes(body).ok()?;
        let is_pending = matches!(&*tree.root().get("status").text(), "pending" | "running");
        Some(Self { id: id(tree.root().get("id"))?, is_pending })
    }
}

impl Search {
    /// Looks in a page of batches or of files.
    pub fn read(body: &[u8], &Wanted { wave, items, since, others }: &Wanted<'_>) -> Option<Self> {
        let tree = Tree::of_bytes(body).ok()?;
        let (page, tag) = (tree.root(), wave.to_string());
        let listed = page.get("data").or(page.get("operations")).children();
        let is_it = |one: &Value<'_>| {
            let tags = [
                one.get("metadata").get("doorman_wave"),
                one.get("metadata").get("displayName"),
                one.get("filename"),
            ];
            tags.iter().any(|said| said.text().trim_end_matches(".jsonl") == tag)
        };
        if let Some(found) = listed.clone().find(is_it) {
            return id(found.get("id").or(found.get("name"))).map(Self::Found);
        }
        let made =
            |one: Value<'_>| time(one.get("created_at").or(one.get("metadata").get("createTime")));
        let alike = listed.clone().filter(|one| {
            let size: u64 = one.get("request_counts").children().filter_map(Value::count).sum();
            one.kind() == "message_batch"
                && size == items as u64
                && made(*one).is_none_or(|made| made >= since)
        });
        if let Some(alike) =
            alike.filter_map(|one| id(one.get("id"))).find(|id| !others.contains(id))
        {
            return Some(Self::Alike(alike));
        }
        let (first, last) = (listed.clone().next(), listed.last().unwrap_or_default());
        // Only a list that is seen to be newest first can be left early.
        let is_past_it =
            made(last).is_some_and(|last| last < since && first.and_then(made) > Some(last));
        let cursor = match page.get("has_more").flag() {
            Some(true) => last.get("id").text(),
            _ => page.get("nextPageToken").text(),
        };
        let is_a_page = page.is_object() && !page.get("error").exists();
        is_a_page.then(|| {
            if cursor.is_empty() || is_past_it {
                Self::Absent
            } else {
                Self::Further(cursor.into())
            }
        })
    }
}
