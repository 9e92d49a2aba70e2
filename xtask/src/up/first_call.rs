//! The call that shows a new user an answer, and what the ledger made of it.

use std::fs;
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{START_TIMEOUT, config};
use crate::home;
use crate::process::Server;

const QUESTION: &str = "What is the capital of France?";
const LEDGER_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) fn body() -> String {
    let messages = [json!({"role": "user", "content": QUESTION})];
    json!({"model": config::ALIAS, "messages": messages, "max_tokens": 200, "temperature": 0})
        .to_string()
}

pub(super) fn show(server: &mut Server, url: &str, key: &str, ledger: &Path) -> Result<()> {
    let request = home::client(START_TIMEOUT)
        .post(url)
        .header("authorization", format!("Bearer {key}"))
        .content_type("application/json");
    // On a thread, so that a signal is obeyed while the model loads.
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(request.send(body())).is_ok());
    let mut reply = server.wait_for("an answer", START_TIMEOUT, || receiver.try_recv().ok())??;

    let text = reply.body_mut().read_to_string()?;
    ensure!(reply.status().is_success(), "Doorman answered {}: {text}", reply.status());
    let completion: Value = serde_json::from_str(&text)?;
    let answer = completion["choices"][0]["message"]["content"].as_str();
    let answer = answer.with_context(|| format!("the reply holds no answer: {text}"))?;
    println!("\nQuestion: {QUESTION}\nAnswer:   {answer}");

    let id = reply.headers().get("x-request-id").context("the reply has no x-request-id")?;
    let id = id.to_str()?;
    let entry = server.wait_for("the ledger's entry", LEDGER_TIMEOUT, || call_entry(ledger, id))?;
    println!("\nIts entry in {}:\n\n{entry}", ledger.display());
    Ok(())
}

fn call_entry(ledger: &Path, request_id: &str) -> Option<String> {
    let files = fs::read_dir(ledger).ok()?.flatten().map(|file| file.path());
    let newest = files.filter(|path| path.extension().is_some_and(|end| end == "jsonl")).max()?;
    let is_the_call = |line: &&str| {
        serde_json::from_str::<Value>(line)
            .is_ok_and(|entry| entry["entry_type"] == "call" && entry["request_id"] == request_id)
    };
    fs::read_to_string(newest).ok()?.lines().rfind(is_the_call).map(String::from)
}
