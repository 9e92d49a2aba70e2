//! A byte-level BPE tokenizer and its chat template, as GGUF metadata.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use super::gguf::{Metadata, Value};

#[derive(Deserialize)]
struct Tokenizer {
    added_tokens: Vec<AddedToken>,
    model: Bpe,
}

#[derive(Deserialize)]
struct AddedToken {
    id: usize,
    content: String,
    special: bool,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: HashMap<String, usize>,
    merges: Vec<Merge>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Merge {
    Joined(String),
    Pair(String, String),
}

/// Numbered as in GGUF.
#[derive(Clone, Copy)]
enum Kind {
    Normal = 1,
    Control = 3,
    UserDefined = 4,
    Unused = 5,
}

/// `tokenizer` is `tokenizer.json`, and `settings` is `tokenizer_config.json`.
pub(super) fn metadata(tokenizer: Json, settings: &Json, size: u32) -> Result<Metadata> {
    let splitter = splitter(&tokenizer)?;
    let Tokenizer { added_tokens, model } =
        serde_json::from_value(tokenizer).context("its tokenizer is not BPE")?;
    let template = settings["chat_template"].as_str().context("it has no chat template")?;

    // The embedding may have more rows than there are tokens, and each row needs a name.
    let mut tokens: Vec<_> = (0..size).map(|id| (format!("[PAD{id}]"), Kind::Unused)).collect();
    let learned = model.vocab.into_iter().map(|(text, id)| (id, text, Kind::Normal));
    let added = added_tokens.into_iter().map(|token| {
        (token.id, token.content, if token.special { Kind::Control } else { Kind::UserDefined })
    });
    for (id, text, kind) in learned.chain(added) {
        *tokens.get_mut(id).context("it has more tokens than embeddings")? = (text, kind);
    }
    let merges = model.merges.into_iter().map(|merge| match merge {
        Merge::Joined(pair) => Value::Text(pair),
        Merge::Pair(left, right) => Value::Text(format!("{left} {right}")),
    });

    let mut metadata = Metadata::new();
    for (key, setting) in [
        ("tokenizer.ggml.bos_token_id", &settings["bos_token"]),
        ("tokenizer.ggml.eos_token_id", &settings["eos_token"]),
    ] {
        let name = setting.as_str().or(setting["content"].as_str());
        let id = tokens.iter().position(|(text, _)| Some(text.as_str()) == name);
        metadata.extend(id.map(|id| (key, Value::U32(id as u32))));
    }
    let (texts, kinds) =
        tokens.into_iter().map(|(text, kind)| (Value::Text(text), Value::I32(kind as i32))).unzip();
    metadata.extend([
        ("tokenizer.ggml.model", Value::Text("gpt2".into())),
        ("tokenizer.ggml.pre", Value::Text(splitter.into())),
        ("tokenizer.ggml.tokens", Value::List(texts)),
        ("tokenizer.ggml.token_type", Value::List(kinds)),
        ("tokenizer.ggml.merges", Value::List(merges.collect())),
        ("tokenizer.ggml.add_bos_token", Value::Bool(settings["add_bos_token"] == true)),
        ("tokenizer.chat_template", Value::Text(template.into())),
    ]);
    Ok(metadata)
}

/// llama.cpp knows each way of cutting text into words by a name, and a wrong one degrades the
/// model silently, so only exact matches pass.
fn splitter(tokenizer: &Json) -> Result<&'static str> {
    ensure!(tokenizer["normalizer"].is_null(), "its tokenizer normalizes text");
    let is_gpt2 = |step: &Json| {
        step["type"] == "ByteLevel"
            && step["use_regex"] != false
            && step["add_prefix_space"] != true
    };
    let splitter = &tokenizer["pre_tokenizer"];
    match splitter["pretokenizers"].as_array().map(Vec::as_slice) {
        None if is_gpt2(splitter) => Ok("gpt-2"),
        Some([digits, words]) if digits["individual_digits"] == true && is_gpt2(words) => {
            Ok("smollm")
        }
        _ => bail!("its tokenizer splits text neither as GPT-2's does nor as SmolLM's"),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn convert(pre_tokenizer: Json) -> Result<Metadata> {
        let tokenizer = json!({
            "pre_tokenizer": pre_tokenizer,
            "added_tokens": [{"id": 2, "content": "<end>", "special": true}],
            "model": {"vocab": {"b": 1, "a": 0, "<end>": 2}, "merges": ["a b", ["b", "a"]]},
        });
        metadata(tokenizer, &json!({"chat_template": "", "eos_token": {"content": "<end>"}}), 4)
    }

    #[test]
    fn tokens_are_listed_by_id_with_their_kinds() {
        let metadata = convert(json!({"type": "ByteLevel"})).unwrap();
        let texts =
            |all: &[&str]| Value::List(all.iter().map(|&t| Value::Text(t.into())).collect());
        for expected in [
            ("tokenizer.ggml.tokens", texts(&["a", "b", "<end>", "[PAD3]"])),
            ("tokenizer.ggml.token_type", Value::List([1, 1, 3, 5].map(Value::I32).into())),
            ("tokenizer.ggml.merges", texts(&["a b", "b a"])),
            ("tokenizer.ggml.eos_token_id", Value::U32(2)),
        ] {
            assert!(metadata.contains(&expected), "{expected:?}");
        }
    }

    #[test]
    fn an_unknown_way_of_splitting_is_refused() {
        assert!(convert(json!({"type": "Metaspace"})).is_err());
        assert!(convert(json!({"type": "ByteLevel", "use_regex": false})).is_err());
    }
}
