//! Keeps the configuration file in force, on the record.

use std::{io, sync::Arc};

use doorman_core::Sanitizer;
use doorman_core::ledger::{ConfigEvent, ConfigLoad, Durability, Entry, Ledger};
use doorman_gateway::{Gateway, Setup};
use tokio::sync::{Notify, watch};

use super::{LOOK_EVERY, endpoints::Endpoints, next_look, webhooks};
use crate::config::{self, Config, Sections};
use crate::{Error, Home};

pub(super) type SanitizerFor = Box<dyn Fn(&Config) -> Arc<dyn Sanitizer> + Send + Sync>;

pub(super) struct Reloader {
    home: Home,
    endpoints: Endpoints,
    sanitizer_for: SanitizerFor,
    ledger: Arc<dyn Ledger>,
    at_start: Sections,
    in_force: Sections,
    /// The hash of the file that was last loaded or refused.
    last_tried: Arc<str>,
}

impl Reloader {
    pub(super) async fn start(
        home: Home,
        config: Config,
        endpoints: Endpoints,
        sanitizer_for: SanitizerFor,
        ledger: Arc<dyn Ledger>,
    ) -> Result<(Self, Setup), Error> {
        let in_force = Sections(ledger.history().config_sections);
        let (at_start, last_tried) = (config.sections.clone(), config.hash.clone());
        let mut reloader =
            Self { home, endpoints, sanitizer_for, ledger, at_start, in_force, last_tried };
        let setup = reloader.adopt(config, ConfigEvent::Start).await?;
        reloader.ledger.commit(Durability::Synced).await?;
        Ok((reloader, setup))
    }

    pub(super) async fn run(
        mut self,
        gateway: Arc<Gateway>,
        asked: Arc<Notify>,
        mut running: watch::Receiver<()>,
    ) {
        let mut last_seen = self.last_tried.clone();
        loop {
            let was_asked = tokio::select! {
                still_running = next_look(&mut running, LOOK_EVERY) => match still_running {
                    true => false,
                    false => return,
                },
                () = asked.notified() => true,
            };
            let bytes = tokio::fs::read(&self.home.config_file).await;
            let hash = config::hash(bytes.as_deref().unwrap_or_default());
            // A file that is being saved may be missing, or half there and valid, so a change must
            // stay the same for two looks.
            let is_settled = std::mem::replace(&mut last_seen, hash.clone()) == hash;
            if was_asked || (is_settled && hash != self.last_tried) {
                self.last_tried = hash;
                match self.reload(bytes).await {
                    Ok(setup) => gateway.replace_setup(setup),
                    Err(error) => self.refuse(&error),
                }
            }
        }
    }

    async fn reload(&mut self, bytes: io::Result<Vec<u8>>) -> Result<Setup, Error> {
        let path = &self.home.config_file;
        let config = Config::parse(path, &bytes.map_err(|error| Error::Io(path.clone(), error))?)?;
        if config.sections.0.is_empty() {
            return Err(Error::Io(path.clone(), io::Error::other("the file is empty")));
        }
        let setup = self.adopt(config, ConfigEvent::Reload).await?;
        tracing::info!("the configuration was reloaded");
        Ok(setup)
    }

    /// The entry is appended before any call can use the setup, so it comes first in the ledger.
    async fn adopt(&mut self, config: Config, event: ConfigEvent) -> Result<Setup, Error> {
        let webhooks = webhooks(&*self.endpoints.egress, &config)?;
        let endpoints = self.endpoints.follow(&config).await?;
        let sanitizer = (self.sanitizer_for)(&config);
        let sections = config.sections.clone();
        let needs_restart = sections.needing_restart(&self.at_start);
        if !needs_restart.is_empty() {
            tracing::warn!("a restart is needed for the change to: {}", needs_restart.join(", "));
        }
        let changes = sections.changes_since(&self.in_force);
        self.ledger.append(Entry::Config(ConfigLoad {
            changes,
            needs_restart,
            ..self.entry(event)
        }));
        self.in_force = sections;
        Ok(config.into_setup(sanitizer, endpoints, webhooks))
    }

    fn refuse(&self, error: &Error) {
        tracing::error!("the last good configuration stays in force: {error}");
        // The log has the details, which can quote the file.
        let error_message = Some(match error {
            Error::Config(fault) => format!("The file has a fault on line {}.", fault.line),
            Error::Io(..) => "The file is empty or cannot be read.".into(),
            _ => "An upstream's or a webhook's certificates or proxy cannot be used.".into(),
        });
        self.ledger.append(Entry::Config(ConfigLoad {
            error_message,
            ..self.entry(ConfigEvent::Refused)
        }));
    }

    fn entry(&self, event: ConfigEvent) -> ConfigLoad {
        ConfigLoad {
            event,
            config: self.last_tried.clone(),
            version: env!("CARGO_PKG_VERSION").into(),
            changes: Vec::new(),
            needs_restart: Vec::new(),
            error_message: None,
        }
    }
}
