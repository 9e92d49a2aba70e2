//! Finds where the chain ends, and what a crash left unfinished.

use std::{fs, io, io::Write, path::Path};

use doorman_core::ledger::{Call, Entry, History, Recovery};
use jiff::civil::Date;

use super::resume::{self, State};
use crate::error::{Damage, LedgerError, at};
use crate::format::line;
use crate::index::{self, Indexer, Stretch};
use crate::read::walk::Torn;
use crate::{Days, Signer, folder};

/// Reads as much of the ledger as a start with `signer` would, and changes nothing.
pub fn check_start(folder: &Path, signer: &Signer) -> Result<(), LedgerError> {
    let Found { state, lost, .. } = read_to_end(folder, None)?;
    check_signer(&state, signer)?;
    match lost {
        Some(Recovery::MissingEntries { expected_seq, .. }) => {
            let last = folder::day_file(folder, state.position.day);
            Err(Damage::Cut(expected_seq)
                .at(if last.exists() { &last } else { folder }, state.position.lines + 1))
        }
        _ => Ok(()),
    }
}

/// What the ledger amounts to now. A gateway may be writing it meanwhile.
pub fn read_history(folder: &Path) -> Result<History, LedgerError> {
    Ok(read_to_end(folder, None)?.state.history)
}

/// Gives the end of the chain, and the entries that must come next.
pub(super) fn recover(
    folder: &Path,
    signer: &Signer,
    indexer: &mut Indexer,
) -> Result<(State, Vec<Entry>), LedgerError> {
    let Found { state, torn, lost } = read_to_end(folder, Some(indexer))?;
    check_signer(&state, signer)?;
    if let Err(error) = forget_lost_stretches(folder, state.position.day) {
        tracing::warn!(%error, "the ledger's index may be outdated; remove its folder and run `audit reindex`");
    }
    let last_seq = state.position.seq;
    let unsigned = Recovery::UnsignedEntries { first_seq: state.signed + 1, last_seq };
    let torn = set_aside(folder, last_seq, torn).map_err(at(folder))?;
    let notes = [lost, torn, state.has_unsigned_news().then_some(unsigned)].into_iter().flatten();
    let notes = notes.inspect(|note| tracing::warn!(?note, "the ledger was not closed in order"));

    let open = state.history.open_calls.values().filter(|open| open.origin.job_id.is_none());
    let mut open: Vec<_> = open.cloned().collect();
    open.sort_by_key(|dispatch| dispatch.origin.request_id);
    let closings = open.into_iter().map(|dispatch| Entry::Call(Call::interrupted(dispatch)));
    Ok((state, notes.map(Entry::Recovery).chain(closings).collect()))
}

/// Once its day is compressed, the index of an end that was lost could pass for that of the new one.
fn forget_lost_stretches(folder: &Path, last_day: Date) -> Result<(), LedgerError> {
    let days = Days::in_folder(folder)?;
    let last =
        days.on(last_day).map(|day| day.read_from(0).map(|reader| (day, reader))).transpose()?;
    let is_sound = |start| {
        last.as_ref().is_some_and(|(day, reader)| Stretch::open(day, reader, start).is_some())
    };
    index::prune(folder, |day, start| day < last_day || (day == last_day && is_sound(start)))
}

fn check_signer(state: &State, signer: &Signer) -> Result<(), LedgerError> {
    match state.public_key.filter(|last| !signer.descends_from(last)) {
        Some(last) => Err(LedgerError::Refused(format!(
            "it was last signed by the key {last}, which this store has never held; restore the store that goes with it, or move the ledger's folder aside to begin a new one"
        ))),
        None => Ok(()),
    }
}

struct Found {
    state: State,
    torn: Option<Torn>,
    lost: Option<Recovery>,
}

fn read_to_end(folder: &Path, indexer: Option<&mut Indexer>) -> Result<Found, LedgerError> {
    // Read before the days are listed, since a writer may move it into a new one.
    let recent = State::load(folder, resume::RECENT);
    let days = Days::in_folder(folder)?;
    let (mut state, lost) = match recent {
        Some(recent) if days.hold(&recent.position) => (recent, None),
        recent => {
            let moved = State::before(&days)?;
            let lost =
                recent.map(|recent| recent.position).filter(|lost| lost.seq > moved.position.seq);
            (
                moved,
                lost.map(|lost| Recovery::MissingEntries {
                    expected_seq: lost.seq,
                    expected_hash: lost.hash,
                }),
            )
        }
    };
    let torn = fold(&days, &mut state, indexer)?;
    Ok(Found { state, torn, lost })
}

/// Brings `state` to the end of `days`. With an `indexer`, each full stretch is indexed on the way.
pub(crate) fn fold(
    days: &Days,
    state: &mut State,
    mut indexer: Option<&mut Indexer>,
) -> Result<Option<Torn>, LedgerError> {
    days.walk(&mut state.position.clone(), line::parse, |step, (time, entry)| {
        if let Some(indexer) = &mut indexer {
            indexer.note(&entry, time, step.line.len(), step.end);
            let mut finished = indexer.finished.drain(..);
            finished
                .try_for_each(|stretch| stretch.save(&days.folder))
                .map_err(at(&days.folder))?;
        }
        state.position = *step.end;
        state.absorb(entry, time);
        Ok(())
    })
}

/// The file is named for the entry before it, so that a second crash, before the note is written,
/// leaves it to be noted by the next start.
fn set_aside(folder: &Path, last_seq: u64, torn: Option<Torn>) -> io::Result<Option<Recovery>> {
    let kept_in = format!("torn-after-{last_seq}.txt");
    let path = folder.join(&kept_in);
    if let Some(torn) = torn {
        let mut aside = folder::open_to_append(&path)?;
        aside.write_all(&torn.bytes)?;
        aside.sync_data()?;
        let day = folder::open_to_append(&torn.path)?;
        day.set_len(torn.offset)?;
        day.sync_data()?;
    }
    if !path.exists() {
        return Ok(None);
    }
    let kept = fs::read(path)?;
    let digest = blake3::hash(&kept).to_string();
    Ok(Some(Recovery::TornLine { kept_in, bytes: kept.len() as u64, digest }))
}
