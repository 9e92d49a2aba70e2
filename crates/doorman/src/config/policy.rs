//! Modules, workflows and the budgets of the compute tiers.

use std::sync::Arc;

use doorman_core::{Caps, InvalidModuleId, Pattern, Rate, Usd};
use doorman_moduleid_policy::{Module, Policy, Premium, Workflow};

use super::airlock;
use super::file::{self, File, Text, Wait, count};
use super::source::{ConfigError, Source};

const DEFAULT_BURST_BUDGET: Usd = Usd::from_picos(100 * 1_000_000_000_000);

pub(super) fn resolve(source: &Source<'_>, file: &File) -> Result<Policy, ConfigError> {
    let burst_caps = Caps {
        daily: file.burst.daily_budget_usd,
        monthly: file.burst.monthly_budget_usd.or(Some(DEFAULT_BURST_BUDGET)),
    };
    let mut policy = Policy { burst_caps, ..Policy::default() };
    if let Some(section) = &file.external {
        let file::External { enabled, monthly_budget_usd: monthly, daily_budget_usd: daily } =
            *section.get_ref();
        if enabled && monthly.is_none() {
            return Err(source
                .fault(section, "`[external]` needs a `monthly_budget_usd` once it is enabled"));
        }
        (policy.external_enabled, policy.external_caps) = (enabled, Caps { daily, monthly });
    }
    let webhooks = file.webhooks.keys().map(|name| name.get_ref().as_str());
    let webhooks = webhooks.map(|name| (name, name.into())).collect();
    for (id, written) in &file.modules {
        let webhook = written.webhook.as_ref().map(|name| source.find("webhook", name, &webhooks));
        let module = Module { webhook: webhook.transpose()?, ..module(source, id, written)? };
        match id.get_ref().parse() {
            Ok(id) => _ = policy.modules.insert(id, module),
            Err(InvalidModuleId) => policy.templates.push((module_pattern(source, id)?, module)),
        }
    }
    for (name, written) in &file.workflows {
        policy.workflows.insert(source.name(name)?, workflow(source, written)?);
    }
    Ok(policy)
}

pub(super) fn module_pattern(source: &Source<'_>, text: &Text) -> Result<Pattern, ConfigError> {
    text.get_ref()
        .parse()
        .map_err(|error| source.fault(text, format_args!("{error}, and a template has one *")))
}

fn module(source: &Source<'_>, id: &Text, written: &file::Module) -> Result<Module, ConfigError> {
    let usual = Module::default();
    let premium = written.premium.as_ref().map(|premium| Premium {
        caps: Caps { daily: premium.daily_budget_usd, monthly: premium.monthly_budget_usd },
        max_traffic_percent: premium.max_traffic_percent,
        bulk_input_tokens: count(premium.bulk_input_tokens),
        bulk_requests_per_minute: premium.bulk_requests_per_minute,
    });
    if premium.is_some_and(|premium| premium.caps == Caps::default()) {
        return Err(
            source.fault(id, "`premium` needs a `monthly_budget_usd` or a `daily_budget_usd`")
        );
    }
    let spillover = written.reserved.as_ref().map(|reserved| Caps {
        daily: reserved.spillover_daily_budget_usd,
        monthly: reserved.spillover_monthly_budget_usd,
    });
    Ok(Module {
        archive_name: written.archive_name.as_deref().map(Into::into),
        external: written.external.unwrap_or(usual.external),
        regions: written
            .regions
            .as_ref()
            .map(|regions| regions.iter().map(|region| region.as_str().into()).collect()),
        tiers: written.tiers.clone().unwrap_or(usual.tiers),
        caps: Caps { daily: written.daily_budget_usd, monthly: written.monthly_budget_usd },
        premium,
        spillover: spillover.filter(|caps| *caps != Caps::default()),
        rate: Rate {
            requests_per_minute: written.requests_per_minute,
            tokens_per_minute: written.tokens_per_minute,
        },
        rollout: written.rollout,
        webhook: None,
    })
}

fn workflow(source: &Source<'_>, written: &file::Workflow) -> Result<Workflow, ConfigError> {
    let usual = Workflow::default();
    let tiers = written.tiers.clone().unwrap_or(usual.tiers);
    if let Some(tier) = written.tier.as_ref().filter(|tier| !tiers.contains(tier.get_ref())) {
        return Err(source.fault(tier, "the workflow's `tiers` must list its `tier`"));
    }
    Ok(Workflow {
        external: written.external,
        leeway: Arc::new(airlock::leeway(source, written)?),
        tiers,
        tier: written.tier.as_ref().map(|tier| *tier.get_ref()),
        when_unavailable: written.when_unavailable,
        error_code: written.error_code.as_ref().map(|code| source.name(code)).transpose()?,
        first_token_timeout: written.first_token_timeout.map(Wait::get),
        max_attempts: written.max_attempts.map(Into::into),
        max_output_tokens: count(written.max_output_tokens),
        max_queue_delay: written.max_queue_delay.map(Wait::get),
        require_record_ids: written.require_record_ids,
        is_bulk: written.bulk,
        hosted_tools: written.hosted_tools.clone(),
        conversations: written.conversations.map(Wait::get),
        provider_ids: written.provider_ids.clone(),
        rollout: written.rollout,
    })
}
