//! Where each provider's batch API takes a bundle or a question, and the envelope that it wants.

use std::io::Write;

use doorman_core::{Api, BatchQuestion, Bundle, Format, Upstream};
use http::{HeaderValue, Method};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::client::Content;
use crate::dialect::model_in_a_path;
use crate::link::JSON;

/// A path under the upstream's `url`, and the body. Nothing if no path has the model's name.
pub(crate) fn submission(bundle: Bundle) -> Option<(String, Content)> {
    let Bundle { id, upstream, operation, items, .. } = bundle;
    // It is not known to callers, so no prompt holds it.
    let boundary = format!("doorman-{id}");
    let [opening, before_id, before_body, after_body, between, closing] = match upstream.api {
        Api::Anthropic => [r#"{"requests":["#, r#"{"custom_id":""#, r#"","params":"#, "}", ",", "]}"].map(String::from),
        Api::Gemini => [
            &format!(r#"{{"batch":{{"displayName":"{id}","inputConfig":{{"requests":{{"requests":["#),
            r#"{"metadata":{"key":""#,
            r#""},"request":"#,
            "}",
            ",",
            "]}}}}",
        ]
        .map(String::from),
        _ => [
            &format!(
                "--{boundary}\r\nContent-Disposition: form-data; name=\"purpose\"\r\n\r\nbatch\r\n\
                 --{boundary}\r\nContent-Disposition: form-data; name=\"file\"; filename=\"{id}.jsonl\"\r\n\
                 Content-Type: application/octet-stream\r\n\r\n"
            ),
            r#"{"custom_id":""#,
            &format!(r#"","method":"POST","url":"{}","body":"#, endpoint(&upstream, operation.format)),
            "}\n",
            "",
            &format!("\r\n--{boundary}--\r\n"),
        ]
        .map(String::from),
    };
    let bytes = items.iter().map(|(_, json)| json.len() + 128).sum::<usize>()
        + opening.len()
        + closing.len();
    let mut body = Vec::with_capacity(bytes);
    body.extend_from_slice(opening.as_bytes());
    for (index, (job, json)) in items.into_iter().enumerate() {
        _ = write!(body, "{}{before_id}{job}{before_body}", if index > 0 { &between } else { "" });
        // In valid JSON, a line break can only be white space.
        body.extend(
            json.iter().map(|byte| if matches!(byte, b'\r' | b'\n') { b' ' } else { *byte }),
        );
        body.extend_from_slice(after_body.as_bytes());
    }
    body.extend_from_slice(closing.as_bytes());
    let (path, content_type) = match upstream.api {
        Api::Anthropic => ("/messages/batches".into(), JSON),
        Api::Gemini => {
            (format!("/models/{}:batchGenerateContent", model_in_a_path(&operation)?), JSON)
        }
        _ => (
            "/files".into(),
            HeaderValue::try_from(format!("multipart/form-data; boundary={boundary}")).ok()?,
        ),
    };
    Some((path, (bytes::Bytes::from(body).into(), content_type)))
}

/// The method, a path under the upstream's `url`, and the body if there is one.
pub(crate) fn question(
    upstream: &Upstream,
    question: BatchQuestion<'_>,
) -> (Method, String, Option<Content>) {
    let is_gemini = upstream.api == Api::Gemini;
    let batches = if upstream.api == Api::Anthropic { "/messages/batches" } else { "/batches" };
    let page = |cursor: Option<&str>| {
        // Gemini's list can hold each batch's results.
        let (size, from) = match upstream.api {
            Api::Gemini => ("pageSize=10", "pageToken"),
            Api::Anthropic => ("limit=100", "after_id"),
            _ => ("limit=100", "after"),
        };
        let from = cursor
            .map(|cursor| format!("&{from}={}", utf8_percent_encode(cursor, NON_ALPHANUMERIC)));
        format!("{size}{}", from.unwrap_or_default())
    };
    let post =
        |path, json: String| (Method::POST, path, Some((bytes::Bytes::from(json).into(), JSON)));
    let (method, path) = match question {
        BatchQuestion::Create(wave, file, format) => {
            let order = serde_json::json!({
                "input_file_id": file,
                "endpoint": endpoint(upstream, format),
                "completion_window": "24h",
                "metadata": { "doorman_wave": wave },
            });
            return post(batches.into(), order.to_string());
        }
        BatchQuestion::Cancel(id) => {
            let cancel = if is_gemini { ":cancel" } else { "/cancel" };
            return post(format!("{batches}/{}{cancel}", id.as_str()), "{}".into());
        }
        BatchQuestion::Poll(id) => (Method::GET, format!("{batches}/{}", id.as_str())),
        // Not the `results_url` that the batch gives, which could lead the credential elsewhere.
        BatchQuestion::Results(id) => (Method::GET, format!("{batches}/{}/results", id.as_str())),
        BatchQuestion::Delete(id) => (Method::DELETE, format!("{batches}/{}", id.as_str())),
        BatchQuestion::List(cursor) => (Method::GET, format!("{batches}?{}", page(cursor))),
        BatchQuestion::File(id) => (Method::GET, format!("/files/{}", id.as_str())),
        BatchQuestion::Content(id) => {
            let content = if is_gemini { ":download?alt=media" } else { "/content" };
            (Method::GET, format!("/files/{}{content}", id.as_str()))
        }
        BatchQuestion::DeleteFile(id) => (Method::DELETE, format!("/files/{}", id.as_str())),
        BatchQuestion::ListFiles(cursor) => {
            (Method::GET, format!("/files?purpose=batch&{}", page(cursor)))
        }
    };
    (method, path, None)
}

/// Azure's classic form has no version segment.
fn endpoint(upstream: &Upstream, format: Format) -> String {
    format!("{}{}", if upstream.api_version.is_some() { "" } else { "/v1" }, format.path())
}
