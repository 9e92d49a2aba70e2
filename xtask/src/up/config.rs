//! The configuration that serves one local model.

use std::net::SocketAddr;
use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{Array, DocumentMut, value};

pub(super) const TEMPLATE: &str = include_str!("doorman.toml");
pub(super) const ALIAS: &str = "local";
pub(super) const MODULE: &str = "demo";

/// What may differ from one run to the next.
pub(super) struct Settings<'a> {
    pub(super) listen: SocketAddr,
    pub(super) llama_server: &'a Path,
    pub(super) llama_address: SocketAddr,
    pub(super) model: &'a Path,
}

impl Settings<'_> {
    /// Leaves the rest of `config` as it is, since the user may have added to it.
    pub(super) fn apply(&self, config: &str) -> Result<String> {
        let text = |path: &Path| path.to_str().map(String::from).context("a path is not UTF-8");
        let (program, model) = (text(self.llama_server)?, text(self.model)?);
        let port = self.llama_address.port().to_string();
        let command = [&program, "-m", &model, "--port", &port, "--alias", ALIAS];

        let mut config: DocumentMut = config.parse()?;
        config["listen"] = value(self.listen.to_string());
        let upstream = &mut config["upstreams"]["local"];
        upstream["url"] = value(format!("http://{}/v1", self.llama_address));
        upstream["lifecycle"]["start"] = value(Array::from_iter(command));
        Ok(config.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_run_changes_the_model_and_keeps_the_users_additions() {
        let address = "127.0.0.1:1".parse().unwrap();
        let apply = |model: &str, config: &str| {
            let (llama_server, model) = (Path::new("llama-server"), Path::new(model));
            Settings { listen: address, llama_server, llama_address: address, model }.apply(config)
        };
        let edited = apply("first.gguf", TEMPLATE).unwrap() + "\n[modules.mine]\n";
        let config: DocumentMut = apply("a \"b\".gguf", &edited).unwrap().parse().unwrap();
        let command = &config["upstreams"]["local"]["lifecycle"]["start"];
        assert_eq!(command[2].as_str(), Some("a \"b\".gguf"));
        assert!(config["modules"]["mine"].is_table());
    }
}
