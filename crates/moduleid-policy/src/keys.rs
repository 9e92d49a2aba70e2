use std::sync::Arc;

use doorman_core::{ClientKey, Clock, Code, KeyId, Refusal, Rights};
use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::{Budgets, Purse, purse::prefetch};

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
pub struct Keyring {
    by_hash: HashMap<[u8; 32], Arc<Caller>>,
    hashes: HashMap<KeyId, [u8; 32]>,
}

/// The holder of a live key.
#[derive(Debug, Clone)]
pub struct Caller {
    /// The key.
    pub key: ClientKey,
    /// What its calls are paid from.
    pub purse: Purse,
}

impl Keyring {
    /// What is kept of a key's text. It has 256 random bits, so a fast hash is as safe as a slow one.
    pub fn hash(text: &str) -> [u8; 32] {
        blake3::hash(text.as_bytes()).into()
    }

    /// Takes new and changed keys, and drops revoked ones.
    pub fn update(&mut self, keys: impl IntoIterator<Item = ClientKey>, budgets: &Budgets) {
        let keys: Vec<_> = keys.into_iter().collect();
        // By id, since a key that was rotated has left its hashes behind.
        let changed: HashSet<_> = keys.iter().map(|key| &key.id).collect();
        self.by_hash.retain(|_, caller| !changed.contains(&caller.key.id));
        for mut key in keys.into_iter().filter(|key| key.revoked_at.is_none()) {
            let purse = Purse::of(&key, budgets);
            if let Some(former) = key.former.take() {
                let mut old = ClientKey { hash: former.hash, ..key.clone() };
                let expires_at = &mut old.rights.limits.expires_at;
                *expires_at = Some(expires_at.map_or(former.until, |end| end.min(former.until)));
                self.by_hash.insert(old.hash, Arc::new(Caller { key: old, purse: purse.clone() }));
            }
            self.hashes.insert(key.id.clone(), key.hash);
            self.by_hash.insert(key.hash, Arc::new(Caller { key, purse }));
        }
    }

    /// The holder of the key `id`, whatever its text is now.
    pub fn by_id(&self, id: &KeyId, clock: &dyn Clock) -> Result<Arc<Caller>, Refusal> {
        let gone =
            || Refusal::new(Code::InvalidApiKey, "The client key has expired, or was revoked.");
        self.hashes.get(id).and_then(|hash| self.identify(hash, clock).ok()).ok_or_else(gone)
    }

    /// The holder of the key with this hash, unless that has expired.
    pub fn identify(&self, hash: &[u8; 32], clock: &dyn Clock) -> Result<Arc<Caller>, Refusal> {
        let found = self.by_hash.get(hash).inspect(|caller| prefetch(caller));
        let message = match found {
            Some(caller)
                if caller.key.rights.limits.expires_at.is_none_or(|end| clock.now() < end) =>
            {
                caller.purse.prefetch();
                return Ok(caller.clone());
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
