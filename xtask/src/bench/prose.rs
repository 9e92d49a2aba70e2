//! Ordinary office prose, the same on every run, with the names, numbers and punctuation that a
//! sanitizer must look at twice.

use std::collections::BTreeSet;

use fastrand::Rng;

/// Each line is a symbol and its alternatives; `<symbol>` in an alternative is expanded in turn.
const GRAMMAR: &str = include_str!("prose.txt");

/// Different passages of about `bytes` each, escaped for a JSON string.
pub(super) fn passages(count: usize, bytes: usize) -> Vec<String> {
    let rules = GRAMMAR.lines().filter_map(|line| line.split_once(": "));
    let mut writer = Writer {
        rules: rules.map(|(symbol, choices)| (symbol, choices.split('|').collect())).collect(),
        random: Rng::with_seed(0),
    };
    let mut passages = BTreeSet::new();
    while passages.len() < count {
        passages.insert(writer.passage(bytes));
    }
    // Sorted, a chat's messages would all begin alike.
    let mut passages = Vec::from_iter(passages);
    writer.random.shuffle(&mut passages);
    passages
}

struct Writer {
    rules: Vec<(&'static str, Vec<&'static str>)>,
    random: Rng,
}

impl Writer {
    fn passage(&mut self, bytes: usize) -> String {
        let mut text = String::new();
        while text.len() < bytes {
            let start = text.len();
            self.expand("sentence", &mut text);
            text[start..=start].make_ascii_uppercase();
            text += if self.random.u8(..6) == 0 { r"\n\n" } else { " " };
        }
        // Cut at a space, which is never inside an escape.
        text.truncate(text[..text.floor_char_boundary(bytes)].rfind(' ').unwrap_or(0));
        text.trim_end_matches(['.', ',', ';', ':', '?']).to_owned() + ". "
    }

    fn expand(&mut self, symbol: &str, text: &mut String) {
        let (_, choices) = (self.rules.iter().find(|(name, _)| *name == symbol))
            .expect("prose.txt defines every symbol that it uses");
        let choice = choices[self.random.usize(..choices.len())];
        for (index, piece) in choice.split(['<', '>']).enumerate() {
            if index % 2 == 0 { text.push_str(piece) } else { self.expand(piece, text) }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passages_are_json_text_of_about_the_size_asked_for() {
        for passage in passages(500, 300) {
            assert!((270..=302).contains(&passage.len()), "{passage}");
            serde_json::from_str::<String>(&format!("\"{passage}\"")).unwrap();
        }
    }
}
