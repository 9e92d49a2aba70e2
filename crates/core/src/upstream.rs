use std::{net::IpAddr, path::PathBuf, time::Duration};

use http::Uri;
use serde::Deserialize;

use crate::{ComputeTier, Name};

/// A server that answers model calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Upstream {
    /// Its name in the configuration.
    pub name: Name,
    /// Where it runs.
    pub compute: ComputeTier,
    /// How far away its host is, as [`Reach::of_url`] says.
    pub reach: Option<Reach>,
    /// The dialect that it speaks.
    pub api: Api,
    /// Its address, up to and including the version segment.
    pub url: Uri,
    /// For Azure's classic form, which names the deployment in the path.
    pub api_version: Option<Name>,
    /// The vault's name for the secret that it asks for.
    pub credential: Option<Name>,
    /// Certificates to trust beside the system's.
    pub ca_file: Option<PathBuf>,
    /// Whether the operator asks for scrubbing, or waives it for a burst machine.
    pub scrub: Option<bool>,
    /// The longest silence to wait through, before or during an answer.
    pub timeout: Duration,
}

impl Upstream {
    /// The same upstream at a replica's address.
    pub fn at(&self, url: &Uri) -> Self {
        Self { url: url.clone(), reach: Reach::of_url(url), ..self.clone() }
    }

    /// Whether it is spoken to over TLS.
    pub fn is_https(&self) -> bool {
        self.url.scheme_str() == Some("https")
    }

    /// The farthest that the host may be. A name is held to this each time it is resolved.
    pub fn farthest_reach(&self) -> Reach {
        match self.compute {
            _ if self.reach == Some(Reach::Loopback) => Reach::Loopback,
            ComputeTier::Burst | ComputeTier::External if self.is_https() => Reach::Public,
            ComputeTier::Local | ComputeTier::Burst => Reach::Private,
            ComputeTier::External => Reach::Loopback,
        }
    }

    /// Whether text goes through the sanitizer on its way here. A name that may be public counts as that.
    pub fn is_scrubbed(&self) -> bool {
        let is_outside = || self.reach.unwrap_or(self.farthest_reach()) == Reach::Public;
        self.compute == ComputeTier::External || self.scrub.unwrap_or_else(is_outside)
    }
}

/// The host of `url`, without the brackets of an IPv6 address.
pub fn bare_host(url: &Uri) -> &str {
    url.host().unwrap_or_default().trim_matches(['[', ']'])
}

/// An upstream's dialect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// OpenAI, or any server compatible with it.
    Openai,
    /// Azure OpenAI.
    Azure,
    /// Anthropic, or any host of its Messages API.
    Anthropic,
    /// Google's Gemini API.
    Gemini,
    /// llama.cpp's `llama-server`.
    LlamaCpp,
    /// vLLM.
    Vllm,
    /// Ollama.
    Ollama,
}

impl Api {
    /// Whether it is a model server that the company runs.
    pub fn is_self_hosted(self) -> bool {
        matches!(self, Self::LlamaCpp | Self::Vllm | Self::Ollama)
    }
}

/// Something beyond text that a request can need of a model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Feature {
    /// Calling the caller's functions.
    Tools,
    /// Seeing pictures.
    Images,
    /// Answering in JSON.
    StructuredOutput,
    /// Thinking first.
    Reasoning,
}

impl Feature {
    /// Every feature.
    pub const ALL: [Self; 4] = [Self::Tools, Self::Images, Self::StructuredOutput, Self::Reasoning];
}

/// How far an address is from this host, nearest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// This host.
    Loopback,
    /// The company's network.
    Private,
    /// Anywhere else.
    Public,
}

impl Reach {
    /// Classifies a host, if that can be done without resolving it.
    pub fn of_url(url: &Uri) -> Option<Self> {
        let host = bare_host(url);
        let named = host.eq_ignore_ascii_case("localhost").then_some(Self::Loopback);
        named.or_else(|| host.parse().ok().map(Self::of))
    }

    /// Classifies an address. Link-local ones count as public: cloud metadata services live there.
    pub fn of(address: IpAddr) -> Self {
        match address.to_canonical() {
            address if address.is_loopback() => Self::Loopback,
            IpAddr::V4(v4) if v4.is_private() => Self::Private,
            // 100.64.0.0/10, which overlay networks and Kubernetes clusters use.
            IpAddr::V4(v4) if matches!(v4.octets(), [100, 64..=127, ..]) => Self::Private,
            IpAddr::V6(v6) if v6.is_unique_local() => Self::Private,
            _ => Self::Public,
        }
    }
}
