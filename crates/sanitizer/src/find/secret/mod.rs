//! Keys, tokens and passwords.

mod argument;
mod armour;
mod format;
mod token;
mod url;
mod value;
mod vendors;

pub(super) use argument::{argument, of_command};
pub(super) use armour::private_key;
pub(super) use token::{may_open_a_token, token};
pub(super) use url::url_credentials;
pub(super) use value::labelled;
