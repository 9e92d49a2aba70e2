//! The files of a ledger's folder, and how each is made durable.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{thread, time::Duration};

use jiff::civil::Date;

use crate::error::{LedgerError, at};

pub(crate) const LOCK: &str = "lock";

/// Makes a ledger's folder, private to its owner, unless it is there already.
pub fn create_folder(folder: &Path) -> Result<(), LedgerError> {
    if folder.is_dir() {
        return Ok(());
    }
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
    made.and_then(|()| sync_name(folder)).map_err(at(folder))
}

/// Whether a gateway is writing the ledger in `folder`.
pub fn has_writer(folder: &Path) -> bool {
    File::open(folder.join(LOCK))
        .is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

pub(crate) fn day_file(folder: &Path, day: Date) -> PathBuf {
    folder.join(format!("{day}.jsonl"))
}

/// Opens a private file for appending, and makes its name durable.
pub(crate) fn open_to_append(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    sync_name(path)?;
    Ok(file)
}

/// Empties a private file, or makes it.
pub(crate) fn create(path: &Path) -> io::Result<File> {
    OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(path)
}

/// Replaces a file's contents whole or not at all.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace_with(path, |file| file.write_all(contents))
}

pub(crate) fn replace_with(
    path: &Path,
    write: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let mut file = create(&draft)?;
    let written = write(&mut file).and_then(|()| file.sync_data());
    // On a full disk the draft holds room that the ledger needs.
    written.inspect_err(|_| _ = fs::remove_file(&draft))?;
    fs::rename(draft, path)?;
    sync_name(path)
}

pub(crate) fn remove(path: &Path) -> io::Result<()> {
    fs::remove_file(path)?;
    sync_name(path)
}

fn sync_name(path: &Path) -> io::Result<()> {
    File::open(std::path::absolute(path)?.parent().unwrap_or(path))?.sync_all()
}

/// Makes this process the one writer for as long as the returned file is open.
pub(crate) fn lock(folder: &Path) -> Result<File, LedgerError> {
    let path = folder.join(LOCK);
    let file = open_to_append(&path).map_err(at(&path))?;
    // Someone who looks for a writer holds the lock for an instant.
    for _ in 0..10 {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(10)),
            Err(TryLockError::Error(error)) => return Err(at(&path)(error)),
        }
    }
    Err(LedgerError::InUse(folder.to_owned()))
}

/// The name kept beside the ledger, made on first use.
pub(crate) fn node_name(folder: &Path) -> Result<String, LedgerError> {
    let path = folder.join("node");
    if !path.exists() {
        let random = getrandom::u32().map_err(|error| at(&path)(io::Error::other(error)))?;
        replace(&path, format!("{random:08x}\n").as_bytes()).map_err(at(&path))?;
    }
    Ok(fs::read_to_string(&path).map_err(at(&path))?.trim().to_owned())
}
