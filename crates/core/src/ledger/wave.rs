use std::sync::Arc;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use super::{Dispatch, Origin};
use crate::jobs::JobId;
use crate::{RequestId, Tally, Usd};

/// The open dispatches of one provider's batch. They are many, stay for hours and differ in little,
/// so only what charges them is kept of each.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenWave {
    /// What they share.
    common: Dispatch,
    /// Each one's job, what it reserved, and what its earlier attempts cost.
    items: HashMap<RequestId, (JobId, Usd, Usd)>,
}

impl OpenWave {
    pub(super) fn like(first: &Dispatch) -> Self {
        let origin =
            Origin { end_user_id: None, record_ids: Vec::new(), ..Origin::clone(&first.origin) };
        let common =
            Dispatch { origin: Arc::new(origin), tally: Tally::default(), ..first.clone() };
        Self { common, items: HashMap::new() }
    }

    pub(super) fn add(&mut self, job: JobId, dispatch: &Dispatch) {
        self.items
            .insert(dispatch.origin.request_id, (job, dispatch.reserved_usd, dispatch.spent_usd));
    }

    pub(super) fn remove(&mut self, request_id: RequestId) -> Option<Dispatch> {
        self.items.remove(&request_id).map(|item| self.dispatch(request_id, item))
    }

    /// How many are open.
    pub fn count(&self) -> usize {
        self.items.len()
    }

    /// Each that is open, without its end user, its records and its tally.
    pub fn dispatches(&self) -> impl Iterator<Item = Dispatch> {
        self.items.iter().map(|(request_id, item)| self.dispatch(*request_id, *item))
    }

    fn dispatch(
        &self,
        request_id: RequestId,
        (job, reserved_usd, spent_usd): (JobId, Usd, Usd),
    ) -> Dispatch {
        let origin = Origin { request_id, job_id: Some(job), ..Origin::clone(&self.common.origin) };
        Dispatch { origin: Arc::new(origin), reserved_usd, spent_usd, ..self.common.clone() }
    }
}
