//! From the port's changes to statements.

use doorman_core::{ClientKey, Mutation, Rewrapped, Rights};
use jiff::Timestamp;
use sqlx::sqlite::{Sqlite, SqliteArguments};
use sqlx::{query, query::Query};

use crate::rows::{Fault, sortable};

const DESTROYED: &[u8] = &[];

pub(crate) type Statement = Query<'static, Sqlite, SqliteArguments>;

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

/// What a mutation does.
#[derive(Default)]
pub(crate) struct Plan {
    /// Each changes a row, unless another change got there first.
    pub(crate) changes: Vec<Statement>,
    /// What follows from those, such as destroying the secrets that they leave unneeded.
    pub(crate) consequences: Vec<Statement>,
    /// Whether a secret is overwritten.
    pub(crate) destroys: bool,
}

pub(crate) fn plan(mutation: Mutation, now: Timestamp, revision: i64) -> Result<Plan, Fault> {
    let destroying = |changes, destruction: Option<_>| {
        Ok(Plan { changes, consequences: Vec::from_iter(destruction), destroys: true })
    };
    let change = match mutation {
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
        Mutation::Order(upstream, order) => query(
            "INSERT INTO machine_orders VALUES ($1, $2, $3)
             ON CONFLICT (upstream) DO UPDATE SET terms = $2, revision = $3",
        )
        .bind(upstream.to_string())
        .bind(serde_json::to_string(&order)?)
        .bind(revision),
        Mutation::RotateClientKey { id, hash, former } => query(
            "UPDATE client_keys SET hash = $1, former_hash = hash, former_until = $2, revision = $3
             WHERE id = $4 AND hash = $5 AND revoked_at IS NULL",
        )
        .bind(hash.to_vec())
        .bind(sortable(former.until))
        .bind(revision)
        .bind(id.to_string())
        .bind(former.hash.to_vec()),
        Mutation::AddCredential { credential, spare } => {
            let name = credential.name.to_string();
            let add = query("INSERT INTO credentials VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING")
                .bind(name.clone())
                .bind(credential.version)
                .bind(credential.sealed)
                .bind(sortable(now))
                .bind(revision);
            let others = "UPDATE credentials SET sealed = $1 WHERE name = $2 AND version NOT IN ($3, $4)";
            let others = query(others).bind(DESTROYED).bind(name).bind(credential.version);
            return destroying(vec![add], Some(others.bind(spare.unwrap_or(credential.version))));
        }
        Mutation::RestoreCredential(name, version) => {
            query("UPDATE credentials SET revision = $1 WHERE name = $2 AND version = $3 AND sealed <> $4")
                .bind(revision)
                .bind(name.to_string())
                .bind(version)
                .bind(DESTROYED)
        }
        Mutation::RevokeCredential(name) => {
            let all = query("UPDATE credentials SET sealed = $1 WHERE name = $2 AND sealed <> $1");
            return destroying(vec![all.bind(DESTROYED).bind(name.to_string())], None);
        }
        Mutation::AddSigningKey(key) => {
            let add = query("INSERT INTO signing_keys VALUES ($1, $2, $3) ON CONFLICT DO NOTHING")
                .bind(key.version)
                .bind(serde_json::to_string(&key.public)?)
                .bind(key.sealed);
            let earlier = query("UPDATE signing_keys SET sealed = $1 WHERE version < $2");
            return destroying(vec![add], Some(earlier.bind(DESTROYED).bind(key.version)));
        }
        Mutation::RewrapDataKeys(keys) => {
            let rewrap = |Rewrapped { purpose, before, after }| {
                let update = "UPDATE data_keys SET wrapped = $1 WHERE purpose = $2 AND wrapped = $3";
                query(update).bind(after).bind(purpose).bind(before)
            };
            return destroying(keys.into_iter().map(rewrap).collect(), None);
        }
        Mutation::Jobs(order) => {
            let (change, consequences) = crate::jobs::order(order, now);
            return Ok(Plan { changes: vec![change], consequences, destroys: false });
        }
        Mutation::Note => return Ok(Plan::default()),
    };
    Ok(Plan { changes: vec![change], ..Plan::default() })
}
