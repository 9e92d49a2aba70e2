//! Whether a value stands by itself in a text, as in a table, a list or an object.

/// How far back a key or the start of a line is looked for.
const NEAR_BYTES: usize = 64;

pub(crate) struct Cell<'a> {
    /// The key or the element that it is under.
    pub(crate) key: Option<&'a str>,
    /// Whether both its edges are such as prose does not have.
    pub(crate) is_firm: bool,
}

#[derive(PartialEq)]
enum Edge {
    Firm,
    Loose,
}

impl<'a> Cell<'a> {
    /// The cell that a value fills, given all the text on each side of it.
    pub(crate) fn between(before: &'a str, after: &str) -> Option<Self> {
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(NEAR_BYTES))..];
        let key = key(near);
        // `Name <address>` is a row of a mailing list, but under a key it is a line of `git log`.
        let mailbox = (key.is_none() && after.starts_with(" <")).then_some(Edge::Loose);
        let edges = [opening(near, near.len() == before.len())?, closing(after).or(mailbox)?];
        Some(Self { key, is_firm: edges == [Edge::Firm, Edge::Firm] })
    }
}

fn key(near: &str) -> Option<&str> {
    let marks = ['"', '\'', '\\', ' '];
    let key = near.trim_end_matches(marks).strip_suffix([':', '=', '>'])?.trim_end_matches(marks);
    key.rsplit(['"', '\'', '\\', ' ', '<', '\n']).next()
}

fn opening(near: &str, is_all: bool) -> Option<Edge> {
    let line = [near.rsplit_once('\n'), near.rsplit_once("\\n"), is_all.then_some(("", near))];
    let line = line.into_iter().flatten().map(|(_, line)| line).min_by_key(|line| line.len());
    let mark = near.trim_end_matches(' ');
    if line == Some("")
        || near.ends_with(['"', '\'', ',', ';', '\t', '>', '['])
        || ["|", "\\t", "\":", "':"].iter().any(|firm| mark.ends_with(firm))
    {
        return Some(Edge::Firm);
    }
    (mark.ends_with([',', ';']) || near.ends_with("  ") || line.is_some_and(heads_an_item))
        .then_some(Edge::Loose)
}

/// Whether `line` has no more than a bullet or a number, and a key.
fn heads_an_item(line: &str) -> bool {
    let rest =
        line.trim_start_matches(|mark: char| mark.is_ascii_digit() || " \t-*•.)".contains(mark));
    rest.is_empty() || rest.strip_suffix(": ").is_some_and(|key| !key.contains(' '))
}

fn closing(after: &str) -> Option<Edge> {
    let escapes = after.bytes().take(8).take_while(|byte| *byte == b'\\').count();
    match &after.as_bytes()[escapes..] {
        [b'n' | b'r' | b't', ..] if escapes > 0 => Some(Edge::Firm),
        [b'\'', b's', ..] => None,
        [b',' | b';', b' ', ..] | [b' ', b' ' | b'\n' | b'\r', ..] => Some(Edge::Loose),
        [] | [b'<', b'/', ..] | [b' ', b'|', ..] => Some(Edge::Firm),
        [mark, ..] => b"\"',;\t|\r\n]}".contains(mark).then_some(Edge::Firm),
    }
}
