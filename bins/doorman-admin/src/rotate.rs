use std::io::{self, IsTerminal, Read, Write, stdin, stdout};
use std::time::Duration;

use anyhow::Context;
use clap::{ArgGroup, Args};
use doorman::{Admin, Reached};
use doorman_key_vault::parse_secret;
use zeroize::Zeroizing;

use crate::{report, values};

const DEFAULT_GRACE: Duration = Duration::from_hours(24);

#[derive(Args)]
#[command(group(ArgGroup::new("key").required(true).args(["name", "master", "ledger", "client"])))]
#[command(group(ArgGroup::new("own").args(["master", "ledger", "client"])))]
pub(crate) struct RotateKey {
    /// A credential's name, as an upstream's `credential` gives it. The secret comes from standard input or a prompt
    name: Option<String>,
    /// Do not first try the secret at the upstream
    #[arg(long, conflicts_with = "own")]
    no_verify: bool,
    /// Destroy the credential's earlier secrets
    #[arg(long, conflicts_with = "own")]
    compromised: bool,
    /// Go back to the credential's earlier secret
    #[arg(long, conflicts_with_all = ["own", "compromised"])]
    rollback: bool,
    /// Rotate the master key
    #[arg(long)]
    master: bool,
    /// Rotate the key that signs the ledger, and print the new public key
    #[arg(long)]
    ledger: bool,
    /// Give this client key a new text, and print it
    #[arg(long, value_name = "ID")]
    client: Option<String>,
    /// How long the client key's old text still works [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = values::duration, conflicts_with_all = ["name", "master", "ledger"])]
    grace: Option<Duration>,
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
        let (result, reached) = match (&self.name, &self.client) {
            (Some(name), _) => self.credential(admin, name).await?,
            (_, Some(id)) => {
                let (text, until, reached) =
                    admin.rotate_key(id, self.grace.unwrap_or(DEFAULT_GRACE)).await?;
                eprintln!(
                    "The new text of {id} cannot be shown again. The last one works until {until:.0}."
                );
                (text, reached)
            }
            _ if self.master => master(admin).await?,
            _ => ledger(admin).await?,
        };
        writeln!(stdout(), "{result}")?;
        report(reached);
        Ok(())
    }

    async fn credential(&self, admin: &Admin, name: &str) -> anyhow::Result<(String, Reached)> {
        let rotation = admin.rotation(name, !self.no_verify).await?;
        if !rotation.is_used() {
            eprintln!("No upstream uses `{name}` yet.");
        }
        let secret = || {
            anyhow::Ok(parse_secret(&read_secret(name).context("the secret could not be read")?)?)
        };
        let (version, reached) = match (self.rollback, self.compromised) {
            (true, _) => rotation.roll_back().await?,
            (_, true) => rotation.replace_compromised(secret()?).await?,
            _ => rotation.store(secret()?).await?,
        };
        if self.compromised {
            eprintln!("The earlier secrets are destroyed here. Disable them at the provider too.");
        }
        Ok((format!("{name} is now at version {version}"), reached))
    }
}

async fn master(admin: &Admin) -> anyhow::Result<(String, Reached)> {
    let (retired, reached) = admin.rotate_master_key().await?;
    match retired {
        Some(path) => eprintln!(
            "Back up the new key. The old one is in {}; delete that once no backup or other store needs it.",
            path.display()
        ),
        None => eprintln!(
            "The command need print only its first key now. Older backups still need the old one."
        ),
    }
    Ok(("the master key is rotated".into(), reached))
}

async fn ledger(admin: &Admin) -> anyhow::Result<(String, Reached)> {
    let (key, reached) = admin.rotate_ledger_key().await?;
    let signed = if reached == Reached::NextStart { admin.sign_ledger().await } else { Ok(()) };
    match signed {
        Ok(()) => {
            eprintln!("The old key has endorsed the new one, so either verifies the whole ledger.")
        }
        Err(error) => eprintln!(
            "The new key verifies the ledger only after the next start, since it cannot sign now: {error}"
        ),
    }
    Ok((key.to_string(), reached))
}

fn read_secret(name: &str) -> io::Result<Zeroizing<String>> {
    match stdin().is_terminal() {
        true => rpassword::prompt_password(format!("New secret for `{name}`: ")),
        false => io::read_to_string(stdin().take(1 << 20)),
    }
    .map(Zeroizing::new)
}
