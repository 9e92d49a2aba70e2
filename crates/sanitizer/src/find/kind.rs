//! The kinds of thing that are found.

use std::fmt;
use std::str::FromStr;

/// What a finding is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A key, a token or a password.
    Secret,
    /// A person's name.
    Person,
    /// A street address, with the town and postcode that follow it.
    Address,
    /// A postcode apart from a street.
    Postcode,
    /// A latitude, a longitude or both.
    Coordinates,
    /// An e-mail address.
    Email,
    /// A telephone number.
    Phone,
    /// A payment card's number.
    Card,
    /// An international bank account number.
    Iban,
    /// An IPv4 or IPv6 address.
    Ip,
    /// A date of birth.
    BirthDate,
    /// A number that a state gave to a person.
    NationalId,
    /// A labelled customer, patient, policy or account number.
    Reference,
    /// A match of an operator's pattern or term.
    Custom,
}

impl Kind {
    /// Every kind, in the order of declaration.
    pub const ALL: [Self; 14] = [
        Self::Secret,
        Self::Person,
        Self::Address,
        Self::Postcode,
        Self::Coordinates,
        Self::Email,
        Self::Phone,
        Self::Card,
        Self::Iban,
        Self::Ip,
        Self::BirthDate,
        Self::NationalId,
        Self::Reference,
        Self::Custom,
    ];

    /// The kind's name, in lower case.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Secret => "secret",
            Self::Person => "person",
            Self::Address => "address",
            Self::Postcode => "postcode",
            Self::Coordinates => "coordinates",
            Self::Email => "email",
            Self::Phone => "phone",
            Self::Card => "card",
            Self::Iban => "iban",
            Self::Ip => "ip",
            Self::BirthDate => "birth_date",
            Self::NationalId => "national_id",
            Self::Reference => "reference",
            Self::Custom => "custom",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

impl FromStr for Kind {
    type Err = UnknownKind;

    fn from_str(name: &str) -> Result<Self, UnknownKind> {
        let known = Self::ALL.into_iter().find(|kind| kind.as_str() == name);
        known.ok_or_else(|| UnknownKind(name.to_owned()))
    }
}

/// A name that is not that of a [`Kind`].
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a kind of finding")]
pub struct UnknownKind(String);
