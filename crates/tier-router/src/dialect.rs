//! How a deployment is spoken to: in which format, and without what.

use std::{collections::BTreeMap, sync::LazyLock};

use doorman_core::{Api, Feature, Format, Pattern, Quirk, Quirks};

use crate::{Candidate, Deployment};

static SHIPPED: LazyLock<Vec<(Pattern, Quirks)>> = LazyLock::new(|| {
    let list = toml::from_str::<BTreeMap<Pattern, Quirks>>(include_str!("../quirks.toml"));
    list.expect("a test reads the shipped list").into_iter().collect()
});

/// What `model` refuses at this deployment.
pub(crate) fn quirks(deployment: &Deployment, model: &str) -> Quirks {
    use Quirk::*;
    let upstream = &deployment.upstream;
    // Hosts put their own words before a model's name, as in `us.anthropic.claude-opus-5-6`.
    let start = ["gpt-", "claude-", "gemini-"].into_iter().find_map(|family| model.find(family));
    let shipped = || Pattern::best(&SHIPPED, &model[start.unwrap_or(0)..]).copied();
    let listed =
        deployment.refuses.or_else(|| shipped().filter(|_| !upstream.api.is_self_hosted()));
    // Ollama refuses an effort for a model that cannot think, and its name does not tell.
    let may_think =
        deployment.features.iter().flatten().any(|feature| *feature == Feature::Reasoning);
    let unsure: &[_] = if upstream.api == Api::Ollama && !may_think { &[Effort] } else { &[] };
    listed.unwrap_or_default().and(unsure).and(match upstream.api {
        Api::Ollama => &[MaxCompletionTokens, ToolChoice, ForcedTool, N, LogitBias, ImageUrls],
        Api::Azure if upstream.api_version.is_some() => &[Store],
        _ => &[],
    })
}

impl Candidate {
    /// The tokens past which it silently drops some of a prompt, as Ollama does. Unless the operator
    /// says more, that is the least that Ollama gives a model.
    pub fn window(&self, format: Format) -> Option<u64> {
        let least = if format == Format::Embeddings { 256 } else { 4096 };
        (self.deployment.upstream.api == Api::Ollama)
            .then(|| self.deployment.max_input_tokens.unwrap_or(least))
    }

    /// The format in which a call that came as `asked` goes here. Nothing if it cannot go.
    pub fn format_for(&self, asked: Format, has_tools: impl FnOnce() -> bool) -> Option<Format> {
        let Deployment { upstream, endpoint, .. } = &*self.deployment;
        Some(match (asked, upstream.api) {
            (Format::CountTokens, Api::Anthropic) => Format::CountTokens,
            (Format::CountTokens, _) | (Format::Embeddings, Api::Anthropic) => return None,
            (Format::Embeddings, Api::Gemini) => Format::GeminiEmbeddings,
            (Format::Embeddings, _) => Format::Embeddings,
            (_, Api::Anthropic) => Format::Messages,
            (_, Api::Gemini) => Format::Gemini,
            (_, Api::LlamaCpp | Api::Vllm | Api::Ollama) => Format::Chat,
            (_, Api::Openai | Api::Azure) => endpoint.unwrap_or_else(|| match asked {
                // Azure's stable dated versions have no Responses API.
                _ if upstream.api_version.is_some() => Format::Chat,
                Format::Messages if self.quirks.has(Quirk::ChatTools) && has_tools() => {
                    Format::Responses
                }
                Format::Responses => Format::Responses,
                _ => Format::Chat,
            }),
        })
    }
}
