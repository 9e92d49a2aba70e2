use std::io::{self, IsTerminal, Read, Write, stdin, stdout};

use anyhow::Context;
use clap::Args;
use doorman::Admin;
use doorman_key_vault::parse_secret;
use zeroize::Zeroizing;

use crate::report;

#[derive(Args)]
pub(crate) struct RotateKey {
    /// The credential's name, as an upstream's `credential` gives it
    name: String,
    /// Store the secret without first trying it at the upstream
    #[arg(long)]
    no_verify: bool,
    /// Taken only to be refused without being printed back.
    #[arg(hide = true)]
    misplaced_secret: Vec<String>,
}

impl RotateKey {
    pub(crate) async fn run(self, admin: &Admin) -> anyhow::Result<()> {
        anyhow::ensure!(
            self.misplaced_secret.is_empty(),
            "the secret is read from standard input or a prompt, never from the command line, which others can see"
        );
        let rotation = admin.rotation(&self.name, !self.no_verify).await?;
        if rotation.upstreams().next().is_none() {
            eprintln!("No upstream uses `{}` yet.", self.name);
        }
        let input = read_secret(&self.name).context("the secret could not be read")?;
        let (version, reached) = rotation.store(parse_secret(&input)?).await?;
        writeln!(stdout(), "{} is now at version {version}", self.name)?;
        report(reached);
        Ok(())
    }
}

fn read_secret(name: &str) -> io::Result<Zeroizing<String>> {
    match stdin().is_terminal() {
        true => rpassword::prompt_password(format!("New secret for `{name}`: ")),
        false => io::read_to_string(stdin().take(1 << 20)),
    }
    .map(Zeroizing::new)
}
