//! Compiles the word lists in `data/` into static tables, so that starting up costs nothing.

use std::collections::BTreeMap;
use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

#[path = "src/find/lexicon/hash.rs"]
mod hash;

const LISTS: [&str; 7] =
    ["common_given", "given", "common_surname", "surname", "english", "spanish", "place"];

/// A named set of words: one bit of `Class`.
struct List {
    name: String,
    doc: String,
    /// Whether the scanner stops for these words in lower case.
    wakes: bool,
    entries: Vec<String>,
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=data");
    let lists = read_lists()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let mut classes_by_key = BTreeMap::<u64, u64>::new();
    let mut constants = String::new();
    for (bit, list) in lists.iter().enumerate() {
        let (name, doc) = (list.name.to_uppercase(), &list.doc);
        writeln!(constants, "#[doc = {doc:?}] pub(crate) const {name}: Self = Self(1 << {bit});")?;
        for entry in &list.entries {
            *classes_by_key.entry(hash::key(entry)).or_default() |= 1 << bit;
        }
    }
    let (slots, classes) = lay_out(&classes_by_key);
    let endings = fs::read_to_string("data/endings.txt")?;
    let endings: Vec<_> = endings.split_whitespace().collect();
    let source = format!(
        "impl Class {{ {constants} }}
         static CLASSES: &[u64] = &{classes:?};
         const ENDINGS: &[&str] = &{endings:?};"
    );
    fs::write(out.join("classes.rs"), source)?;
    fs::write(out.join("slots"), slots)?;
    fs::write(out.join("wake"), wake_filter(&lists))?;
    Ok(())
}

fn read_lists() -> Result<Vec<List>, Box<dyn Error>> {
    let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
    let mut lists = Vec::new();
    for name in LISTS {
        let path = format!("data/{name}.txt");
        let entries = words(&fs::read_to_string(&path)?);
        let wakes = name == "common_given";
        lists.push(List { name: name.into(), doc: format!("In `{path}`."), wakes, entries });
    }
    let mut doc = "";
    for line in fs::read_to_string("data/vocabulary.txt")?.lines() {
        if let Some(comment) = line.strip_prefix('#') {
            doc = comment;
        } else if let Some((name, mark)) = line.strip_prefix('[').and_then(|l| l.split_once(']')) {
            let wakes = mark == "!";
            lists.push(List { name: name.into(), doc: doc.into(), wakes, entries: Vec::new() });
        } else if let Some(list) = lists.last_mut() {
            list.entries.extend(words(line));
        }
    }
    let phrases = lists.iter().flat_map(|list| &list.entries).filter_map(|e| e.rsplit_once('_'));
    let entries = phrases.map(|(_, last)| last.into()).collect();
    let doc = "The last word of some phrase.".into();
    lists.push(List { name: "phrase_end".into(), doc, wakes: false, entries });
    Ok(lists)
}

/// An open-addressed table whose slots hold a fingerprint and an index into the distinct classes.
fn lay_out(classes_by_key: &BTreeMap<u64, u64>) -> (Vec<u8>, Vec<u64>) {
    assert!(classes_by_key.len() < hash::SLOTS * 4 / 5, "too many words: raise `SLOTS`");
    let mut classes: Vec<u64> = classes_by_key.values().copied().chain([0]).collect();
    classes.sort_unstable();
    classes.dedup();
    assert!(classes.len() <= hash::CLASS_MASK as usize, "too many classes: widen `CLASS_MASK`");

    let mut slots = vec![0_u32; hash::SLOTS];
    for (&key, class) in classes_by_key {
        let mut slot = hash::slot(key);
        while slots[slot] != 0 {
            slot = (slot + 1) % hash::SLOTS;
        }
        slots[slot] = hash::fingerprint(key) | classes.partition_point(|c| c < class) as u32;
    }
    (slots.into_iter().flat_map(u32::to_le_bytes).collect(), classes)
}

fn wake_filter(lists: &[List]) -> Vec<u8> {
    let mut filter = vec![0_u8; hash::WAKE_BITS / 8];
    for entry in lists.iter().filter(|list| list.wakes).flat_map(|list| &list.entries) {
        let word = entry.rsplit('_').next().unwrap_or(entry);
        let unaccented: String = word.chars().map(hash::fold).collect();
        for spelling in [word, &unaccented, &entry.replace('_', "")] {
            let mut head = [0; 8];
            let len = spelling.len().min(8);
            head[..len].copy_from_slice(&spelling.as_bytes()[..len]);
            let bit = hash::wake_bit(head, len);
            filter[bit / 8] |= 1 << (bit % 8);
        }
    }
    filter
}
