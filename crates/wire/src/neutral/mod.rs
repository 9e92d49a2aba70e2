//! The one form through which unlike APIs are translated.
//!
//! Its texts are as JSON spells them, and are borrowed from the request.

mod answer;
mod event;
mod fit;
mod media;
mod openai;
mod part;
mod prompt;
mod schema;
mod tools;

use std::borrow::Cow;

use doorman_core::Refusal;

pub(crate) use answer::{Answer, Block, Kind, Step, short_id};
pub(crate) use doorman_core::Effort;
pub(crate) use event::{Event, Stop};
pub(crate) use media::{Media, Source};
pub(crate) use part::{Call, Outcome, Part, is_blank, texts};
pub(crate) use prompt::{Choice, Origin, Prompt, Role, Shape};
pub(crate) use schema::Traits;
pub(crate) use tools::{Declared, Tool, as_object, flat_name};

/// For a request that would mean something else without `what`.
pub(crate) fn unfit(what: &str) -> Refusal {
    crate::request::invalid(format!("This model cannot take {what}."))
        .because("unsupported_parameter")
}

/// The names of what was left out of a request, for telling its caller.
#[derive(Default)]
pub(crate) struct Dropped(pub(crate) Vec<String>);

impl Dropped {
    const MOST: usize = 32;

    pub(crate) fn note(&mut self, name: &str) {
        let name = if is_portable(name, 48) { name } else { "other" };
        if self.0.len() < Self::MOST && !self.0.iter().any(|noted| noted == name) {
            self.0.push(name.into());
        }
    }
}

/// A call's id that every provider takes: itself if it can be, and always the same for the same id.
pub(crate) fn portable_id(id: &str, most_bytes: usize) -> Cow<'_, str> {
    if is_portable(id, most_bytes) { id.into() } else { format!("call_{}", digest(id)).into() }
}

fn is_portable(name: &str, most_bytes: usize) -> bool {
    (1..=most_bytes).contains(&name.len()) && name.chars().all(is_portable_letter)
}

fn is_portable_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '-')
}

fn digest(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..20].to_owned()
}
