use anyhow::ensure;
use clap::Args;
use doorman::ports::jobs::Subject;
use doorman::ports::{ModuleId, RequestId};
use doorman::{Admin, Home};
use doorman_audit_ledger::{Days, Filter};
use jiff::Timestamp;

use crate::values;

const OUTCOMES: [&str; 11] = [
    "ok",
    "rejected",
    "upstream_error",
    "truncated",
    "client_aborted",
    "interrupted",
    "selected",
    "downgraded",
    "upgraded",
    "queued",
    "spillover",
];
const TYPES: [&str; 8] =
    ["call", "dispatch", "admin", "config", "machine", "refusals", "recovery", "checkpoint"];

/// An entry must meet all that is given.
#[derive(Args)]
pub(crate) struct Selection {
    /// Calls that touched this business record, or any of several separated by commas
    #[arg(long = "record", value_name = "ID", value_delimiter = ',', allow_hyphen_values = true)]
    records: Vec<String>,
    /// The call with this x-request-id
    #[arg(long, value_name = "ID")]
    request: Option<RequestId>,
    /// The runs of this job, or of this batch's jobs
    #[arg(long, value_name = "ID")]
    job: Option<Subject>,
    /// This module's calls
    #[arg(long, value_name = "M")]
    module: Option<ModuleId>,
    /// The calls of the client key with this id
    #[arg(long, value_name = "ID")]
    key: Option<String>,
    /// Calls made for this end user
    #[arg(long, value_name = "ID", allow_hyphen_values = true)]
    user: Option<String>,
    /// Calls that ended so, or had this tier outcome; repeat for any of several
    #[arg(long = "outcome", value_name = "OUTCOME", value_parser = OUTCOMES)]
    outcomes: Vec<String>,
    /// Entries of this type; repeat for any of several
    #[arg(long = "type", value_name = "TYPE", value_parser = TYPES)]
    types: Vec<String>,
    /// From this time: 2027-03-01, 2027-03-01T09:00:00Z, or 2h for so long ago
    #[arg(long, value_name = "WHEN", value_parser = values::past)]
    since: Option<Timestamp>,
    /// Up to and not including this time
    #[arg(long, value_name = "WHEN", value_parser = values::past)]
    until: Option<Timestamp>,
}

impl Selection {
    /// Whether it asks after one record, request, job or end user.
    pub(super) fn is_particular(&self) -> bool {
        !self.records.is_empty()
            || self.request.is_some()
            || self.job.is_some()
            || self.user.is_some()
    }

    pub(super) fn names_someone(&self) -> bool {
        self.is_particular() || self.module.is_some() || self.key.is_some()
    }

    pub(super) async fn filter(&self, home: &Home, days: &Days) -> anyhow::Result<Filter> {
        let period = self.since.zip(self.until);
        ensure!(
            period.is_none_or(|(since, until)| since < until),
            "--since must be before --until, which is not included; for one day, give the next as --until"
        );
        // Ids arrive in headers, which lose the spaces around them.
        let spellings = async |ids: &[String]| {
            let mut all = Vec::new();
            for id in ids {
                ensure!(!id.trim().is_empty(), "an id is empty");
                all.extend(Admin::spellings(home, days, id.trim()).await?);
            }
            anyhow::Ok(all)
        };
        // Not quoted back, since it may be the key itself.
        ensure!(
            self.key.as_ref().is_none_or(|id| id.starts_with("key_")),
            "--key takes a key's id, as `key list` shows it"
        );
        Ok(Filter {
            records: spellings(&self.records).await?,
            users: spellings(self.user.as_slice()).await?,
            request: self.request,
            job: self.job.map(|id| id.to_string()),
            module: self.module.as_ref().map(ModuleId::to_string),
            key: self.key.clone(),
            outcomes: self.outcomes.clone(),
            types: self.types.clone(),
            since: self.since,
            until: self.until,
        })
    }
}
