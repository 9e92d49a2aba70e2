//! The memory that a stream holds while it waits for its next event.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Resource, getrlimit};
use serde_json::json;

use super::gateway::{Endpoint, Running};
use super::row::Row;
use super::{prose, usage};
use crate::process;

const WANTED: u64 = 10_000;
const SPARE_FILES: u64 = 100;

/// 10,000, unless the limit on open files is too low for a gateway to have two sockets for each.
pub(super) fn count() -> u64 {
    let files = getrlimit(Resource::Nofile).maximum.unwrap_or(u64::MAX);
    WANTED.min(files.saturating_sub(SPARE_FILES) / 2)
}

pub(super) fn bytes_each(gateway: &Running) -> Result<f64> {
    let request = request(&gateway.endpoint);
    let before = usage::resident_bytes(&gateway.server)?;
    let streams: Vec<_> = (1..=count())
        .map(|nth| {
            open(&gateway.endpoint, &request).with_context(|| format!("stream {nth} failed"))
        })
        .collect::<Result<_>>()?;
    Ok((usage::resident_bytes(&gateway.server)? - before) / streams.len() as f64)
}

fn request(endpoint: &Endpoint) -> String {
    let Endpoint { address, path, model, keys } = endpoint;
    let key = &keys[0];
    let content = prose::passages(1, Row::OpenStreams.load().message_bytes).concat();
    let messages = [json!({"role": "user", "content": content})];
    let body = json!({"model": model, "stream": true, "messages": messages}).to_string();
    format!(
        "POST {path} HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {key}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

/// Returns once the first event has come through.
fn open(endpoint: &Endpoint, request: &str) -> Result<TcpStream> {
    ensure!(!process::interrupted(), "interrupted");
    let mut stream = TcpStream::connect(endpoint.address)?;
    stream.set_read_timeout(Some(Duration::from_secs(10)))?;
    stream.write_all(request.as_bytes())?;
    let mut lines = BufReader::new(&stream).lines();
    let status = lines.next().context("there was no reply")??;
    ensure!(status.starts_with("HTTP/1.1 200"), "the reply was {status}");
    for line in lines {
        if line?.starts_with("data:") {
            return Ok(stream);
        }
    }
    bail!("it ended before its first event")
}
