//! Every text of a request, wherever it stands, offered for replacement.

mod attachment;
mod document;
mod members;
mod place;
mod walk;

use doorman_core::{Draft, Refusal, Unscannable};

use crate::json::Splice;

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
    /// Tells one piece of structured data from another, if it stands in one.
    pub table: Option<usize>,
    /// Its index, if it is an item of an array.
    pub position: usize,
    /// Whether it is a JSON number, or digits that a schema gives as a string.
    pub is_number: bool,
    /// Whether a replacement may hold only letters, digits and underscores.
    pub is_identifier: bool,
}

/// Shows `request` to `inspector`, and gives it with the changes made, if there are any.
///
/// Tools and schemas come first, then the end user, system text, the messages in order, and the rest.
pub fn inspect(
    request: Draft<'_>,
    inspector: &mut impl Inspector,
) -> Result<Option<Vec<u8>>, Refusal> {
    let splices = walk::request(request, inspector)?;
    Ok((!splices.is_empty()).then(|| Splice::apply(&splices, request.json)))
}
