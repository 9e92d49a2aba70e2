//! Digits in groups: `4111 1111`, `555-0199`, `10.0.0.1`.

use crate::find::lanes::{Block, any_of, span, within};

const MAX_GROUPS: usize = 8;
const MAX_GROUP: usize = 24;

/// The groups of digits that follow one another from some place.
pub(super) struct Groups<'t> {
    text: &'t [u8],
    pub(super) start: usize,
    /// The count of digits in all groups.
    pub(super) digits: usize,
    count: usize,
    lens: [u8; MAX_GROUPS],
    ends: [usize; MAX_GROUPS],
}

impl<'t> Groups<'t> {
    pub(super) fn at(text: &'t str, start: usize) -> Self {
        let text = text.as_bytes();
        let mut groups = Self { text, start, digits: 0, count: 0, lens: [0; _], ends: [0; _] };
        let mut at = start;
        while groups.count < MAX_GROUPS {
            let len = span(&text[at..], MAX_GROUP, |lane| within(lane, b'0', b'9'));
            at += len;
            // A later group that runs into letters or a time is the start of something else.
            let runs_on =
                matches!(text[at..], [b'A'..=b'Z' | b'a'..=b'w', ..] | [b':', b'0'..=b'9', ..]);
            if len == 0 || (runs_on && groups.count > 0 && text[at - len - 1] == b' ' && len < 3) {
                break;
            }
            (groups.lens[groups.count], groups.ends[groups.count]) = (len as u8, at);
            groups.count += 1;
            groups.digits += len;
            at += match text[at..] {
                [b')', b' ' | b'-', ..] | [b' ' | b'-', b'(', ..] => 2,
                [b' ' | b'-' | b'.' | b')' | b'(', ..] => 1,
                _ => break,
            };
        }
        groups
    }

    pub(super) fn lens(&self) -> &[u8] {
        &self.lens[..self.count]
    }

    /// The byte after the first group.
    pub(super) fn separator(&self) -> Option<u8> {
        (self.count > 1).then(|| self.text[self.ends[0]])
    }

    /// Whether the first `count` groups are parted by `separator` alone.
    pub(super) fn are_parted_by(&self, separator: u8, count: usize) -> bool {
        self.ends[..count - 1].iter().all(|&end| self.text[end] == separator)
    }

    /// The end of the first `count` groups, unless more of the same number follows.
    pub(super) fn end_of(&self, count: usize) -> Option<usize> {
        let end = *self.ends[..self.count].get(count.checked_sub(1)?)?;
        let runs_on = match self.text[end..] {
            [b'-' | b'.', b'0'..=b'9', ..] | [b'_', ..] => true,
            [b'x', b'0'..=b'9', ..] => false,
            [next, ..] => next.is_ascii_alphanumeric(),
            [] => false,
        };
        (!runs_on).then_some(end)
    }

    /// The end of the most groups that hold from `min` to `max` digits.
    pub(super) fn end_within(&self, min: usize, max: usize) -> Option<usize> {
        let digits = |count| self.lens[..count].iter().map(|&len| usize::from(len)).sum::<usize>();
        let mut counts =
            (1..=self.count).rev().filter(|&count| (min..=max).contains(&digits(count)));
        counts.find_map(|count| self.end_of(count))
    }

    /// The end of the groups, if they are of just these lengths.
    pub(super) fn end_as(&self, lens: &[u8]) -> Option<usize> {
        let is_cut_by_space = || self.count == lens.len() || self.separator() != Some(b' ');
        (self.lens().starts_with(lens) && is_cut_by_space()).then(|| self.end_of(lens.len()))?
    }

    pub(super) fn first_digit(&self) -> u8 {
        self.text[self.start] - b'0'
    }
}

/// Whether the groups that start `bytes` may have five digits, which would lie within one lane.
#[inline(always)]
pub(super) fn may_have_five_digits(bytes: &[u8]) -> bool {
    let block = Block::<16>::at(bytes, 0);
    let in_groups = block.mask(|lane| within(lane, b' ', b'9') & !any_of(lane, b",/"));
    let digits = block.mask(|lane| within(lane, b'0', b'9')) & (in_groups ^ (in_groups + 1));
    (1..5).fold(digits, |rest, _| rest & rest.wrapping_sub(1)) != 0
}
