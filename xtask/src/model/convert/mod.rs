//! Converts a Llama-architecture model from safetensors to 8-bit GGUF.

mod gguf;
mod llama;
mod quantize;
mod tokenizer;

use std::io::Write;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressIterator;
use safetensors::SafeTensors;
use serde_json::Value as Json;

use gguf::{Metadata, Tensor};
use llama::Llama;

pub(super) struct Converter {
    llama: Llama,
    metadata: Metadata,
    tensors: Vec<Tensor>,
}

impl Converter {
    /// `read` gives the content of one of the model's files, if it has that file.
    pub(super) fn new(read: impl Fn(&str) -> Result<Option<Vec<u8>>>) -> Result<Self> {
        let json = |file: &str| -> Result<Json> {
            let content = read(file)?.with_context(|| format!("it has no {file}"))?;
            serde_json::from_slice(&content).with_context(|| format!("cannot read {file}"))
        };
        let llama = Llama::new(json("config.json")?)?;
        let mut settings = json("tokenizer_config.json")?;
        if let Some(template) = read("chat_template.jinja")? {
            settings["chat_template"] = String::from_utf8(template)?.into();
        }
        let mut metadata = llama.metadata();
        metadata.extend(tokenizer::metadata(json("tokenizer.json")?, &settings, llama.vocab_size)?);
        Ok(Self { llama, metadata, tensors: Vec::new() })
    }

    pub(super) fn add_weights(&mut self, safetensors: &[u8]) -> Result<()> {
        eprintln!("Converting the weights to GGUF");
        let mut weights = SafeTensors::deserialize(safetensors)?.tensors();
        weights.sort_by(|(left, _), (right, _)| left.cmp(right));
        for (source, view) in weights.into_iter().progress() {
            let name = llama::tensor_name(&source)
                .with_context(|| format!("{source} is not a tensor of the Llama architecture"))?;
            let rows = self.llama.order_rows(&name, view.data());
            let (encoding, data) = quantize::encode(&rows, view.dtype(), view.shape())?;
            self.tensors.push(Tensor { name, shape: view.shape().to_vec(), encoding, data });
        }
        Ok(())
    }

    pub(super) fn write(&self, file: &mut impl Write) -> Result<()> {
        ensure!(self.tensors.len() >= self.llama.least_tensors(), "some weights are missing");
        Ok(gguf::write(file, &self.metadata, &self.tensors)?)
    }
}
