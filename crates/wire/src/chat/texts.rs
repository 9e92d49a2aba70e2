//! Every text of a chat request, wherever it stands, offered for replacement.

use std::{borrow::Cow, collections::HashSet, ops::Range};

use doorman_core::{Code, Refusal, Unscannable};
use jiter::{Jiter, JiterError, Peek};

use super::place::{Place, attachments, is_token, media_named};
use crate::json::{self, JsonError, Spelled, Splice};

/// Looks over a request's contents. Either method can refuse the request.
pub trait Inspector {
    /// Adds the changes to make to one text, in order, to `splices`.
    fn text(&mut self, text: Text<'_>, splices: &mut Vec<Splice>) -> Result<(), Refusal>;

    /// Hears of content that cannot be read.
    fn unscannable(&mut self, kind: Unscannable) -> Result<(), Refusal>;
}

/// A string, a key or a number, with its escapes undone.
#[derive(Debug, Clone, Copy)]
pub struct Text<'a> {
    /// The text.
    pub text: &'a str,
    /// The key that it stands under, or nothing.
    pub label: &'a str,
    /// Tells one array of objects from another, if it stands in one.
    pub table: Option<usize>,
    /// Whether a replacement may hold only letters, digits and underscores.
    pub is_identifier: bool,
}

/// Shows `request` to `inspector` in order, and gives it with the changes made, if there are any.
pub fn inspect(request: &[u8], inspector: &mut impl Inspector) -> Result<Option<Vec<u8>>, Refusal> {
    let may_have_attachments = memchr::memmem::find(request, b";base64,").is_some();
    let mut walk = Walk { inspector, may_have_attachments, functions: HashSet::new(), tables: 0 };
    let splices = walk.document(request, Place::Request)?;
    Ok((!splices.is_empty()).then(|| Splice::apply(&splices, request)))
}

fn unreadable(error: impl Into<JsonError>) -> Refusal {
    Refusal::new(
        Code::InvalidRequest,
        format!("The body cannot be scanned, because {}.", error.into()),
    )
}

struct Walk<'i, I> {
    inspector: &'i mut I,
    may_have_attachments: bool,
    /// The functions called so far, whose names come back on their results.
    functions: HashSet<String>,
    tables: usize,
}

struct Document<'j> {
    json: &'j [u8],
    reader: Jiter<'j>,
    splices: Vec<Splice>,
}

#[derive(Clone, Copy)]
struct Context<'a> {
    place: Place,
    label: &'a str,
    table: Option<usize>,
    depth: usize,
}

impl<I: Inspector> Walk<'_, I> {
    fn document(&mut self, json: &[u8], place: Place) -> Result<Vec<Splice>, Refusal> {
        let mut document = Document { json, reader: Jiter::new(json), splices: Vec::new() };
        self.value(&mut document, Context { place, label: "", table: None, depth: 0 })?;
        document.read(Jiter::finish)?;
        Ok(document.splices)
    }

    fn value(&mut self, document: &mut Document<'_>, context: Context<'_>) -> Result<(), Refusal> {
        let peek = document.read(Jiter::peek)?;
        if let Place::Media(kind) = context.place
            && peek != Peek::Null
        {
            self.inspector.unscannable(kind)?;
        }
        let start = document.reader.current_index();
        let deeper = Context { depth: context.depth + 1, ..context };
        match peek {
            Peek::Object | Peek::Array if context.depth == json::MAX_DEPTH => {
                Err(unreadable(JsonError::TooDeep))
            }
            Peek::Object => self.object(document, deeper),
            Peek::Array => self.array(document, deeper),
            Peek::String => {
                let splices =
                    self.string(document.reader.known_str().map_err(unreadable)?, context)?;
                document.splice_string(start + 1..document.reader.current_index() - 1, splices);
                Ok(())
            }
            _ => {
                document.read(Jiter::next_skip)?;
                if peek.is_num() { self.number(document, start, context) } else { Ok(()) }
            }
        }
    }

    fn array(
        &mut self,
        document: &mut Document<'_>,
        mut context: Context<'_>,
    ) -> Result<(), Refusal> {
        let mut next = document.read(Jiter::known_array)?;
        if context.place == Place::Data && next == Some(Peek::Object) && context.table.is_none() {
            self.tables += 1;
            context.table = Some(self.tables);
        }
        while let Some(item) = next {
            if item.is_num()
                && matches!(context.place, Place::Message | Place::Content | Place::Prompt)
            {
                self.inspector.unscannable(Unscannable::Tokens)?;
                document.read(Jiter::next_skip)?;
            } else {
                self.value(document, context)?;
            }
            next = document.read(Jiter::array_step)?;
        }
        Ok(())
    }

    fn object(&mut self, document: &mut Document<'_>, context: Context<'_>) -> Result<(), Refusal> {
        let mut next = document.key(Jiter::next_object_bytes)?;
        while let Some((spelled_at, key)) = next {
            let known = context.place.of_member(&key);
            if known.is_none() {
                let splices = self.string(
                    &key,
                    Context { place: Place::Data, label: "", table: None, ..context },
                )?;
                document.splice_string(spelled_at, splices);
            }
            let place = known.unwrap_or(context.place.of_other_members());
            let label = if place == Place::Content { "" } else { &*key };
            self.value(document, Context { place, label, ..context })?;
            next = document.key(Jiter::next_key_bytes)?;
        }
        Ok(())
    }

    fn string(
        &mut self,
        text: &str,
        Context { place, label, table, .. }: Context<'_>,
    ) -> Result<Vec<Splice>, Refusal> {
        let mut splices = Vec::new();
        let mut is_attachment = false;
        for (kind, is_all) in
            self.may_have_attachments.then(|| attachments(text)).into_iter().flatten()
        {
            self.inspector.unscannable(kind)?;
            is_attachment = is_all;
        }
        let offered = Text { text, label, table, is_identifier: false };
        match place {
            Place::Model | Place::Media(_) => {}
            _ if is_attachment => {}
            Place::PartType if matches!(text, "text" | "refusal") => {}
            Place::PartType => {
                self.inspector.unscannable(media_named(text))?;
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
            Place::Arguments if json::check(text.as_bytes()).is_ok() => {
                return self.document(text.as_bytes(), Place::Data);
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
        let splices = self
            .string(&String::from_utf8_lossy(digits), Context { place: Place::Data, ..context })?;
        if !splices.is_empty() {
            let with = format!("\"{}\"", String::from_utf8_lossy(&Splice::apply(&splices, digits)));
            document.splices.push(Splice { range, with });
        }
        Ok(())
    }
}

type Key<'j> = (Range<usize>, Cow<'j, str>);

impl<'j> Document<'j> {
    fn read<T>(
        &mut self,
        step: impl FnOnce(&mut Jiter<'j>) -> Result<T, JiterError>,
    ) -> Result<T, Refusal> {
        step(&mut self.reader).map_err(unreadable)
    }

    /// Where the next key is spelled, and its text.
    fn key(
        &mut self,
        step: impl for<'r> FnOnce(&'r mut Jiter<'j>) -> Result<Option<&'r [u8]>, JiterError>,
    ) -> Result<Option<Key<'j>>, Refusal> {
        let Some(spelling) = step(&mut self.reader).map_err(unreadable)? else { return Ok(None) };
        let range = json::place_in(self.json, spelling);
        let key = match String::from_utf8_lossy(&self.json[range.clone()]) {
            escaped if escaped.contains('\\') => {
                json::unescape(&escaped).map_or(escaped, Cow::Owned)
            }
            plain => plain,
        };
        Ok(Some((range, key)))
    }

    /// Takes changes to the text of the string that is spelled at `spelled_at`.
    fn splice_string(&mut self, spelled_at: Range<usize>, splices: Vec<Splice>) {
        let mut spelled = Spelled::new(&self.json[spelled_at.clone()]);
        self.splices.extend(splices.into_iter().map(|Splice { range, with }| {
            let Range { start, end } = spelled.range(range);
            Splice {
                range: spelled_at.start + start..spelled_at.start + end,
                with: json::escape(&with).into_owned(),
            }
        }));
    }
}
