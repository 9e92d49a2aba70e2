use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use bytes::{Bytes, buf::Chain};
use doorman_core::{Departure, SendError};
use http::{Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use tokio::time::{Instant, Sleep, sleep};

use crate::{dial::Socket, outlet::Outlet};

type Body = Full<Chain<Chain<Bytes, Bytes>, Bytes>>;
pub(crate) type Outgoing = Request<Body>;

/// One HTTP/1.1 connection, which moves only while its holder drives it.
pub(crate) struct Connection {
    sender: http1::SendRequest<Body>,
    /// Gone once the socket is closed.
    driver: Option<http1::Connection<TokioIo<Outlet>, Body>>,
    is_flushed: Arc<AtomicBool>,
    timeout: Duration,
    last_active: Instant,
    /// Set again only when it rings, so that a busy connection never touches the timer wheel.
    alarm: Pin<Box<Sleep>>,
}

pub(crate) enum Unanswered {
    /// The connection had closed, and not a byte was written.
    Unsent(Box<Outgoing>),
    Failed(SendError),
}

impl Connection {
    pub(crate) async fn over(socket: Socket, timeout: Duration) -> Result<Box<Self>, SendError> {
        let is_flushed = Arc::<AtomicBool>::default();
        let handshake =
            http1::handshake(TokioIo::new(Outlet::new(socket, is_flushed.clone()))).await;
        let (sender, driver) =
            handshake.map_err(|error| SendError::Unreachable(error.to_string()))?;
        let alarm = Box::pin(sleep(timeout));
        Ok(Box::new(Self {
            sender,
            driver: Some(driver),
            is_flushed,
            timeout,
            last_active: Instant::now(),
            alarm,
        }))
    }

    /// Sends `request` and waits for the head of the response.
    pub(crate) async fn exchange(
        &mut self,
        request: Outgoing,
        departure: &Departure,
    ) -> Result<Response<Incoming>, Unanswered> {
        self.note_activity();
        self.is_flushed.store(false, Relaxed);
        let mut response = pin!(self.sender.try_send_request(request));
        let outcome = poll_fn(|context| {
            self.drive(context);
            if self.is_flushed.load(Relaxed) {
                departure.mark();
            }
            match response.as_mut().poll(&mut unwoken()) {
                Poll::Ready(outcome) => Poll::Ready(Ok(outcome)),
                Poll::Pending => self.poll_silence(context).map(Err),
            }
        });
        outcome.await.map_err(Unanswered::Failed)?.map_err(|mut error| match error.take_message() {
            Some(request) => Unanswered::Unsent(Box::new(request)),
            None => Unanswered::Failed(SendError::Broken),
        })
    }

    /// Reads and writes what the socket allows.
    pub(crate) fn drive(&mut self, context: &mut Context<'_>) {
        // Its outcome reaches the response or the body that is waiting.
        self.driver.take_if(|driver| Pin::new(driver).poll(context).is_ready());
    }

    /// Whether it can take a request. Notices if the upstream has closed it.
    pub(crate) fn is_ready(&mut self) -> bool {
        self.drive(&mut unwoken());
        self.driver.is_some() && self.sender.is_ready()
    }

    pub(crate) fn note_activity(&mut self) {
        self.last_active = Instant::now();
    }

    pub(crate) fn idle_time(&self) -> Duration {
        self.last_active.elapsed()
    }

    /// Ready once the upstream has been silent for its whole timeout.
    pub(crate) fn poll_silence(&mut self, context: &mut Context<'_>) -> Poll<SendError> {
        while self.alarm.as_mut().poll(context).is_ready() {
            if self.idle_time() >= self.timeout {
                return Poll::Ready(SendError::TimedOut);
            }
            self.alarm.as_mut().reset(self.last_active + self.timeout);
        }
        Poll::Pending
    }
}

/// For polling what only [`Connection::drive`] can move. A real waker would have the task wake
/// itself, and be polled once more for nothing.
pub(crate) fn unwoken() -> Context<'static> {
    Context::from_waker(Waker::noop())
}
