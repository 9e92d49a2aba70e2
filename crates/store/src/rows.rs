//! From rows to the port's types.

use std::error::Error;

use doorman_core::{
    Claim, ClientKey, FormerSecret, Rights, SealedCredential, SealedSigningKey, StoredCredential,
};
use jiff::Timestamp;
use sqlx::{Row, sqlite::SqliteRow};

pub(crate) type Fault = Box<dyn Error + Send + Sync>;

pub(crate) fn client_key(row: &SqliteRow) -> Result<ClientKey, Fault> {
    let former = match row.try_get::<Option<&[u8]>, _>("former_hash")? {
        Some(hash) => {
            let until = row.try_get::<&str, _>("former_until")?.parse()?;
            Some(Box::new(FormerSecret { hash: hash.try_into()?, until }))
        }
        None => None,
    };
    Ok(ClientKey {
        former,
        id: row.try_get::<&str, _>("id")?.into(),
        hash: row.try_get::<&[u8], _>("hash")?.try_into()?,
        rights: Rights {
            name: row.try_get("name")?,
            modules: serde_json::from_str(row.try_get("modules")?)?,
            workflows: serde_json::from_str(row.try_get("workflows")?)?,
            user: row.try_get("end_user")?,
            limits: serde_json::from_str(row.try_get("limits")?)?,
        },
        created_at: row.try_get::<&str, _>("created_at")?.parse()?,
        revoked_at: row.try_get::<Option<&str>, _>("revoked_at")?.map(str::parse).transpose()?,
    })
}

pub(crate) fn credential(row: &SqliteRow) -> Result<StoredCredential, Fault> {
    Ok(StoredCredential {
        credential: SealedCredential {
            name: row.try_get::<&str, _>("name")?.into(),
            version: row.try_get("version")?,
            sealed: row.try_get("sealed")?,
        },
        created_at: row.try_get::<&str, _>("created_at")?.parse()?,
    })
}

pub(crate) fn signing_key(row: &SqliteRow) -> Result<SealedSigningKey, Fault> {
    Ok(SealedSigningKey {
        version: row.try_get("version")?,
        public: serde_json::from_str(row.try_get("public")?)?,
        sealed: row.try_get("sealed")?,
    })
}

pub(crate) fn claim(row: &SqliteRow) -> Result<Claim, Fault> {
    Ok(Claim {
        key: row.try_get::<&[u8], _>("key_hash")?.try_into()?,
        request: row.try_get::<&[u8], _>("request_hash")?.try_into()?,
        request_id: row.try_get::<&str, _>("request_id")?.parse()?,
        expires_at: row.try_get::<&str, _>("expires_at")?.parse()?,
    })
}

pub(crate) fn sortable(moment: Timestamp) -> String {
    format!("{moment:.6}")
}
