use serde::Deserialize;

/// Something that a model or its host refuses, or would silently ignore.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Quirk {
    /// `temperature`, `top_p` and `top_k`.
    Sampling,
    /// `frequency_penalty` and `presence_penalty`.
    Penalties,
    /// Stop strings.
    Stop,
    /// More than one choice, and even `n: 1`.
    N,
    /// `logit_bias`.
    LogitBias,
    /// The output cap as `max_tokens`.
    MaxTokens,
    /// The output cap as `max_completion_tokens`.
    MaxCompletionTokens,
    /// Being made to call a tool.
    ForcedTool,
    /// Any `tool_choice`.
    ToolChoice,
    /// Tools, unless they come through the Responses API.
    ChatTools,
    /// A last turn that is the assistant's.
    Prefill,
    /// Images by URL.
    ImageUrls,
    /// A reasoning effort.
    Effort,
    /// Being told not to think.
    NoThinking,
    /// Thinking by a budget of tokens.
    ThinkingBudget,
    /// Thinking by any other measure.
    AdaptiveThinking,
    /// The field `store`.
    Store,
}

/// A set of [`Quirk`]s.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(from = "Vec<Quirk>")]
pub struct Quirks(u32);

impl Quirks {
    /// Whether `quirk` is among them.
    pub fn has(self, quirk: Quirk) -> bool {
        self.0 & 1 << quirk as u32 != 0
    }

    /// These and `more`.
    pub fn and(self, more: &[Quirk]) -> Self {
        Self(more.iter().fold(self.0, |set, quirk| set | 1 << *quirk as u32))
    }
}

impl From<Vec<Quirk>> for Quirks {
    fn from(quirks: Vec<Quirk>) -> Self {
        Self::default().and(&quirks)
    }
}
