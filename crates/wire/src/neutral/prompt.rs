//! A request for a model's next turn.

use std::borrow::Cow;

use doorman_core::{Api, Quirk, Refusal};

use super::{Dropped, Media, Source, Tool, unfit};
use crate::json::{Json, Value, paragraphs, unescape};
use crate::request::{SWITCHES, invalid};
use crate::{Address, Brought, Issuer};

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

pub(crate) enum Part<'a> {
    Text(Cow<'a, str>),
    Media(Media<'a>),
    /// JSON that the upstream issued.
    Reasoning(&'a str),
    Call(Call<'a>),
    Outcome(Outcome<'a>),
}

pub(crate) struct Call<'a> {
    pub(crate) id: &'a str,
    pub(crate) name: Cow<'a, str>,
    /// Decoded. A model may have left it invalid.
    pub(crate) arguments: Cow<'a, str>,
}

/// What a tool gave.
pub(crate) struct Outcome<'a> {
    pub(crate) id: &'a str,
    pub(crate) parts: Vec<Part<'a>>,
    pub(crate) is_error: bool,
}

#[derive(Default, PartialEq, Eq)]
pub(crate) enum Choice<'a> {
    #[default]
    Auto,
    None,
    Any,
    Named(Cow<'a, str>),
}

/// JSON as the answer, by a schema if there is one.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shape<'a> {
    pub(crate) name: Option<&'a str>,
    pub(crate) description: Option<&'a str>,
    pub(crate) schema: Value<'a>,
    pub(crate) is_strict: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    const ALL: [(Self, &str, u64); 7] = [
        (Self::None, "none", 0),
        (Self::Minimal, "minimal", 1024),
        (Self::Low, "low", 2048),
        (Self::Medium, "medium", 8192),
        (Self::High, "high", 24576),
        (Self::Xhigh, "xhigh", 24576),
        (Self::Max, "max", 24576),
    ];

    pub(crate) fn named(name: Value<'_>) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, own, _)| name.text() == *own).map(|(effort, ..)| effort)
    }

    pub(crate) fn of_budget(tokens: u64) -> Self {
        [Self::Low, Self::Medium]
            .into_iter()
            .find(|one| tokens <= 2 * one.budget())
            .unwrap_or(Self::High)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// In tokens, for models that think by a budget.
    pub(crate) fn budget(self) -> u64 {
        Self::ALL[self as usize].2
    }
}

impl<'a> Call<'a> {
    pub(crate) fn spelled(id: &'a str, name: Cow<'a, str>, arguments: Value<'a>) -> Self {
        let decoded = arguments.spelling().and_then(unescape).map(Cow::Owned);
        let arguments = decoded.unwrap_or(arguments.raw().into());
        Self {
            id,
            name,
            arguments: if arguments.trim().is_empty() { "{}".into() } else { arguments },
        }
    }
}

impl Outcome<'_> {
    /// For a format that has no flag for an error.
    pub(crate) fn as_text(&self) -> impl Json {
        paragraphs(self.is_error.then_some("Error:").into_iter().chain(texts(&self.parts)))
    }
}

impl<'a> Part<'a> {
    /// Reads a content that is a string, or parts of text and media in any caller's format.
    pub(crate) fn all_of(content: Value<'a>) -> Result<Vec<Self>, Refusal> {
        content.each().map(Self::of).collect()
    }

    pub(crate) fn of(part: Value<'a>) -> Result<Self, Refusal> {
        let text = match &*part.kind() {
            "" => part,
            "text" | "input_text" | "output_text" => part.get("text"),
            "refusal" => part.get("refusal"),
            "document" if part.get("source").kind() == "text" => part.get("source").get("data"),
            "video_url" | "audio_url" => return Err(unfit("audio or video in this API's form")),
            other => {
                return match Media::of(part) {
                    Some(Media { source: Source::Stored, .. }) => Err(unfit("a file by its id")),
                    Some(media) => Ok(Self::Media(media)),
                    None => Err(unfit("content of this type").quoting(other)),
                };
            }
        };
        let text = text.spelling().ok_or_else(|| {
            invalid("A message's content must be text, or parts that have a `type`.")
        })?;
        Ok(Self::Text(text.into()))
    }

    pub(crate) fn media(&self) -> Option<Media<'a>> {
        if let Self::Media(media) = self { Some(*media) } else { None }
    }

    /// Anthropic and Gemini refuse a text that says nothing.
    pub(crate) fn is_blank(&self) -> bool {
        let Self::Text(text) = self else { return false };
        let mut rest = text.trim_start();
        while let Some(after) =
            [r"\n", r"\r", r"\t"].iter().find_map(|space| rest.strip_prefix(space))
        {
            rest = after.trim_start();
        }
        rest.is_empty()
    }
}

pub(crate) fn texts<'p, 'a: 'p>(
    parts: impl IntoIterator<Item = &'p Part<'a>, IntoIter: Clone>,
) -> impl Iterator<Item = &'p str> + Clone {
    parts
        .into_iter()
        .filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None })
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

    /// Leaves out what the model at `address` refuses, unless that would change the meaning.
    pub(crate) fn fit(&mut self, address: &Address<'_>) -> Result<(), Refusal> {
        let refuses = |quirk| address.quirks.has(quirk);
        if self.tools.is_empty() && self.choice == Choice::None {
            self.choice = Choice::Auto;
        }
        let said =
            self.parts.iter().rfind(|(role, part)| *role != Role::System && !part.is_blank());
        let can_continue =
            matches!(address.upstream.api, Api::LlamaCpp | Api::Anthropic | Api::Gemini);
        let media = self.parts.iter().flat_map(|(_, part)| match part {
            Part::Outcome(outcome) => &outcome.parts[..],
            part => std::slice::from_ref(part),
        });
        address.refuse_any([
            (Quirk::Stop, !self.stops.is_empty()),
            (Quirk::ForcedTool, matches!(self.choice, Choice::Any | Choice::Named(_))),
            (Quirk::ToolChoice, self.choice == Choice::None),
            (Quirk::ImageUrls, media.filter_map(Part::media).any(|media| !media.is_inline())),
        ])?;
        if matches!(said, Some((Role::Assistant, Part::Text(_))))
            && (refuses(Quirk::Prefill) || (self.continues && !can_continue))
        {
            return Err(unfit("a last turn that is the assistant's"));
        }
        let is_unthinking = self.effort == Some(Effort::None);
        let (effort, dropped) = (&mut self.effort, &mut self.dropped);
        self.settings.retain(|(name, _)| {
            !address.drops(name, is_unthinking) || {
                dropped.note(name);
                false
            }
        });
        let has_no_measure = refuses(Quirk::Effort) && !refuses(Quirk::AdaptiveThinking);
        if effort
            .take_if(|_| has_no_measure || (is_unthinking && refuses(Quirk::NoThinking)))
            .is_some()
        {
            dropped.note("reasoning_effort");
        }
        Ok(())
    }

    /// Keeps the settings that the format has a name for, under that name.
    pub(crate) fn rename_settings(
        &mut self,
        rename: impl Fn(&'static str) -> Option<&'static str>,
    ) {
        let dropped = &mut self.dropped;
        self.settings.retain_mut(|(name, _)| match rename(name) {
            Some(own) => {
                *name = own;
                true
            }
            None => {
                dropped.note(name);
                false
            }
        });
    }

    /// The system text that opens it, and the turns after that: the assistant's and the others'.
    pub(crate) fn turns(
        &self,
    ) -> (impl Iterator<Item = &str> + Clone, impl Iterator<Item = &[(Role, Part<'a>)]>) {
        // With nothing else, system text is all that there is to answer.
        let opening = self.parts.iter().position(|(role, _)| *role != Role::System).unwrap_or(0);
        let (system, rest) = self.parts.split_at(opening);
        let system = texts(system.iter().map(|(_, part)| part).filter(|part| !part.is_blank()));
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
