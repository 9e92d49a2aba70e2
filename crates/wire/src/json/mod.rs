//! Checks, reads, edits and writes JSON without decoding it.

#[macro_use]
mod write;

mod object;
mod string;
mod tree;

use jiter::{Jiter, JiterError, Peek};

pub(crate) use object::{Edit, Object, Spelling};
pub use string::{Spelled, Splice, escape, leading_escape, unescape};
pub(crate) use tree::{Outline, Tree, Value};
pub(crate) use write::{
    Braces, EMPTY_ARRAY, Json, Member, NULL, Raw, array, joined, list, or_null, paragraphs, with,
};

/// How many arrays and objects may be nested in each other.
pub const MAX_DEPTH: usize = 128;

/// How many values a document may have, if Doorman must look inside it.
pub const MAX_VALUES: usize = 8_000_000;

/// Why some bytes are not JSON that Doorman will pass on. The text never quotes them.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum JsonError {
    /// It breaks the grammar.
    #[error("it is not valid JSON: {0}")]
    Malformed(String),
    /// It is some other JSON value.
    #[error("it is not a JSON object")]
    NotAnObject,
    /// It passes [`MAX_DEPTH`].
    #[error("it is nested more than {MAX_DEPTH} levels deep")]
    TooDeep,
    /// It passes [`MAX_VALUES`].
    #[error("it holds more than {MAX_VALUES} values")]
    TooMany,
    /// Servers disagree on which of the two counts.
    #[error("it gives `{0}` twice")]
    Repeated(String),
    /// Some servers would read it as the governed field, and some would not.
    #[error("it spells `{0}` in another letter case")]
    Miscased(String),
}

impl From<JiterError> for JsonError {
    fn from(error: JiterError) -> Self {
        use jiter::JiterErrorType::JsonError as Grammar;
        use jiter::JsonErrorType::{LoneLeadingSurrogateInHexEscape, UnexpectedEndOfHexEscape};
        let cause = match error.error_type {
            Grammar(LoneLeadingSurrogateInHexEscape | UnexpectedEndOfHexEscape) => {
                "half of a surrogate pair, as when a string is cut inside an emoji,".into()
            }
            other => other.to_string(),
        };
        Self::Malformed(format!("{cause} at byte {}", error.index))
    }
}

/// What makes a document worth a closer look.
#[derive(Clone, Copy)]
pub(crate) struct Lookout {
    /// A key, as it is spelled.
    pub(crate) key: fn(&[u8]) -> bool,
    /// The beginning of a string.
    pub(crate) text: &'static [u8],
}

/// Checks and passes over the value that `peek` begins, which has `depth` containers around it.
/// Says whether `lookout` saw something in it.
fn skip(
    json: &mut Jiter<'_>,
    peek: Peek,
    depth: usize,
    lookout: Option<&Lookout>,
) -> Result<bool, JsonError> {
    let mut is_notable = false;
    match peek {
        Peek::String => {
            let text = json.known_bytes()?;
            is_notable = lookout.is_some_and(|lookout| text.starts_with(lookout.text));
        }
        Peek::Array | Peek::Object if depth == MAX_DEPTH => return Err(JsonError::TooDeep),
        Peek::Array => {
            let mut next = json.known_array()?;
            while let Some(item) = next {
                is_notable |= skip(json, item, depth + 1, lookout)?;
                next = json.array_step()?;
            }
        }
        Peek::Object => {
            let mut next = json.next_object_bytes()?;
            while let Some(key) = next {
                is_notable |= lookout.is_some_and(|lookout| (lookout.key)(key));
                let value = json.peek()?;
                is_notable |= skip(json, value, depth + 1, lookout)?;
                next = json.next_key_bytes()?;
            }
        }
        _ => skip_scalar(json, peek)?,
    }
    Ok(is_notable)
}

/// Unlike the reader's own way, this takes a number of any length.
fn skip_scalar(json: &mut Jiter<'_>, peek: Peek) -> Result<(), JiterError> {
    match peek {
        Peek::String => json.known_bytes().map(drop),
        Peek::Null => json.known_null(),
        Peek::True | Peek::False => json.known_bool(peek).map(drop),
        _ => json.known_number_bytes(peek).map(drop),
    }
}

/// Checks all of a document but its UTF-8.
pub(crate) fn check(json: &[u8]) -> Result<(), JsonError> {
    let mut reader = Jiter::new(json);
    let first = reader.peek()?;
    skip(&mut reader, first, 0, None)?;
    Ok(reader.finish()?)
}

/// Where `part`, a slice of `whole`, lies in it.
pub(crate) fn place_in(whole: &[u8], part: &[u8]) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Whether the text of the string that is spelled so is itself valid JSON.
pub(crate) fn spells_json(spelling: &str) -> bool {
    unescape(spelling).is_some_and(|text| check(text.as_bytes()).is_ok())
}

/// Whether that text is valid JSON as far as it goes, and ends too soon.
pub(crate) fn spells_cut_json(spelling: &str) -> bool {
    let text = unescape(spelling).filter(|text| !text.trim().is_empty());
    text.is_some_and(|text| {
        serde_json::from_str::<serde::de::IgnoredAny>(&text).is_err_and(|error| error.is_eof())
    })
}
