//! Compiles the word lists in `data/` into static tables, so that starting up costs nothing.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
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
            *classes_by_key.entry(hash::key(hash::pack(entry))).or_default() |= 1 << bit;
        }
    }
    let distinct: BTreeSet<u64> = classes_by_key.values().copied().chain([0]).collect();
    let mut classes = Vec::from_iter(distinct);
    let (pilots, slots) = lay_out(&classes_by_key, &classes).ok_or("too many words for `SLOTS`")?;
    // The last index stands for a word that is in no list.
    assert!(classes.len() <= hash::CLASS_MASK as usize, "too many classes for `CLASS_MASK`");
    classes.resize(hash::CLASS_MASK as usize + 1, 0);

    let classes = String::from_iter(classes.iter().map(|class| format!("Class({class}),")));
    let endings = endings_by_letter(&fs::read_to_string("data/endings.txt")?);
    let source = format!(
        "impl Class {{ {constants} }}
         static CLASSES: [Class; Entry::COUNT] = [{classes}];
         static ENDINGS: [&[(u64, u64)]; 32] = [{endings}];"
    );
    fs::write(out.join("classes.rs"), source)?;
    fs::write(out.join("pilots"), pilots)?;
    fs::write(out.join("slots"), Vec::from_iter(slots.into_iter().flat_map(u32::to_le_bytes)))?;
    fs::write(out.join("wake"), wake_filter(&waking_words(&lists)))?;
    Ok(())
}

fn read_lists() -> Result<Vec<List>, Box<dyn Error>> {
    let words = |text: &str| text.split_whitespace().map(String::from).collect::<Vec<_>>();
    let mut lists = Vec::new();
    for name in LISTS {
        let path = format!("data/{name}.txt");
        let mut entries = words(&fs::read_to_string(&path)?);
        if let Some(part) = name.strip_prefix("common_") {
            entries.extend(words(&fs::read_to_string(format!("data/world_{part}.txt"))?));
        }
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
    let (starts, ends): (Vec<_>, Vec<_>) = phrases.unzip();
    let list = |name: &str, doc: &str, entries| List {
        name: name.into(),
        doc: doc.into(),
        wakes: false,
        entries,
    };
    let derived = [
        list(
            "phrase_start",
            "In some phrase, and not last.",
            words(&starts.join(" ").replace('_', " ")),
        ),
        list("phrase_end", "The last word of some phrase.", words(&ends.join(" "))),
        list("waking", "The scanner stops for it in any case.", waking_words(&lists)),
    ];
    lists.extend(derived);
    Ok(lists)
}

/// The pilots and the slots, which hold a fingerprint and an index into `classes`.
fn lay_out(classes_by_key: &BTreeMap<u64, u64>, classes: &[u64]) -> Option<(Vec<u8>, Vec<u32>)> {
    let mut buckets = vec![Vec::new(); hash::BUCKETS];
    for &key in classes_by_key.keys() {
        buckets[hash::bucket(key)].push(key);
    }
    buckets.retain(|keys| !keys.is_empty());
    // The fullest go first, while there is most room.
    buckets.sort_by_key(|keys| Reverse(keys.len()));

    let (mut pilots, mut slots) = (vec![0; hash::BUCKETS], vec![0; hash::SLOTS]);
    for keys in buckets {
        let pilot = (0..=u8::MAX).find(|&pilot| {
            let wanted = keys.iter().map(|&key| hash::slot(key, pilot));
            wanted.filter(|&slot| slots[slot] == 0).collect::<BTreeSet<_>>().len() == keys.len()
        })?;
        for key in keys {
            let class = classes.partition_point(|&class| class < classes_by_key[&key]);
            pilots[hash::bucket(key)] = pilot;
            slots[hash::slot(key, pilot)] = hash::fingerprint(key) | class as u32;
        }
    }
    Some((pilots, slots))
}

/// For each last letter, its endings as a mask and a value for the last eight letters of a word.
fn endings_by_letter(endings: &str) -> String {
    let packed = |ending: &str| {
        ending
            .bytes()
            .fold((0_u64, 0), |(mask, all), byte| (mask << 8 | 0xff, all << 8 | u64::from(byte)))
    };
    let row = |letter| {
        let endings = endings.split_whitespace().map(packed).filter(|(_, all)| all % 32 == letter);
        format!("&{:?},", Vec::from_iter(endings))
    };
    (0..32).map(row).collect()
}

/// The last words of the waking lists' entries, and their phrases as one word.
fn waking_words(lists: &[List]) -> Vec<String> {
    let everyday = lists.iter().filter(|list| ["english", "ambiguous"].contains(&&*list.name));
    let everyday: BTreeSet<_> = everyday.flat_map(|list| &list.entries).collect();
    let entries = lists.iter().filter(|list| list.wakes).flat_map(|list| {
        // In lower case, `will` and `mark` are only words.
        list.entries.iter().filter(|entry| list.name != "common_given" || !everyday.contains(entry))
    });
    let spellings = entries.flat_map(|entry| {
        let word = entry.rsplit('_').next().unwrap_or(entry);
        [word.into(), word.chars().map(hash::fold).collect(), entry.replace('_', "")]
    });
    spellings.filter(|spelling| spelling.len() > 1).collect()
}

fn wake_filter(words: &[String]) -> Vec<u8> {
    let mut filter = vec![0_u8; hash::WAKE_BITS / 8];
    for word in words {
        let (mut head, len) = ([0; 8], word.len().min(8));
        head[..len].copy_from_slice(&word.as_bytes()[..len]);
        let bit = hash::wake_bit(head, word.len().min(15));
        filter[bit / 8] |= 1 << (bit % 8);
    }
    filter
}
