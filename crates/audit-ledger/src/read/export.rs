//! Some entries, with the proof that a signed tree holds them.
//!
//! An export is the ledger with every run of other entries replaced by its peaks, and then a
//! checkpoint. So it is written and checked in one pass, and shares hashes between its entries' proofs.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use doorman_core::ledger::{Hash, LedgerKey};
use serde::{Deserialize, Serialize};

use super::{days::Days, filter::Filter, latest::Latest, trust::Trust};
use crate::error::{Damage, LedgerError, at};
use crate::format::{line::Link, signing::Signed, tree::Span};

const VERSION: u32 = 1;

/// A line of an export that is no entry.
#[derive(Serialize, Deserialize)]
#[serde(tag = "proof", rename_all = "snake_case")]
enum Proof {
    /// The entries since the last line, up to and including `through_seq`.
    Omitted { through_seq: u64, peaks: Vec<Hash> },
    Checkpoint {
        v: u32,
        #[serde(flatten)]
        signed: Box<Signed>,
    },
}

/// What an export holds.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Exported {
    /// How many entries.
    pub entries: u64,
    /// The checkpoint that vouches for them.
    pub signed: Signed,
}

impl Days {
    /// Verifies the ledger, and writes those of the entries under `latest` that `filter` wants.
    pub fn export(
        &self,
        (filter, latest): (&Filter, Latest),
        trust: &Trust,
        progress: impl FnMut(u64),
        out: &mut impl Write,
    ) -> Result<Exported, LedgerError> {
        let (matcher, mut signed) = (filter.matcher(), latest.signed);
        let size = signed.checkpoint.size;
        let (mut omitted, mut entries) = (None, 0);
        let select = |line: &[u8]| matcher.wanted(line).is_some();
        let verified = self.verify_each(trust, progress, select, |step, is_wanted| {
            let omitted = match &mut omitted {
                Some(omitted) => omitted,
                None => omitted.insert(before(step.line).map_err(|damage| step.fault(damage))?),
            };
            match (step.end.seq <= size, is_wanted) {
                (true, true) => {
                    write_omitted(std::mem::replace(omitted, Span::empty_at(step.end.seq)), out)?;
                    out.write_all(step.line).map_err(LedgerError::Output)?;
                    entries += 1;
                }
                (true, false) => omitted.push(step.end.hash),
                (false, _) => {}
            }
            Ok(())
        })?;
        write_omitted(omitted.unwrap_or_default(), out)?;
        let is_signer = |key: &LedgerKey| key.public_key == signed.checkpoint.public_key;
        signed.checkpoint.keys =
            verified.keys.split_inclusive(is_signer).next().unwrap_or_default().into();
        signed.checkpoint.peaks.clear();
        write(&Proof::Checkpoint { v: VERSION, signed: signed.clone().into() }, out)?;
        Ok(Exported { entries, signed })
    }
}

/// All that came before the checkpoint that opens a day.
fn before(opening: &[u8]) -> Result<Span, Damage> {
    let (opening, mut span) = (Signed::of(opening)?.checkpoint, Span::default());
    span.extend(opening.size, &opening.peaks).then_some(span).ok_or(Damage::NoOpening)
}

fn write_omitted(span: Span, out: &mut impl Write) -> Result<(), LedgerError> {
    match span.peaks() {
        [] => Ok(()),
        peaks => write(&Proof::Omitted { through_seq: span.end(), peaks: peaks.into() }, out),
    }
}

fn write(proof: &Proof, out: &mut impl Write) -> Result<(), LedgerError> {
    let written = serde_json::to_writer(&mut *out, proof).map_err(Into::into);
    written.and_then(|()| out.write_all(b"\n")).map_err(LedgerError::Output)
}

/// Checks that each entry in the export at `path` is in the tree that its checkpoint signs.
pub fn verify_export(path: &Path, trust: &Trust) -> Result<Exported, LedgerError> {
    let (mut tree, mut entries, mut found) = (Span::default(), 0, None);
    for (line, number) in BufReader::new(File::open(path).map_err(at(path))?).lines().zip(1..) {
        // It may have been through an editor or a mail program.
        let line = line.map_err(at(path))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        let taken = match line {
            "" => continue,
            _ if found.is_some() => Err(Damage::Unreadable),
            _ if line.starts_with(r#"{"proof":"#) => {
                take_proof(line, &mut tree).map(|last| found = last)
            }
            _ => take_entry(line, &mut tree).map(|()| entries += 1),
        };
        taken.map_err(|damage| damage.at(path, number))?;
    }
    let cut = || {
        format!(
            "{} does not end in a checkpoint, so it is no export or is incomplete",
            path.display()
        )
    };
    let signed = found.ok_or_else(|| LedgerError::Refused(cut()))?;
    trust.check_key(&signed.checkpoint.keys)?;
    Ok(Exported { entries, signed })
}

fn take_entry(line: &str, tree: &mut Span) -> Result<(), Damage> {
    let (link, expected) =
        (Link::of(format!("{line}\n").as_bytes())?, tree.end().saturating_add(1));
    if link.seq != expected || expected == u64::MAX {
        return Err(Damage::OutOfOrder { expected, found: link.seq });
    }
    tree.push(link.hash);
    Ok(())
}

/// Gives the checkpoint, if this is it and it signs `tree`.
fn take_proof(line: &str, tree: &mut Span) -> Result<Option<Signed>, Damage> {
    match serde_json::from_str(line).map_err(|_| Damage::Unreadable)? {
        Proof::Omitted { through_seq, peaks } if tree.extend(through_seq, &peaks) => Ok(None),
        Proof::Checkpoint { v: VERSION, signed } if !signed.checkpoint.keys.is_empty() => {
            let signed = signed.checked()?;
            let (size, root) = (signed.checkpoint.size, signed.checkpoint.root);
            let is_signed = (tree.end(), tree.root()) == (size, root);
            is_signed.then_some(Some(signed)).ok_or(Damage::Rewritten { first: 1, last: size })
        }
        _ => Err(Damage::Unreadable),
    }
}
