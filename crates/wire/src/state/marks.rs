//! Finds the state in a request, and opens its seals.

use std::ops::Range;

use doorman_core::{Format, ModuleId, Refusal, Seals};

use super::Brought;
use super::places::{each_reference, seal_key};
use super::seal::{self, Issued, Issuer, SEALED_CALL};
use crate::json::Value;
use crate::neutral::portable_id;
use crate::{Request, request::prompt_name};

/// One value of a request that is state.
pub(super) struct Mark {
    pub(super) range: Range<usize>,
    pub(super) kind: Kind,
    /// Nothing unless its seal opens, and holds what belongs in its place.
    pub(super) opened: Option<(Issuer, Issued)>,
}

#[derive(PartialEq, Eq)]
pub(super) enum Kind {
    /// With its message, if that holds only reasoning.
    Reasoning(Option<Range<usize>>),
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
        let has = |name: &&str| self.body.get(name).is_some();
        if !self.body.is_notable
            && !["previous_response_id", "conversation", "prompt", "container"].iter().any(has)
        {
            return Ok(Brought::default());
        }
        let (root, mut finder) =
            (self.root()?, Finder { seals, module, listed, marks: Vec::new() });
        for turn in root.get(prompt_name(self.format)).children() {
            match self.format {
                Format::Chat => finder.chat_message(turn),
                Format::Responses => finder.item(turn),
                _ => finder.anthropic_message(turn),
            }
        }
        if self.format == Format::Responses {
            finder.pointer(root.get("previous_response_id"));
            finder.pointer(root.get("conversation"));
            root.get("prompt").get("id").each().for_each(|id| finder.reference(id));
        }
        // Chat has no other field that a provider would follow.
        let everywhere = if self.format == Format::Chat { root.get("messages") } else { root };
        each_reference(everywhere, &mut |id| finder.reference(id));

        // What stands inside reasoning is replaced with it.
        let mut marks = finder.marks;
        marks.sort_by_key(|mark| mark.range.start);
        marks.dedup_by(|inner, outer| inner.range.start < outer.range.end);
        Ok(Brought { marks })
    }
}

struct Finder<'a> {
    seals: &'a dyn Seals,
    module: &'a ModuleId,
    listed: &'a [String],
    marks: Vec<Mark>,
}

impl Finder<'_> {
    fn chat_message(&mut self, message: Value<'_>) {
        let ids = message.get("tool_calls").children().map(|call| call.get("id"));
        for id in ids.chain([message.get("tool_call_id")]) {
            if let Some(seal) = id.spelling().filter(|id| id.starts_with(SEALED_CALL)) {
                self.add(id, id, Kind::CallId(portable_id(seal, 0).into()));
            }
        }
    }

    fn item(&mut self, item: Value<'_>) {
        match &*item.kind() {
            "" | "item_reference" if !item.get("role").exists() => self.pointer(item.get("id")),
            kind => seal_key(kind)
                .into_iter()
                .for_each(|key| self.add(item, item.get(key), Kind::Reasoning(None))),
        }
    }

    fn anthropic_message(&mut self, message: Value<'_>) {
        let content = message.get("content");
        let blocks = content.each().filter(|block| block.key().is_empty());
        let keys = blocks.map(|block| (block, seal_key(&block.kind())));
        let is_all_reasoning = keys.clone().all(|(_, key)| key.is_some())
            && message.children().all(|member| {
                member.range() == content.range()
                    || (member.key() == "role" && member.filled().is_some())
            });
        for (block, key) in keys.filter_map(|(block, key)| Some((block, key?))) {
            self.add(
                block,
                block.get(key),
                Kind::Reasoning(is_all_reasoning.then(|| message.range())),
            );
        }
    }

    fn reference(&mut self, id: Value<'_>) {
        if !self.listed.iter().any(|listed| *listed == id.text()) {
            self.pointer(id);
        }
    }

    /// What holds a conversation's own turns cannot be listed, since modules would share them.
    fn pointer(&mut self, pointer: Value<'_>) {
        if pointer.exists() {
            self.add(pointer, pointer, Kind::Reference);
        }
    }

    fn add(&mut self, value: Value<'_>, seal: Value<'_>, kind: Kind) {
        let opened = seal::open(self.seals, self.module, seal).filter(|(_, issued)| match kind {
            Kind::Reasoning(_) => matches!(issued, Issued::Reasoning(_)),
            Kind::Reference if seal.key() == "previous_response_id" => {
                matches!(issued, Issued::Response(..))
            }
            Kind::Reference => matches!(issued, Issued::Reference(_)),
            Kind::CallId(_) => matches!(issued, Issued::Call(..)),
        });
        self.marks.push(Mark { range: value.range(), kind, opened });
    }
}
