//! The files of a ledger's folder.

use std::fs::{self, DirBuilder, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use jiff::civil::Date;

use crate::error::{LedgerError, at};

/// Makes a ledger's folder, private to its owner, unless it is there already.
pub fn create_folder(folder: &Path) -> Result<(), LedgerError> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(at(folder))
}

pub(crate) fn day_file(folder: &Path, day: Date) -> PathBuf {
    folder.join(format!("{day}.jsonl"))
}

/// The days that have a file, in order.
pub(crate) fn days(folder: &Path) -> Result<Vec<Date>, LedgerError> {
    let mut days = Vec::new();
    for file in fs::read_dir(folder).map_err(at(folder))? {
        let path = file.map_err(at(folder))?.path();
        let day = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        days.extend(day.filter(|day| day_file(folder, *day) == path));
    }
    days.sort_unstable();
    Ok(days)
}

/// Opens a private file for appending, and makes its name durable.
pub(crate) fn open_to_append(path: &Path) -> io::Result<File> {
    let file = OpenOptions::new().create(true).append(true).mode(0o600).open(path)?;
    sync_name(path)?;
    Ok(file)
}

/// Replaces a file's contents whole or not at all.
pub(crate) fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let draft = path.with_added_extension("new");
    let mut file =
        OpenOptions::new().create(true).write(true).truncate(true).mode(0o600).open(&draft)?;
    file.write_all(contents)?;
    file.sync_data()?;
    fs::rename(draft, path)?;
    sync_name(path)
}

fn sync_name(path: &Path) -> io::Result<()> {
    File::open(path.parent().unwrap_or(path))?.sync_all()
}

/// Makes this process the one writer for as long as the returned file is open.
pub(crate) fn lock(folder: &Path) -> Result<File, LedgerError> {
    let path = folder.join("lock");
    let file = open_to_append(&path).map_err(at(&path))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => Err(LedgerError::InUse(folder.to_owned())),
        Err(TryLockError::Error(error)) => Err(at(&path)(error)),
    }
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
