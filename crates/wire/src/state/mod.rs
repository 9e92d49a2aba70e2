//! State that a provider holds or signs: reasoning, response ids, file ids.
//!
//! A caller never gets it as it was issued, but inside a seal that names its issuer and opens only
//! for the same module. What comes back in a good seal goes to that upstream byte for byte, and
//! nothing else that claims to be such state goes anywhere.

mod brought;
mod marks;
mod places;
mod seal;

pub use brought::Brought;
pub(crate) use places::{each_object, seal_key};
pub(crate) use seal::SEALED_CALL;
pub use seal::{Conversation, Issuer, Sealer};
