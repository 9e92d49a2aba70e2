use std::sync::Arc;

use bytes::BytesMut;
use doorman_core::{Api, ComputeTier, Format, Leeway, Originals, RequestId, Upstream};
use doorman_key_vault::ModuleSeals;
use doorman_wire::{Expected, Outgoing, Request, Sealer};
use serde_json::{Value, json};

use super::{content, sent, try_scrub};

/// A prompt as the model saw it, and ways for the model to answer.
pub(super) struct Model {
    pub(super) saw: String,
    request: String,
    originals: Option<Arc<dyn Originals>>,
}

impl Model {
    pub(super) fn asked(request: &Value) -> Self {
        let originals = try_scrub(&request.to_string(), Leeway::NONE).unwrap().originals;
        Self { saw: content(&sent(request), 0).to_owned(), request: request.to_string(), originals }
    }

    fn expected(&self) -> Box<Expected> {
        expected(Format::Chat, &self.request, self.originals.clone())
    }

    pub(super) fn whole(&self, message: Value) -> Value {
        let answer = json!({"choices": [{"message": message}]}).to_string().into_bytes();
        let restored = self.expected().whole(&answer).1.unwrap();
        serde_json::from_slice::<Value>(&restored.unwrap_or(answer)).unwrap()["choices"][0]["message"].take()
    }

    /// The choices that the caller gets for these, with the bytes cut into reads of `read_bytes`.
    pub(super) fn streamed(
        &self,
        choices: impl IntoIterator<Item = Value>,
        read_bytes: usize,
    ) -> Vec<Value> {
        let events: String = choices
            .into_iter()
            .map(|choice| format!("data: {}\n\n", json!({"id": "c", "choices": [choice]})))
            .collect();
        let mut stream = self.expected().stream();
        let mut out = BytesMut::new();
        events.as_bytes().chunks(read_bytes).for_each(|read| stream.relay(read, &mut out).unwrap());
        let events = str::from_utf8(&out).unwrap().split_terminator("\n\n");
        events
            .map(|event| {
                serde_json::from_str::<Value>(&event["data: ".len()..]).unwrap()["choices"][0]
                    .take()
            })
            .collect()
    }
}

/// For the answer of an upstream that speaks the caller's own format.
pub(super) fn expected(
    format: Format,
    request: &str,
    originals: Option<Arc<dyn Originals>>,
) -> Box<Expected> {
    let upstream = Upstream {
        name: "provider".into(),
        compute: ComputeTier::External,
        reach: None,
        api: Api::Openai,
        url: "https://example.com/v1".parse().unwrap(),
        api_version: None,
        credential: None,
        ca_file: None,
        scrub: None,
        timeout: std::time::Duration::MAX,
    };
    let (seals, module) = (Arc::new(ModuleSeals::temporary()), "support".parse().unwrap());
    let sealer = Sealer { seals, module, upstream: upstream.into(), format, conversation: None };
    let request = Request::read(format, request.as_bytes()).unwrap();
    Expected::new(
        (&request, RequestId::random()),
        &mut Outgoing::default(),
        sealer,
        originals,
        || 0,
    )
}

pub(super) fn text_delta(index: u64, text: &str) -> Value {
    json!({"index": index, "delta": {"content": text}})
}

pub(super) fn call_delta(index: u64, arguments: &str) -> Value {
    json!({"index": 0, "delta": {"tool_calls": [{"function": {"arguments": arguments}, "index": index}]}})
}

pub(super) fn finish(index: u64) -> Value {
    json!({"index": index, "delta": {}, "finish_reason": "stop"})
}

pub(super) fn joined(choices: &[Value], pointer: &str) -> String {
    choices.iter().filter_map(|choice| choice.pointer(pointer)?.as_str()).collect()
}
