use std::io::{self, Read};
use std::{fs::File, path::PathBuf};

use anyhow::{Context, bail, ensure};
use clap::{Args, builder::PossibleValuesParser};
use doorman::ports::{ClientKey, KeyLimits, ServiceTier};
use doorman::{Admin, Considered, Format, Intent, Rights};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::listing::print_rows;

const MOST_BYTES: u64 = 128 << 20;

#[derive(Args)]
pub(crate) struct Explain {
    /// The id of the client key that would call [default: one that has every tier]
    #[arg(long, value_name = "ID")]
    key: Option<String>,
    /// As X-Module-Id
    #[arg(long, value_name = "M")]
    module: Option<String>,
    /// As X-Doorman-Workflow
    #[arg(long, value_name = "W")]
    workflow: Option<String>,
    /// As X-Doorman-Tier
    #[arg(long, value_name = "T")]
    tier: Option<String>,
    /// As X-Doorman-End-User
    #[arg(long, value_name = "U")]
    end_user: Option<String>,
    /// As X-Doorman-Record
    #[arg(long, value_name = "IDS")]
    record: Option<String>,
    /// The API of the request
    #[arg(long, default_value = "chat", value_parser = PossibleValuesParser::new(Format::ROUTES.map(Format::as_str)))]
    route: String,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    /// The JSON of a request, or - for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
}

impl Explain {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        ensure!(
            self.key.is_some() || self.module.is_some(),
            "say who would call, with --key or --module"
        );
        let key = match &self.key {
            Some(id) => admin.key(id).await?,
            None => self.any_key()?,
        };
        let has_expired = key.rights.limits.expires_at.is_some_and(|end| end <= Timestamp::now());
        ensure!(
            key.revoked_at.is_none() && !has_expired,
            "the call would be refused: the key is revoked or has expired"
        );
        let request = self.read().with_context(|| self.file.display().to_string())?;
        let route = Format::ROUTES
            .into_iter()
            .find(|route| route.as_str() == self.route)
            .unwrap_or_default();
        let Self { module, workflow, tier, end_user, record, .. } = self;
        let intent =
            Intent { module, workflow, tier, end_user, record_ids: record, idempotency_key: None };
        let (origin, considered) = match admin.explain(&key, intent, route, &request).await? {
            Ok(explained) => explained,
            Err(refusal) => bail!(
                "the call would be refused with {} {}: {refusal}",
                refusal.code.status(),
                refusal.code.as_str()
            ),
        };

        let chosen = considered.iter().position(|one| one.dropped.is_none());
        let rows: Vec<_> = considered
            .iter()
            .enumerate()
            .map(|(index, one)| row(one, Some(index) == chosen))
            .collect();
        let tier = origin.requested_gateway_tier.map(ServiceTier::as_str).unwrap_or_default();
        eprintln!(
            "The call asks for {tier}, and {}.",
            if chosen.is_some() { "would be sent" } else { "no candidate can take it now" }
        );
        Ok(print_rows(
            &rows,
            &[
                "deployment",
                "capacity",
                "tier",
                "budget",
                "quote_usd",
                "verdict",
                "reason",
                "message",
            ],
            self.json,
        )?)
    }

    fn any_key(&self) -> anyhow::Result<ClientKey> {
        let rights = Rights {
            modules: self.module.iter().map(|module| module.parse()).collect::<Result<_, _>>()?,
            workflows: self.workflow.iter().map(|workflow| workflow.as_str().into()).collect(),
            limits: KeyLimits { tiers: ServiceTier::ALL.into(), ..KeyLimits::default() },
            ..Rights::default()
        };
        Ok(ClientKey {
            former: None,
            id: "any".into(),
            hash: [0; 32],
            rights,
            created_at: Timestamp::now(),
            revoked_at: None,
        })
    }

    fn read(&self) -> anyhow::Result<Vec<u8>> {
        let input: Box<dyn Read> = if self.file.as_os_str() == "-" {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.file)?)
        };
        let mut request = Vec::new();
        ensure!(
            input.take(MOST_BYTES + 1).read_to_end(&mut request)? as u64 <= MOST_BYTES,
            "it is longer than 128 MB"
        );
        Ok(request)
    }
}

fn row(one: &Considered, is_chosen: bool) -> Value {
    let verdict = match &one.dropped {
        Some(_) => "dropped",
        None if is_chosen => "chosen",
        None => "fallback",
    };
    json!({
        "deployment": one.deployment,
        "capacity": one.capacity,
        "tier": one.tier,
        "budget": one.line,
        "quote_usd": one.quote,
        "verdict": verdict,
        "reason": one.dropped.as_ref().map(|refusal| refusal.reason),
        "message": one.dropped.as_ref().map(ToString::to_string),
    })
}
