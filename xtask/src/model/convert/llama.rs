//! The Llama architecture: its settings and tensors, as llama.cpp names and orders them.

use std::borrow::Cow;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value as Json;

use super::gguf::{Metadata, Value};

const BLOCK_TENSORS: [(&str, &str); 9] = [
    ("input_layernorm.weight", "attn_norm"),
    ("self_attn.q_proj.weight", "attn_q"),
    ("self_attn.k_proj.weight", "attn_k"),
    ("self_attn.v_proj.weight", "attn_v"),
    ("self_attn.o_proj.weight", "attn_output"),
    ("post_attention_layernorm.weight", "ffn_norm"),
    ("mlp.gate_proj.weight", "ffn_gate"),
    ("mlp.up_proj.weight", "ffn_up"),
    ("mlp.down_proj.weight", "ffn_down"),
];

/// A model's `config.json`.
#[derive(Deserialize)]
pub(super) struct Llama {
    pub(super) vocab_size: u32,
    max_position_embeddings: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    rms_norm_eps: f32,
    rope_theta: f32,
}

impl Llama {
    pub(super) fn new(mut config: Json) -> Result<Self> {
        let architecture = &config["model_type"];
        ensure!(architecture == "llama", "its architecture is {architecture}, not \"llama\"");
        // Newer files gather the rotary settings in one object.
        let rope = config["rope_parameters"].take();
        let is_plain = rope["rope_type"].as_str().is_none_or(|kind| kind == "default");
        ensure!(is_plain && config["rope_scaling"].is_null(), "it scales its rotary embeddings");
        let theta = rope["rope_theta"].as_f64().or(config["rope_theta"].as_f64());
        config["rope_theta"] = theta.unwrap_or(10_000.0).into();
        serde_json::from_value(config).context("cannot read config.json")
    }

    pub(super) fn metadata(&self) -> Metadata {
        let head_size = self.head_size();
        vec![
            ("general.architecture", Value::Text("llama".into())),
            ("llama.context_length", Value::U32(self.max_position_embeddings)),
            ("llama.embedding_length", Value::U32(self.hidden_size)),
            ("llama.feed_forward_length", Value::U32(self.intermediate_size)),
            ("llama.block_count", Value::U32(self.num_hidden_layers)),
            ("llama.attention.head_count", Value::U32(self.num_attention_heads)),
            ("llama.attention.head_count_kv", Value::U32(self.key_heads())),
            ("llama.attention.key_length", Value::U32(head_size)),
            ("llama.attention.value_length", Value::U32(head_size)),
            ("llama.attention.layer_norm_rms_epsilon", Value::F32(self.rms_norm_eps)),
            ("llama.rope.dimension_count", Value::U32(head_size)),
            ("llama.rope.freq_base", Value::F32(self.rope_theta)),
        ]
    }

    /// The blocks, the embedding and the last norm; the output layer may be the embedding again.
    pub(super) fn least_tensors(&self) -> usize {
        self.num_hidden_layers as usize * BLOCK_TENSORS.len() + 2
    }

    /// Transformers rotates row `i` of a head with row `i + half`, and llama.cpp with the next row,
    /// so each query and key head has its two halves interleaved.
    pub(super) fn order_rows<'a>(&self, name: &str, data: &'a [u8]) -> Cow<'a, [u8]> {
        let heads = match name.split('.').nth(2) {
            Some("attn_q") => self.num_attention_heads,
            Some("attn_k") => self.key_heads(),
            _ => return data.into(),
        };
        let head_size = self.head_size();
        let head_bytes = data.len() / heads as usize;
        let row_bytes = head_bytes / head_size as usize;
        let pairs = data.chunks(head_bytes).flat_map(|head| {
            let (first, second) = head.split_at(head.len() / 2);
            first.chunks(row_bytes).zip(second.chunks(row_bytes))
        });
        pairs.flat_map(<[_; 2]>::from).collect::<Vec<_>>().concat().into()
    }

    fn key_heads(&self) -> u32 {
        self.num_key_value_heads.unwrap_or(self.num_attention_heads)
    }

    fn head_size(&self) -> u32 {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads)
    }
}

pub(super) fn tensor_name(source: &str) -> Option<String> {
    let name = match source {
        "model.embed_tokens.weight" => "token_embd".into(),
        "model.norm.weight" => "output_norm".into(),
        "lm_head.weight" => "output".into(),
        _ => {
            let (block, part) = source.strip_prefix("model.layers.")?.split_once('.')?;
            let (_, name) = BLOCK_TENSORS.iter().find(|(known, _)| *known == part)?;
            format!("blk.{block}.{name}")
        }
    };
    Some(name + ".weight")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn llama_with(key: &str, value: Json) -> Result<Llama> {
        let mut config = json!({
            "model_type": "llama", "vocab_size": 8, "max_position_embeddings": 8, "hidden_size": 8,
            "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2,
            "rms_norm_eps": 1e-5,
        });
        config[key] = value;
        Llama::new(config)
    }

    #[test]
    fn only_query_and_key_heads_are_interleaved() {
        let llama = llama_with("num_key_value_heads", json!(1)).unwrap();
        let order = |name| llama.order_rows(name, b"abcdefgh");
        assert_eq!(*order("blk.0.attn_q.weight"), *b"acbdegfh");
        assert_eq!(*order("blk.0.attn_k.weight"), *b"abefcdgh");
        assert_eq!(*order("blk.0.attn_v.weight"), *b"abcdefgh");
    }

    #[test]
    fn the_rotary_base_is_found_in_either_place() {
        for (key, value) in
            [("rope_theta", json!(5)), ("rope_parameters", json!({"rope_theta": 5}))]
        {
            let metadata = llama_with(key, value).unwrap().metadata();
            assert!(metadata.contains(&("llama.rope.freq_base", Value::F32(5.0))), "{key}");
        }
    }

    #[test]
    fn what_would_convert_wrongly_is_refused() {
        assert!(llama_with("model_type", json!("gpt2")).is_err());
        assert!(llama_with("rope_scaling", json!({"factor": 8})).is_err());
        assert!(llama_with("rope_parameters", json!({"rope_type": "yarn"})).is_err());
        assert_eq!(tensor_name("model.layers.0.self_attn.q_proj.bias"), None);
    }
}
