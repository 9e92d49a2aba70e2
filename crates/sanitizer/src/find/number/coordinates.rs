//! Latitudes and longitudes.

use std::ops::RangeInclusive;

use crate::find::spelling::run;
use crate::find::{Finding, Kind};

/// Fewer decimals place only a town, and more are a computed value.
const DECIMALS: RangeInclusive<usize> = 4..=8;

/// `40.4168, -3.7038`
pub(super) fn pair(text: &str, digit: usize) -> Option<Finding> {
    let start = text[..digit].strip_suffix('-').map_or(digit, str::len);
    let (latitude, middle) = degrees(text, start, DECIMALS)?;
    let (longitude, end) = second(text, middle, DECIMALS)?;
    let is_in_a_list =
        matches!(text.as_bytes()[..start], [.., b'0'..=b'9', b','] | [.., b'0'..=b'9', b',', b' '])
            || second(text, end, 1..=20).is_some();
    let is_place = latitude <= 90.0 && longitude <= 180.0 && latitude.max(longitude) >= 2.0;
    (is_place && !is_in_a_list).then(|| Kind::Coordinates.at(start..end))
}

/// One coordinate or two, after a label.
pub(super) fn labelled(text: &str, at: usize) -> Option<Finding> {
    let start = at + run(&text.as_bytes()[at..], 1, |byte| matches!(byte, b'[' | b'('));
    let (_, end) = degrees(text, start, 3..=17).filter(|&(value, _)| value <= 180.0)?;
    Some(Kind::Coordinates.at(start..second(text, end, 3..=17).map_or(end, |(_, end)| end)))
}

/// `40°25'08"N`
pub(super) fn in_degrees(text: &str, start: usize) -> Option<Finding> {
    let digits = run(&text.as_bytes()[start..], 3, |byte| byte.is_ascii_digit());
    let rest = text[start + digits..].strip_prefix('°')?;
    let (len, last) = rest
        .char_indices()
        .take(20)
        .find(|&(_, c)| !c.is_ascii_digit() && !" .,'\"′″’”".contains(c))?;
    let is_coordinate = "NSEWO".contains(last) && rest[..len].contains(['\'', '′', '’']);
    is_coordinate.then(|| Kind::Coordinates.at(start..text.len() - rest.len() + len + 1))
}

fn second(text: &str, first_end: usize, decimals: RangeInclusive<usize>) -> Option<(f64, usize)> {
    let gap = run(&text.as_bytes()[first_end..], 2, |byte| matches!(byte, b',' | b' '));
    let is_parted = text[first_end..].starts_with(',')
        || !text[..first_end].ends_with(|c: char| c.is_ascii_digit());
    degrees(text, first_end + gap, decimals).filter(|_| is_parted)
}

/// The size and the end of a decimal number of degrees, with any point of the compass.
fn degrees(text: &str, start: usize, decimals: RangeInclusive<usize>) -> Option<(f64, usize)> {
    let bytes = text.as_bytes();
    let digits = |at: usize, limit| run(&bytes[at..], limit, |byte| byte.is_ascii_digit());
    let first = start + run(&bytes[start..], 1, |byte| matches!(byte, b'-' | b'+'));
    let point = first + digits(first, 3);
    if point == first
        || bytes.get(point) != Some(&b'.')
        || !decimals.contains(&digits(point + 1, 21))
    {
        return None;
    }
    let end = point + 1 + digits(point + 1, 21);
    let sign = if text[end..].starts_with('°') { end + '°'.len_utf8() } else { end };
    let compass = match bytes[sign..] {
        [b' ', b'N' | b'S' | b'E' | b'W' | b'O', b'A'..=b'Z' | b'a'..=b'z', ..] => 0,
        [b' ', b'N' | b'S' | b'E' | b'W' | b'O', ..] => 2,
        [b'N' | b'S' | b'E' | b'W' | b'O', ..] => 1,
        _ => 0,
    };
    Some((text[first..end].parse().ok()?, sign + compass))
}
