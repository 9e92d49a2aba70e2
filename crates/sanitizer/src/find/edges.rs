//! Where the words on either side of a place start.

use wide::u8x16;

use super::lanes::{alphanumeric, last_lane, padded, span_back, within};
use super::spelling::{MAX_WORD, in_word, is_letter, is_one_of};

/// A longer gap parts words for good, which keeps the cost of a step constant.
const MAX_GAP: usize = 12;

/// Where the first word at or soon after `from` starts.
pub(super) fn word_after(text: &str, from: usize) -> Option<usize> {
    let right = u8x16::from_array(padded(text.as_bytes(), from));
    let gap = ((alphanumeric(right) | right).to_bitmask() | 1 << MAX_GAP).trailing_zeros() as usize;
    if text.as_bytes().get(from + gap)?.is_ascii() {
        return Some(from + gap);
    }
    text[from..].char_indices().take(MAX_GAP).find(|&(_, c)| in_word(c)).map(|(gap, _)| from + gap)
}

/// Where the last word that has a letter shortly before `to` starts.
pub(super) fn word_before(text: &str, to: usize) -> Option<usize> {
    let left = last_lane(&text.as_bytes()[..to]);
    let letters = alphanumeric(left).to_bitmask() as u16;
    let gap = (letters | 1).leading_zeros();
    let reach = gap + (letters << gap).leading_ones();
    // Most words need no decoding.
    if (gap as usize) < MAX_GAP && reach < (left.to_bitmask() as u16).leading_zeros() {
        return Some(to - reach as usize);
    }
    let (last, _) = text[..to].char_indices().rev().take(MAX_GAP).find(|&(_, c)| in_word(c))?;
    let letters = text[..last].char_indices().rev().take(MAX_WORD - 1);
    Some(letters.take_while(|&(_, c)| in_word(c)).last().map_or(last, |(at, _)| at))
}

/// Where the word, or the part of an identifier, that ends at or just before `to` starts.
pub(super) fn part_before(text: &str, to: usize) -> Option<usize> {
    let left = without_joint(without_joint(&text[..to]));
    let small = span_back(left.as_bytes(), MAX_WORD, |lane| within(lane, b'a', b'z'));
    let head = &left.as_bytes()[..left.len() - small];
    // Most words need no decoding.
    let capitals = span_back(head, MAX_WORD - small, |lane| within(lane, b'A', b'Z'));
    let start = head.len() - capitals;
    if head[..start].last().is_none_or(u8::is_ascii) {
        return (start < left.len()).then_some(start);
    }
    let (mut start, mut in_capitals) = (None, false);
    for (at, c) in left.char_indices().rev().take(MAX_WORD) {
        if !is_letter(c) || (in_capitals && !c.is_uppercase()) {
            break;
        }
        (start, in_capitals) = (Some(at), c.is_uppercase());
    }
    start
}

#[inline(always)]
fn without_joint(text: &str) -> &str {
    match text.as_bytes().last() {
        Some(0x80..) => text.strip_suffix(['’', 'º', '°']).unwrap_or(text),
        Some(&last) => &text[..text.len() - usize::from(is_one_of(last, b" _-.'"))],
        None => text,
    }
}
