//! Keys, tokens and passwords.

mod armour;
mod token;
mod url;
mod value;
mod vendors;

pub(super) use armour::private_key;
pub(super) use token::token;
pub(super) use url::{curl_credentials, url_credentials};
pub(super) use value::labelled;
