//! Relays a stream by reads: whatever is ready goes out in one piece, and nothing waits for more.

use std::convert::Infallible;
use std::future::poll_fn;
use std::task::{Context, Poll, ready};
use std::{pin::Pin, time::Duration};

use bytes::{Bytes, BytesMut};
use doorman_core::ledger::Completion;
use doorman_core::{AnswerBody, ComputeTier};
use doorman_wire::{Expected, Stream, sse};
use http_body::{Body, Frame};
use tokio::time::{Instant, Sleep, sleep, timeout};

use crate::attempt::{Cleared, Sent};
use crate::tab::Tab;
use crate::{errand::Errand, fault::Fault, watch::Watch};

/// No more is read from the upstream while this much waits for the caller.
const MOST_WAITING_BYTES: usize = 32 << 10;

type Sending = Pin<Box<dyn Future<Output = Sent> + Send>>;

enum Source {
    Sending(Sending),
    Reading(AnswerBody),
    Ended(Option<Fault>),
}

pub(crate) struct Relay {
    source: Source,
    stream: Stream,
    waiting: BytesMut,
    last_sent: Instant,
    keep_alive: Pin<Box<Sleep>>,
    /// Gone once content has come.
    first_token: Option<Pin<Box<Sleep>>>,
    watch: Watch,
}

impl Relay {
    /// Holds the stream back until its first content or its first keep-alive, so that a failure
    /// before then can still go to the next candidate.
    pub(crate) async fn open(
        cleared: Cleared,
        expected: Box<Expected>,
        errand: &Errand<'_>,
        tab: &mut Tab,
    ) -> Result<Box<Self>, Fault> {
        let is_external = tab.meter().candidate.target.compute_tier == ComputeTier::External;
        let mut relay = Box::new(Self {
            source: Source::Sending(Box::pin(cleared.send())),
            stream: expected.stream(),
            waiting: BytesMut::new(),
            last_sent: Instant::now(),
            keep_alive: Box::pin(sleep(tab.desk.limits.keep_alive)),
            first_token: errand
                .permit
                .workflow
                .first_token_timeout
                .map(|most| Box::pin(sleep(most))),
            watch: Watch::new(&errand.permit.module_id, is_external),
        });
        poll_fn(|context| relay.poll_opened(context, tab)).await?;
        Ok(relay)
    }

    fn poll_opened(&mut self, context: &mut Context<'_>, tab: &mut Tab) -> Poll<Result<(), Fault>> {
        self.read_what_is_ready(context, tab);
        if self.stream.has_content() || self.waiting.len() >= MOST_WAITING_BYTES {
            return Poll::Ready(Ok(()));
        }
        match &mut self.source {
            Source::Ended(fault) => Poll::Ready(fault.take().map_or(Ok(()), Err)),
            _ => self.poll_keep_alive(context, tab).map(Ok),
        }
    }

    fn read_what_is_ready(&mut self, context: &mut Context<'_>, tab: &mut Tab) {
        while self.waiting.len() < MOST_WAITING_BYTES
            && let Poll::Ready(outcome) = self.poll_source(context, tab)
        {
            if let Err(fault) = outcome {
                self.source = Source::Ended(Some(fault));
            }
        }
        tab.meter().read(self.stream.reading());
        self.first_token.take_if(|_| self.stream.has_content());
        if self
            .first_token
            .as_mut()
            .is_some_and(|deadline| deadline.as_mut().poll(context).is_ready())
        {
            self.end(Fault::too_slow(tab.upstream()));
        }
    }

    /// Ends the stream, and with it the upstream call, unless it has ended.
    fn end(&mut self, fault: Fault) {
        if !matches!(self.source, Source::Ended(_)) {
            self.source = Source::Ended(Some(fault));
        }
    }

    /// Takes one step, if there is one to take.
    fn poll_source(&mut self, context: &mut Context<'_>, tab: &mut Tab) -> Poll<Result<(), Fault>> {
        match &mut self.source {
            Source::Ended(_) => return Poll::Pending,
            Source::Sending(sending) => {
                self.source =
                    Source::Reading(ready!(sending.as_mut().poll(context)).answer(tab.meter())?);
            }
            Source::Reading(body) => {
                let (stream, waiting) = (&mut self.stream, &mut self.waiting);
                let relayed = match ready!(body.as_mut().poll_frame(context)) {
                    Some(Ok(frame)) => {
                        stream.relay(&frame.into_data().unwrap_or_default(), waiting)
                    }
                    None => stream.end(waiting),
                    Some(Err(error)) => Ok(stream
                        .end(waiting)
                        .map_err(|_| Fault::of_exchange(tab.upstream(), error))?),
                };
                relayed.map_err(|fault| Fault::of_answer(tab.upstream(), fault))?;
                if stream.is_done()
                    && let Source::Reading(body) =
                        std::mem::replace(&mut self.source, Source::Ended(None))
                {
                    read_to_the_end(body, context);
                }
            }
        }
        Poll::Ready(Ok(()))
    }

    /// Ready, with a keep-alive waiting, once the caller has heard nothing for long enough.
    fn poll_keep_alive(&mut self, context: &mut Context<'_>, tab: &Tab) -> Poll<()> {
        loop {
            ready!(self.keep_alive.as_mut().poll(context));
            let due = self.last_sent + tab.desk.limits.keep_alive;
            if due <= Instant::now() {
                self.waiting.extend_from_slice(sse::KEEP_ALIVE);
                return Poll::Ready(());
            }
            self.keep_alive.as_mut().reset(due);
        }
    }
}

/// Lets the connection be used again, without keeping the caller waiting for it.
fn read_to_the_end(mut body: AnswerBody, context: &mut Context<'_>) {
    if body.as_mut().poll_frame(context).is_pending() {
        let end = async move { _ = poll_fn(|context| body.as_mut().poll_frame(context)).await };
        tokio::spawn(timeout(Duration::from_secs(1), end));
    }
}

/// A streamed answer: server-sent events, each whole. A failure is the last event, in the shape of
/// the API's errors. Dropping this cancels the upstream call.
pub struct Events {
    relay: Box<Relay>,
    /// Gone once the call is closed.
    tab: Option<Box<Tab>>,
}

impl Events {
    pub(crate) fn new(relay: Box<Relay>, tab: Box<Tab>) -> Self {
        Self { relay, tab: Some(tab) }
    }

    /// The next events, one or more.
    pub async fn next(&mut self) -> Option<Bytes> {
        poll_fn(|context| self.poll_next(context)).await
    }

    fn poll_next(&mut self, context: &mut Context<'_>) -> Poll<Option<Bytes>> {
        let (relay, Some(tab)) = (&mut self.relay, &mut self.tab) else { return Poll::Ready(None) };
        if let Poll::Ready(stop) = relay.watch.poll(&tab.desk, context) {
            relay.end(Fault::billable(stop));
        } else if relay.waiting.is_empty() {
            relay.read_what_is_ready(context, tab);
        }
        if let Source::Ended(fault) = &mut relay.source {
            let fault = fault.take();
            self.close(fault);
        } else if relay.waiting.is_empty() {
            ready!(relay.poll_keep_alive(context, tab));
        }
        self.relay.last_sent = Instant::now();
        Poll::Ready(Some(self.relay.waiting.split().freeze()).filter(|events| !events.is_empty()))
    }

    fn close(&mut self, fault: Option<Fault>) {
        let Some(mut tab) = self.tab.take() else { return };
        let Some(fault) = fault else {
            tab.close(Completion::Ok, None);
            return;
        };
        if fault.shows_illness(true) {
            tab.meter().berth.iter().for_each(|berth| _ = berth.fail());
        }
        self.relay.stream.fail(&fault.refusal, &mut self.relay.waiting);
        if self.relay.stream.has_content() {
            tab.close(Completion::Truncated, Some(fault.refusal));
        } else {
            tab.reject(fault);
        }
    }
}

impl Body for Events {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        self.poll_next(context).map(|events| events.map(|events| Ok(Frame::data(events))))
    }
}
