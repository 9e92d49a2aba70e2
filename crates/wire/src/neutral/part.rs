//! What a turn is made of.

use std::borrow::Cow;

use doorman_core::Refusal;

use super::{Media, Source, unfit};
use crate::json::{Value, unescape};
use crate::request::invalid;

pub(crate) enum Part<'a> {
    Text(Cow<'a, str>),
    Media(Media<'a>),
    /// JSON that the upstream issued.
    Reasoning(&'a str),
    Call(Call<'a>),
    Outcome(Outcome<'a>),
}

pub(crate) struct Call<'a> {
    pub(crate) id: Cow<'a, str>,
    pub(crate) name: Cow<'a, str>,
    /// Decoded. A model may have left it invalid.
    pub(crate) arguments: Cow<'a, str>,
}

/// What a tool gave.
pub(crate) struct Outcome<'a> {
    pub(crate) id: Cow<'a, str>,
    pub(crate) parts: Vec<Part<'a>>,
    pub(crate) is_error: bool,
}

impl<'a> Call<'a> {
    pub(crate) fn spelled(id: &'a str, name: Cow<'a, str>, arguments: Value<'a>) -> Self {
        let decoded = arguments.spelling().and_then(unescape).map(Cow::Owned);
        let arguments = decoded.unwrap_or(arguments.raw().into());
        Self {
            id: id.into(),
            name,
            arguments: if arguments.trim().is_empty() { "{}".into() } else { arguments },
        }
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

    pub(crate) fn outcome(&self) -> Option<&Outcome<'a>> {
        if let Self::Outcome(outcome) = self { Some(outcome) } else { None }
    }

    pub(crate) fn is_blank(&self) -> bool {
        matches!(self, Self::Text(text) if is_blank(text))
    }
}

pub(crate) fn is_blank(spelling: &str) -> bool {
    let mut rest = spelling.trim_start();
    while let Some(after) = [r"\n", r"\r", r"\t"].iter().find_map(|space| rest.strip_prefix(space))
    {
        rest = after.trim_start();
    }
    rest.is_empty()
}

pub(crate) fn texts<'p, 'a: 'p>(
    parts: impl IntoIterator<Item = &'p Part<'a>, IntoIter: Clone>,
) -> impl Iterator<Item = &'p str> + Clone {
    parts
        .into_iter()
        .filter_map(|part| if let Part::Text(text) = part { Some(&**text) } else { None })
}
