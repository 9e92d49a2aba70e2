//! A request for a model's next turn.

use std::borrow::Cow;

use doorman_core::Refusal;

use super::{Dropped, Effort, Part, Tool, texts, unfit};
use crate::json::{Json, Member, Value, list, with};
use crate::request::SWITCHES;
use crate::{Brought, Issuer};

/// What a [`Prompt`] is read from.
#[derive(Clone, Copy)]
pub(crate) struct Origin<'a> {
    pub(crate) body: Value<'a>,
    pub(crate) brought: &'a Brought,
    /// Whose reasoning is kept.
    pub(crate) issuer: Option<Issuer>,
}

#[derive(Default)]
pub(crate) struct Prompt<'a> {
    pub(crate) parts: Vec<(Role, Part<'a>)>,
    pub(crate) tools: Vec<Tool<'a>>,
    pub(crate) choice: Choice<'a>,
    pub(crate) is_one_call_at_a_time: bool,
    pub(crate) shape: Option<Shape<'a>>,
    pub(crate) effort: Option<Effort>,
    pub(crate) shows_thoughts: bool,
    pub(crate) stops: Vec<&'a str>,
    /// `temperature` and the like, by OpenAI's names.
    pub(crate) settings: Vec<(&'static str, Value<'a>)>,
    /// Whether the caller has said that later requests will begin the same way.
    pub(crate) wants_cache: bool,
    /// Whether a last turn of the assistant's is to be continued, rather than answered.
    pub(crate) continues: bool,
    pub(crate) dropped: Dropped,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Role {
    System,
    User,
    Assistant,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) enum Choice<'a> {
    #[default]
    Auto,
    None,
    Any,
    Named(Cow<'a, str>),
}

impl Choice<'_> {
    pub(crate) fn is_forced(&self) -> bool {
        matches!(self, Self::Any | Self::Named(_))
    }
}

/// JSON as the answer, by a schema if there is one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) description: Option<&'a str>,
    pub(crate) schema: Value<'a>,
    pub(crate) is_strict: bool,
}

impl<'a> Prompt<'a> {
    pub(crate) fn add(&mut self, role: Role, content: Value<'a>) -> Result<(), Refusal> {
        content.each().try_for_each(|part| Part::of(part).map(|part| self.parts.push((role, part))))
    }

    /// Takes the settings that need no more than a name, and notes what is neither those nor `read`.
    /// `meaningful` members change the answer, so the request is refused if it has one.
    pub(crate) fn take_the_rest(
        &mut self,
        body: Value<'a>,
        read: &[&str],
        meaningful: &[&str],
    ) -> Result<(), Refusal> {
        const SETTINGS: [&str; 6] =
            ["temperature", "top_p", "top_k", "frequency_penalty", "presence_penalty", "seed"];
        const DOORMANS: [&str; 5] =
            ["model", "stream", "stream_options", "metadata", "prompt_cache_key"];
        for member in
            body.children().filter(|member| !matches!(member.raw(), "null" | "false" | "[]" | "{}"))
        {
            let key = &*member.key();
            if let Some(name) = SETTINGS.into_iter().find(|name| *name == key) {
                self.settings.retain(|(earlier, _)| *earlier != name);
                self.settings.push((name, member));
            } else if meaningful.contains(&key) {
                return Err(unfit(&format!("`{key}` in this API's form")));
            } else if ![read, &DOORMANS, &SWITCHES].iter().any(|names| names.contains(&key)) {
                self.dropped.note(key);
            }
        }
        self.wants_cache |= body.get("prompt_cache_key").or(body.get("cache_control")).exists();
        Ok(())
    }

    pub(crate) fn stop_list(&self) -> Option<impl Json> {
        (!self.stops.is_empty()).then(|| list(self.stops.iter().copied()))
    }

    pub(crate) fn setting_members(&self) -> impl Json {
        with(|out| self.settings.iter().for_each(|(name, value)| Member(name, *value).write(out)))
    }

    /// The system text that opens it, and the turns after that: the assistant's and the others'.
    pub(crate) fn turns(
        &self,
    ) -> (impl Iterator<Item = &str> + Clone, impl Iterator<Item = &[(Role, Part<'a>)]>) {
        // With nothing else, system text is all that there is to answer.
        let opening = self.parts.iter().position(|(role, _)| *role != Role::System).unwrap_or(0);
        let (system, rest) = self.parts.split_at(opening);
        let system = texts(system.iter().map(|(_, part)| part));
        (
            system,
            rest.chunk_by(|(one, _), (next, _)| {
                (*one == Role::Assistant) == (*next == Role::Assistant)
            }),
        )
    }

    /// Makes later system text the user's, marked as what it is. Moving it to the front instead
    /// would change each turn's prefix, and with it caches and signatures.
    pub(crate) fn mark_later_system_text(&mut self) {
        for (role, part) in self.parts.iter_mut().skip_while(|(role, _)| *role == Role::System) {
            if let (Role::System, Part::Text(text)) = (*role, &mut *part) {
                *text = format!(r"<system>\n{text}\n</system>").into();
            }
            *role = if *role == Role::System { Role::User } else { *role };
        }
    }
}
