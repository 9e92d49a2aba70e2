use std::{sync::Arc, sync::Once, time::Duration};

use parking_lot::Mutex;

use crate::connection::Connection;

/// Below the idle limit of common load balancers, which is a minute.
const MAX_IDLE: Duration = Duration::from_secs(45);
const SWEEP_EVERY: Duration = Duration::from_secs(5);

/// The idle connections to one upstream, the most recently used on top.
pub(crate) struct Pool {
    #[expect(
        clippy::vec_box,
        reason = "a connection is large, and moves in and out with each call"
    )]
    idle: Mutex<Vec<Box<Connection>>>,
    sweeper: Once,
}

impl Pool {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { idle: Mutex::default(), sweeper: Once::new() })
    }

    pub(crate) fn take(&self) -> Option<Box<Connection>> {
        std::iter::from_fn(|| self.idle.lock().pop())
            .find_map(|mut idle| idle.is_ready().then_some(idle))
    }

    pub(crate) fn put(self: &Arc<Self>, connection: Box<Connection>) {
        self.idle.lock().push(connection);
        self.sweeper.call_once(|| self.start_sweeping());
    }

    fn start_sweeping(self: &Arc<Self>) {
        let pool = Arc::downgrade(self);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP_EVERY).await;
                let Some(pool) = pool.upgrade() else { return };
                pool.idle.lock().retain_mut(|idle| idle.idle_time() < MAX_IDLE && idle.is_ready());
            }
        });
    }
}
