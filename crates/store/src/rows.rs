//! Between rows and the port's types.

use std::error::Error;

use doorman_core::{ClientKey, Mutation, SealedCredential};
use jiff::Timestamp;
use sqlx::sqlite::{Sqlite, SqliteArguments, SqliteRow};
use sqlx::{Row, query, query::Query};

pub(crate) type Fault = Box<dyn Error + Send + Sync>;

pub(crate) fn client_key(row: &SqliteRow) -> Result<ClientKey, Fault> {
    Ok(ClientKey {
        id: row.try_get::<&str, _>("id")?.into(),
        hash: row.try_get::<&[u8], _>("hash")?.try_into()?,
        name: row.try_get("name")?,
        modules: serde_json::from_str(row.try_get("modules")?)?,
        workflows: serde_json::from_str(row.try_get("workflows")?)?,
        user: row.try_get("end_user")?,
        created_at: row.try_get::<&str, _>("created_at")?.parse()?,
        revoked_at: row.try_get::<Option<&str>, _>("revoked_at")?.map(str::parse).transpose()?,
    })
}

pub(crate) fn credential(row: &SqliteRow) -> Result<SealedCredential, Fault> {
    Ok(SealedCredential {
        name: row.try_get::<&str, _>("name")?.into(),
        version: row.try_get("version")?,
        sealed: row.try_get("sealed")?,
    })
}

/// A statement that changes one row, or none if another change got there first.
pub(crate) fn statement(
    mutation: Mutation,
    now: Timestamp,
) -> Result<Query<'static, Sqlite, SqliteArguments>, Fault> {
    Ok(match mutation {
        Mutation::AddDataKey { purpose, wrapped } => {
            query("INSERT INTO data_keys VALUES ($1, $2) ON CONFLICT DO NOTHING").bind(purpose).bind(wrapped)
        }
        Mutation::AddClientKey(key) => {
            query("INSERT INTO client_keys VALUES ($1, $2, $3, $4, $5, $6, $7, NULL) ON CONFLICT DO NOTHING")
                .bind(key.id.to_string())
                .bind(key.hash.to_vec())
                .bind(key.name)
                .bind(serde_json::to_string(&key.modules)?)
                .bind(serde_json::to_string(&key.workflows)?)
                .bind(key.user)
                .bind(sortable(key.created_at))
        }
        Mutation::RevokeClientKey(id) => {
            query("UPDATE client_keys SET revoked_at = $1 WHERE id = $2 AND revoked_at IS NULL")
                .bind(sortable(now))
                .bind(id.to_string())
        }
        Mutation::AddCredential(credential) => {
            query("INSERT INTO credentials VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
                .bind(credential.name.to_string())
                .bind(credential.version)
                .bind(credential.sealed)
                .bind(sortable(now))
        }
    })
}

fn sortable(moment: Timestamp) -> String {
    format!("{moment:.6}")
}
