use std::sync::Arc;

use doorman_core::{Credential, Mutation, Name, Probe, Upstream};
use doorman_egress::HttpEgress;
use doorman_key_vault::Vault;
use secrecy::SecretString;

use crate::config::{check_credential_name, not_among};
use crate::{Admin, Config, Error, Reached, node::link};

/// A rotation that lacks only its secret. Whatever else could stop it has been checked.
pub struct Rotation<'a> {
    admin: &'a Admin,
    vault: Vault,
    name: Name,
    verify: bool,
    upstreams: Vec<Arc<Upstream>>,
}

impl Admin {
    /// Prepares to store the first or next secret of the credential `name`. With `verify`, each
    /// upstream that uses it must accept the secret first.
    pub async fn rotation(&self, name: &str, verify: bool) -> Result<Rotation<'_>, Error> {
        check_credential_name(name).map_err(|fault| Error::Refused(fault.into()))?;
        let all: Vec<_> =
            Config::load(&self.home)?.sites.into_iter().map(|site| site.upstream).collect();
        let name = Name::from(name);
        let upstreams: Vec<_> =
            all.iter().filter(|one| one.credential.as_ref() == Some(&name)).cloned().collect();
        if verify && upstreams.is_empty() {
            let known =
                all.iter().filter_map(|upstream| Some(upstream.credential.as_ref()?.as_str()));
            let unknown = not_among("credential", name.as_str(), known);
            return Err(Error::Refused(format!(
                "{unknown}. To store it for later use, add --no-verify"
            )));
        }
        let vault = self.home.unlock_vault(&*self.store).await?;
        Ok(Rotation { admin: self, vault, name, verify, upstreams })
    }
}

impl Rotation<'_> {
    /// The upstreams that use the credential.
    pub fn upstreams(&self) -> impl Iterator<Item = &Name> {
        self.upstreams.iter().map(|upstream| &upstream.name)
    }

    /// Tries and stores `secret`, and gives its version. If it fails, the last one stays in force.
    pub async fn store(self, secret: SecretString) -> Result<(u32, Reached), Error> {
        let stored = self.admin.store.credentials().await?;
        let version =
            stored.iter().find(|last| last.name == self.name).map_or(1, |last| last.version + 1);
        let credential = Arc::new(Credential { version, secret });
        for upstream in self.upstreams.iter().filter(|_| self.verify) {
            trial(upstream, credential.clone()).await?;
        }
        let add = Mutation::AddCredential(self.vault.seal(self.name.clone(), &credential));
        let detail = format!("version={version} verified={}", self.verify);
        Ok((
            version,
            self.admin.apply(add, "credential_rotate", self.name.as_str(), Some(detail)).await?,
        ))
    }
}

async fn trial(upstream: &Arc<Upstream>, credential: Arc<Credential>) -> Result<(), Error> {
    let what = match link(&HttpEgress, upstream)?.probe(Probe::Trial(credential)).await {
        Ok(200..300) => return Ok(()),
        Ok(status @ (401 | 403)) => format!("refused the new secret with status {status}"),
        Ok(status) => format!("answered GET /models with status {status}"),
        Err(error) => error.to_string(),
    };
    let name = &upstream.name;
    Err(Error::Refused(format!(
        "the upstream `{name}` {what}. Nothing was changed; --no-verify skips this trial"
    )))
}
