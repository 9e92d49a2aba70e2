//! Jobs, files and batches, as a caller uses them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Batcher, Call, Door, eventually};

pub(crate) const PROVIDERS: [&str; 3] = ["openai", "anthropic", "gemini"];

/// An alias for each provider's batches, `flex`, and `own` for a local model. A token costs two
/// microdollars, or half of that, so an answer costs 15 in a batch. `rules` are the workflow's.
pub(crate) fn background(batcher: &Batcher, rules: &str) -> String {
    let root = format!("http://{}", batcher.upstream.address);
    let mut config = format!(
        r#"listen = "127.0.0.1:0"
        external = {{ enabled = true, monthly_budget_usd = 500 }}
        jobs = {{ gather = "1ms", poll = "20ms" }}
        modules = {{ support = {{}}, billing = {{}} }}
        upstreams.own = {{ compute = "local", api = "vllm", url = "{root}/v1", breaker.failures = 1000 }}
        deployments.own = {{ upstream = "own", model = "own", price = {{ input = 1, output = 1 }} }}
        models.own.interactive_standard = ["own"]
        models.flex.background_discount = ["openai/flex"]
        "#
    );
    for name in PROVIDERS {
        let version = if name == "gemini" { "v1beta" } else { "v1" };
        config += &format!(
            r#"upstreams.{name} = {{ compute = "external", api = "{name}", url = "{root}/{version}", credential = "provider", breaker.failures = 1000 }}
            deployments.{name} = {{ upstream = "{name}", model = "m", max_output_tokens = 100, price = {{ input = 2, output = 2 }}, capacity = {{ batch = {{ batch = true, price_factor = 0.5 }}, flex = {{ request.service_tier = "flex", price_factor = 0.5 }} }} }}
            models.{name}.background_discount = ["{name}/batch"]
            "#
        );
    }
    format!("{config}[workflows.reply]\nexternal = true\n{rules}\n")
}

pub(crate) fn line(model: &str, name: &str) -> String {
    let body =
        json!({"model": model, "messages": [{"role": "user", "content": format!("<<{name}>>")}]});
    json!({"custom_id": name, "method": "POST", "url": "/v1/chat/completions", "body": body})
        .to_string()
        + "\n"
}

pub(crate) fn lines<S: AsRef<str>>(model: &str, names: &[S]) -> String {
    names.iter().map(|name| line(model, name.as_ref())).collect()
}

pub(crate) fn names(count: usize) -> Vec<String> {
    (0..count).map(|number| format!("item-{number}")).collect()
}

pub(crate) fn id_of(object: &Value) -> &str {
    object["id"].as_str().unwrap_or_else(|| panic!("{object}"))
}

/// The results of items that were all answered.
pub(crate) fn own_names<S: AsRef<str>>(names: &[S]) -> BTreeMap<String, String> {
    names.iter().map(|name| (name.as_ref().into(), name.as_ref().into())).collect()
}

impl Door {
    pub(crate) fn in_background(rules: &str) -> (Self, Batcher) {
        let batcher = Batcher::start();
        (Self::with(&background(&batcher, rules)), batcher)
    }

    pub(crate) fn keyed(&self, route: &str) -> Call {
        self.request(route).key(&self.key)
    }

    /// A chat call that prefers to be a job.
    pub(crate) fn later(&self, model: &str, name: &str) -> Call {
        self.chat(model).saying(&format!("<<{name}>>")).header("prefer", "respond-async")
    }

    #[track_caller]
    pub(crate) fn submit(&self, model: &str, name: &str) -> String {
        let reply = self.later(model, name).send();
        assert_eq!(reply.status(), 202, "{}", reply.body);
        id_of(&reply.json()).into()
    }

    /// The job or batch with this id.
    pub(crate) fn look(&self, id: &str) -> Value {
        self.keyed(&format!("GET {}", path_of(id))).send().ok().json()
    }

    pub(crate) fn cancel(&self, id: &str) -> Value {
        self.keyed(&format!("POST {}/cancel", path_of(id))).send().ok().json()
    }

    pub(crate) fn wait_for(&self, id: &str, status: &str) -> Value {
        eventually(&format!("{id} {status}"), || {
            Some(self.look(id)).filter(|now| now["status"] == status)
        })
    }

    pub(crate) fn uploading(&self, content: &str) -> Call {
        let part = "--edge\r\nContent-Disposition: form-data; name=";
        let form = format!(
            "{part}\"file\"; filename=\"in.jsonl\"\r\n\r\n{content}\r\n{part}\"purpose\"\r\n\r\nbatch\r\n--edge--\r\n"
        );
        self.keyed("POST /v1/files")
            .header("content-type", "multipart/form-data; boundary=edge")
            .body(form)
    }

    pub(crate) fn batching(&self, file: &Value) -> Call {
        let order = json!({"input_file_id": file["id"], "endpoint": "/v1/chat/completions", "completion_window": "24h"});
        self.keyed("POST /v1/batches").body(order)
    }

    /// Uploads `content`, and gives the id of its batch.
    #[track_caller]
    pub(crate) fn batch(&self, content: &str) -> String {
        id_of(&self.batching(&self.uploading(content).send().ok().json()).send().ok().json()).into()
    }

    /// What a batch's two files say of each item: the text of its answer, or the code of its error.
    pub(crate) fn results(&self, batch: &Value) -> BTreeMap<String, String> {
        let mut results = BTreeMap::new();
        for file in
            ["output_file_id", "error_file_id"].iter().filter_map(|name| batch[name].as_str())
        {
            for line in
                self.keyed(&format!("GET /v1/files/{file}/content")).send().ok().body.lines()
            {
                let line: Value = line.parse().unwrap();
                let text = &line["response"]["body"]["choices"][0]["message"]["content"];
                let said = text.as_str().or(line["error"]["code"].as_str()).unwrap();
                assert_eq!(
                    results.insert(line["custom_id"].as_str().unwrap().into(), said.into()),
                    None
                );
            }
        }
        results
    }
}

fn path_of(id: &str) -> String {
    format!("/v1/{}/{id}", if id.starts_with("job") { "jobs" } else { "batches" })
}
