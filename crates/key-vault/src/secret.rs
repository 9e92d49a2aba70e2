use secrecy::{ExposeSecret, SecretString};

use crate::VaultError;

const MAX_BYTES: usize = 16 << 10;

/// Takes a provider's secret as it was typed, pasted or saved in a file.
pub fn parse_secret(input: &str) -> Result<SecretString, VaultError> {
    let secret = input.trim_start_matches('\u{feff}').trim();
    let fault = if secret.is_empty() {
        "no secret was given; pipe it to standard input or type it at the prompt"
    } else if secret.len() > MAX_BYTES {
        "the input is longer than 16 KB, which no provider's secret is"
    } else if !secret.bytes().all(|byte| byte.is_ascii_graphic()) {
        "give the secret alone: the input has a space, a second line or a character outside ASCII"
    } else if secret.contains(['"', '\'', '\\']) {
        "give the secret alone, without quotes or backslashes"
    } else {
        return Ok(secret.into());
    };
    Err(VaultError::NotASecret(fault))
}

/// Tells secrets apart without showing one: the start of what `b3sum` prints for it.
pub fn fingerprint(secret: &SecretString) -> String {
    blake3::hash(secret.expose_secret().as_bytes()).to_hex()[..12].to_owned()
}
