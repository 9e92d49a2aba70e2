use serde::{Deserialize, Serialize};

use crate::Hex;

/// A BLAKE3 hash.
pub type Hash = Hex<32>;

/// An Ed25519 public key.
pub type PublicKey = Hex<32>;

/// A signature over the ledger's first entries.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// How many entries it covers. All were synced before it was written.
    pub size: u64,
    /// The root of their Merkle tree.
    pub root: Hash,
    /// The key that signed.
    pub public_key: PublicKey,
    /// Over the size, the root, and the line's time and node.
    pub signature: Hex<64>,
    /// Every signing key so far. Given when a day begins and when the key changes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub keys: Vec<LedgerKey>,
    /// The roots of the tree's full subtrees. Given when a day begins, so that the day can be
    /// verified without those before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub peaks: Vec<Hash>,
}

/// One in a line of signing keys.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct LedgerKey {
    /// The key.
    pub public_key: PublicKey,
    /// The signature over it by the key before. The first has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endorsement: Option<Hex<64>>,
}
