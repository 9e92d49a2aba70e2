//! A provider with tiers, which behaves as OpenAI and Azure are documented to.

use std::sync::{Arc, Mutex};
use std::{io, ops::Deref};

use serde_json::{Value, json};

use super::{Door, Exchange, Upstream};

const EXAMPLE: &str = include_str!("../../../../../fixtures/workflows/service-tiers.toml");

/// What the provider's special capacity does just now.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Capacity {
    Plenty,
    /// Fast, flex and provisioned requests get a 429.
    Refusing,
    /// Fast and provisioned requests are served as standard ones, with a 200.
    Downgrading,
    /// Answers do not say which tier served them.
    Unsaid,
    /// Every request is served fast.
    Upgrading,
    Silent,
}

pub(crate) struct Provider {
    upstream: Upstream,
    capacity: Arc<Mutex<Capacity>>,
}

impl Deref for Provider {
    type Target = Upstream;

    fn deref(&self) -> &Upstream {
        &self.upstream
    }
}

impl Provider {
    pub(crate) fn start() -> Self {
        let capacity = Arc::new(Mutex::new(Capacity::Plenty));
        let shared = capacity.clone();
        let upstream = Upstream::scripted(move |exchange| {
            let capacity = *shared.lock().unwrap();
            answer(exchange, capacity)
        });
        Self { upstream, capacity }
    }

    pub(crate) fn set(&self, capacity: Capacity) {
        *self.capacity.lock().unwrap() = capacity;
    }

    /// The example configuration, pointed here, with each `(from, to)` replaced.
    pub(crate) fn config(&self, changes: &[(&str, &str)]) -> String {
        let here = EXAMPLE.replace(":9080", ":0").replace("https://api.openai.com/v1", &self.url());
        changes.iter().fold(here, |config, (from, to)| {
            assert!(config.contains(from), "{from}");
            config.replacen(from, to, 1)
        })
    }

    /// The model and `service_tier` of each call so far.
    pub(crate) fn asked(&self) -> Vec<String> {
        let asked =
            |body: Value| format!("{} {}", body["model"], body["service_tier"]).replace('"', "");
        self.chats().iter().map(|chat| asked(chat.json())).collect()
    }
}

impl Door {
    /// A call to `assistant` with a new key for `workflow` that has every tier, and these options.
    pub(crate) fn caller(&self, workflow: &str, options: &str) -> super::Call {
        let tiers = "--tier interactive_fast --tier interactive_standard --tier reserved_capacity --tier background_discount";
        let arguments =
            format!("key create --module support --workflow {workflow} {tiers} {options}");
        self.chat("assistant").key(&self.admin(arguments.trim_end()))
    }
}

/// Every answer takes 10 tokens in and 1,000 out.
fn answer(exchange: &mut Exchange<'_>, capacity: Capacity) -> io::Result<()> {
    let request = exchange.request.json();
    let is_provisioned = request["model"] == "support-prod-ptu";
    // The account's own default is Fast.
    let asked = match request["service_tier"].as_str() {
        None if is_provisioned => "default",
        None | Some("auto" | "priority" | "fast") => "fast",
        Some(tier @ ("default" | "flex")) => tier,
        Some(_) => {
            return exchange.reply(400, "", r#"{"error":{"message":"no","param":"service_tier"}}"#);
        }
    };
    let served = match capacity {
        Capacity::Silent => return exchange.hang(),
        Capacity::Refusing if is_provisioned || asked != "default" => {
            let code = if asked == "flex" { "flex_unavailable" } else { "rate_limit_exceeded" };
            let error = json!({"error": {"message": "full", "type": "requests", "param": null, "code": code}});
            return exchange.reply(
                429,
                "retry-after-ms: 50\r\nretry-after: 1\r\n",
                &error.to_string(),
            );
        }
        Capacity::Downgrading => json!("default"),
        Capacity::Upgrading => json!("fast"),
        Capacity::Unsaid => Value::Null,
        _ => json!(asked),
    };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 1000});
    if request["stream"] == true {
        exchange.open_stream()?;
        exchange.event(json!({"service_tier": served, "choices": [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]}))?;
        exchange.event(json!({"service_tier": served, "choices": [], "usage": usage}))?;
        return exchange.chunk(b"data: [DONE]\n\n").and(exchange.chunk(b""));
    }
    let has_spilled = is_provisioned && capacity == Capacity::Downgrading;
    let headers =
        if has_spilled { "x-ms-spillover-from-deployment: support-prod-ptu\r\n" } else { "" };
    let choice =
        json!({"message": {"role": "assistant", "content": "Hi"}, "finish_reason": "stop"});
    exchange.reply(
        200,
        headers,
        &json!({"service_tier": served, "choices": [choice], "usage": usage}).to_string(),
    )
}
