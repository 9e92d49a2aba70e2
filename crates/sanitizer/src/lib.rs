//! Finds secrets and personal data, replaces them on the way out, and restores them on the way back.
//!
//! A [`Detector`] finds them in any text, and can blank them for good. An [`Airlock`] scrubs whole
//! requests, with placeholders that only its caller can turn back.
//!
//! ```
//! use doorman_sanitizer::{Detector, Rules};
//!
//! let detector = Detector::new(&Rules::default())?;
//! let blanked = detector.redact("Ask Maria Gonzalez about the Madrid office.");
//! assert_eq!(blanked, "Ask [PERSON] about the Madrid office.");
//! # Ok::<(), doorman_sanitizer::RulesError>(())
//! ```

mod airlock;
mod bulk;
mod cell;
mod find;
mod known;
mod literals;
mod placeholder;
mod quoting;
mod redact;
mod restore;
mod search;
mod starts;
mod table;
mod trie;
mod unescaped;

pub use airlock::{Airlock, hashed_id};
pub use find::{Detector, Finding, Kind, Rules, RulesError, UnknownKind};
