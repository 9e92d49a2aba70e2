use std::borrow::Cow;

use doorman_core::RequestId;
use jiff::Timestamp;
use memchr::memmem::Finder;
use serde::Deserialize;

use crate::format::line;
use crate::index::Term;

/// Which entries are wanted: those that meet every condition. An empty list is no condition.
#[derive(Debug, Default, Clone)]
pub struct Filter {
    /// Any of these among its `record_ids`.
    pub records: Vec<String>,
    /// Any of these as its `end_user_id`.
    pub users: Vec<String>,
    /// Its `request_id`.
    pub request: Option<RequestId>,
    /// Its `job_id` or `batch_id`.
    pub job: Option<String>,
    /// Its `module_id`.
    pub module: Option<String>,
    /// Its `api_key_id`.
    pub key: Option<String>,
    /// Any of these as its `completion_status` or `tier_outcome`.
    pub outcomes: Vec<String>,
    /// Any of these as its `entry_type`.
    pub types: Vec<String>,
    /// Its earliest `timestamp`.
    pub since: Option<Timestamp>,
    /// The first `timestamp` that is too late.
    pub until: Option<Timestamp>,
}

#[derive(Deserialize)]
pub(super) struct Fields<'a> {
    timestamp: Timestamp,
    pub(super) request_id: Option<RequestId>,
    job_id: Option<&'a str>,
    batch_id: Option<&'a str>,
    module_id: Option<&'a str>,
    api_key_id: Option<&'a str>,
    #[serde(borrow)]
    end_user_id: Option<Cow<'a, str>>,
    #[serde(default)]
    record_ids: Vec<String>,
    pub(super) completion_status: Option<&'a str>,
    tier_outcome: Option<&'a str>,
}

/// A [`Filter`] made ready for many lines.
pub(super) struct Matcher<'a> {
    filter: &'a Filter,
    /// Each list has a text that a wanted line must hold, which spares most lines a parse.
    clues: Vec<Vec<Finder<'static>>>,
}

impl Filter {
    /// Whether it wants the entry on this line.
    pub fn matches(&self, line: &[u8]) -> bool {
        Matcher { filter: self, clues: Vec::new() }.wanted(line).is_some()
    }

    pub(super) fn matcher(&self) -> Matcher<'_> {
        let quoted = |text: &String| Finder::new(&serde_json::json!(text).to_string()).into_owned();
        let request = self.request.map(|id| id.to_string());
        let lists = [
            request.as_slice(),
            self.job.as_slice(),
            &self.records,
            &self.users,
            self.key.as_slice(),
            self.module.as_slice(),
            &self.outcomes,
        ];
        let clues = lists.into_iter().filter(|list| !list.is_empty());
        Matcher {
            filter: self,
            clues: clues.map(|list| list.iter().map(quoted).collect()).collect(),
        }
    }

    /// What to look up in the index, if anything.
    pub(super) fn terms(&self) -> Option<Vec<Term>> {
        let ids = [&self.records, &self.users].into_iter().find(|ids| !ids.is_empty());
        let of_ids = ids.map(|ids| ids.iter().map(|id| Term::of(id.as_bytes())).collect());
        self.request.map(|id| vec![Term::of(id.as_bytes())]).or(of_ids)
    }

    pub(super) fn overlaps(&self, earliest: Timestamp, latest: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= latest)
            && self.until.is_none_or(|until| earliest < until)
    }
}

impl Matcher<'_> {
    pub(super) fn wanted<'l>(&self, line: &'l [u8]) -> Option<Fields<'l>> {
        let filter = self.filter;
        let has_clues =
            self.clues.iter().all(|any| any.iter().any(|clue| clue.find(line).is_some()));
        if !has_clues || !allows(&filter.types, str::from_utf8(line::entry_type(line))) {
            return None;
        }
        let fields: Fields<'_> = serde_json::from_slice(line).ok()?;
        let is_wanted = filter.overlaps(fields.timestamp, fields.timestamp)
            && filter.request.is_none_or(|id| fields.request_id == Some(id))
            && allows(&filter.records, fields.record_ids.iter().map(String::as_str))
            && allows(&filter.users, fields.end_user_id.as_deref())
            && allows(filter.job.as_slice(), fields.job_id.into_iter().chain(fields.batch_id))
            && allows(filter.module.as_slice(), fields.module_id)
            && allows(filter.key.as_slice(), fields.api_key_id)
            && allows(
                &filter.outcomes,
                fields.completion_status.into_iter().chain(fields.tier_outcome),
            );
        is_wanted.then_some(fields)
    }
}

fn allows<'a>(wanted: &[String], values: impl IntoIterator<Item = &'a str>) -> bool {
    wanted.is_empty() || values.into_iter().any(|value| wanted.iter().any(|one| one == value))
}
