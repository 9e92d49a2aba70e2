//! The state that a request brings back, opened.

use std::{collections::BTreeSet, ops::Range};

use doorman_core::{Code, Format, ModuleId, Refusal, Seals};

use super::places::{Found, find};
use super::seal::{Conversation, Issued, Issuer, SEALED_CALL};
use crate::json::Value;
use crate::neutral::{Dropped, portable_id};
use crate::{Request, request::prompt_name};

/// What one request brings from earlier answers.
#[derive(Default)]
pub struct Brought {
    /// In the order of the request.
    marks: Vec<Mark>,
}

struct Mark {
    range: Range<usize>,
    kind: Kind,
    /// Nothing unless its seal opens.
    issued: Option<Issued>,
}

enum Kind {
    /// With what must go if it does: itself, or the message that holds nothing else.
    Reasoning(Range<usize>),
    Reference,
    /// With the id to use if its seal does not open.
    CallId(String),
}

impl Request<'_> {
    /// Opens the seals that were made for `module`. `listed` ids need none.
    pub fn brought(
        &self,
        seals: &dyn Seals,
        module: &ModuleId,
        listed: &[String],
    ) -> Result<Brought, Refusal> {
        let pointers = ["previous_response_id", "conversation", "prompt", "container"];
        if !self.body.is_notable && pointers.iter().all(|name| self.body.get(name).is_none()) {
            return Ok(Brought::default());
        }
        let (root, mut marks) = (self.root()?, Vec::new());
        let mut mark = |value: Value<'_>, seal: Value<'_>, kind| {
            if !(matches!(kind, Kind::Reference) && listed.iter().any(|id| *id == seal.text())) {
                marks.push(Mark {
                    range: value.range(),
                    kind,
                    issued: Issued::open(seals, module, seal),
                });
            }
        };
        let pointers = pointers.into_iter().filter(|name| self.body.get(name).is_some());
        for pointer in pointers.map(|name| root.get(name)) {
            // A container that is only described is a new one.
            let id = if pointer.is_object() { pointer.get("id") } else { pointer };
            id.each().for_each(|id| mark(id, id, Kind::Reference));
        }
        for turn in
            root.get(prompt_name(self.format)).children().chain(root.get("tools").children())
        {
            let is_alone = |block: Value<'_>| {
                turn.get("content").children().all(|one| one.range() == block.range())
            };
            find(turn, &mut |found| match found {
                Found::Reference(id) => mark(id, id, Kind::Reference),
                Found::Reasoning(..) if self.format == Format::Chat => {}
                Found::Reasoning(block, key) => {
                    let goes = if is_alone(block) { turn } else { block };
                    mark(block, block.get(key), Kind::Reasoning(goes.range()));
                }
            });
            let is_bare = turn.children().all(|member| matches!(&*member.key(), "id" | "type"));
            if self.format == Format::Responses
                && matches!(&*turn.kind(), "item_reference" | "")
                && is_bare
            {
                turn.get("id").each().for_each(|id| mark(id, id, Kind::Reference));
            }
            let ids = turn
                .get("tool_calls")
                .children()
                .map(|call| call.get("id"))
                .chain([turn.get("tool_call_id")]);
            for id in ids.filter(|id| id.spelling().is_some_and(|id| id.starts_with(SEALED_CALL))) {
                mark(
                    id,
                    id,
                    Kind::CallId(portable_id(id.spelling().unwrap_or_default(), 40).into()),
                );
            }
        }
        marks.sort_by_key(|mark| mark.range.start);
        Ok(Brought { marks })
    }
}

impl Brought {
    /// Whether it brings nothing.
    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// Who issued the newest of it, and so should get the call.
    pub fn last_issuer(&self) -> Option<Issuer> {
        let issued = self.marks.iter().rev().filter_map(|mark| mark.issued.as_ref());
        issued.filter(|issued| !issued.values.is_empty()).map(|issued| issued.issuer).next()
    }

    /// Whether it points to something that is not with `issuer`.
    pub fn is_held_by_other_than(&self, issuer: Issuer) -> bool {
        self.references().flatten().any(|issued| issued.issuer != issuer)
    }

    /// The conversation that it goes on with.
    pub fn conversation(&self) -> Option<Conversation> {
        self.references().flatten().find_map(|issued| issued.conversation)
    }

    /// Refuses one that points to something which this module was never given.
    pub fn check(&self) -> Result<(), Refusal> {
        let message = "The request names a response, item, file or the like that was not issued to this \
            module through Doorman. Send the content itself, or see the workflow's `conversations` and `provider_ids`.";
        match self.references().all(|issued| issued.is_some()) {
            true => Ok(()),
            false => Err(Refusal::new(Code::NotFound, message).because("unknown_state")),
        }
    }

    fn references(&self) -> impl Iterator<Item = Option<&Issued>> {
        self.marks
            .iter()
            .filter(|mark| matches!(mark.kind, Kind::Reference))
            .map(|mark| mark.issued.as_ref())
    }

    fn at(&self, value: Value<'_>) -> Option<&Mark> {
        let index = self.marks.binary_search_by_key(&value.range().start, |mark| mark.range.start);
        index.ok().map(|index| &self.marks[index])
    }

    /// The reasoning that `value`, a block or a call's id, carries for `to`.
    pub(crate) fn reasoning(
        &self,
        value: Value<'_>,
        to: Option<Issuer>,
        dropped: &mut Dropped,
    ) -> &[String] {
        self.at(value).map_or(&[], |mark| mark.reasoning(to, dropped))
    }

    /// The spelling of a call's own id, which `id` may be a seal of.
    pub(crate) fn call_id<'a>(&'a self, id: Value<'a>) -> &'a str {
        self.at(id).and_then(Mark::call_id).or(id.spelling()).unwrap_or_default()
    }

    /// `json` with each seal replaced by what it holds for `to`, which is added to `issued`.
    pub(crate) fn opened_in(
        &self,
        json: &str,
        to: Option<Issuer>,
        issued: &mut BTreeSet<Vec<u8>>,
        dropped: &mut Dropped,
    ) -> String {
        let (mut out, mut copied) = (String::with_capacity(json.len()), 0);
        for mark in &self.marks {
            let (range, value) = match &mark.kind {
                Kind::Reasoning(goes) => match mark.reasoning(to, dropped).first() {
                    Some(block) => (&mark.range, Some(block)),
                    None => (goes, None),
                },
                Kind::Reference => {
                    match mark.issued.as_ref().and_then(|issued| issued.values.first()) {
                        Some(id) => (&mark.range, Some(id)),
                        None => continue,
                    }
                }
                Kind::CallId(_) => {
                    dropped.note("reasoning");
                    let id = portable_id(mark.call_id().unwrap_or_default(), 40);
                    out.extend([&json[copied..mark.range.start], "\"", &id, "\""]);
                    copied = mark.range.end;
                    continue;
                }
            };
            // It stood in a message that has gone.
            let Some(before) = json.get(copied..range.start) else { continue };
            out.push_str(before);
            copied = range.end;
            if let Some(value) = value {
                out.push_str(value);
                issued.insert(value.clone().into_bytes());
            } else if let Some(rest) = json[copied..].trim_start().strip_prefix(',') {
                copied = json.len() - rest.len();
            } else {
                out.truncate(out.trim_end().trim_end_matches(',').len());
            }
        }
        out + &json[copied..]
    }
}

impl Mark {
    fn reasoning(&self, to: Option<Issuer>, dropped: &mut Dropped) -> &[String] {
        let skipped = usize::from(matches!(self.kind, Kind::CallId(_)));
        match &self.issued {
            Some(issued) if Some(issued.issuer) == to || issued.values.is_empty() => {
                issued.values.get(skipped..).unwrap_or_default()
            }
            _ => {
                dropped.note("reasoning");
                &[]
            }
        }
    }

    fn call_id(&self) -> Option<&str> {
        let Kind::CallId(stand_in) = &self.kind else { return None };
        Some(self.issued.as_ref().and_then(|issued| issued.values.first()).unwrap_or(stand_in))
    }
}
