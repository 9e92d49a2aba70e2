use std::sync::Arc;

use doorman_core::{ClientKey, Clock, Code, Refusal, Rights};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

/// Makes a client key: the text to hand over once, and what to keep of it.
pub fn mint(rights: Rights, now: Timestamp) -> (String, ClientKey) {
    let (text, hash) = new_secret();
    let id = format!("key_{}", const_hex::encode(random::<6>())).as_str().into();
    (text, ClientKey { id, hash, former: None, rights, created_at: now, revoked_at: None })
}

/// Makes the text of a client key, and gives it with its hash.
pub fn new_secret() -> (String, [u8; 32]) {
    let text = format!("dmk_{}", const_hex::encode(random::<32>()));
    let hash = Keyring::hash(&text);
    (text, hash)
}

fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("nothing is safe without the system's randomness");
    bytes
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
        let keys: Vec<_> = keys.into_iter().collect();
        // By id, since a key that was rotated has left its hashes behind.
        let changed: HashSet<_> = keys.iter().map(|key| &key.id).collect();
        self.0.retain(|_, key| !changed.contains(&key.id));
        for mut key in keys.into_iter().filter(|key| key.revoked_at.is_none()) {
            if let Some(former) = key.former.take() {
                let mut old = ClientKey { hash: former.hash, ..key.clone() };
                let expires_at = &mut old.rights.limits.expires_at;
                *expires_at = Some(expires_at.map_or(former.until, |end| end.min(former.until)));
                self.0.insert(old.hash, Arc::new(old));
            }
            self.0.insert(key.hash, Arc::new(key));
        }
    }

    /// The key with this hash, unless it has expired. It is a copy: among many keys, fetching all of
    /// one at once costs less than a cache miss for each part that is read later.
    pub fn identify(&self, hash: &[u8; 32], clock: &dyn Clock) -> Result<Box<ClientKey>, Refusal> {
        let message = match self.0.get(hash) {
            Some(key) if key.rights.limits.expires_at.is_none_or(|end| clock.now() < end) => {
                return Ok(Box::new(ClientKey::clone(key)));
            }
            Some(_) => {
                "The client key has expired, or was rotated and its grace is over. Ask the operator for its new text or an extension."
            }
            None => {
                "The client key is missing, unknown or revoked. Send one from `doorman-admin key create` as \
                `Authorization: Bearer` or `x-api-key`."
            }
        };
        Err(Refusal::new(Code::InvalidApiKey, message))
    }
}
