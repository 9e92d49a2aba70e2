//! Keys, tokens and passwords.

mod armour;
mod token;
mod url;
mod value;
mod vendors;

pub(super) use armour::private_key;
pub(super) use token::tokens_in_run;
pub(super) use url::url_credentials;
pub(super) use value::labelled;
