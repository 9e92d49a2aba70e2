use std::sync::Arc;

use doorman_core::{
    Code, Draft, Leeway, ModuleId, Originals, Refusal, Sanitizer, Scrub, Tally, Unscannable,
};
use doorman_wire::json::Splice;
use doorman_wire::texts::{self, Inspector, Text};
use zeroize::Zeroizing;

use crate::known::Known;
use crate::placeholder::{self, Mint};
use crate::search::tidy;
use crate::table::{Original, Table};
use crate::{Detector, Finding, Kind, bulk::Bulk, quoting::Quoting};

/// A number this short that equals an earlier finding is more likely a count or a setting.
const SHORT_DIGITS: usize = 6;

/// The [`Sanitizer`]: it swaps each finding for a placeholder such as `[PERSON_k3j9x2m4q7ab]`.
///
/// The tag is a keyed hash of the module and the value. So it is the same in every turn and after
/// every restart, differs between modules, and needs no table beyond the one call's.
pub struct Airlock {
    detector: Detector,
    key: Zeroizing<[u8; 32]>,
    bulk_records: usize,
}

impl Airlock {
    /// The most personal records that one table may have, unless the operator says otherwise.
    pub const BULK_RECORDS: usize = 50;

    /// `key` must be secret and lasting. A table of more than `bulk_records` people is refused.
    pub fn new(detector: Detector, key: Zeroizing<[u8; 32]>, bulk_records: usize) -> Self {
        Self { detector, key, bulk_records }
    }
}

/// What the ledger has in place of `id`, if an airlock with this key took it for personal data.
pub fn hashed_id(key: &[u8; 32], id: &str) -> String {
    // No module id holds a colon, so this hash is never a placeholder's.
    let hash = blake3::Hasher::new_keyed(key).update(b"id:").update(id.as_bytes()).finalize();
    format!("hash:{}", &hash.to_hex()[..32])
}

impl Sanitizer for Airlock {
    fn scrub(
        &self,
        request: Draft<'_>,
        module: &ModuleId,
        leeway: &Leeway,
    ) -> Result<Scrub, Refusal> {
        let mut pass = Pass {
            leeway,
            mint: Mint { key: &self.key, module },
            detector: &self.detector,
            known: Known::default(),
            bulk: Bulk::new(self.bulk_records),
            found: Vec::new(),
            table: Table::default(),
            counts: [0; Kind::ALL.len()],
            tally: Tally::default(),
        };
        if let Some(earlier) = &request.carried.earlier {
            let lost =
                || Refusal::new(Code::NotFound, "This conversation's placeholders cannot be read.");
            pass.table = Table::import(earlier).ok_or_else(lost)?;
            pass.table.values().for_each(|(kind, value)| _ = pass.known.learn(kind, value));
        }
        let body = texts::inspect(request, &mut pass)?;
        let Pass { table, counts, mut tally, .. } = pass;
        let counts = Kind::ALL.into_iter().zip(counts).filter(|(_, count)| *count > 0);
        tally.sanitized_counts.extend(counts.map(|(kind, count)| (kind.as_str().into(), count)));
        let originals = (!table.is_empty()).then(|| Arc::new(table) as Arc<dyn Originals>);
        Ok(Scrub { body, originals, tally })
    }

    fn conceal(&self, id: &str) -> Option<String> {
        let mut found = Vec::new();
        self.detector.find(id, &mut found);
        if found.is_empty()
            && let Some(name) = as_name(id)
        {
            self.detector.find(&name, &mut found);
            found.retain(|finding| matches!(finding.kind, Kind::Person | Kind::Custom));
        }
        (!found.is_empty()).then(|| hashed_id(&self.key, id))
    }
}

/// `maria.gonzalez7` as `Maria Gonzalez`. Nothing unless it has two words, as few other ids do.
fn as_name(id: &str) -> Option<String> {
    let parts = id.split(|mark: char| !mark.is_alphanumeric());
    let words = parts
        .map(|part| part.trim_end_matches(char::is_numeric))
        .filter(|word| !word.is_empty() && word.chars().all(char::is_alphabetic));
    words.clone().nth(1)?;
    let capitalised = words.map(|word| {
        let (first, rest) = word.split_at(word.ceil_char_boundary(1));
        first.to_uppercase() + &rest.to_lowercase()
    });
    Some(capitalised.collect::<Vec<_>>().join(" "))
}

/// One request on its way through.
struct Pass<'a> {
    leeway: &'a Leeway,
    mint: Mint<'a>,
    detector: &'a Detector,
    known: Known,
    bulk: Bulk,
    found: Vec<Finding>,
    table: Table,
    counts: [u64; Kind::ALL.len()],
    tally: Tally,
}

impl Inspector for Pass<'_> {
    fn text(&mut self, offered: Text<'_>, splices: &mut Vec<Splice>) -> Result<(), Refusal> {
        let Text { text, label, is_number, is_identifier, .. } = offered;
        self.detector.search(label, text, &mut self.found);
        if self.bulk.is_passed_by(offered, &self.found) {
            self.unscannable(Unscannable::Bulk)?;
        }
        self.found.retain(|found| {
            !self.leeway.keep.iter().any(|kept| kept.as_str() == found.kind.as_str())
        });
        let is_innocent_number = is_number && self.found.is_empty();
        self.known.add_repeats(text, &mut self.found);
        self.found.retain(|repeat| !is_innocent_number || repeat.end - repeat.start > SHORT_DIGITS);
        // Or text that has a placeholder's form could come back as something else.
        self.found.extend(placeholder::lookalikes(text));
        tidy(&mut self.found);

        let (mut quoting, mut read) = (Quoting::default(), 0);
        for &Finding { kind, start, end } in &self.found {
            quoting.read(&text.as_bytes()[read..start]);
            let original = Original::spelled(&text[start..end], quoting.is_inside());
            quoting.pass_placeholder();
            read = end;

            let kind = self.known.learn(kind, &original.value);
            self.counts[kind as usize] += 1;
            let placeholder = self.table.insert(&self.mint, kind, original);
            let with = if is_identifier { placeholder } else { ["[", &placeholder, "]"].concat() };
            splices.push(Splice { range: start..end, with });
        }
        Ok(())
    }

    fn unscannable(&mut self, kind: Unscannable) -> Result<(), Refusal> {
        if self.leeway.allow_unscanned.contains(&kind) {
            self.tally.unscanned.insert(kind);
            return Ok(());
        }
        let (what, setting) = match kind {
            Unscannable::Image => ("an image, which cannot be scanned".into(), "image"),
            Unscannable::Audio => ("audio, which cannot be scanned".into(), "audio"),
            Unscannable::File => {
                ("a file or an unknown type of content, which cannot be scanned".into(), "file")
            }
            Unscannable::Tokens => {
                ("token ids, which cannot be scanned; send text, as LangChain does with `check_embedding_ctx_length=False`".into(), "tokens")
            }
            Unscannable::Bulk => {
                let most = self.bulk.most_records;
                (
                    format!(
                        "more than {most} structured personal records, which belong with a parser"
                    ),
                    "bulk",
                )
            }
        };
        let message = format!(
            "The request holds {what}. To let it leave, the operator can add \"{setting}\" to the \
             workflow's `allow_unscanned`."
        );
        Err(Refusal::new(Code::UnscannableContent, message))
    }
}
