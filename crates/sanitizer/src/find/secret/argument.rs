//! Passwords that are arguments of a command or a call.

use super::value::{is_template, looks_chosen};
use crate::find::lexicon::Class;
use crate::find::spelling::run;
use crate::find::word::Word;
use crate::find::{Finding, Kind};

const MAX_COMMAND: usize = 256;
const MAX_CALL: usize = 96;

/// The password in `curl -u user:password`, `mysql -ppassword` or `IDENTIFIED BY 'password'`.
#[inline(never)]
pub(crate) fn of_command(name: &Word) -> Option<Finding> {
    let right = name.right();
    let (flags, follows_user): (&[&str], _) = match name.as_str() {
        "curl" => (&[" -u ", " --user "], true),
        "mysql" | "mysqldump" | "mariadb" => (&[" -p"], false),
        "redis" if right.starts_with("-cli ") => (&[" -a "], false),
        "sshpass" => (&[" -p "], false),
        "IDENTIFIED" => (&[" BY "], false),
        "identified" => (&[" by '"], false),
        "login" | "Login" | "authenticate" | "Auth" | "auth" | "Credential" | "Credentials" => {
            return last_of_call(name).filter(|last| name.text[name.end..last.start].contains(','));
        }
        _ => return None,
    };
    let command =
        right.strip_prefix([' ', '-']).map(|_| &right[..right.floor_char_boundary(MAX_COMMAND)])?;
    let end = flags.iter().find_map(|flag| Some(command.find(flag)? + flag.len()))?;
    let start = end + run(&right.as_bytes()[end..], 1, |byte| matches!(byte, b'"' | b'\''));
    let in_argument = |byte| byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`');
    let end = start + run(&right.as_bytes()[start..], usize::MAX, in_argument);
    let start = if follows_user { start + right[start..end].find(':')? + 1 } else { start };
    // `mysql -p3306:3306` publishes a port.
    let is_port =
        right[start..end].split_once(':').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    (!is_template(&right[start..end]) && !is_port)
        .then(|| Kind::Secret.at(name.end + start..name.end + end))
}

/// The secret in `setPassword("...")` or `put("db.password", "...")`, for a label of `class`.
pub(crate) fn argument(label: &Word, class: Class) -> Option<Finding> {
    class.is(Class::PASSWORD_LABEL | Class::SECRET_LABEL).then(|| last_of_call(label))?
}

/// The last argument of the call that `word` names or is in, if it is a string like a password.
fn last_of_call(word: &Word) -> Option<Finding> {
    let right = word.right();
    let ([b'(', ..] | [b'=', b'(', ..] | [b'"' | b'\'', b',', ..]) = right.as_bytes() else {
        return None;
    };
    let call =
        right.get(..run(right.as_bytes(), MAX_CALL, |byte| !matches!(byte, b')' | b'\n')))?;
    let quote = call.chars().next_back().filter(|c| matches!(c, '"' | '\''))?;
    let (before, value) = call[..call.len() - 1].rsplit_once(quote)?;
    let start = word.end + before.len() + 1;
    (looks_chosen(value) && !value.contains(' ') && !is_template(value))
        .then(|| Kind::Secret.at(start..start + value.len()))
}
