//! Goes through a request's JSON, and offers what the place of each value allows.

use std::collections::{BTreeSet, HashSet};

use doorman_core::{Draft, Refusal, Unscannable};
use jiter::{Jiter, Peek};

use super::document::{Document, Key, unreadable};
use super::place::{Place, is_cache_tag, is_keyword, is_token, turn_of};
use super::{Inspector, Text, attachment};
use crate::json::{self, JsonError, Splice};

/// A label is read again for each item under it, so only its end is offered.
const LABEL_BYTES: usize = 128;

pub(super) fn request(
    draft: Draft<'_>,
    inspector: &mut impl Inspector,
) -> Result<Vec<Splice>, Refusal> {
    let mut walk =
        Walk { inspector, issued: &draft.carried.issued, functions: HashSet::new(), tables: 0 };
    walk.document(draft.json, Place::Request(draft.format))
}

struct Walk<'i, I> {
    inspector: &'i mut I,
    issued: &'i BTreeSet<Vec<u8>>,
    /// The functions called so far, whose names come back on their results.
    functions: HashSet<String>,
    tables: usize,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    place: Place,
    label: &'a str,
    table: Option<usize>,
    position: usize,
    depth: usize,
}

impl<'a> Context<'a> {
    fn offer(self, text: &'a str) -> Text<'a> {
        let Self { label, table, position, .. } = self;
        Text { text, label, table, position, is_number: false, is_identifier: false }
    }
}

impl<I: Inspector> Walk<'_, I> {
    fn document(&mut self, json: &[u8], place: Place) -> Result<Vec<Splice>, Refusal> {
        let mut document = Document { json, reader: Jiter::new(json), splices: Vec::new() };
        self.value(
            &mut document,
            Context { place, label: "", table: None, position: 0, depth: 0 },
        )?;
        document.read(Jiter::finish)?;
        Ok(document.splices)
    }

    fn value(
        &mut self,
        document: &mut Document<'_>,
        mut context: Context<'_>,
    ) -> Result<(), Refusal> {
        let peek = document.read(Jiter::peek)?;
        if let Some(key) = context.place.telling_key().filter(|_| peek == Peek::Object) {
            context.place = context.place.told(&document.text_ahead(key)?);
        }
        let may_be_issued = peek == Peek::String || context.place == Place::Issued;
        if may_be_issued && !self.issued.is_empty() && self.issued.contains(document.value_ahead()?)
        {
            return document.read(Jiter::next_skip);
        }
        match context.place {
            Place::Media(kind) if peek != Peek::Null => self.inspector.unscannable(kind)?,
            Place::Issued => self.inspector.unscannable(Unscannable::File)?,
            _ => {}
        }
        let start = document.reader.current_index();
        match peek {
            Peek::Object | Peek::Array if context.depth == json::MAX_DEPTH => {
                Err(unreadable(JsonError::TooDeep))
            }
            Peek::Object if matches!(context.place, Place::Request(_)) => {
                self.request(document, context)
            }
            Peek::Object => self.object(document, context),
            Peek::Array => self.array(document, context),
            Peek::String => {
                let text = document.reader.known_str().map_err(unreadable)?;
                // A known part has been reported already, under its own kind.
                let is_part = matches!(context.place, Place::Media(_));
                if !is_part && attachment::is_content(context.label, text) {
                    let spelled_at = start..document.reader.current_index();
                    return self
                        .inspector
                        .unscannable(attachment::named_near(document.json, spelled_at));
                }
                let splices = self.string(text, context)?;
                document.splice_string(start + 1..document.reader.current_index() - 1, splices);
                Ok(())
            }
            _ => {
                document.read(Jiter::next_skip)?;
                if peek.is_num() { self.number(document, start, context) } else { Ok(()) }
            }
        }
    }

    /// The context of what an array or an object holds.
    fn enter<'a>(&mut self, mut context: Context<'a>) -> Context<'a> {
        if matches!(context.place, Place::Data | Place::Sample | Place::Foreign)
            && context.table.is_none()
        {
            self.tables += 1;
            context.table = Some(self.tables);
        }
        Context { position: 0, depth: context.depth + 1, ..context }
    }

    fn array(&mut self, document: &mut Document<'_>, context: Context<'_>) -> Result<(), Refusal> {
        let mut context = self.enter(context);
        let mut next = document.read(Jiter::known_array)?;
        while let Some(item) = next {
            if item.is_num()
                && matches!(
                    context.place,
                    Place::Message | Place::Item | Place::Content | Place::Block | Place::Prompt
                )
            {
                self.inspector.unscannable(Unscannable::Tokens)?;
                document.read(Jiter::next_skip)?;
            } else {
                self.value(document, context)?;
            }
            context.position += 1;
            next = document.read(Jiter::array_step)?;
        }
        Ok(())
    }

    /// Notes where each member begins, and then reads them in their turn.
    fn request(
        &mut self,
        document: &mut Document<'_>,
        context: Context<'_>,
    ) -> Result<(), Refusal> {
        let (context, mut members) = (self.enter(context), Vec::new());
        let mut next = document.key(Jiter::next_object_bytes)?;
        while let Some(key) = next {
            members.push((key, document.reader.clone()));
            document.read(Jiter::next_skip)?;
            next = document.key(Jiter::next_key_bytes)?;
        }
        members.sort_by_key(|((_, key), _)| turn_of(key));
        let end = document.reader.clone();
        for (key, reader) in members {
            document.reader = reader;
            self.member(document, key, context)?;
        }
        document.reader = end;
        document.splices.sort_by_key(|splice| splice.range.start);
        Ok(())
    }

    fn object(&mut self, document: &mut Document<'_>, context: Context<'_>) -> Result<(), Refusal> {
        let context = self.enter(context);
        let mut next = document.key(Jiter::next_object_bytes)?;
        while let Some(key) = next {
            self.member(document, key, context)?;
            next = document.key(Jiter::next_key_bytes)?;
        }
        Ok(())
    }

    fn member(
        &mut self,
        document: &mut Document<'_>,
        (spelled_at, key): Key<'_>,
        context: Context<'_>,
    ) -> Result<(), Refusal> {
        let known = context.place.of_member(&key);
        if known.is_none() {
            let splices =
                self.string(&key, Context { place: Place::Data, label: "", ..context })?;
            document.splice_string(spelled_at, splices);
        }
        let place = known.unwrap_or(context.place.of_other_members());
        let label = match place {
            Place::Content | Place::Block | Place::Item | Place::Prompt => "",
            _ if context.place.passes_label_to(&key) => context.label,
            _ => &key[key.ceil_char_boundary(key.len().saturating_sub(LABEL_BYTES))..],
        };
        self.value(document, Context { place, label, ..context })
    }

    fn string(&mut self, text: &str, context: Context<'_>) -> Result<Vec<Splice>, Refusal> {
        let (place, mut splices) = (context.place, Vec::new());
        if let Some(kind) = attachment::of_url(text) {
            return self.inspector.unscannable(kind).map(|()| splices);
        }
        // Arguments are looked into as they are walked.
        if place == Place::Arguments && json::check(text.as_bytes()).is_ok() {
            return self.document(text.as_bytes(), Place::Data);
        }
        attachment::inside(text).try_for_each(|kind| self.inspector.unscannable(kind))?;
        let is_number = place == Place::Sample && text.bytes().all(|byte| byte.is_ascii_digit());
        let offered = Text { is_number, ..context.offer(text) };
        match place {
            Place::Model | Place::Media(_) => {}
            Place::Keyword if is_keyword(text) => {}
            Place::PartType
                if matches!(text, "text" | "refusal" | "input_text" | "output_text") => {}
            Place::CacheTag if is_cache_tag(text) => {}
            Place::PartType => {
                self.inspector.unscannable(attachment::named(text))?;
                self.inspector.text(offered, &mut splices)?;
            }
            Place::Protocol if is_token(text) => {}
            Place::CalledFunction if is_token(text) => _ = self.functions.insert(text.to_owned()),
            Place::Participant if self.functions.contains(text) => {}
            Place::Participant => {
                let spaced = text.replace('_', " ");
                let readable = if text.contains('@') { text } else { &spaced };
                self.inspector
                    .text(Text { text: readable, is_identifier: true, ..offered }, &mut splices)?;
            }
            _ => self.inspector.text(offered, &mut splices)?,
        }
        Ok(splices)
    }

    /// A number that is replaced becomes a string, so that the JSON stays valid.
    fn number(
        &mut self,
        document: &mut Document<'_>,
        start: usize,
        context: Context<'_>,
    ) -> Result<(), Refusal> {
        if context.place == Place::Schema {
            return Ok(());
        }
        let range = start..document.reader.current_index();
        let digits = &document.json[range.clone()];
        let (text, mut splices) = (String::from_utf8_lossy(digits), Vec::new());
        self.inspector.text(Text { is_number: true, ..context.offer(&text) }, &mut splices)?;
        if !splices.is_empty() {
            let with = format!("\"{}\"", String::from_utf8_lossy(&Splice::apply(&splices, digits)));
            document.splices.push(Splice { range, with });
        }
        Ok(())
    }
}
