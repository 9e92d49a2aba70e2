//! The words that Doorman's crates share, and the ports through which they reach each other.
//!
//! Two promises are facts of these types. A [`Link`] sends nothing but a
//! [`Recorded`]`<`[`Scrubbed`]`<`[`Outbound`]`>>`, and only the functions of this crate can make one.

mod clock;
mod credential;
mod egress;
pub mod ledger;
mod machine;
mod money;
mod names;
mod outbound;
mod refusal;
mod sanitizer;
mod store;
mod tier;
mod upstream;
mod usage;

pub use clock::{Clock, Month, SystemClock, utc_day};
pub use credential::{Credential, Credentials};
pub use egress::{Answer, AnswerBody, Egress, Link, LinkError, Probe, SendError};
pub use machine::{Compute, Lifecycle, Machine, NotReady};
pub use money::{ParseUsdError, Usd};
pub use names::{InvalidModuleId, KeyId, ModuleId, Name, RequestId};
pub use outbound::{Departure, Outbound, Recorded, Scrubbed, Scrubbing};
pub use refusal::{Code, Refusal};
pub use sanitizer::{Leeway, Originals, Restorer, Sanitizer, Scrub, Tally, Unscannable};
pub use store::{ClientKey, Mutation, SealedCredential, Store, StoreError};
pub use tier::{ComputeTier, ServiceTier};
pub use upstream::{Api, Reach, Upstream};
pub use usage::Usage;
