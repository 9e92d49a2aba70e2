//! Credentials in a URL: `scheme://user:password@host`.

use super::value::{is_random, is_template};
use crate::find::spelling::{run, run_back};
use crate::find::{Finding, Kind};

const MAX_USER_INFO: usize = 256;

/// The password, or the token in place of a user, before the `@` at `at`.
pub(crate) fn url_credentials(text: &str, at: usize) -> Option<Finding> {
    let bytes = text.as_bytes();
    let in_user_info = |byte: u8| byte > b' ' && !matches!(byte, b'/' | b'"' | b'@');
    let start = at - run_back(&bytes[..at], MAX_USER_INFO, in_user_info);
    // Go's MySQL driver names no scheme.
    if !bytes[..start].ends_with(b"://") && !bytes[at..].starts_with(b"@tcp(") {
        return None;
    }
    // A password may hold an `@` that nobody escaped. The last one starts the host.
    let in_authority = |byte: u8| byte == b'@' || (in_user_info(byte) && byte != b',');
    let authority = &bytes[at..at + run(&bytes[at..], MAX_USER_INFO, in_authority)];
    let end = at + memchr::memrchr(b'@', authority)?;
    let secret = match text[start..at].split_once(':') {
        Some((user, _)) => start + user.len() + 1..end,
        None if is_random(&text[start..end]) => start..end,
        None => return None,
    };
    (!secret.is_empty() && !is_template(&text[secret.clone()])).then(|| Kind::Secret.at(secret))
}
