use doorman_core::{ClientKey, Clock, ModuleId, Mutation, Name, SystemClock};
use doorman_moduleid_policy::{MAX_ID_BYTES, Policy, Rights, mint};

use crate::{Admin, Config, Error, Reached, config::not_among};

impl Admin {
    /// Makes a client key. Its text is returned this once, and only its hash is kept.
    pub async fn create_key(&self, rights: Rights) -> Result<(String, ClientKey, Reached), Error> {
        check_rights(&rights, &Config::load(&self.home)?.policy).map_err(Error::Refused)?;
        let (text, key) = mint(rights, SystemClock.now());
        let modules: Vec<_> = key.modules.iter().map(ModuleId::as_str).collect();
        let workflows: Vec<_> = key.workflows.iter().map(Name::as_str).collect();
        let detail = format!("modules={} workflows={}", modules.join(","), workflows.join(","));
        let add = Mutation::AddClientKey(key.clone());
        let reached = self.apply(add, "key_create", key.id.as_str(), Some(detail)).await?;
        Ok((text, key, reached))
    }

    /// Every client key, revoked ones too, oldest first.
    pub async fn keys(&self) -> Result<Vec<ClientKey>, Error> {
        Ok(self.store.client_keys().await?)
    }

    /// Revokes the client key with this id. Gives nothing if it was revoked before.
    pub async fn revoke_key(&self, id: &str) -> Result<Option<Reached>, Error> {
        // Not quoted back, since it may be the key itself.
        let unknown = || {
            Error::Refused("no client key has that id; `doorman-admin key list` shows them".into())
        };
        let key =
            self.keys().await?.into_iter().find(|key| key.id.as_str() == id).ok_or_else(unknown)?;
        if key.revoked_at.is_some() {
            return Ok(None);
        }
        self.apply(Mutation::RevokeClientKey(key.id), "key_revoke", id, None).await.map(Some)
    }
}

fn check_rights(rights: &Rights, policy: &Policy) -> Result<(), String> {
    if rights.modules.is_empty() {
        return Err("a key needs at least one module".into());
    }
    if let Some(id) = rights.modules.iter().find(|id| !policy.modules.contains_key(*id)) {
        return Err(not_among("module", id.as_str(), policy.modules.keys().map(ModuleId::as_str)));
    }
    if let Some(name) = rights.workflows.iter().find(|name| !policy.workflows.contains_key(*name)) {
        return Err(not_among(
            "workflow",
            name.as_str(),
            policy.workflows.keys().map(Name::as_str),
        ));
    }
    let is_a_label = |text: &String| {
        (1..=MAX_ID_BYTES).contains(&text.len()) && !text.contains(char::is_control)
    };
    if !rights.name.iter().chain(&rights.user).all(is_a_label) {
        return Err(format!(
            "a key's name and user are each one line of 1 to {MAX_ID_BYTES} bytes"
        ));
    }
    Ok(())
}
