use std::{collections::HashMap, sync::Arc};

use doorman_core::{ClientKey, Code, ModuleId, Name, Refusal};
use jiff::Timestamp;

/// What a new client key may do.
#[derive(Debug, Default, Clone)]
pub struct Rights {
    /// A label for people.
    pub name: Option<String>,
    /// The modules that it may call as.
    pub modules: Vec<ModuleId>,
    /// The workflows that it may declare.
    pub workflows: Vec<Name>,
    /// The end user of calls that name none.
    pub user: Option<String>,
}

/// Makes a client key: the text to hand over once, and what to keep of it.
pub fn mint(rights: Rights, now: Timestamp) -> (String, ClientKey) {
    let mut random = [0; 38];
    getrandom::fill(&mut random).expect("nothing is safe without the system's randomness");
    let (id, secret) = random.split_at(6);
    let text = format!("dmk_{}", const_hex::encode(secret));
    let Rights { name, mut modules, mut workflows, user } = rights;
    modules.sort();
    modules.dedup();
    workflows.sort();
    workflows.dedup();
    let key = ClientKey {
        id: format!("key_{}", const_hex::encode(id)).as_str().into(),
        hash: hash(&text),
        name,
        modules,
        workflows,
        user,
        created_at: now,
        revoked_at: None,
    };
    (text, key)
}

/// A key has 256 random bits, so a fast hash is as safe as a slow one.
fn hash(text: &str) -> [u8; 32] {
    blake3::hash(text.as_bytes()).into()
}

/// The live client keys, by hash.
#[derive(Debug, Default)]
pub struct Keyring(HashMap<[u8; 32], Arc<ClientKey>>);

impl Keyring {
    /// Leaves out the revoked ones.
    pub fn new(keys: impl IntoIterator<Item = ClientKey>) -> Self {
        let live = keys.into_iter().filter(|key| key.revoked_at.is_none());
        Self(live.map(|key| (key.hash, Arc::new(key))).collect())
    }

    /// The key whose text was presented.
    pub fn identify(&self, presented: &str) -> Result<Arc<ClientKey>, Refusal> {
        self.0.get(&hash(presented)).cloned().ok_or_else(|| {
            let message = "The client key is missing, unknown or revoked. Send one from \
                `doorman-admin key create` as `Authorization: Bearer` or `x-api-key`.";
            Refusal::new(Code::InvalidApiKey, message)
        })
    }
}
