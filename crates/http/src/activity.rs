//! Tells a connection that is waiting for its model from one that is waiting for its caller.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counters that one coarse timer per connection reads, so that no request needs a timer.
#[derive(Default)]
pub(crate) struct Activity {
    /// Grows whenever anything moves.
    steps: AtomicUsize,
    open_requests: AtomicUsize,
    /// Replies that have given bytes and have not been asked for more.
    unread_replies: AtomicUsize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum WaitingFor {
    FirstRequest,
    NextRequest,
    Gateway,
    CallerToRead,
}

impl Activity {
    pub(crate) fn steps(&self) -> usize {
        self.steps.load(Relaxed)
    }

    pub(crate) fn waiting_for(&self) -> WaitingFor {
        match (self.steps(), self.open_requests.load(Relaxed), self.unread_replies.load(Relaxed)) {
            (0, ..) => WaitingFor::FirstRequest,
            (_, 0, _) => WaitingFor::NextRequest,
            (.., 0) => WaitingFor::Gateway,
            _ => WaitingFor::CallerToRead,
        }
    }
}

/// One request, from its head until its reply is handed over.
pub(crate) struct Exchange {
    activity: Arc<Activity>,
    is_unread: bool,
}

impl Exchange {
    pub(crate) fn begin(activity: Arc<Activity>) -> Self {
        activity.steps.fetch_add(1, Relaxed);
        activity.open_requests.fetch_add(1, Relaxed);
        Self { activity, is_unread: false }
    }

    /// Notes whether the reply has just given bytes.
    pub(crate) fn set_unread(&mut self, is_unread: bool) {
        match (std::mem::replace(&mut self.is_unread, is_unread), is_unread) {
            (false, true) => _ = self.activity.unread_replies.fetch_add(1, Relaxed),
            (true, false) => _ = self.activity.unread_replies.fetch_sub(1, Relaxed),
            _ => {}
        }
        if is_unread {
            self.activity.steps.fetch_add(1, Relaxed);
        }
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.set_unread(false);
        self.activity.open_requests.fetch_sub(1, Relaxed);
    }
}
