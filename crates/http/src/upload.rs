//! `POST /v1/files`: a form, whose file goes to the store as it arrives.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use doorman_core::{Code, Refusal};
use doorman_gateway::{Counter, MOST_FILE_BYTES, Upload};
use futures_util::TryStreamExt;
use http::{header, request::Parts};
use http_body::Body;
use http_body_util::BodyDataStream;
use hyper::body::Incoming;
use multer::Multipart;
use serde_json::Value;
use tokio::time::timeout;

/// The parser keeps all that it cannot yet make sense of. This is more than HTTP/2 lets arrive at once.
const MOST_BYTES_BESIDE_THE_FILE: usize = 8 << 20;
const MOST_NAME_BYTES: usize = 512;

#[derive(Default)]
struct Form {
    filename: Option<String>,
    purpose: Option<String>,
    keep: Option<Duration>,
}

fn invalid(message: &'static str) -> Refusal {
    Refusal::new(Code::InvalidRequest, message)
}

fn malformed(_: multer::Error) -> Refusal {
    invalid("The body must be a whole multipart form, with `purpose` and one `file`.")
}

pub(crate) async fn receive(
    counter: &Counter,
    (head, body): (&Parts, Incoming),
    patience: Duration,
) -> Result<Value, Refusal> {
    if body.size_hint().lower() > MOST_FILE_BYTES + MOST_BYTES_BESIDE_THE_FILE as u64 {
        return Err(Upload::too_large());
    }
    let content_type = head.headers.get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
    let boundary = multer::parse_boundary(content_type.unwrap_or_default()).map_err(malformed)?;
    let mut upload = counter.upload().await?;
    let named = read(body, boundary, &mut upload, patience).await.and_then(|form| match form {
        Form { filename: None, .. } => Err(invalid("The form has no `file`.")),
        Form { filename: Some(name), purpose, keep } if purpose.as_deref() == Some("batch") => {
            Ok((name, keep))
        }
        _ => Err(invalid("`purpose` must be batch. Doorman keeps files for nothing else.")),
    });
    match named {
        Ok((name, keep)) => Ok(counter.show(&upload.finish(&name, keep).await?)),
        Err(refusal) => {
            upload.discard().await;
            Err(refusal)
        }
    }
}

async fn read(
    body: Incoming,
    boundary: String,
    upload: &mut Upload,
    patience: Duration,
) -> Result<Form, Refusal> {
    let beside = Arc::new(AtomicUsize::new(0));
    let arrived = beside.clone();
    let bytes = BodyDataStream::new(body).map_err(|_| "it was cut short").and_then(move |bytes| {
        let is_too_much = arrived.fetch_add(bytes.len(), Relaxed) > MOST_BYTES_BESIDE_THE_FILE;
        std::future::ready(if is_too_much { Err("it is no form") } else { Ok(bytes) })
    });
    let (mut parts, mut form) = (Multipart::new(bytes, boundary), Form::default());
    while let Some(mut part) = soon(patience, parts.next_field()).await? {
        match part.name().unwrap_or_default() {
            "file" if form.filename.is_some() => {
                return Err(invalid("The form can have only one `file`."));
            }
            "file" => {
                let name = part.file_name().unwrap_or("batch.jsonl");
                form.filename = Some(name[..name.floor_char_boundary(MOST_NAME_BYTES)].into());
                while let Some(bytes) = soon(patience, part.chunk()).await? {
                    beside.fetch_sub(bytes.len(), Relaxed);
                    upload.write(&bytes).await?;
                }
            }
            "purpose" => form.purpose = Some(soon(patience, part.text()).await?),
            "expires_after[seconds]" => {
                let seconds = soon(patience, part.text()).await?.parse::<std::num::NonZeroU32>();
                let seconds = seconds
                    .map_err(|_| invalid("`expires_after[seconds]` must be a positive number."))?;
                form.keep = Some(Duration::from_secs(seconds.get().into()));
            }
            _ => {}
        }
    }
    Ok(form)
}

async fn soon<T>(
    patience: Duration,
    step: impl Future<Output = multer::Result<T>>,
) -> Result<T, Refusal> {
    let stalled =
        |_| Refusal::new(Code::RequestTimeout, "The file arrived too slowly; send it again.");
    timeout(patience, step).await.map_err(stalled)?.map_err(malformed)
}
