//! Checkpoints' signatures, and the line of keys that makes them.

use doorman_core::Hex;
use doorman_core::ledger::{Checkpoint, Hash, LedgerKey, PublicKey};
use ed25519_dalek::{Signature, Signer as _, SigningKey, VerifyingKey};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::line::TIME;
use crate::Damage;

/// The key that signs checkpoints, and the public halves of those before it.
pub struct Signer {
    key: SigningKey,
    keys: Vec<LedgerKey>,
}

impl Signer {
    /// A ledger's first key, from 32 secret random bytes.
    pub fn first(secret: &[u8; 32]) -> Self {
        let key = SigningKey::from_bytes(secret);
        Self { keys: vec![LedgerKey { public_key: public_half(&key), endorsement: None }], key }
    }

    /// The key that takes over, endorsed by this one.
    pub fn successor(&self, secret: &[u8; 32]) -> Self {
        let key = SigningKey::from_bytes(secret);
        let public_key = public_half(&key);
        let endorsement = Some(self.sign(&handover(&public_key)));
        Self { key, keys: [&self.keys[..], &[LedgerKey { public_key, endorsement }]].concat() }
    }

    /// A signer that was kept as its secret and its [`Signer::keys`], unless they do not agree.
    pub fn restore(secret: &[u8; 32], keys: Vec<LedgerKey>) -> Option<Self> {
        let key = SigningKey::from_bytes(secret);
        ends_in(&keys, &public_half(&key)).then_some(Self { key, keys })
    }

    /// Every key so far, this one last.
    pub fn keys(&self) -> &[LedgerKey] {
        &self.keys
    }

    /// What verifies its signatures.
    pub fn public_key(&self) -> PublicKey {
        public_half(&self.key)
    }

    /// Whether it is `key`, or took over from it.
    pub(crate) fn descends_from(&self, key: &PublicKey) -> bool {
        includes(&self.keys, key)
    }

    pub(crate) fn checkpoint(
        &self,
        size: u64,
        root: Hash,
        time: Timestamp,
        node: &str,
    ) -> Checkpoint {
        let signature = self.sign(&statement(size, &root, &TIME.timestamp_to_string(&time), node));
        let public_key = self.public_key();
        Checkpoint { size, root, public_key, signature, keys: Vec::new(), peaks: Vec::new() }
    }

    fn sign(&self, message: &str) -> Hex<64> {
        Hex(self.key.sign(message.as_bytes()).to_bytes())
    }
}

/// A checkpoint with all that its signature covers, as its line has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signed {
    /// The server that signed.
    pub node: String,
    /// When, by its clock.
    pub timestamp: String,
    /// What it signed.
    #[serde(flatten)]
    pub checkpoint: Checkpoint,
}

impl Signed {
    /// Reads a checkpoint's line, and checks it.
    pub(crate) fn of(line: &[u8]) -> Result<Self, Damage> {
        serde_json::from_slice::<Self>(line).map_err(|_| Damage::Unreadable)?.checked()
    }

    /// Itself, if its own key signed it and any keys that it lists lead to that one.
    pub(crate) fn checked(self) -> Result<Self, Damage> {
        let Checkpoint { size, root, public_key, signature, keys, .. } = &self.checkpoint;
        if !holds(public_key, &statement(*size, root, &self.timestamp, &self.node), signature) {
            return Err(Damage::FalseSignature);
        }
        (keys.is_empty() || ends_in(keys, public_key)).then_some(self).ok_or(Damage::ForeignKey)
    }
}

pub(crate) fn includes(keys: &[LedgerKey], key: &PublicKey) -> bool {
    keys.iter().any(|one| one.public_key == *key)
}

/// Whether each of `keys` is endorsed by the one before, and the last is `key`.
fn ends_in(keys: &[LedgerKey], key: &PublicKey) -> bool {
    let is_endorsed = |[old, new]: &[LedgerKey; 2]| {
        new.endorsement.is_some_and(|by| holds(&old.public_key, &handover(&new.public_key), &by))
    };
    keys.last().is_some_and(|last| last.public_key == *key) && keys.array_windows().all(is_endorsed)
}

fn statement(size: u64, root: &Hash, timestamp: &str, node: &str) -> String {
    format!("doorman checkpoint v1\n{size}\n{root}\n{timestamp}\n{node}")
}

fn handover(successor: &PublicKey) -> String {
    format!("doorman handover v1\n{successor}")
}

fn holds(key: &PublicKey, message: &str, signature: &Hex<64>) -> bool {
    VerifyingKey::from_bytes(&key.0)
        .and_then(|key| key.verify_strict(message.as_bytes(), &Signature::from_bytes(&signature.0)))
        .is_ok()
}

fn public_half(key: &SigningKey) -> PublicKey {
    Hex(key.verifying_key().to_bytes())
}
