//! Images and other files that travel as base64, wherever they stand.

use std::ops::Range;

use doorman_core::Unscannable;

const ENCODING: &str = ";base64,";

/// A smaller one inside a text, such as an icon in a style sheet, is left to be read as text.
const LARGE_BYTES: usize = 2048;

/// How far from its content an attachment's type is looked for.
const NEAR_BYTES: usize = 128;

/// The keys under which MCP and the providers put a file's content.
const CONTENT_KEYS: [&str; 3] = ["data", "blob", "result"];

/// The kind of content that a part's type or a MIME type names.
pub(super) fn named(name: &str) -> Unscannable {
    match name {
        _ if name.contains("image") || name.contains("screenshot") => Unscannable::Image,
        _ if name.contains("audio") => Unscannable::Audio,
        _ => Unscannable::File,
    }
}

/// The kind that is named beside `content`, within the same object.
pub(super) fn named_near(json: &[u8], content: Range<usize>) -> Unscannable {
    let is_own = |byte: &&u8| !b"{}".contains(byte);
    let before = json[..content.start].iter().rev().take(NEAR_BYTES).take_while(is_own).count();
    let after = json[content.end..].iter().take(NEAR_BYTES).take_while(is_own).count();
    let beside = [&json[content.start - before..content.start], &json[content.end..][..after]];
    named(&String::from_utf8_lossy(&beside.concat()))
}

/// The kind of the `data:` URL that is all of `text`.
pub(super) fn of_url(text: &str) -> Option<Unscannable> {
    let url = text.strip_prefix("data:")?;
    let (mime_type, _) = url[..url.floor_char_boundary(NEAR_BYTES)].split_once(ENCODING)?;
    url.as_bytes()[mime_type.len() + ENCODING.len()..]
        .iter()
        .all(is_base64)
        .then(|| named(mime_type))
}

/// Whether `text`, under `key`, is all a file's content.
pub(super) fn is_content(key: &str, text: &str) -> bool {
    text.len() >= LARGE_BYTES
        && CONTENT_KEYS.contains(&key)
        && text.as_bytes().iter().all(is_base64)
}

/// The large attachments inside `text`: `data:` URLs, and content under a quoted key.
pub(super) fn inside(text: &str) -> impl Iterator<Item = Unscannable> {
    large_runs(text.as_bytes()).filter_map(|run| {
        let before =
            &text[text.ceil_char_boundary(run.start.saturating_sub(NEAR_BYTES))..run.start];
        if let Some(url) = before.strip_suffix(ENCODING) {
            return Some(named(url.rsplit_once("data:")?.1));
        }
        let key =
            before.trim_end_matches(['"', '\'', '\\', ':', ' ']).rsplit(['"', '\'']).next()?;
        CONTENT_KEYS.contains(&key).then(|| named_near(text.as_bytes(), run))
    })
}

/// Every large run covers one of the places that are tried, so most bytes are never read.
fn large_runs(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    (0..text.len()).step_by(LARGE_BYTES).filter_map(move |at| {
        let start = at - text.get(end..at)?.iter().rev().take_while(|byte| is_base64(byte)).count();
        end = at + text[at..].iter().take_while(|byte| is_base64(byte)).count();
        (end - start >= LARGE_BYTES).then_some(start..end)
    })
}

/// In JSON inside a text, base64 may have escapes such as `\/`.
fn is_base64(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"+/=-_\\".contains(byte)
}
