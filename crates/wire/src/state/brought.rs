//! The state that a request brings back, and what of it may go to one upstream.

use std::collections::BTreeSet;

use doorman_core::{Code, Refusal};

use super::marks::{Kind, Mark};
use super::seal::{Conversation, Issued, Issuer};
use crate::json::Value;
use crate::neutral::{Dropped, portable_id};

/// What one request brings from earlier answers.
#[derive(Default)]
pub struct Brought {
    /// In the order of the request.
    pub(super) marks: Vec<Mark>,
}

impl Brought {
    /// Whether it brings nothing.
    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// Who issued the newest of it, and so should get the call.
    pub fn last_issuer(&self) -> Option<Issuer> {
        let mut opened = self.marks.iter().filter_map(|mark| mark.opened.as_ref());
        opened
            .rfind(|(_, issued)| !matches!(issued, Issued::Reasoning(None)))
            .map(|(issuer, _)| *issuer)
    }

    /// Whether it points to something that is not with `issuer`.
    pub fn is_held_by_other_than(&self, issuer: Issuer) -> bool {
        self.references().flatten().any(|(holder, _)| *holder != issuer)
    }

    /// The conversation that it goes on with.
    pub fn conversation(&self) -> Option<Conversation> {
        self.references().find_map(|opened| match opened? {
            (_, Issued::Response(_, conversation)) => Some(*conversation),
            _ => None,
        })
    }

    /// Refuses one that points to something which this module was never given.
    pub fn check(&self) -> Result<(), Refusal> {
        let message = "The request names a response, item, file or the like that was not issued \
            to this module through Doorman. Send the content itself, or see the workflow's \
            `conversations` and `provider_ids`.";
        match self.references().all(|opened| opened.is_some()) {
            true => Ok(()),
            false => Err(Refusal::new(Code::NotFound, message).because("unknown_state")),
        }
    }

    fn references(&self) -> impl Iterator<Item = Option<&(Issuer, Issued)>> {
        self.marks
            .iter()
            .filter(|mark| mark.kind == Kind::Reference)
            .map(|mark| mark.opened.as_ref())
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
        let mut replace = |range: &std::ops::Range<usize>, value: Option<&str>| {
            out.push_str(&json[copied..range.start]);
            copied = range.end;
            // An item that goes takes one comma with it: the one after it, or else the one before.
            match (value, json[copied..].trim_start().strip_prefix(',')) {
                (Some(value), _) => out.push_str(value),
                (None, Some(rest)) => copied = json.len() - rest.len(),
                (None, None) => out.truncate(out.trim_end().trim_end_matches(',').len()),
            }
        };
        for marks in self.marks.chunk_by(|one, next| one.kind == next.kind) {
            if let Kind::Reasoning(Some(message)) = &marks[0].kind
                && marks.iter().all(|mark| mark.reasoning(to, dropped).is_empty())
            {
                replace(message, None);
                continue;
            }
            for mark in marks {
                let value = match (&mark.opened, mark.call_id()) {
                    (_, Some(id)) => {
                        dropped.note("reasoning");
                        replace(&mark.range, Some(&format!("\"{}\"", portable_id(id, 40))));
                        continue;
                    }
                    (Some((_, Issued::Reference(id) | Issued::Response(id, _))), _) => Some(id),
                    _ if mark.kind == Kind::Reference => continue,
                    _ => mark.reasoning(to, dropped).first(),
                };
                issued.extend(value.map(|value| value.clone().into_bytes()));
                replace(&mark.range, value.map(String::as_str));
            }
        }
        out + &json[copied..]
    }
}

impl Mark {
    fn reasoning(&self, to: Option<Issuer>, dropped: &mut Dropped) -> &[String] {
        match &self.opened {
            Some((issuer, Issued::Reasoning(block))) if Some(*issuer) == to || block.is_none() => {
                block.as_slice()
            }
            Some((issuer, Issued::Call(_, reasoning))) if Some(*issuer) == to => reasoning,
            _ => {
                dropped.note("reasoning");
                &[]
            }
        }
    }

    fn call_id(&self) -> Option<&str> {
        match (&self.opened, &self.kind) {
            (Some((_, Issued::Call(id, _))), _) | (_, Kind::CallId(id)) => Some(id),
            _ => None,
        }
    }
}
