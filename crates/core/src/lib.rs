//! The words that Doorman's crates share, and the ports through which they reach each other.
//!
//! Two promises are facts of these types. A [`Link`] sends nothing but a
//! [`Recorded`]`<`[`Scrubbed`]`<`[`Outbound`]`>>` or a [`Bundle`] of them, and only the functions of this crate can make one.

mod bundle;
mod claims;
mod clock;
mod credential;
mod effort;
mod egress;
mod format;
mod hex;
pub mod jobs;
pub mod ledger;
mod lifecycle;
mod machine;
mod money;
mod names;
mod notice;
mod outbound;
mod pattern;
mod pieces;
mod program;
mod quirk;
mod refusal;
mod rights;
mod sanitizer;
mod seals;
mod spending;
mod store;
mod tier;
mod upstream;
mod usage;

pub use bundle::{BatchQuestion, Bundle, ProviderId};
pub use claims::{Claim, Claims};
pub use clock::{Clock, SystemClock, utc_day};
pub use credential::{Credential, Credentials, Token};
pub use effort::Effort;
pub use egress::{Answer, AnswerBody, Egress, Link, LinkError, Probe, SendError};
pub use format::{Edition, Format};
pub use hex::{Hex, NotHex};
pub use lifecycle::{
    Compute, Driver, DriverError, Environment, Lifecycle, Means, Scale, Terms, Workload,
};
pub use machine::{Machine, MachineStatus, Order, Phase, UptimeBudget, Visit};
pub use money::{ParseUsdError, Usd};
pub use names::{InvalidModuleId, KeyId, ModuleId, Name, RequestId};
pub use notice::{Herald, Notice};
pub use outbound::{Departure, Operation, Outbound, Recorded, Scrubbed, Scrubbing};
pub use pattern::Pattern;
pub use pieces::{Pieces, joined_if_short};
pub use program::Program;
pub use quirk::{Quirk, Quirks};
pub use refusal::{Code, Refusal};
pub use rights::{
    ClientKey, FormerSecret, KeyLimits, Override, Pause, Percent, Rate, Rights, Role,
};
pub use sanitizer::{
    Carried, Draft, Leeway, Originals, Restorer, Sanitizer, Scrub, Tally, Unscannable,
};
pub use seals::{Conversations, Seals};
pub use spending::{Caps, Funding, Line, Lines, Owner, Spending};
pub use store::{
    Mutation, Rewrapped, SealedCredential, SealedSigningKey, StatusDesk, Store, StoreError,
    StoredCredential,
};
pub use tier::{ComputeTier, ServiceTier, UnknownTier};
pub use upstream::{Api, Feature, Reach, Upstream, bare_host};
pub use usage::Usage;
