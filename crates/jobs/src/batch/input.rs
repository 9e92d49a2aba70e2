//! Reads a batch file, line by line.

use std::{borrow::Cow, collections::HashSet};

use bytes::Bytes;
use doorman_core::Refusal;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

use crate::{Download, Lines};

/// The most requests in one file, which is what the most generous provider takes.
pub const MOST_ITEMS: usize = 100_000;

const MOST_CUSTOM_ID_BYTES: usize = 512;

/// One request of a batch.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    /// Its line, from 1.
    pub line: u64,
    /// The caller's name for it.
    pub custom_id: String,
    /// Its JSON, as the caller wrote it.
    pub body: Bytes,
}

/// Why a line cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadLine {
    /// Its number, from 1. Nothing if the fault is the whole file's.
    pub line: Option<u64>,
    /// The cause in one word.
    pub code: String,
    /// What is wrong.
    pub message: String,
}

impl BadLine {
    /// A fault of the line `line`.
    pub fn at(line: u64, code: &str, message: impl std::fmt::Display) -> Self {
        Self { line: Some(line), code: code.into(), message: format!("Line {line}: {message}") }
    }
}

/// The requests of a batch file.
pub struct Items {
    /// Gone once it is read, or is not worth reading on.
    file: Option<Download>,
    lines: Lines,
    path: &'static str,
    custom_ids: HashSet<[u8; 16]>,
    count: usize,
    most_line_bytes: usize,
}

#[derive(Deserialize)]
#[serde(expecting = "an object with `custom_id`, `method`, `url` and `body`")]
struct Line<'a> {
    custom_id: Value,
    #[serde(borrow)]
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    url: Option<Cow<'a, str>>,
    #[serde(borrow)]
    body: &'a RawValue,
}

impl Items {
    /// Reads `file`, whose requests must all be for `path`, such as `/responses`.
    pub fn new(file: Download, path: &'static str, most_line_bytes: usize) -> Self {
        Self {
            file: Some(file),
            lines: Lines::default(),
            path,
            custom_ids: HashSet::new(),
            count: 0,
            most_line_bytes,
        }
    }

    /// The next request, or why its line is none.
    pub async fn read(&mut self) -> Result<Option<Result<Item, BadLine>>, Refusal> {
        loop {
            if let Some((number, text)) = self.lines.next() {
                self.count += 1;
                return Ok(Some(
                    self.fault_of_all(number, &text).map_or_else(|| self.item(number, &text), Err),
                ));
            }
            if self.lines.unfinished_bytes() > self.most_line_bytes {
                self.lines.push(None);
                continue;
            }
            let Some(file) = &mut self.file else { return Ok(None) };
            let bytes = file.read().await?;
            self.lines.push(bytes.as_deref());
            self.file.take_if(|_| bytes.is_none());
        }
    }

    /// Such a fault ends the reading.
    fn fault_of_all(&mut self, line: u64, text: &[u8]) -> Option<BadLine> {
        let (code, message) = match (self.count, text) {
            (1, [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [0, b'{', ..] | [b'{', 0, ..]) => {
                ("invalid_file_format", "the file is UTF-16; save it as UTF-8.".into())
            }
            (1, [b'[', ..] | [b'{']) => (
                "invalid_file_format",
                "the file must be JSON Lines: each request whole on one line, and no array around them.".into(),
            ),
            (count, _) if count > MOST_ITEMS => {
                ("too_many_requests", format!("a file can have at most {MOST_ITEMS} requests; split it."))
            }
            _ if text.len() > self.most_line_bytes => ("request_too_large", format!("it is longer than {} MB.", self.most_line_bytes >> 20)),
            _ => return None,
        };
        (self.file, self.lines) = (None, Lines::default());
        Some(BadLine::at(line, code, message))
    }

    fn item(&mut self, line: u64, text: &Bytes) -> Result<Item, BadLine> {
        let bad = |code, message: &str| BadLine::at(line, code, message);
        let json = str::from_utf8(text).map_err(|_| {
            bad("invalid_json_line", "it is not UTF-8; save the file in that encoding.")
        })?;
        let Line { custom_id, method, url, body } =
            serde_json::from_str(json).map_err(|error| {
                let cause = error.to_string().replace(" at line 1 column ", " at column ");
                bad("invalid_json_line", &format!("{}.", &cause[..cause.floor_char_boundary(300)]))
            })?;
        let custom_id = custom_id.as_str().unwrap_or_default().to_owned();
        let hash = blake3::hash(custom_id.as_bytes());
        if !(1..=MOST_CUSTOM_ID_BYTES).contains(&custom_id.len()) {
            Err(bad("invalid_custom_id", "`custom_id` must be a string of 1 to 512 bytes."))
        } else if !self.custom_ids.insert(std::array::from_fn(|at| hash.as_bytes()[at])) {
            Err(bad("duplicate_custom_id", "an earlier line has this `custom_id`."))
        } else if method.is_some_and(|method| !method.eq_ignore_ascii_case("POST")) {
            Err(bad("invalid_method", "`method` must be POST."))
        } else if url.is_some_and(|url| url.strip_prefix("/v1").unwrap_or(&url) != self.path) {
            Err(bad(
                "mismatched_url",
                &format!("`url` must be the batch's endpoint, /v1{}.", self.path),
            ))
        } else {
            Ok(Item { line, custom_id, body: text.slice_ref(body.get().as_bytes()) })
        }
    }
}
