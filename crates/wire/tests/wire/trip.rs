//! One caller's way to one upstream and back.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::{
    Api, ComputeTier, Format, ModuleId, Quirk, Quirks, Refusal, RequestId, Seals, Upstream,
};
use doorman_key_vault::ModuleSeals;
use doorman_wire::{Address, Expected, Request, Sealer};
use serde_json::Value;

#[derive(Clone)]
pub(crate) struct Trip {
    pub(crate) from: Format,
    pub(crate) to: Format,
    pub(crate) api: Api,
    pub(crate) quirks: Quirks,
    pub(crate) output_cap: Option<u64>,
    pub(crate) seals: Arc<dyn Seals>,
    pub(crate) request_id: RequestId,
}

pub(crate) struct Sent {
    pub(crate) text: String,
    pub(crate) dropped: Vec<String>,
    pub(crate) expected: Box<Expected>,
}

impl Sent {
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {}", self.text))
    }
}

impl Trip {
    pub(crate) fn new(from: Format, to: Format) -> Self {
        let api = match to {
            Format::Messages => Api::Anthropic,
            Format::Gemini | Format::GeminiEmbeddings => Api::Gemini,
            _ => Api::Openai,
        };
        let seals = Arc::new(ModuleSeals::temporary());
        Self {
            from,
            to,
            api,
            quirks: Quirks::default(),
            output_cap: None,
            seals,
            request_id: RequestId::random(),
        }
    }

    pub(crate) fn refusing(self, quirks: &[Quirk]) -> Self {
        Self { quirks: Quirks::default().and(quirks), ..self }
    }

    pub(crate) fn at(self, api: Api) -> Self {
        Self { api, ..self }
    }

    pub(crate) fn capped(self, cap: u64) -> Self {
        Self { output_cap: Some(cap), ..self }
    }

    pub(crate) fn try_send(&self, body: impl ToString) -> Result<Sent, Refusal> {
        let (body, module) =
            (Bytes::from(body.to_string()), "support".parse::<ModuleId>().unwrap());
        let request = Request::read(self.from, &body)?;
        let upstream = Arc::new(Upstream {
            name: "upstream".into(),
            compute: ComputeTier::Local,
            reach: None,
            api: self.api,
            url: "http://127.0.0.1/v1".parse().unwrap(),
            api_version: None,
            credential: None,
            ca_file: None,
            scrub: None,
            timeout: Duration::MAX,
        });
        let address = Address {
            upstream: &upstream,
            format: self.to,
            model: "real",
            quirks: self.quirks,
            output_cap: self.output_cap,
            window: None,
            switches: &[],
            own_cache: None,
            may_store: false,
            may_search: false,
            brought: &request.brought(&*self.seals, &module, &[])?,
            takes_reasoning: true,
            request_id: self.request_id,
        };
        let mut outgoing = request.outgoing(&address, &body)?;
        let sealer = Sealer {
            seals: self.seals.clone(),
            module,
            upstream,
            format: self.to,
            conversation: None,
        };
        Ok(Sent {
            text: String::from_utf8(outgoing.body.joined().into()).unwrap(),
            dropped: outgoing.dropped.clone(),
            expected: Expected::new((&request, self.request_id), &mut outgoing, sealer, None, || 1),
        })
    }

    #[track_caller]
    pub(crate) fn send(&self, body: impl ToString) -> Sent {
        self.try_send(body).unwrap()
    }

    /// Why the model cannot take `body`.
    #[track_caller]
    pub(crate) fn unfit(&self, body: impl ToString) -> String {
        let refusal = self.try_send(body).err().expect("it should not fit");
        assert_eq!(refusal.reason, "unsupported_parameter", "{refusal}");
        refusal.to_string()
    }

    /// What is expected for a short question, with `more` members.
    pub(crate) fn asking(&self, more: &str) -> Box<Expected> {
        let name = if self.from == Format::Responses { "input" } else { "messages" };
        self.send(format!(r#"{{"model":"a","{name}":[{{"role":"user","content":"Hi"}}]{more}}}"#))
            .expected
    }
}
