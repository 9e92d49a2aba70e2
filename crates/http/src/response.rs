//! The one place where replies and refusals become HTTP.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::Bytes;
use doorman_core::{Code, Format, Refusal, Usd};
use doorman_gateway::{Accepted, Content, Download, Events, Receipt, Rejection, Reply};
use futures_util::stream::{self, BoxStream, StreamExt};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use http_body::{Frame, SizeHint};

use crate::activity::Exchange;

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const COMPUTE: HeaderName = HeaderName::from_static("x-doorman-compute");
const TIER: HeaderName = HeaderName::from_static("x-doorman-tier");
const OUTCOME: HeaderName = HeaderName::from_static("x-doorman-outcome");
const REASON: HeaderName = HeaderName::from_static("x-doorman-reason");
const COST: HeaderName = HeaderName::from_static("x-doorman-cost-usd");

/// A whole answer goes out in pieces of this size, so that a slow reader is seen to make progress.
const PIECE_BYTES: usize = 256 << 10;

pub(crate) type Draft = http::Response<Payload>;
pub(crate) type Response = http::Response<Body>;

pub(crate) enum Payload {
    Whole(Bytes),
    Events(Events),
    /// How many bytes are left, and they. One that ends short has its connection closed by hyper.
    File(u64, BoxStream<'static, Bytes>),
}

pub(crate) fn answered(Reply { receipt, dropped, content }: Reply) -> Draft {
    let mut response = match content {
        Content::Whole(body) => json(body),
        Content::Stream(events) => {
            let mut response = typed("text/event-stream; charset=utf-8", Payload::Events(events));
            response
                .headers_mut()
                .insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
            // Or an nginx in front would hold events back.
            response.headers_mut().insert("x-accel-buffering", HeaderValue::from_static("no"));
            response
        }
    };
    add_receipt(response.headers_mut(), &receipt);
    if !dropped.is_empty()
        && let Ok(names) = dropped.join(", ").try_into()
    {
        response.headers_mut().insert("x-doorman-dropped", names);
    }
    response
}

pub(crate) fn accepted(Accepted { id, receipt, json: job }: Accepted) -> Draft {
    let mut response = json(job);
    *response.status_mut() = StatusCode::ACCEPTED;
    let headers = response.headers_mut();
    add_receipt(headers, &receipt);
    headers.extend(format!("/v1/jobs/{id}").try_into().map(|path| (header::LOCATION, path)));
    headers.insert("preference-applied", HeaderValue::from_static("respond-async"));
    response
}

pub(crate) fn file(download: Download) -> Draft {
    let size = download.size();
    let pieces = stream::unfold((download, Bytes::new()), |(mut download, mut rest)| async {
        if rest.is_empty() {
            rest = download.read().await.ok()??;
        }
        Some((rest.split_to(rest.len().min(PIECE_BYTES)), (download, rest)))
    });
    typed("application/octet-stream", Payload::File(size, pieces.fuse().boxed()))
}

/// Anthropic's SDK looks for it under another name.
pub(crate) fn repeat_id_for_anthropic(response: &mut Draft) {
    if let Some(id) = response.headers().get(REQUEST_ID).cloned() {
        response.headers_mut().insert(HeaderName::from_static("request-id"), id);
    }
}

pub(crate) fn rejected(format: Format, rejection: &Rejection) -> Draft {
    let mut response = json(rejection.body(format));
    *response.status_mut() =
        StatusCode::from_u16(rejection.status()).unwrap_or(StatusCode::BAD_GATEWAY);
    let headers = response.headers_mut();
    add_receipt(headers, &rejection.receipt);
    if let Some(wait) = rejection.refusal.retry_after {
        headers.insert(header::RETRY_AFTER, (wait.as_secs_f64().ceil() as u64).into());
    }
    if rejection.refusal.is_final {
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response
}

pub(crate) fn json(body: Bytes) -> Draft {
    typed("application/json", Payload::Whole(body))
}

pub(crate) fn text(status: StatusCode, text: &'static str) -> Draft {
    let mut response = typed("text/plain", Payload::Whole(text.into()));
    *response.status_mut() = status;
    response
}

/// For a request whose head never ended, and which hyper therefore cannot answer.
pub(crate) fn head_timed_out() -> Vec<u8> {
    let refusal = Refusal::new(
        Code::RequestTimeout,
        "The request's headers arrived too slowly; send it again.",
    );
    let body = Rejection::at_the_door(refusal).body(Format::Chat);
    let head =
        "HTTP/1.1 408 Request Timeout\r\nconnection: close\r\ncontent-type: application/json";
    [format!("{head}\r\ncontent-length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat()
}

fn typed(content_type: &'static str, content: Payload) -> Draft {
    let mut response = Draft::new(content);
    response.headers_mut().reserve(12);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn add_receipt(headers: &mut HeaderMap, receipt: &Receipt) {
    let mut add = |name, value: Option<HeaderValue>| value.map(|value| headers.append(name, value));
    let cost = |cost: Usd| HeaderValue::from_str(cost.spelled(&mut [0; _])).ok();
    add(REQUEST_ID, HeaderValue::from_bytes(&receipt.request_id.spelled()).ok());
    add(COMPUTE, receipt.compute.map(|compute| HeaderValue::from_static(compute.as_str())));
    add(TIER, receipt.tier.map(|tier| HeaderValue::from_static(tier.as_str())));
    add(OUTCOME, Some(HeaderValue::from_static(receipt.outcome.as_str())));
    add(REASON, receipt.reason.map(HeaderValue::from_static));
    add(COST, receipt.cost.and_then(cost));
}

/// A reply's bytes, which tell their connection whether they are being read.
pub(crate) struct Body {
    content: Payload,
    exchange: Exchange,
}

impl Body {
    pub(crate) fn new(content: Payload, mut exchange: Exchange) -> Self {
        exchange.set_unread(true);
        Self { content, exchange }
    }
}

impl http_body::Body for Body {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let frame = match &mut self.content {
            Payload::Events(events) => Pin::new(events).poll_frame(context),
            Payload::File(left, pieces) => pieces.poll_next_unpin(context).map(|piece| {
                *left = left.saturating_sub(piece.as_ref()?.len() as u64);
                Some(Ok(Frame::data(piece?)))
            }),
            Payload::Whole(rest) if rest.is_empty() => Poll::Ready(None),
            Payload::Whole(rest) => {
                Poll::Ready(Some(Ok(Frame::data(rest.split_to(rest.len().min(PIECE_BYTES))))))
            }
        };
        self.exchange.set_unread(frame.is_ready());
        frame
    }

    fn is_end_stream(&self) -> bool {
        matches!(&self.content, Payload::Whole(rest) if rest.is_empty())
    }

    fn size_hint(&self) -> SizeHint {
        match &self.content {
            Payload::Whole(rest) => SizeHint::with_exact(rest.len() as u64),
            Payload::File(left, _) => SizeHint::with_exact(*left),
            Payload::Events(_) => SizeHint::new(),
        }
    }
}
