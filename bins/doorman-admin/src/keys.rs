use std::io::{Write, stdout};
use std::num::NonZeroU32;

use clap::{Args, Subcommand};
use doorman::ports::{ClientKey, Name, Pattern, Role, ServiceTier, Usd};
use doorman::{Admin, Rights};
use serde_json::{Value, json};

use crate::listing::print_rows;
use crate::values::{Moment, OrNone, Share};
use crate::{report, report_unless_idle};

const COLUMNS: [&str; 17] = [
    "id",
    "name",
    "roles",
    "modules",
    "workflows",
    "tiers",
    "user",
    "daily_budget_usd",
    "monthly_budget_usd",
    "premium_daily_budget_usd",
    "premium_share_percent",
    "requests_per_minute",
    "tokens_per_minute",
    "created_at",
    "expires_at",
    "grace_until",
    "revoked_at",
];

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a client key and print it, this once
    #[command(mut_arg("modules", |modules| modules.required_unless_present("roles")))]
    Create(Terms),
    /// Change what a client key may do; an option replaces what the key had, and `none` removes it
    Update {
        /// Its id, as `key list` shows it
        id: String,
        #[command(flatten)]
        terms: Terms,
    },
    /// List the client keys
    List {
        /// Print one JSON array
        #[arg(long)]
        json: bool,
    },
    /// Revoke a client key for good
    Revoke {
        /// Its id, as `key list` shows it
        id: String,
    },
}

#[derive(Args)]
pub(crate) struct Terms {
    /// A module that it may call as, or a template such as 'saas-*'; repeat for several
    #[arg(long = "module", value_name = "M")]
    modules: Vec<Pattern>,
    /// A workflow that it may declare; a key with none never reaches an external model
    #[arg(long = "workflow", value_name = "W")]
    workflows: Vec<OrNone<String>>,
    /// A service tier that it may ask for [default: interactive_standard and background_discount]
    #[arg(long = "tier", value_name = "T")]
    tiers: Vec<ServiceTier>,
    /// What it is for: client, auditor or operator [default: client]
    #[arg(long = "role", value_name = "R", value_parser = role)]
    roles: Vec<Role>,
    /// A label for people
    #[arg(long)]
    name: Option<OrNone<String>>,
    /// The end user of calls that name none
    #[arg(long)]
    user: Option<OrNone<String>>,
    /// When it stops working: 30d, 2027-03-01 or 2027-03-01T09:00:00Z
    #[arg(long, value_name = "WHEN")]
    expires: Option<OrNone<Moment>>,
    /// The most that it may spend in a UTC day
    #[arg(long, value_name = "USD")]
    daily_budget: Option<OrNone<Usd>>,
    /// The most that it may spend in a UTC month
    #[arg(long, value_name = "USD")]
    monthly_budget: Option<OrNone<Usd>>,
    /// The most that it may spend on premium in a UTC day
    #[arg(long, value_name = "USD")]
    premium_daily_budget: Option<OrNone<Usd>>,
    /// The largest share of its module's calls that may be its premium ones
    #[arg(long, value_name = "PERCENT")]
    premium_share: Option<OrNone<Share>>,
    /// The most calls that it may make in a minute
    #[arg(long, value_name = "N")]
    requests_per_minute: Option<OrNone<NonZeroU32>>,
    /// The most tokens, in and out, that it may use in a minute
    #[arg(long, value_name = "N")]
    tokens_per_minute: Option<OrNone<NonZeroU32>>,
}

impl Terms {
    fn apply(self, rights: &mut Rights) {
        fn set<T, U>(field: &mut Option<U>, given: Option<OrNone<T>>, convert: fn(T) -> U) {
            given.into_iter().for_each(|OrNone(value)| *field = value.map(convert));
        }
        let limits = &mut rights.limits;
        if !self.modules.is_empty() {
            rights.modules = self.modules.into();
        }
        if !self.workflows.is_empty() {
            rights.workflows = self
                .workflows
                .iter()
                .filter_map(|name| name.0.as_deref().map(Name::from))
                .collect();
        }
        if !self.roles.is_empty() {
            limits.roles = self.roles.into();
        }
        if !self.tiers.is_empty() {
            limits.tiers = self.tiers.into();
        }
        set(&mut rights.name, self.name, Into::into);
        set(&mut rights.user, self.user, Into::into);
        set(&mut limits.expires_at, self.expires, |Moment(moment)| moment);
        set(&mut limits.daily_budget_usd, self.daily_budget, Into::into);
        set(&mut limits.monthly_budget_usd, self.monthly_budget, Into::into);
        set(&mut limits.premium_daily_budget_usd, self.premium_daily_budget, Into::into);
        set(&mut limits.premium_share_percent, self.premium_share, |Share(percent)| percent);
        set(&mut limits.rate.requests_per_minute, self.requests_per_minute, Into::into);
        set(&mut limits.rate.tokens_per_minute, self.tokens_per_minute, Into::into);
    }
}

impl Command {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        match self {
            Self::Create(terms) => {
                let mut rights = Rights::default();
                terms.apply(&mut rights);
                let (text, key, reached) = admin.create_key(rights).await?;
                writeln!(stdout(), "{text}")?;
                eprintln!("Created {}. The key cannot be shown again.", key.id);
                report(reached);
            }
            Self::Update { id, terms } => {
                let reached = admin.update_key(&id, |rights| terms.apply(rights)).await?;
                writeln!(stdout(), "updated {id}")?;
                report(reached);
            }
            Self::List { json } => print_rows(
                &admin.keys().await?.iter().map(row).collect::<Vec<_>>(),
                &COLUMNS,
                json,
            )?,
            Self::Revoke { id } => {
                let reached = admin.revoke_key(&id).await?;
                report_unless_idle(
                    reached,
                    &format!("revoked {id}"),
                    &format!("{id} was revoked already"),
                )?;
            }
        }
        Ok(())
    }
}

fn row(key: &ClientKey) -> Value {
    let mut row = json!(key.rights);
    (row["id"], row["created_at"], row["revoked_at"]) =
        (json!(key.id), json!(key.created_at), json!(key.revoked_at));
    row["grace_until"] = json!(key.former.as_ref().map(|former| former.until));
    row
}

fn role(name: &str) -> serde_json::Result<Role> {
    serde_json::from_value(name.into())
}
