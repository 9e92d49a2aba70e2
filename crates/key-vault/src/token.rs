use std::sync::{Arc, Weak};
use std::time::Duration;

use arc_swap::ArcSwapOption;
use doorman_core::{Credential, Program, Token};
use secrecy::{ExposeSecret, SecretString};

use crate::{VaultError, command, parse_secret};

const RETRY_AFTER: Duration = Duration::from_secs(2);

/// A provider's short-lived token, which a command gives again and again. It is never stored.
pub struct RenewedToken {
    program: Program,
    current: ArcSwapOption<Credential>,
}

impl RenewedToken {
    /// Runs `program` now, and then every `period` for as long as the token is held. While it
    /// fails, the last token stays and it is tried sooner.
    pub async fn start(program: Program, period: Duration) -> Arc<Self> {
        let token = Arc::new(Self { program, current: ArcSwapOption::empty() });
        let failures = token.renew(0).await;
        tokio::spawn(keep_renewing(Arc::downgrade(&token), period, failures));
        token
    }

    /// Runs `program` once.
    pub async fn fetch(program: &Program) -> Result<SecretString, VaultError> {
        let output = command::output_of(program).await?;
        let not_a_token =
            |_| VaultError::Command(program.path.clone(), "did not print a token alone".into());
        parse_secret(&output).map_err(not_a_token)
    }

    /// Gives the number of failures in a row.
    async fn renew(&self, failures: u32) -> u32 {
        let secret = match Self::fetch(&self.program).await {
            Ok(secret) => secret,
            Err(error) => {
                if failures == 0 {
                    tracing::error!("no new token: {error}");
                }
                return failures + 1;
            }
        };
        let last = self.current.load_full();
        if last.as_ref().is_none_or(|last| last.secret.expose_secret() != secret.expose_secret()) {
            let version = last.map_or(1, |last| last.version + 1);
            self.current.store(Some(Arc::new(Credential { version, secret })));
        }
        0
    }
}

async fn keep_renewing(token: Weak<RenewedToken>, period: Duration, mut failures: u32) {
    loop {
        let wait =
            if failures == 0 { period } else { period.min(RETRY_AFTER.saturating_mul(failures)) };
        tokio::time::sleep(wait).await;
        let Some(token) = token.upgrade() else { return };
        failures = token.renew(failures).await;
    }
}

impl Token for RenewedToken {
    fn current(&self) -> Option<Arc<Credential>> {
        self.current.load_full()
    }
}
