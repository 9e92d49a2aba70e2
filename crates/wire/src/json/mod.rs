//! Checks and edits JSON without keeping it.

mod object;
mod string;

use jiter::{Jiter, JiterError, Peek};

pub(crate) use object::{Edit, Object, Spelling};
pub use string::{Spelled, Splice, escape, leading_escape, unescape};

/// How many arrays and objects may be nested in each other.
pub const MAX_DEPTH: usize = 128;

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

/// Checks and passes over the value that `peek` begins, which has `depth` containers around it.
/// Says whether some string in it begins as a data URL does.
fn skip(json: &mut Jiter<'_>, peek: Peek, depth: usize) -> Result<bool, JsonError> {
    let mut has_data_url = false;
    match peek {
        Peek::String => has_data_url = json.known_bytes()?.starts_with(b"data:"),
        Peek::Array | Peek::Object if depth == MAX_DEPTH => return Err(JsonError::TooDeep),
        Peek::Array => {
            let mut next = json.known_array()?;
            while let Some(item) = next {
                has_data_url |= skip(json, item, depth + 1)?;
                next = json.array_step()?;
            }
        }
        Peek::Object => {
            let mut has_member = json.next_object_bytes()?.is_some();
            while has_member {
                let value = json.peek()?;
                has_data_url |= skip(json, value, depth + 1)?;
                has_member = json.next_key_bytes()?.is_some();
            }
        }
        Peek::Null => json.known_null()?,
        Peek::True | Peek::False => _ = json.known_bool(peek)?,
        _ => _ = json.known_number_bytes(peek)?,
    }
    Ok(has_data_url)
}

/// Checks all of a document but its UTF-8.
pub(crate) fn check(json: &[u8]) -> Result<(), JsonError> {
    let mut reader = Jiter::new(json);
    let first = reader.peek()?;
    skip(&mut reader, first, 0)?;
    Ok(reader.finish()?)
}

/// Where `part`, a slice of `whole`, lies in it.
pub(crate) fn place_in(whole: &[u8], part: &[u8]) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

/// Whether some object in valid JSON has the member `key`, spelled with no escape.
pub(crate) fn has_key(json: &[u8], key: &str) -> bool {
    let quoted = format!("\"{key}\"");
    memchr::memmem::find_iter(json, &quoted)
        .any(|at| json[at + quoted.len()..].trim_ascii_start().starts_with(b":"))
}
