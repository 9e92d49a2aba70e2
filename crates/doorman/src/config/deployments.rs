//! The capability matrix.

use std::{collections::BTreeMap, sync::Arc};

use doorman_core::{Api, ComputeTier, Format, Pattern, Upstream};
use doorman_moduleid_policy::Policy;
use doorman_tier_router::{Class, Deployment, Factor, PriceList, Provisioned, WhenFull};

use super::file::{self, File, Text, count};
use super::names::not_among;
use super::policy::module_pattern;
use super::source::{ConfigError, Source};
use super::upstreams::Site;

/// Fields that Doorman itself sets or reserves by, which no class may.
const NOT_SWITCHES: [&str; 17] = [
    "model",
    "messages",
    "input",
    "contents",
    "generationConfig",
    "tools",
    "metadata",
    "store",
    "prompt_cache_key",
    "cache_salt",
    "cache_prompt",
    "max_output_tokens",
    "stream",
    "stream_options",
    "max_tokens",
    "max_completion_tokens",
    "n",
];

pub(super) type Deployments<'f> = BTreeMap<&'f str, Arc<Deployment>>;

pub(super) struct Matrix<'a> {
    pub(super) source: &'a Source<'a>,
    pub(super) policy: &'a Policy,
    pub(super) prices: &'a PriceList,
}

impl Matrix<'_> {
    pub(super) fn resolve<'f>(
        &self,
        file: &'f File,
        sites: &[Site],
    ) -> Result<Deployments<'f>, ConfigError> {
        let upstreams =
            sites.iter().map(|site| (site.upstream.name.as_str(), site.upstream.clone())).collect();
        let mut deployments = Deployments::new();
        // Standard ones first, since provisioned ones spill to them.
        let (provisioned, standard): (Vec<_>, Vec<_>) =
            file.deployments.iter().partition(|(_, one)| one.provisioned.is_some());
        for (name, written) in standard.into_iter().chain(provisioned) {
            let upstream = self.source.find("upstream", &written.upstream, &upstreams)?;
            let mut deployment = self.deployment(name, written, upstream)?;
            if let Some(bought) = &written.provisioned {
                let spill_to = bought
                    .spill_to
                    .as_ref()
                    .map(|other| self.source.find("deployment", other, &deployments));
                let spill_to = spill_to.transpose()?.filter(|other| other.provisioned.is_none());
                if spill_to.is_none()
                    && (bought.spill_to.is_some() || bought.when_full == WhenFull::ServesStandard)
                {
                    return Err(self
                        .source
                        .fault(name, "`spill_to` must name a deployment that is not provisioned"));
                }
                let billing_line = bought.billing_line.as_deref().map(Into::into);
                deployment.classes = vec![Class {
                    when_full: bought.when_full,
                    billing_line,
                    ..Class::named("provisioned")
                }];
                deployment.provisioned = Some(Provisioned {
                    hourly_usd: bought.hourly_usd,
                    tokens_per_minute: bought.tokens_per_minute,
                    spill_to,
                    has_spilled: Arc::default(),
                });
            }
            deployments.insert(name.get_ref(), Arc::new(deployment));
        }
        Ok(deployments)
    }

    fn deployment(
        &self,
        name: &Text,
        written: &file::Deployment,
        upstream: Arc<Upstream>,
    ) -> Result<Deployment, ConfigError> {
        let model = match written.model.get_ref().trim() {
            "" => {
                return Err(self
                    .source
                    .fault(&written.model, "`model` is the upstream's name for the model"));
            }
            "*" => None,
            model => Some(model),
        };
        let is_billed_by_token =
            upstream.compute == ComputeTier::External && written.provisioned.is_none();
        if is_billed_by_token
            && written.price.is_none()
            && model.is_some_and(|model| self.prices.get(model).is_none())
        {
            let message = "an external deployment needs a price, as in `price = { input = \"2\", output = \"10\" }`, \
                since the price list does not have its model";
            return Err(self.source.fault(name, message));
        }
        if written.provisioned.is_some() && !written.capacity.is_empty() {
            return Err(self
                .source
                .fault(name, "a provisioned deployment has no other `capacity`"));
        }
        Ok(Deployment {
            name: self.source.name(name)?,
            model: model.map(Into::into),
            region: written.region.as_deref().map(Into::into),
            modules: self.modules(written.modules.as_deref())?,
            features: written.features.clone(),
            endpoint: self.endpoint(written, &upstream)?,
            refuses: written.refuses,
            // llama.cpp keeps modules apart only by caching nothing, which one module need not pay for.
            shares_cache: written.shared_cache
                || (upstream.api == Api::LlamaCpp
                    && self.policy.modules.len() == 1
                    && self.policy.templates.is_empty()),
            max_input_tokens: count(written.max_input_tokens),
            max_output_tokens: count(written.max_output_tokens),
            max_effort: written.max_reasoning_effort,
            price: written.price,
            price_factor: written.price_factor.unwrap_or(Factor::ONE),
            classes: self.classes(written, &upstream)?,
            provisioned: None,
            upstream,
        })
    }

    fn endpoint(
        &self,
        written: &file::Deployment,
        upstream: &Upstream,
    ) -> Result<Option<Format>, ConfigError> {
        let Some(endpoint) = &written.endpoint else { return Ok(None) };
        match (upstream.api, endpoint.get_ref()) {
            (Api::Openai | Api::Azure, file::Endpoint::Chat) => Ok(Some(Format::Chat)),
            (Api::Openai | Api::Azure, file::Endpoint::Responses) => Ok(Some(Format::Responses)),
            _ => Err(self.source.fault(
                endpoint,
                "only `openai` and `azure` upstreams have a choice of `endpoint`",
            )),
        }
    }

    fn classes(
        &self,
        written: &file::Deployment,
        upstream: &Upstream,
    ) -> Result<Vec<Class>, ConfigError> {
        let mut standard = Class {
            reported_as: vec!["default".into(), "standard".into()],
            ..Class::named("standard")
        };
        // An account's own default may be premium, so standard is asked for by name.
        let plain = match upstream.api {
            _ if upstream.compute != ComputeTier::External || upstream.api_version.is_some() => {
                None
            }
            Api::Openai | Api::Azure => Some(("service_tier", "default")),
            Api::Anthropic => Some(("service_tier", "standard_only")),
            Api::Gemini => Some(("serviceTier", "standard")),
            Api::LlamaCpp | Api::Vllm | Api::Ollama => None,
        };
        standard.request.extend(plain.map(|(field, word)| (field.into(), format!("\"{word}\""))));
        let mut classes = vec![standard];
        for (name, class) in &written.capacity {
            if class.batch && upstream.api.is_self_hosted() {
                let message = "this upstream has no batch API; list the deployment itself under `background_discount`";
                return Err(self.source.fault(name, message));
            }
            match name.get_ref().as_str() {
                "standard" => classes[0] = self.class(name, class, classes[0].clone())?,
                other => classes.push(self.class(name, class, Class::named(other))?),
            }
        }
        Ok(classes)
    }

    fn class(
        &self,
        name: &Text,
        written: &file::Class,
        mut class: Class,
    ) -> Result<Class, ConfigError> {
        class.name = self.source.name(name)?;
        if let Some(request) = &written.request {
            let is_a_switch = |field: &String| {
                !NOT_SWITCHES.contains(&field.as_str())
                    && field
                        .bytes()
                        .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
            };
            if let Some(field) = request.keys().find(|field| !is_a_switch(field)) {
                return Err(self
                    .source
                    .fault(name, format_args!("a class cannot be asked for by `{field}`")));
            }
            class.request =
                request.iter().map(|(field, value)| (field.clone(), value.to_string())).collect();
            let words =
                ["service_tier", "serviceTier", "speed"].map(|field| request.get(field)?.as_str());
            class.reported_as.extend(words.into_iter().flatten().map(Into::into));
        }
        Ok(Class {
            reported_as: written.reported_as.clone().unwrap_or(class.reported_as),
            price: written.price,
            price_factor: written.price_factor.unwrap_or(Factor::ONE),
            billing_line: written.billing_line.as_deref().map(Into::into),
            when_full: written.when_full,
            modules: self.modules(written.modules.as_deref())?,
            is_batch: written.batch,
            model: written.model.as_ref().map(|model| self.source.name(model)).transpose()?,
            ..class
        })
    }

    fn modules(&self, written: Option<&[Text]>) -> Result<Option<Vec<Pattern>>, ConfigError> {
        let module = |text: &Text| match module_pattern(self.source, text)? {
            pattern if !pattern.is_exact() || self.policy.rules_of(pattern.as_str()).is_some() => {
                Ok(pattern)
            }
            _ => Err(self.source.fault(
                text,
                not_among(
                    "module",
                    text.get_ref(),
                    self.policy.modules.keys().map(|id| id.as_str()),
                ),
            )),
        };
        written.map(|texts| texts.iter().map(module).collect()).transpose()
    }
}
