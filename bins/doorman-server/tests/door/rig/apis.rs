//! One upstream of each API, all at one address, and their plainest answers.

use std::io;

use serde_json::{Value, json};

use super::{Call, Door, Exchange, Upstream};

/// An alias named after each upstream, and `more`. Every token costs one microdollar.
pub(crate) fn every_api(upstream: &Upstream, more: &str) -> String {
    let root = format!("http://{}", upstream.address);
    let mut config =
        "listen = \"127.0.0.1:0\"\n[external]\nenabled = true\nmonthly_budget_usd = 500\n"
            .to_owned();
    for (name, api, path, model) in [
        ("openai", "openai", "/v1", "gpt-6.2-sol"),
        ("second", "openai", "/second/v1", "gpt-6.2-sol"),
        ("azure", "azure", "/openai/v1", "prod"),
        ("classic", "azure", "/openai", "prod"),
        ("anthropic", "anthropic", "/v1", "claude-opus-5-6"),
        ("gemini", "gemini", "/v1beta", "gemini-4-argon"),
        ("vllm", "vllm", "/v1", "own"),
        ("ollama", "ollama", "/v1", "own"),
    ] {
        let terms = match name {
            "vllm" | "ollama" => "compute = \"local\"",
            "classic" => {
                "compute = \"external\"\ncredential = \"provider\"\napi_version = \"2024-10-21\""
            }
            _ => "compute = \"external\"\ncredential = \"provider\"",
        };
        config += &format!(
            "[upstreams.{name}]\napi = \"{api}\"\nurl = \"{root}{path}\"\nbreaker.failures = 1000\n{terms}\n\
             [deployments.{name}]\nupstream = \"{name}\"\nmodel = \"{model}\"\nprice = {{ input = 1, output = 1 }}\n\
             [models.{name}]\ninteractive_standard = [\"{name}\"]\n"
        );
    }
    let tiers = r#"tiers = ["interactive_standard", "interactive_fast", "reserved_capacity"]"#;
    let budgets = "premium.monthly_budget_usd = 100\nreserved.spillover_monthly_budget_usd = 100";
    format!(
        "{config}[modules.billing]\n[modules.support]\n{tiers}\n{budgets}\n[workflows.reply]\nexternal = true\n{tiers}\n{more}"
    )
}

impl Door {
    /// A question on the route `/v1/{route}`.
    pub(crate) fn ask(&self, route: &str, model: &str, question: &str) -> Call {
        let call = self
            .request(&format!("POST /v1/{route}"))
            .key(&self.key)
            .body(json!({ "model": model }));
        match route {
            "responses" | "embeddings" => call.field("input", question.into()),
            "messages" => call.saying(question).field("max_tokens", 100.into()),
            _ => call.saying(question),
        }
    }
}

impl Exchange<'_> {
    pub(crate) fn path(&self) -> &str {
        self.request.first_line.split(' ').nth(1).unwrap()
    }

    /// What the API that was called answers when its model says `text`, for 10 tokens in and 5 out.
    pub(crate) fn plain_answer(&self, text: &str) -> Value {
        plain_answer(self.path(), text)
    }

    pub(crate) fn send(&mut self, headers: &str, answer: Value) -> io::Result<()> {
        self.reply(200, headers, &answer.to_string())
    }

    /// Says the first placeholder that it was sent, or else hello.
    pub(crate) fn echo(&mut self) -> io::Result<()> {
        self.send("", self.plain_answer(self.placeholder().unwrap_or("Hello")))
    }

    pub(crate) fn placeholder(&self) -> Option<&str> {
        let body = &self.request.body;
        body.find("[EMAIL_").map(|start| &body[start..=start + body[start..].find(']').unwrap()])
    }

    /// Sends each as an event named by its `type`, and leaves the stream open.
    pub(crate) fn typed_events(&mut self, events: &[Value]) -> io::Result<()> {
        self.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")?;
        let framed = events
            .iter()
            .map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
        self.chunk(framed.collect::<String>().as_bytes())
    }
}

pub(super) fn plain_answer(path: &str, text: &str) -> Value {
    let usage = json!({"input_tokens": 10, "output_tokens": 5});
    match path.split('?').next().unwrap().rsplit(['/', ':']).next().unwrap() {
        "responses" => {
            let message = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
            json!({"id": "resp_theirs", "status": "completed", "output": [message], "usage": usage})
        }
        "messages" => {
            json!({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage})
        }
        "count_tokens" => json!({"input_tokens": 10}),
        "embeddings" => {
            json!({"data": [{"embedding": [0.5]}], "usage": {"prompt_tokens": 10, "total_tokens": 10}})
        }
        "batchEmbedContents" => {
            json!({"embeddings": [{"values": [0.5]}], "usageMetadata": {"promptTokenCount": 10}})
        }
        "generateContent" => json!({
            "candidates": [{"content": {"parts": [{ "text": text }]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5},
        }),
        _ => json!({
            "choices": [{"message": { "content": text }, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": 10, "completion_tokens": 5},
        }),
    }
}
