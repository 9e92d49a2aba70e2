//! Listing and revoking provider credentials.

use doorman_core::{Mutation, Name, StoredCredential};
use doorman_key_vault::{Vault, fingerprint};
use jiff::Timestamp;
use serde::Serialize;

use crate::{Admin, Error, Reached, keys::DataKeys};

/// A credential, told without its secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct CredentialState {
    /// Its name in the configuration.
    pub name: Name,
    /// `active`, `revoked`, or `damaged` if it does not open.
    pub state: &'static str,
    /// The version that was last put in force.
    pub version: u32,
    /// The first 12 hex digits of the secret's BLAKE3.
    pub fingerprint: Option<String>,
    /// When that version was stored.
    pub created_at: Timestamp,
    /// When a call last carried any version, by this node's ledger.
    pub last_used_at: Option<Timestamp>,
    /// The version that a rollback would put in force.
    pub rollback_version: Option<u32>,
}

impl Admin {
    /// Every credential that the vault has held, by name.
    pub async fn credentials(&self) -> Result<Vec<CredentialState>, Error> {
        let vault = Vault::new(DataKeys::unlock(&self.home, &*self.store).await?.credentials);
        let folder = Some(self.home.ledger_dir()?).filter(|folder| folder.exists());
        let history =
            folder.map(|folder| doorman_audit_ledger::read_history(&folder)).transpose()?;
        let uses = history.unwrap_or_default().credential_uses;
        let state = |versions: &[StoredCredential]| {
            let StoredCredential { credential, created_at } = &versions[0];
            let fingerprint = vault.open(credential).ok().map(|open| fingerprint(&open.secret));
            let mut earlier = versions[1..].iter().map(|version| &version.credential);
            CredentialState {
                name: credential.name.clone(),
                state: match fingerprint {
                    Some(_) => "active",
                    None if credential.sealed.is_empty() => "revoked",
                    None => "damaged",
                },
                version: credential.version,
                fingerprint,
                created_at: *created_at,
                last_used_at: uses.get(&credential.name).copied(),
                rollback_version: earlier.find(|one| !one.sealed.is_empty()).map(|one| one.version),
            }
        };
        let all = self.store.credentials().await?;
        Ok(all
            .chunk_by(|one, next| one.credential.name == next.credential.name)
            .map(state)
            .collect())
    }

    /// Destroys every secret of a credential. It needs no master key. Gives nothing if that was done before.
    pub async fn revoke_credential(&self, name: &str) -> Result<Option<Reached>, Error> {
        let mut versions = self.store.credentials().await?;
        versions.retain(|version| version.credential.name.as_str() == name);
        if versions.is_empty() {
            // Not quoted back, since it may be the secret itself.
            return Err(Error::Refused(
                "no credential has that name; `doorman-admin credential list` shows them".into(),
            ));
        }
        if StoredCredential::in_force(&versions).next().is_none() {
            return Ok(None);
        }
        self.apply(Mutation::RevokeCredential(name.into()), "credential_revoke", name, None)
            .await
            .map(Some)
    }
}
