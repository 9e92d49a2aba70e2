//! What one upstream is asked for, and what Doorman itself puts in each request to it.

use std::borrow::Cow;

use doorman_core::{
    Api, ComputeTier, Format, ModuleId, Quirk, Quirks, Refusal, RequestId, Seals, Upstream,
};

use crate::json::{Json, escape};
use crate::neutral::unfit;
use crate::{Brought, Issuer, Request, request::invalid};

/// Where a request goes, and on what terms.
#[derive(Clone, Copy)]
pub struct Address<'a> {
    /// The upstream.
    pub upstream: &'a Upstream,
    /// The format in which it is spoken to.
    pub format: Format,
    /// Its name for the model.
    pub model: &'a str,
    /// What that model refuses.
    pub quirks: Quirks,
    /// The cap on output, should the caller have set none.
    pub output_cap: Option<u64>,
    /// The tokens past which it would silently drop some of the prompt.
    pub window: Option<u64>,
    /// The fields that choose among the deployment's capacity classes, each with the JSON to give
    /// it, or nothing to leave it out. The caller's values for them never go.
    pub switches: &'a [(String, Option<String>)],
    /// What names the module's own part of the prompt cache, unless modules share it.
    pub own_cache: Option<(&'a dyn Seals, &'a ModuleId)>,
    /// Whether the provider may keep the conversation.
    pub may_store: bool,
    /// Whether the provider may search the web.
    pub may_search: bool,
    /// What the request brings from earlier answers.
    pub brought: &'a Brought,
    /// False once the upstream has refused the reasoning in that.
    pub takes_reasoning: bool,
    /// What a translated answer's ids are made from.
    pub request_id: RequestId,
}

/// A member's name and its JSON.
pub(super) type Field<'a> = (&'a str, Cow<'a, str>);

impl<'a> Address<'a> {
    /// Gives `set` each member that is Doorman's to write. `cache_key` is the caller's own.
    pub(super) fn own_fields(&self, cache_key: Option<&[u8]>, mut set: impl FnMut(Field<'a>)) {
        let Upstream { api, compute, .. } = *self.upstream;
        if api != Api::Gemini {
            set(("model", ["\"", &escape(self.model), "\""].concat().into()));
        }
        let switches = self.switches.iter().filter(|_| self.format.generates());
        switches
            .filter_map(|(name, value)| Some((&**name, value.as_ref()?.into())))
            .for_each(&mut set);
        if self.forbids_storing() {
            set(("store", "false".into()));
        }
        let Some((seals, module)) = self.own_cache else { return };
        let tag = || {
            let tag = u128::from_le_bytes(seals.tag(module, cache_key.unwrap_or_default()));
            format!("\"dm_{tag:032x}\"").into()
        };
        match api {
            Api::Vllm => set(("cache_salt", tag())),
            _ if !self.format.generates() => {}
            // It has no salt, so it must not read its cache at all.
            Api::LlamaCpp => set(("cache_prompt", "false".into())),
            Api::Openai | Api::Azure
                if compute == ComputeTier::External && self.upstream.api_version.is_none() =>
            {
                set(("prompt_cache_key", tag()));
            }
            _ => {}
        }
    }

    pub(super) fn forbids_storing(&self) -> bool {
        let is_outside =
            self.upstream.compute == ComputeTier::External && !self.upstream.api.is_self_hosted();
        let can_store =
            self.format == Format::Responses || (self.format == Format::Chat && is_outside);
        can_store && !self.may_store && !self.quirks.has(Quirk::Store)
    }

    /// The member that caps the output, unless that stands deeper.
    pub(super) fn cap_name(&self) -> Option<&'static str> {
        let is_new =
            !self.upstream.api.is_self_hosted() && !self.quirks.has(Quirk::MaxCompletionTokens);
        match self.format {
            Format::Chat if is_new => Some("max_completion_tokens"),
            Format::Chat | Format::Messages => Some("max_tokens"),
            Format::Responses => Some("max_output_tokens"),
            _ => None,
        }
    }

    pub(super) fn switch(&self, name: &str) -> Option<&'a str> {
        self.switches.iter().find(|(switch, _)| switch == name)?.1.as_deref()
    }

    /// Whose reasoning may go here.
    pub(super) fn issuer(&self) -> Option<Issuer> {
        (self.takes_reasoning && !self.brought.is_empty())
            .then(|| Issuer::of(self.upstream, self.format))
    }

    /// Whether the model refuses the setting `name`, which only colours an answer.
    pub(crate) fn drops(&self, name: &str, is_unthinking: bool) -> bool {
        // OpenAI's models refuse these only while they reason.
        let is_let_off = is_unthinking && matches!(self.format, Format::Chat | Format::Responses);
        match name {
            "temperature" | "top_p" | "top_k" => self.quirks.has(Quirk::Sampling) && !is_let_off,
            "frequency_penalty" | "presence_penalty" => self.quirks.has(Quirk::Penalties),
            _ => false,
        }
    }

    /// Refuses a request that `has` something which the model does not take.
    pub(crate) fn refuse_any(&self, has: impl Fn(Quirk) -> bool) -> Result<(), Refusal> {
        use Quirk::*;
        let meaningful = [Stop, N, LogitBias, ForcedTool, ToolChoice, Prefill, ImageUrls];
        let refused = meaningful.into_iter().find(|quirk| self.quirks.has(*quirk) && has(*quirk));
        refused.map_or(Ok(()), |quirk| Err(Self::refusal_of(quirk)))
    }

    pub(crate) fn refusal_of(quirk: Quirk) -> Refusal {
        unfit(match quirk {
            Quirk::Stop => "stop strings",
            Quirk::N => "more than one choice",
            Quirk::LogitBias => "`logit_bias`",
            Quirk::ImageUrls => "an image by its URL",
            Quirk::Prefill => "a last turn that is the assistant's",
            _ => "this `tool_choice`",
        })
    }

    /// `cap`, or else what the window has left beside `request` and `growth` more bytes.
    pub(super) fn cap_within_window(
        &self,
        cap: Option<u64>,
        request: &Request<'_>,
        growth: usize,
    ) -> Result<Option<u64>, Refusal> {
        let Some(window) = self.window else { return Ok(cap) };
        let message = "Ollama might cut a prompt this long, and would not say so. The operator can \
            give the model a larger context, and state it in `max_input_tokens`.";
        match window.saturating_sub(request.longest_prompt().most + growth as u64) {
            0 => Err(invalid(message).because("prompt_too_long")),
            room => Ok(self.format.generates().then(|| cap.unwrap_or(room).min(room))),
        }
    }
}

pub(super) fn number(number: u64) -> Cow<'static, str> {
    number.into_string().into()
}
