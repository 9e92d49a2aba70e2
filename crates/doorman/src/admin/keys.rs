use std::time::Duration;

use doorman_core::{
    ClientKey, Clock, FormerSecret, ModuleId, Mutation, Name, Rights, Role, SystemClock,
};
use doorman_moduleid_policy::{MAX_ID_BYTES, Policy, mint, new_secret};
use jiff::Timestamp;

use crate::{Admin, Config, Error, Reached, config::not_among};

impl Admin {
    /// Makes a client key. Its text is returned this once, and only its hash is kept.
    pub async fn create_key(&self, rights: Rights) -> Result<(String, ClientKey, Reached), Error> {
        let (text, key) = mint(self.checked(rights)?, SystemClock.now());
        let add = Mutation::AddClientKey(key.clone());
        let reached =
            self.apply(add, "key_create", key.id.as_str(), Some(describe(&key.rights))).await?;
        Ok((text, key, reached))
    }

    /// Changes what a live client key may do. Its text stays the same.
    pub async fn update_key(
        &self,
        id: &str,
        change: impl FnOnce(&mut Rights),
    ) -> Result<Reached, Error> {
        let mut key = self.live_key(id).await?;
        change(&mut key.rights);
        key.rights = self.checked(key.rights)?;
        let detail = describe(&key.rights);
        self.apply(Mutation::UpdateClientKey(key), "key_update", id, Some(detail)).await
    }

    /// Gives a live client key a new text, which is returned this once. Its id, rights and spending
    /// stay. The old text works for `grace`, and any text before that stops now.
    pub async fn rotate_key(
        &self,
        id: &str,
        grace: Duration,
    ) -> Result<(String, Timestamp, Reached), Error> {
        let (key, (text, hash)) = (self.live_key(id).await?, new_secret());
        let until = SystemClock
            .now()
            .checked_add(grace)
            .map_err(|_| Error::Refused("the grace is too long".into()))?;
        let rotate = Mutation::RotateClientKey {
            id: key.id,
            hash,
            former: FormerSecret { hash: key.hash, until },
        };
        let reached =
            self.apply(rotate, "key_rotate", id, Some(format!("grace_until={until:.0}"))).await?;
        Ok((text, until, reached))
    }

    /// Every client key, revoked ones too, oldest first.
    pub async fn keys(&self) -> Result<Vec<ClientKey>, Error> {
        Ok(self.store.client_keys(0).await?)
    }

    /// The client key with this id.
    pub async fn key(&self, id: &str) -> Result<ClientKey, Error> {
        // Not quoted back, since it may be the key itself.
        let unknown = || {
            Error::Refused("no client key has that id; `doorman-admin key list` shows them".into())
        };
        self.store.client_key(id).await?.ok_or_else(unknown)
    }

    /// Revokes the client key with this id. Gives nothing if it was revoked before.
    pub async fn revoke_key(&self, id: &str) -> Result<Option<Reached>, Error> {
        let key = self.key(id).await?;
        if key.revoked_at.is_some() {
            return Ok(None);
        }
        self.apply(Mutation::RevokeClientKey(key.id), "key_revoke", id, None).await.map(Some)
    }

    async fn live_key(&self, id: &str) -> Result<ClientKey, Error> {
        let key = Some(self.key(id).await?).filter(|key| key.revoked_at.is_none());
        key.ok_or_else(|| Error::Refused(format!("{id} is revoked; make a new key")))
    }

    fn checked(&self, mut rights: Rights) -> Result<Rights, Error> {
        let policy = Config::load(&self.home)?.policy;
        let is_client = rights.limits.roles.contains(&Role::Client);
        if is_client && (rights.modules.is_empty() || rights.limits.tiers.is_empty()) {
            return Err(Error::Refused(
                "a key for calling models needs at least one --module and one tier".into(),
            ));
        }
        rights.modules.iter().try_for_each(|module| known_module(&policy, module.as_str()))?;
        rights.workflows.iter().try_for_each(|workflow| known_workflow(&policy, workflow))?;
        let is_a_label = |text: &String| {
            (1..=MAX_ID_BYTES).contains(&text.len()) && !text.contains(char::is_control)
        };
        if !rights.name.iter().chain(&rights.user).all(is_a_label) {
            return Err(Error::Refused(format!(
                "a key's name and user are each one line of 1 to {MAX_ID_BYTES} bytes"
            )));
        }
        rights.limits.roles.sort();
        rights.limits.roles.dedup();
        rights.modules.sort();
        rights.modules.dedup();
        rights.workflows.sort();
        rights.workflows.dedup();
        rights.limits.tiers.sort_by_key(|tier| *tier as u8);
        rights.limits.tiers.dedup();
        Ok(rights)
    }
}

pub(super) fn known_module(policy: &Policy, module: &str) -> Result<(), Error> {
    let known = policy
        .modules
        .keys()
        .map(ModuleId::as_str)
        .chain(policy.templates.iter().map(|(one, _)| one.as_str()));
    policy
        .rules_of(module)
        .map(drop)
        .ok_or_else(|| Error::Refused(not_among("module", module, known)))
}

pub(super) fn known_workflow(policy: &Policy, name: &Name) -> Result<(), Error> {
    let known = policy.workflows.keys().map(Name::as_str);
    policy
        .workflows
        .get(name)
        .map(drop)
        .ok_or_else(|| Error::Refused(not_among("workflow", name.as_str(), known)))
}

/// For the ledger, so without the name and the user, which may be a person's.
fn describe(rights: &Rights) -> String {
    let mut described = serde_json::json!(Rights { name: None, user: None, ..rights.clone() });
    described
        .as_object_mut()
        .into_iter()
        .for_each(|fields| fields.retain(|_, value| !value.is_null()));
    described.to_string()
}
