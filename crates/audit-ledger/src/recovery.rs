//! Finds where the chain ends, and what a crash left unfinished.

use std::{fs, io, io::Write, path::Path};

use doorman_core::ledger::{Call, Entry, History, Recovery};

use crate::error::{LedgerError, at};
use crate::walk::{Position, walk};
use crate::{folder, line, resume::ResumePoint};

/// Reads as much of the ledger as a start would, and changes nothing.
pub fn check_start(folder: &Path) -> Result<(), LedgerError> {
    read_to_end(folder, &mut Vec::new())?;
    ResumePoint::check(folder)
}

/// What the ledger amounts to now. A gateway may be writing it meanwhile.
pub fn read_history(folder: &Path) -> Result<History, LedgerError> {
    Ok(read_to_end(folder, &mut Vec::new())?.0.history)
}

/// Returns the end of the chain, and the entries that must come next.
pub(crate) fn recover(folder: &Path) -> Result<(ResumePoint, Vec<Entry>), LedgerError> {
    let mut notes = Vec::new();
    let (end, torn) = read_to_end(folder, &mut notes)?;
    notes.extend(set_aside(folder, &end.position, &torn).map_err(at(folder))?);
    for note in &notes {
        tracing::warn!(?note, "the ledger was not as it was left");
    }

    let mut open: Vec<_> = end.history.open_calls.values().cloned().collect();
    open.sort_by_key(|dispatch| dispatch.origin.request_id);
    let closings = open.into_iter().map(|dispatch| Entry::Call(Call::interrupted(dispatch)));
    Ok((end, notes.into_iter().map(Entry::Recovery).chain(closings).collect()))
}

/// Returns the end of the chain, and the bytes after it.
fn read_to_end(
    folder: &Path,
    notes: &mut Vec<Recovery>,
) -> Result<(ResumePoint, Vec<u8>), LedgerError> {
    let mut end = ResumePoint { position: Position::START, history: History::default() };
    match ResumePoint::load(folder) {
        Some(saved) if saved.is_in(folder) => end = saved,
        Some(ResumePoint { position: Position { tip, .. }, .. }) => {
            let expected_hash = tip.hash.to_string();
            notes.push(Recovery::MissingEntries { expected_seq: tip.seq, expected_hash });
        }
        None => {}
    }
    let torn = walk(folder, &mut end.position, |line| {
        line::parse(line).map(|(time, entry)| end.history.absorb(entry, time))
    })?;
    Ok((end, torn))
}

/// The file is named for the entry before it, so that a second crash, before the note is written,
/// leaves it to be noted by the next start.
fn set_aside(folder: &Path, end: &Position, torn: &[u8]) -> io::Result<Option<Recovery>> {
    let kept_in = format!("torn-after-{}.txt", end.tip.seq);
    let path = folder.join(&kept_in);
    if !torn.is_empty() {
        let mut aside = folder::open_to_append(&path)?;
        aside.write_all(torn)?;
        aside.sync_data()?;
        folder::open_to_append(&folder::day_file(folder, end.day))?.set_len(end.offset)?;
    }
    if !path.exists() {
        return Ok(None);
    }
    let kept = fs::read(path)?;
    let digest = blake3::hash(&kept).to_string();
    Ok(Some(Recovery::TornLine { kept_in, bytes: kept.len() as u64, digest }))
}
