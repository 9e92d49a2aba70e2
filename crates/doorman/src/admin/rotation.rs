//! Changing the secret of a provider credential.

use std::sync::Arc;

use doorman_core::{Credential, Egress, Mutation, Name, Probe, SealedCredential, Upstream};
use doorman_egress::HttpEgress;
use doorman_key_vault::{Vault, fingerprint};
use secrecy::SecretString;

use crate::config::{check_credential_name, not_among};
use crate::{Admin, Config, Error, Reached, keys::DataKeys, node::faulty};

/// A rotation that lacks only its secret. Whatever else could stop it has been checked.
pub struct Rotation<'a> {
    admin: &'a Admin,
    vault: Vault,
    name: Name,
    is_used: bool,
    /// Those that must accept a secret first.
    judges: Vec<Arc<Upstream>>,
}

impl Admin {
    /// Prepares to change the secret of the credential `name`. With `verify`, each upstream that uses
    /// it must accept the secret first.
    pub async fn rotation(&self, name: &str, verify: bool) -> Result<Rotation<'_>, Error> {
        check_credential_name(name).map_err(|fault| Error::Refused(fault.into()))?;
        let (config, name) = (Config::load(&self.home)?, Name::from(name));
        let known = || config.credential_users().map(|(name, _)| name.as_str());
        let is_used = known().any(|known| known == name.as_str());
        if verify && !is_used {
            let unknown = not_among("credential", name.as_str(), known());
            return Err(Error::Refused(format!(
                "{unknown}. To store it for later use, add --no-verify"
            )));
        }
        let upstreams = config.sites.iter().map(|site| site.upstream.clone());
        let judges =
            upstreams.filter(|one| verify && one.credential.as_ref() == Some(&name)).collect();
        let vault = Vault::new(DataKeys::unlock(&self.home, &*self.store).await?.credentials);
        Ok(Rotation { admin: self, vault, name, is_used, judges })
    }
}

impl Rotation<'_> {
    /// Whether the configuration names the credential.
    pub fn is_used(&self) -> bool {
        self.is_used
    }

    /// Tries and stores `secret`, and gives its version. The one in force is kept to roll back to,
    /// and stays in force if this fails.
    pub async fn store(self, secret: SecretString) -> Result<(u32, Reached), Error> {
        self.add(secret, false).await
    }

    /// Like [`Rotation::store`], and destroys every earlier secret.
    pub async fn replace_compromised(self, secret: SecretString) -> Result<(u32, Reached), Error> {
        self.add(secret, true).await
    }

    /// Tries the secret that was in force before this one and puts it back. Gives its version.
    pub async fn roll_back(self) -> Result<(u32, Reached), Error> {
        let (versions, name) = (self.versions().await?, &self.name);
        let earlier = versions.iter().skip(1).find(|version| !version.sealed.is_empty());
        let none =
            || format!("`{name}` has no earlier secret; there was none, or it was destroyed");
        let credential = Arc::new(self.vault.open(earlier.ok_or_else(|| Error::Refused(none()))?)?);
        self.try_out(&credential).await?;
        let restore = Mutation::RestoreCredential(name.clone(), credential.version);
        self.apply(restore, "credential_rollback", credential.version).await
    }

    async fn add(
        self,
        secret: SecretString,
        is_compromised: bool,
    ) -> Result<(u32, Reached), Error> {
        let versions = self.versions().await?;
        let is_the_same = |old| {
            self.vault.open(old).is_ok_and(|old| fingerprint(&old.secret) == fingerprint(&secret))
        };
        if is_compromised && versions.iter().any(is_the_same) {
            return Err(Error::Refused(
                "that is one of the secrets to destroy; make a new one at the provider".into(),
            ));
        }
        // Storing the same secret twice, as a script that is run again does, keeps the way back.
        let spare = versions
            .iter()
            .find(|old| !is_compromised && !old.sealed.is_empty() && !is_the_same(old));
        let version = versions.iter().map(|old| old.version).max().unwrap_or(0) + 1;
        let (spare, credential) =
            (spare.map(|old| old.version), Arc::new(Credential { version, secret }));
        self.try_out(&credential).await?;
        let add = Mutation::AddCredential {
            credential: self.vault.seal(self.name.clone(), &credential),
            spare,
        };
        self.apply(
            add,
            if is_compromised { "credential_compromised" } else { "credential_rotate" },
            version,
        )
        .await
    }

    /// The one that was last put in force comes first.
    async fn versions(&self) -> Result<Vec<SealedCredential>, Error> {
        let all = self.admin.store.credentials().await?.into_iter().map(|stored| stored.credential);
        Ok(all.filter(|version| version.name == self.name).collect())
    }

    async fn apply(
        &self,
        mutation: Mutation,
        action: &str,
        version: u32,
    ) -> Result<(u32, Reached), Error> {
        let detail = format!("version={version} verified={}", !self.judges.is_empty());
        Ok((version, self.admin.apply(mutation, action, self.name.as_str(), Some(detail)).await?))
    }

    async fn try_out(&self, credential: &Arc<Credential>) -> Result<(), Error> {
        for upstream in &self.judges {
            let link = HttpEgress
                .link(upstream.clone(), &upstream.url)
                .map_err(|fault| faulty(&upstream.name, fault))?;
            let what = match link.probe(Probe::Trial(credential.clone())).await {
                Ok(200..300) => continue,
                Ok(status @ (401 | 403)) => format!("refused the secret with status {status}"),
                Ok(status) => format!("answered GET /models with status {status}"),
                Err(error) => error.to_string(),
            };
            let name = &upstream.name;
            return Err(Error::Refused(format!(
                "the upstream `{name}` {what}. Nothing was changed; --no-verify skips this trial"
            )));
        }
        Ok(())
    }
}
