//! The caller's own bytes, with only the edits that Doorman must make.

use std::borrow::Cow;

use bytes::Bytes;
use doorman_core::{Format, Pieces, Quirk, Quirks, Refusal};

use super::address::{Field, number};
use super::{Address, Outgoing};
use crate::Request;
use crate::json::{self, Edit, Json, Object, Spelling, list};
use crate::neutral::Dropped;
use crate::request::{SWITCHES, count, is_offline_search, prompt_name, scan_governed, unusable};

const WORTH_SHARING_BYTES: usize = 16 << 10;

/// By these Anthropic would choose another model or payer, or keep the answer.
const NEVER_SENT: [&str; 4] =
    ["fallbacks", "fallback_credit_token", "billing_policy", "resumption"];

pub(super) fn edit(
    request: &Request<'_>,
    address: &Address<'_>,
    output_cap: Option<u64>,
    whole: &Bytes,
) -> Result<Outgoing, Refusal> {
    let output_cap = address.cap_within_window(output_cap, request, 0)?;
    // Under Anthropic's current version, no model takes them.
    let is_current = || request.edition.as_ref().is_none_or(|edition| edition.is_current());
    let more: &[_] =
        if request.format.is_anthropic() && is_current() { &[Quirk::Sampling] } else { &[] };
    let address = &Address { quirks: address.quirks.and(more), ..*address };
    let (mut outgoing, mut dropped) =
        (Outgoing { output_cap, ..Outgoing::default() }, Dropped::default());
    let opened = (!address.brought.is_empty()).then(|| {
        address.brought.opened_in(
            request.json,
            address.issuer(),
            &mut outgoing.issued,
            &mut dropped,
        )
    });
    let rescanned =
        opened.as_ref().map(|json| scan_governed(request.format, json.as_bytes())).transpose()?;
    let body = rescanned.as_ref().unwrap_or(&request.body);

    let mut edits = Edits { request, address, body, list: Vec::with_capacity(8), dropped };
    edits.add_own_fields();
    edits.cap(output_cap);
    if address.quirks != Quirks::default() {
        edits.fit()?;
    }
    // The sanitizer reads one piece.
    let name = prompt_name(request.format);
    let can_share = opened.is_none() && !address.upstream.is_scrubbed();
    let shared = body.get(name).filter(|json| can_share && json.len() >= WORTH_SHARING_BYTES);
    if shared.is_some() {
        edits.set((name, "[]".into()));
    }
    let edited = Bytes::from(edits.apply()?);
    outgoing.body = match shared {
        None => edited.into(),
        Some(prompt) => {
            let scanned = Object::scan(&edited, &[name], Spelling::Exact).ok();
            let gap = json::place_in(
                &edited,
                scanned.and_then(|rest| rest.get(name)).expect("it was just set"),
            );
            Pieces([edited.slice(..gap.start), whole.slice_ref(prompt), edited.slice(gap.end..)])
        }
    };
    Ok(Outgoing { dropped: edits.dropped.0, ..outgoing })
}

pub(super) struct Edits<'a> {
    pub(super) request: &'a Request<'a>,
    pub(super) address: &'a Address<'a>,
    pub(super) body: &'a Object<'a>,
    /// One for each member at most.
    list: Vec<(&'a str, Edit<'a>)>,
    pub(super) dropped: Dropped,
}

impl<'a> Edits<'a> {
    pub(super) fn set(&mut self, (name, json): Field<'a>) {
        let json = match json {
            Cow::Borrowed(json) => json.as_bytes().into(),
            Cow::Owned(json) => json.into_bytes().into(),
        };
        self.list.push((name, Edit::Set(json)));
    }

    /// Unless it has been set.
    fn remove(&mut self, name: &'a str) {
        if self.body.has(name) {
            self.list.push((name, Edit::Remove));
        }
    }

    /// Removes it, and tells the caller if it said something.
    pub(super) fn leave_out(&mut self, name: &'a str) {
        if self.body.get(name).is_some_and(|json| json != b"false") {
            self.dropped.note(name);
        }
        self.remove(name);
    }

    /// The same for one member of the object `name`.
    pub(super) fn leave_out_of(&mut self, name: &'a str, member: &'static [&'static str; 1]) {
        let object =
            self.body.get(name).and_then(|json| Object::scan(json, member, Spelling::Exact).ok());
        if let Some(object) = object.filter(|object| object.has(member[0])) {
            self.dropped.note(member[0]);
            self.list.push((name, Edit::Set(object.edited(&[(member[0], Edit::Remove)]).into())));
        }
    }

    fn add_own_fields(&mut self) {
        let Self { request, address, body, .. } = *self;
        address.own_fields(body.get("cache_salt").or(body.get("prompt_cache_key")), |field| {
            self.set(field)
        });
        SWITCHES.into_iter().for_each(|name| self.remove(name));
        if request.format.is_anthropic() {
            NEVER_SENT.into_iter().for_each(|name| self.leave_out(name));
        }
        // These compare the prompt with an earlier one, which may be another module's.
        match request.format {
            Format::Responses => {
                self.leave_out_of("prompt_cache_options", &["comparison_response_id"])
            }
            Format::Messages => self.leave_out_of("diagnostics", &["previous_message_id"]),
            _ => {}
        }
        if request.stream && request.format == Format::Chat {
            let asking = request.stream_options.as_ref().map(|options| {
                options.edited(&[("include_usage", Edit::Set(b"true".into()))]).into()
            });
            self.list.push((
                "stream_options",
                Edit::Set(asking.unwrap_or(br#"{"include_usage":true}"#.into())),
            ));
        }
        let forbids_storing = address.forbids_storing();
        if forbids_storing && body.get("store") == Some(b"true") {
            self.dropped.note("store");
        }
        match request.other_metadata.as_deref() {
            // In chat, OpenAI refuses even an empty one unless the call is to be stored.
            Some(rest) if !rest.contains(&b'"') => self.remove("metadata"),
            _ if forbids_storing && request.format == Format::Chat => self.leave_out("metadata"),
            Some(rest) => self.list.push(("metadata", Edit::Set(rest.into()))),
            None => {}
        }
        if request.has_offline_search && !address.may_search {
            self.dropped.note("web_search");
            let tools = body.get("tools").and_then(|tools| json::Tree::of_bytes(tools).ok());
            let others = tools
                .iter()
                .flat_map(|tools| tools.root().children())
                .filter(|tool| !is_offline_search(*tool));
            self.set(("tools", list(others).into_string().into()));
        }
    }

    fn cap(&mut self, cap: Option<u64>) {
        let (Some(cap), Some(usual)) = (cap, self.address.cap_name()) else { return };
        let is_refused = |name| match name {
            "max_tokens" => self.address.quirks.has(Quirk::MaxTokens) && name != usual,
            "max_completion_tokens" => self.address.quirks.has(Quirk::MaxCompletionTokens),
            _ => false,
        };
        let mut must_set = self.request.max_output_tokens != Some(cap);
        // Anthropic takes zero, to fill its cache and write nothing.
        must_set &=
            !(self.request.format == Format::Messages && self.body.get(usual) == Some(b"0"));
        let names = ["max_tokens", "max_completion_tokens", "n_predict"];
        must_set |= names.into_iter().any(|name| is_refused(name) && self.body.get(name).is_some());
        // Beside a cap, a field that says "no limit" might be the one obeyed.
        let is_unwanted = |name| must_set || is_refused(name) || count(self.body, name) == Ok(None);
        let unwanted = names.map(|name| {
            (self.request.format == Format::Chat && self.body.has(name) && is_unwanted(name))
                .then_some(name)
        });
        if must_set {
            self.set((usual, number(cap)));
        }
        unwanted.into_iter().flatten().for_each(|name| self.remove(name));
    }

    /// A switch that only the configuration knows takes a second scan.
    fn apply(&mut self) -> Result<Vec<u8>, Refusal> {
        let switches = self.address.switches.iter().map(|(name, _)| name.as_str());
        let own: Vec<_> = switches.filter(|name| !SWITCHES.contains(name)).collect();
        if own.is_empty() {
            return Ok(self.body.edited(&self.list));
        }
        let mut later: Vec<_> = self.list.extract_if(.., |(name, _)| own.contains(name)).collect();
        later.extend(own.iter().map(|name| (*name, Edit::Remove)));
        let edited = self.body.edited(&self.list);
        let object = Object::scan(&edited, &own, Spelling::Unmistakable)
            .map_err(|error| unusable("The body", &error))?;
        Ok(object.edited(&later))
    }
}
