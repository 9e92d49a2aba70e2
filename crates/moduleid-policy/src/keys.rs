use std::{collections::HashMap, sync::Arc};

use doorman_core::{ClientKey, Clock, Code, Refusal, Rights};
use jiff::Timestamp;

/// Makes a client key: the text to hand over once, and what to keep of it.
pub fn mint(rights: Rights, now: Timestamp) -> (String, ClientKey) {
    let mut random = [0; 38];
    getrandom::fill(&mut random).expect("nothing is safe without the system's randomness");
    let (id, secret) = random.split_at(6);
    let text = format!("dmk_{}", const_hex::encode(secret));
    let id = format!("key_{}", const_hex::encode(id)).as_str().into();
    let key =
        ClientKey { id, hash: Keyring::hash(&text), rights, created_at: now, revoked_at: None };
    (text, key)
}

/// The live client keys, by hash.
#[derive(Debug, Default, Clone)]
pub struct Keyring(HashMap<[u8; 32], Arc<ClientKey>>);

impl Keyring {
    /// What is kept of a key's text. It has 256 random bits, so a fast hash is as safe as a slow one.
    pub fn hash(text: &str) -> [u8; 32] {
        blake3::hash(text.as_bytes()).into()
    }

    /// Takes new and changed keys, and drops revoked ones.
    pub fn update(&mut self, keys: impl IntoIterator<Item = ClientKey>) {
        for key in keys {
            match key.revoked_at {
                Some(_) => self.0.remove(&key.hash),
                None => self.0.insert(key.hash, Arc::new(key)),
            };
        }
    }

    /// The key with this hash, unless it has expired.
    pub fn identify(&self, hash: &[u8; 32], clock: &dyn Clock) -> Result<Arc<ClientKey>, Refusal> {
        let message = match self.0.get(hash) {
            Some(key) if key.rights.limits.expires_at.is_none_or(|end| clock.now() < end) => {
                return Ok(key.clone());
            }
            Some(_) => {
                "The client key has expired. The operator can extend it with `doorman-admin key update`."
            }
            None => {
                "The client key is missing, unknown or revoked. Send one from `doorman-admin key create` as \
                `Authorization: Bearer` or `x-api-key`."
            }
        };
        Err(Refusal::new(Code::InvalidApiKey, message))
    }
}
