//! What is kept outside the checkout, so that every clone shares it and `cargo clean` spares it.

use std::env;
use std::fs::{self, File, TryLockError};
use std::io::BufWriter;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

/// `name` under `$XDG_CACHE_HOME/doorman`, else under `~/.cache/doorman`.
pub(crate) fn path(name: impl AsRef<Path>) -> Result<PathBuf> {
    let caches = match env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => env::home_dir().context("set HOME or XDG_CACHE_HOME")?.join(".cache"),
    };
    Ok(path::absolute(caches.join("doorman").join(name))?)
}

/// Keeps other commands from making `entry` for as long as the returned file is open.
pub(crate) fn lock(entry: &Path) -> Result<File> {
    let lock = create(&entry.with_added_extension("lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => {
            eprintln!("Waiting for another command to finish with {}", entry.display());
            lock.lock()?;
        }
        outcome => outcome?,
    }
    Ok(lock)
}

/// Writes a file that appears whole or not at all.
pub(crate) fn write_whole(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    let partial = path.with_added_extension("partial");
    let mut file = BufWriter::new(create(&partial)?);
    fill(&mut file)?;
    file.into_inner()?.sync_all()?;
    Ok(fs::rename(partial, path)?)
}

/// Fills `folder` unless that was done before. Installed programs hold their own paths and cannot
/// be renamed into place, so a marker written last tells a finished folder from an interrupted one.
pub(crate) fn fill_once(folder: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    let _lock = lock(folder)?;
    let marker = folder.join(".finished");
    if !marker.exists() {
        if folder.exists() {
            fs::remove_dir_all(folder)?;
        }
        fill()?;
        create(&marker)?;
    }
    Ok(())
}

fn create(path: &Path) -> Result<File> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| File::create(path))
        .with_context(|| format!("cannot create {}", path.display()))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use anyhow::bail;

    use super::*;

    #[test]
    fn an_interrupted_write_leaves_no_file() {
        let scratch = tempfile::tempdir().unwrap();
        let path = scratch.path().join("model.gguf");
        let outcome = write_whole(&path, |file| {
            file.write_all(b"half")?;
            bail!("the connection broke")
        });
        assert!(outcome.is_err() && !path.exists());
    }

    #[test]
    fn an_interrupted_install_starts_afresh_and_a_finished_one_is_kept() {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("tool");
        fill_once(&folder, || {
            create(&folder.join("debris"))?;
            bail!("the connection broke")
        })
        .unwrap_err();
        fill_once(&folder, || create(&folder.join("program")).map(drop)).unwrap();
        fill_once(&folder, || bail!("installed twice")).unwrap();
        assert!(folder.join("program").exists() && !folder.join("debris").exists());
    }
}
