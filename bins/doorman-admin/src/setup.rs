use std::io::{Write, stdout};

use anyhow::{Context, ensure};
use clap::{Args, builder::PossibleValuesParser};
use doorman::{Admin, Finding, Home, STARTERS};

#[derive(Args)]
pub(crate) struct Init {
    /// Start from a working configuration for this provider [default: llama-cpp]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(STARTERS.map(|(name, _)| name)))]
    provider: Option<String>,
}

impl Init {
    pub(crate) async fn run(self, home: Home, actor: String) -> anyhow::Result<()> {
        let is_chosen =
            |name: &str| self.provider.as_deref().is_none_or(|provider| provider == name);
        let (_, starter) =
            STARTERS.into_iter().find(|(name, _)| is_chosen(name)).context("no such provider")?;
        if self.provider.is_some() && home.config_file.exists() {
            eprintln!("There is a configuration already, so --provider has no effect.");
        }
        let parts = Admin::init(home, starter, actor).await?;
        for part in &parts {
            let state = if part.is_new { "created" } else { "kept" };
            writeln!(stdout(), "{state:<8}{:<15}{}", part.what, part.path.display())?;
        }
        if parts.iter().any(|part| part.is_new) {
            eprintln!(
                "Back up the master key apart from the data: without it no credential opens."
            );
            eprintln!(
                "Next: edit the configuration, and give each `credential` its secret with `doorman-admin rotate-key NAME`. \
                 Then run `doorman-admin check` and `doorman-admin key create`."
            );
        }
        Ok(())
    }
}

pub(crate) async fn check(home: &Home) -> anyhow::Result<()> {
    let findings = Admin::check(home).await;
    for finding in &findings {
        match finding {
            Finding::Fault(text) => writeln!(stdout(), "fault: {text}")?,
            Finding::Warning(text) => writeln!(stdout(), "warning: {text}")?,
        }
    }
    ensure!(
        !findings.iter().any(|finding| matches!(finding, Finding::Fault(_))),
        "the check failed"
    );
    Ok(writeln!(stdout(), "ok: {} is ready to serve", home.config_file.display())?)
}
