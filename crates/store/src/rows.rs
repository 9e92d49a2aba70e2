//! Between rows and the port's types.

use std::error::Error;

use doorman_core::{Claim, ClientKey, Mutation, Rights, SealedCredential};
use jiff::Timestamp;
use sqlx::sqlite::{Sqlite, SqliteArguments, SqliteRow};
use sqlx::{Row, query, query::Query};

pub(crate) type Fault = Box<dyn Error + Send + Sync>;

pub(crate) fn client_key(row: &SqliteRow) -> Result<ClientKey, Fault> {
    Ok(ClientKey {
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

pub(crate) fn credential(row: &SqliteRow) -> Result<SealedCredential, Fault> {
    Ok(SealedCredential {
        name: row.try_get::<&str, _>("name")?.into(),
        version: row.try_get("version")?,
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

type Statement = Query<'static, Sqlite, SqliteArguments>;

/// Binds a key's id and rights as `$1` to `$6`, and `revision` as `$7`.
fn with_rights(statement: Statement, key: &ClientKey, revision: i64) -> Result<Statement, Fault> {
    let Rights { name, modules, workflows, user, limits } = &key.rights;
    Ok(statement
        .bind(key.id.to_string())
        .bind(name.clone())
        .bind(serde_json::to_string(modules)?)
        .bind(serde_json::to_string(workflows)?)
        .bind(user.clone())
        .bind(serde_json::to_string(limits)?)
        .bind(revision))
}

/// A statement that changes one row, or none if another change got there first.
pub(crate) fn statement(
    mutation: Mutation,
    now: Timestamp,
    revision: i64,
) -> Result<Statement, Fault> {
    Ok(match mutation {
        Mutation::AddDataKey { purpose, wrapped } => {
            query("INSERT INTO data_keys VALUES ($1, $2) ON CONFLICT DO NOTHING")
                .bind(purpose)
                .bind(wrapped)
        }
        Mutation::AddClientKey(key) => {
            let insert = query(
                "INSERT INTO client_keys (id, name, modules, workflows, end_user, limits, revision, hash, created_at)
                 VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING",
            );
            with_rights(insert, &key, revision)?
                .bind(key.hash.to_vec())
                .bind(sortable(key.created_at))
        }
        Mutation::UpdateClientKey(key) => {
            let update = query(
                "UPDATE client_keys
                 SET name = $2, modules = $3, workflows = $4, end_user = $5, limits = $6, revision = $7
                 WHERE id = $1 AND revoked_at IS NULL",
            );
            with_rights(update, &key, revision)?
        }
        Mutation::RevokeClientKey(id) => {
            let revoke = "UPDATE client_keys SET revoked_at = $1, revision = $2 WHERE id = $3 AND revoked_at IS NULL";
            query(revoke).bind(sortable(now)).bind(revision).bind(id.to_string())
        }
        Mutation::AddOverride(grant) => {
            query("INSERT INTO overrides VALUES ($1, $2, $3, NULL) ON CONFLICT DO NOTHING")
                .bind(grant.id.to_string())
                .bind(serde_json::to_string(&grant)?)
                .bind(sortable(now))
        }
        Mutation::EndOverride(id) => {
            query("UPDATE overrides SET ended_at = $1 WHERE id = $2 AND ended_at IS NULL")
                .bind(sortable(now))
                .bind(id.to_string())
        }
        Mutation::Pause(what) => query("INSERT INTO pauses VALUES ($1) ON CONFLICT DO NOTHING")
            .bind(serde_json::to_string(&what)?),
        Mutation::Resume(what) => {
            query("DELETE FROM pauses WHERE what = $1").bind(serde_json::to_string(&what)?)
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

pub(crate) fn sortable(moment: Timestamp) -> String {
    format!("{moment:.6}")
}
