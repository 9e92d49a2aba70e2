//! E-mail addresses.

use super::spelling::in_word;
use super::{Finding, Kind};

const MAX_LOCAL: usize = 64;
const MAX_DOMAIN: usize = 253;
/// `icon@2x.png` is a file.
const FILE_ENDINGS: [&str; 8] = ["png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css"];

/// The address whose `@` is at `at`.
pub(super) fn around(text: &str, at: usize) -> Option<Finding> {
    let in_local = |c| in_word(c) || matches!(c, '.' | '_' | '-' | '+' | '%' | '\'');
    let left = text[..at].char_indices().rev().take(MAX_LOCAL);
    let (start, _) = left.take_while(|&(_, c)| in_local(c)).filter(|&(_, c)| in_word(c)).last()?;

    let right = &text[at + 1..];
    let letters = right.char_indices().take(MAX_DOMAIN);
    let (last, c) = letters.take_while(|&(_, c)| in_word(c) || matches!(c, '.' | '-')).last()?;
    let domain = right[..last + c.len_utf8()].split("..").next()?.trim_end_matches(['.', '-']);
    let (_, top) = domain.rsplit_once('.')?;

    let is_git_remote = &text[start..at] == "git";
    let is_domain = top.len() >= 2 && top.starts_with(char::is_alphabetic);
    (is_domain && !is_git_remote && !FILE_ENDINGS.contains(&top))
        .then(|| Kind::Email.at(start..at + 1 + domain.len()))
}
