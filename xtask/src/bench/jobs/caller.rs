//! Uses the batch API as OpenAI's SDK does.

use std::io::{BufRead, BufReader};
use std::{net::SocketAddr, thread::sleep, time::Duration};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use ureq::{Agent, Body, http::Response};

use crate::bench::{gateway::Running, prose};
use crate::{home, process};

const PASSAGES: usize = 1024;

pub(super) struct Caller {
    agent: Agent,
    base: String,
    key: String,
}

/// Each prompt is new text, with names and numbers in it.
pub(super) fn file(items: usize, bytes: usize, model: &str) -> String {
    let passages = prose::passages(PASSAGES, bytes / 2);
    let line = |number: usize| {
        let text =
            [number % PASSAGES, number / PASSAGES].map(|index| passages[index].as_str()).concat();
        let body = format!(
            r#"{{"model":"{model}","max_tokens":100,"messages":[{{"role":"user","content":"{text}"}}]}}"#
        );
        format!(
            "{{\"custom_id\":\"item-{number}\",\"method\":\"POST\",\"url\":\"/v1/chat/completions\",\"body\":{body}}}\n"
        )
    };
    (0..items).map(line).collect()
}

fn json_of(mut response: Response<Body>) -> Result<Value> {
    let text = response.body_mut().read_to_string()?;
    ensure!(response.status().is_success(), "{text}");
    Ok(text.parse()?)
}

impl Caller {
    pub(super) fn of(doorman: &Running) -> Self {
        Self {
            agent: home::client(Duration::from_secs(600)),
            base: format!("http://{}/v1", doorman.endpoint.address),
            key: doorman.endpoint.keys[0].clone(),
        }
    }

    /// Uploads `file`, and gives the id of its batch.
    pub(super) fn create(&self, file: &str) -> Result<String> {
        let part = "--edge\r\nContent-Disposition: form-data; name=";
        let form = format!(
            "{part}\"purpose\"\r\n\r\nbatch\r\n{part}\"file\"; filename=\"in.jsonl\"\r\n\r\n{file}\r\n--edge--\r\n"
        );
        let file = self.post("files", "multipart/form-data; boundary=edge", form)?;
        let order = json!({"input_file_id": file["id"], "endpoint": "/v1/chat/completions", "completion_window": "24h"});
        let batch = self.post("batches", "application/json", order.to_string())?;
        Ok(batch["id"].as_str().context("the batch has no id")?.into())
    }

    /// Gives the id of its output.
    pub(super) fn wait_for(&self, batch: &str) -> Result<String> {
        loop {
            let batch = json_of(self.get(&format!("batches/{batch}"))?)?;
            if batch["status"] != "in_progress" || process::interrupted() {
                return Ok(batch["output_file_id"]
                    .as_str()
                    .with_context(|| batch.to_string())?
                    .into());
            }
            sleep(Duration::from_millis(250));
        }
    }

    pub(super) fn count_lines(&self, file: &str) -> Result<usize> {
        let content = self.get(&format!("files/{file}/content"))?.into_body().into_reader();
        Ok(BufReader::new(content).lines().try_fold(0, |count, line| line.map(|_| count + 1))?)
    }

    /// How many of the items of `batches` have not ended. None may have failed.
    pub(super) fn left_of(&self, batches: &[String]) -> Result<u64> {
        let left = batches.iter().map(|id| {
            let counts = json_of(self.get(&format!("batches/{id}"))?)?["request_counts"].take();
            let [total, completed, failed] =
                ["total", "completed", "failed"].map(|name| counts[name].as_u64().unwrap_or(0));
            ensure!(failed == 0, "{failed} items failed");
            Ok(total - completed)
        });
        left.sum()
    }

    /// Has the mock `hold` or `release` its batches, or `count` the items that it has been sent.
    pub(super) fn tell(&self, mock: SocketAddr, order: &str) -> Result<Value> {
        json_of(self.agent.get(format!("http://{mock}/v1/{order}")).call()?)
    }

    fn get(&self, path: &str) -> Result<Response<Body>> {
        Ok(self.agent.get(format!("{}/{path}", self.base)).header("x-api-key", &self.key).call()?)
    }

    fn post(&self, path: &str, content_type: &str, body: String) -> Result<Value> {
        let request =
            self.agent.post(format!("{}/{path}", self.base)).header("x-api-key", &self.key);
        json_of(request.content_type(content_type).send(body)?)
    }
}
