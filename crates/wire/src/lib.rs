//! The providers' formats, with no I/O.
//!
//! Between like APIs a body is scanned for the members that Doorman governs, and edits are spliced
//! into the original bytes, so that everything else (unknown fields, key order, the digits of
//! numbers) arrives as the caller wrote it. Between unlike ones a request is read into one neutral
//! form and written from it, and so is its answer, which is why each format is written once.
//!
//! A [`Request`] becomes an [`Outgoing`] for one [`Address`], and says what is [`Expected`] back.

#[macro_use]
pub mod json;

mod answer;
pub mod batch;
mod chat;
mod complaint;
mod error;
mod gemini;
mod messages;
pub mod models;
mod neutral;
mod outgoing;
mod request;
mod responses;
pub mod sse;
mod state;
pub mod texts;

pub use answer::{AnswerFault, Expected, Reading, Stream};
pub use complaint::{Cause, Complaint};
pub use error::error_body;
pub use outgoing::{Address, Outgoing};
pub use request::{InputTokens, Metadata, Request};
pub use state::{Brought, Conversation, Issuer, Sealer};
