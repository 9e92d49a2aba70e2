//! IP addresses, but for those that are the same on every machine.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::ops::Range;

use super::groups::Groups;
use crate::find::lanes::count_within;
use crate::find::spelling::{run, run_back};
use crate::find::word::Word;
use crate::find::{Finding, Kind};

const MAX_V6: usize = 45;
/// What four numbers with dots are after these is no address.
const NUMBERED: [&str; 6] = ["version", "versión", "section", "sección", "release", "oid"];

pub(super) fn v4(text: &str, groups: &Groups, is_labelled: bool) -> Option<Finding> {
    let [1..=3, 1..=3, 1..=3, 1..=3, ..] = groups.lens() else { return None };
    let start = groups.start;
    if !groups.are_parted_by(b'.', 4) {
        return None;
    }
    let digits: usize = groups.lens()[..4].iter().map(|&len| usize::from(len)).sum();
    let end = start + digits + 3;
    let address: Ipv4Addr = text.get(start..end)?.parse().ok()?;
    let is_longer =
        matches!(text.as_bytes()[end..], [b'.', b'0'..=b'9', ..] | [b'A'..=b'Z' | b'a'..=b'z', ..]);
    let is_universal = matches!(address.octets(), [0 | 127 | 224.., ..])
        || (address.octets()[3] == 0 && text[end..].starts_with('/'));
    let is_numbering = || {
        let is_numbered =
            |word: Word| NUMBERED.iter().any(|n| word.as_str().eq_ignore_ascii_case(n));
        let is_small =
            address.octets().iter().all(|&octet| octet < 20) && address.octets()[0] != 10;
        is_small
            || Word::before(text, start).is_some_and(is_numbered)
            || is_browser_version(&text[..start], address)
    };
    (!is_longer && !is_universal && (is_labelled || !is_numbering()))
        .then(|| Kind::Ip.at(start..end))
}

/// `Chrome/120.0.0.0`
fn is_browser_version(left: &str, address: Ipv4Addr) -> bool {
    matches!(left.as_bytes(), [.., b'a'..=b'z', b'/']) && address.octets()[1] == 0
}

/// The IPv6 address that has a group at `at`.
pub(super) fn v6_around(text: &str, at: usize) -> Option<Range<usize>> {
    let bytes = text.as_bytes();
    // An address has two colons near each of its groups, and a slice or a key has one.
    if count_within::<32>(bytes, at.saturating_sub(16), b':', b':') < 2 {
        return None;
    }
    let in_address = |byte: u8| byte.is_ascii_hexdigit() || byte == b':';
    let mut start = at - run_back(&bytes[..at], MAX_V6, in_address);
    let end = at + run(&bytes[at..], MAX_V6, |byte| in_address(byte) || byte == b'.');
    // The run may have reached into a label, as in `src:2001:db8::1`.
    if start > 0 && bytes[start - 1].is_ascii_alphanumeric() || bytes[start] == b':' {
        start += text[start..at].find(':')? + 1;
    }
    let candidate = text[start..end].trim_end_matches('.');
    let candidate = candidate.strip_suffix(':').filter(|c| !c.ends_with(':')).unwrap_or(candidate);
    let address: Ipv6Addr = candidate.parse().ok()?;
    let is_assigned = matches!(address.segments()[0], 0x1000..0xff00);
    (is_assigned && !bytes.get(end).is_some_and(u8::is_ascii_alphanumeric))
        .then_some(start..start + candidate.len())
}
