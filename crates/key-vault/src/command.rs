//! Secrets that a program prints.

use std::{io, process::Stdio, time::Duration};

use doorman_core::Program;
use tokio::{io::AsyncReadExt, process::Command, time::timeout};
use zeroize::Zeroizing;

use crate::VaultError;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_BYTES: usize = 64 << 10;

/// It has Doorman's environment, where a cloud's tools look for their own credentials. Its error
/// output is dropped, since a script that is traced prints its secret there.
pub(crate) async fn output_of(program: &Program) -> Result<Zeroizing<String>, VaultError> {
    let run = async {
        let mut command = Command::from(program.command());
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.kill_on_drop(true).spawn()?;
        // With all the room at once, no copy is left behind by growing.
        let mut text = Zeroizing::new(String::with_capacity(MAX_BYTES + 1));
        let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
        output.take(MAX_BYTES as u64).read_to_string(&mut text).await?;
        io::Result::Ok((child.wait().await?, text))
    };
    let why = match timeout(PATIENCE, run).await {
        Ok(Ok((status, text))) if status.success() => return Ok(text),
        Ok(Ok((status, _))) => format!("ended with {status}"),
        Ok(Err(error)) => format!("failed: {error}"),
        Err(_) => "took more than 30 seconds".into(),
    };
    Err(VaultError::Command(program.path.clone(), why))
}
