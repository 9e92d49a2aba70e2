//! What names may look like, and help with mistyped ones.

pub(super) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"'`,".contains(&byte);
    (1..=128).contains(&name.len()) && name.bytes().all(is_plain)
}

/// Catches a secret given in place of its name, before it is logged or recorded as one.
pub(crate) fn check_credential_name(name: &str) -> Result<(), &'static str> {
    let has_random_part =
        name.split(|letter: char| !letter.is_alphanumeric()).any(|word| word.len() >= 20);
    if is_plain_name(name) && name.len() <= 48 && !has_random_part && !name.starts_with("sk-") {
        return Ok(());
    }
    Err("a credential is given by a short name, such as `openai`, never as the secret itself; \
         `doorman-admin rotate-key NAME` reads the secret from standard input")
}

pub(super) fn nearest<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness =
        |known: &str| strsim::normalized_damerau_levenshtein(&name, &known.to_lowercase());
    known.into_iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other)))
}

/// Says that there is no `kind` called `name`, and which of the `known` ones is nearest.
pub(crate) fn not_among<'a>(
    kind: &str,
    name: &str,
    known: impl IntoIterator<Item = &'a str>,
) -> String {
    match nearest(name, known) {
        Some(known) => {
            format!("there is no {kind} `{name}` in the configuration; the nearest is `{known}`")
        }
        None => {
            format!("there is no {kind} `{name}` in the configuration, which has no {kind} at all")
        }
    }
}
