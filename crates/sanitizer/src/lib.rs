//! Finds secrets and personal data in text.
//!
//! ```
//! use doorman_sanitizer::{Detector, Kind, Rules};
//!
//! let detector = Detector::new(&Rules::default())?;
//! let text = "Ask Maria Gonzalez about the Madrid office.";
//! let mut found = Vec::new();
//! detector.find(text, &mut found);
//! assert_eq!(found[0].kind, Kind::Person);
//! assert_eq!(&text[found[0].start..found[0].end], "Maria Gonzalez");
//! # Ok::<(), doorman_sanitizer::RulesError>(())
//! ```

mod find;

pub use find::{Detector, Finding, Kind, Rules, RulesError, UnknownKind};
