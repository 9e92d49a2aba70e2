use serde::{Deserialize, Serialize};

/// The shape of a request and of its answer.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// OpenAI's chat completions.
    #[default]
    Chat,
    /// OpenAI's Responses API.
    Responses,
    /// OpenAI's embeddings.
    Embeddings,
    /// Anthropic's Messages API.
    Messages,
    /// Anthropic's count of a message's tokens.
    CountTokens,
    /// Gemini's `generateContent`. Only upstreams are spoken to in it.
    Gemini,
    /// Gemini's `batchEmbedContents`. Only upstreams are spoken to in it.
    GeminiEmbeddings,
}

impl Format {
    /// Those that a caller can use.
    pub const ROUTES: [Self; 5] =
        [Self::Chat, Self::Responses, Self::Embeddings, Self::Messages, Self::CountTokens];

    /// The name in the ledger.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Chat => "chat",
            Self::Responses => "responses",
            Self::Embeddings => "embeddings",
            Self::Messages => "messages",
            Self::CountTokens => "count_tokens",
            Self::Gemini => "gemini",
            Self::GeminiEmbeddings => "gemini_embeddings",
        }
    }

    /// Its path after the version segment. Gemini's follow the model's name.
    pub fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Responses => "/responses",
            Self::Embeddings => "/embeddings",
            Self::Messages => "/messages",
            Self::CountTokens => "/messages/count_tokens",
            Self::Gemini => ":generateContent",
            Self::GeminiEmbeddings => ":batchEmbedContents",
        }
    }

    /// Whether it is one of Anthropic's.
    pub fn is_anthropic(self) -> bool {
        matches!(self, Self::Messages | Self::CountTokens)
    }

    /// Whether a model writes the answer.
    pub fn generates(self) -> bool {
        matches!(self, Self::Chat | Self::Responses | Self::Messages | Self::Gemini)
    }

    pub(crate) fn is_chat(&self) -> bool {
        *self == Self::Chat
    }
}

/// The headers by which a caller of Anthropic's API says how its body is to be read.
///
/// They leave unscanned, so they hold only what has the form of a version or a beta's name.
#[derive(Debug, Default, Clone, PartialEq, Eq)]
pub struct Edition {
    version: Option<String>,
    betas: Vec<String>,
}

impl Edition {
    const CURRENT: &str = "2026-10-21";
    const MOST_BETAS: usize = 64;

    /// From `anthropic-version`, and each `anthropic-beta`. Whatever has another form is left out.
    pub fn new<'a>(version: Option<&str>, betas: impl IntoIterator<Item = &'a str>) -> Self {
        let is_beta = |beta: &&str| {
            let name = beta.trim_end_matches(|mark: char| mark.is_ascii_digit() || mark == '-');
            let is_plain = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
            (1..=64).contains(&name.len()) && name.bytes().all(is_plain) && ends_in_date(beta)
        };
        let betas = betas.into_iter().flat_map(|list| list.split(',')).map(str::trim);
        Self {
            version: version.filter(|text| text.len() == 10 && ends_in_date(text)).map(Into::into),
            betas: betas.filter(is_beta).take(Self::MOST_BETAS).map(Into::into).collect(),
        }
    }

    /// The caller's version, or else the current one.
    pub fn version(&self) -> &str {
        self.version.as_deref().unwrap_or(Self::CURRENT)
    }

    /// Whether that is the current version, or a later one.
    pub fn is_current(&self) -> bool {
        self.version() >= Self::CURRENT
    }

    /// The betas asked for.
    pub fn betas(&self) -> &[String] {
        &self.betas
    }
}

/// As `2026-10-21` and `claude-code-20250219` do.
fn ends_in_date(text: &str) -> bool {
    let date = |length| text.get(text.len().checked_sub(length)?..)?.parse().ok();
    date(10).or(date(8)).is_some_and(|date: jiff::civil::Date| (2023..2100).contains(&date.year()))
}
