//! Turns an HTTP response into an [`Answer`].

use std::task::{Context, Poll, ready};
use std::{pin::Pin, sync::Arc, time::Duration};

use bytes::Bytes;
use doorman_core::{Answer, Credential, SendError};
use http::{HeaderMap, HeaderName, Response};
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use jiff::{Timestamp, fmt::rfc2822::DateTimeParser};

use crate::connection::{Connection, unwoken};
use crate::{mask::Mask, pool::Pool};

const REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
const ANTHROPIC_REQUEST_ID: HeaderName = HeaderName::from_static("request-id");
const GEMINI_TIER: HeaderName = HeaderName::from_static("x-gemini-service-tier");
const SPILLED_FROM: HeaderName = HeaderName::from_static("x-ms-spillover-from-deployment");
const MAX_REQUEST_ID_BYTES: usize = 128;

pub(crate) fn answer(
    response: Response<Incoming>,
    connection: Box<Connection>,
    pool: Arc<Pool>,
    credential: Option<Arc<Credential>>,
) -> Answer {
    let (head, incoming) = response.into_parts();
    let is_error = !head.status.is_success();
    let mask = credential.map(|credential| Mask::new(credential, is_error));
    let text = |name| head.headers.get(name)?.to_str().ok();
    let request_id = text(REQUEST_ID).or_else(|| text(ANTHROPIC_REQUEST_ID)).filter(|id| {
        id.len() <= MAX_REQUEST_ID_BYTES && !mask.as_ref().is_some_and(|mask| mask.is_in(id))
    });
    Answer {
        status: head.status.as_u16(),
        request_id: request_id.map(Into::into),
        retry_after: is_error.then(|| retry_after(&head.headers)).flatten(),
        has_spilled: !is_error && head.headers.contains_key(SPILLED_FROM),
        service_tier: text(GEMINI_TIER).map(str::to_ascii_lowercase),
        body: Box::pin(AnswerBody { incoming, connection: Some(connection), pool, mask }),
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name| text(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = DateTimeParser::new().parse_timestamp(text("retry-after")?).ok()?;
        Some(date.duration_since(Timestamp::now()).as_secs_f64().max(0.0))
    };
    let seconds = number("retry-after-ms")
        .map(|ms| ms / 1000.0)
        .or(number("retry-after"))
        .or_else(until_date)?;
    Duration::try_from_secs_f64(seconds).ok()
}

/// Returns its connection to the pool when read to the end, and closes it when dropped earlier.
struct AnswerBody {
    incoming: Incoming,
    connection: Option<Box<Connection>>,
    pool: Arc<Pool>,
    mask: Option<Mask>,
}

impl AnswerBody {
    fn poll_read(&mut self, context: &mut Context<'_>) -> Poll<Result<Option<Bytes>, SendError>> {
        let Some(connection) = &mut self.connection else { return Poll::Ready(Ok(None)) };
        let mut frame = Pin::new(&mut self.incoming).poll_frame(&mut unwoken());
        if frame.is_pending() {
            connection.drive(context);
            frame = Pin::new(&mut self.incoming).poll_frame(&mut unwoken());
        }
        Poll::Ready(match frame {
            Poll::Pending => Err(ready!(connection.poll_silence(context))),
            Poll::Ready(Some(Err(_))) => Err(SendError::Broken),
            Poll::Ready(Some(Ok(frame))) => {
                connection.note_activity();
                Ok(Some(frame.into_data().unwrap_or_default()))
            }
            Poll::Ready(None) => {
                self.connection.take().into_iter().for_each(|connection| self.pool.put(connection));
                Ok(None)
            }
        })
    }
}

impl Body for AnswerBody {
    type Data = Bytes;
    type Error = SendError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, SendError>>> {
        let data = match (ready!(self.poll_read(context))?, &mut self.mask) {
            (Some(read), Some(mask)) => Some(mask.pass(read)),
            (Some(read), None) => Some(read),
            (None, mask) => mask.take().map(Mask::rest).filter(|rest| !rest.is_empty()),
        };
        Poll::Ready(data.map(|data| Ok(Frame::data(data))))
    }

    fn size_hint(&self) -> SizeHint {
        let mut hint = SizeHint::new();
        hint.set_lower(self.incoming.size_hint().lower());
        hint
    }
}
