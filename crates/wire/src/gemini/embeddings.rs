//! OpenAI's embeddings as Gemini's, and back.

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::BytesMut;
use doorman_core::{Refusal, Usage};

use crate::answer::{AnswerFault, Progress};
use crate::json::{Json, Value, escape, list, with};
use crate::neutral::{Prompt, unfit};

const MOST_INPUTS: usize = 100;

pub(crate) fn write_request<'a>(
    body: Value<'a>,
    model: &str,
    prompt: &mut Prompt<'a>,
    out: &mut BytesMut,
) -> Result<(), Refusal> {
    prompt.take_the_rest(body, &["input", "dimensions", "encoding_format"], &[])?;
    let inputs = body.get("input").each();
    if inputs.clone().any(|input| input.spelling().is_none()) {
        return Err(unfit(
            "token ids; send text, which LangChain does with `check_embedding_ctx_length=False`",
        ));
    }
    if inputs.clone().count() > MOST_INPUTS {
        return Err(unfit("more than 100 inputs at once"));
    }
    let model = ["models/", &escape(model.trim_start_matches("models/"))].concat();
    let requests = inputs.map(|input| {
        object! {
            "model": &*model,
            "content": object! { "parts": list([object! { "text": input }]) },
            "outputDimensionality": body.get("dimensions"),
        }
    });
    members!["requests": list(requests)].write(out);
    Ok(())
}

/// What its caller's answer is made with.
pub(crate) struct Embeddings {
    pub(crate) model: String,
    pub(crate) inputs: usize,
    pub(crate) is_base64: bool,
}

impl Embeddings {
    /// `guess` stands in for a usage that Gemini does not report.
    pub(crate) fn write_answer(
        &self,
        body: Value<'_>,
        guess: Usage,
        progress: &mut Progress,
        out: &mut BytesMut,
    ) -> Result<(), AnswerFault> {
        progress.usage = super::read_answer::usage(body.get("usageMetadata"));
        let vectors = body.get("embeddings").children().map(|embedding| embedding.get("values"));
        let mut numbers = vectors.clone().flat_map(Value::children);
        let is_a_number = |value: Value<'_>| {
            value.raw().starts_with(|first: char| first == '-' || first.is_ascii_digit())
        };
        if vectors.clone().filter(|vector| vector.is_array()).count() != self.inputs
            || !numbers.all(is_a_number)
        {
            return Err(AnswerFault::Garbled);
        }
        let data = vectors.zip(0..).map(|(vector, index)| {
            let embedding = with(move |out| match self.is_base64 {
                true => base64(vector).write(out),
                false => list(vector.children()).write(out),
            });
            object! { "object": "embedding", "index": index, "embedding": embedding }
        });
        let tokens = progress.usage.unwrap_or(guess).input;
        let usage = object! { "prompt_tokens": tokens, "total_tokens": tokens };
        object! {
            "object": "list",
            "data": list(data),
            "model": escape(&self.model),
            "usage": usage,
        }
        .write(out);
        Ok(())
    }
}

fn base64(vector: Value<'_>) -> String {
    let numbers = vector.children().map(|number| number.raw().parse::<f32>().unwrap_or_default());
    BASE64_STANDARD.encode(numbers.flat_map(f32::to_le_bytes).collect::<Vec<_>>())
}
