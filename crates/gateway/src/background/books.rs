//! Closes each run exactly once, in the store and in the ledger, wherever a crash comes between them.

use std::collections::HashMap;

use doorman_core::jobs::{Job, JobQuery, JobState};
use doorman_core::ledger::{Call, Dispatch, History};
use doorman_core::{ComputeTier, Name, Owner, RequestId, StoreError, Usd, utc_day};
use doorman_moduleid_policy::Funds;
use parking_lot::Mutex;

use super::closing::{Closing, Dispatched, Run};
use super::{Background, persist};

const JOBS_AT_ONCE: usize = 512;

/// The open dispatches that no tab stands for: those in waves, and those from before the start.
#[derive(Default)]
pub(super) struct Books(Mutex<HashMap<RequestId, Box<Open>>>);

struct Open {
    funds: Funds,
    upstream: Name,
    /// What its run's earlier attempts cost, which has been charged.
    spent: Usd,
}

impl Books {
    pub(super) fn hold(&self, dispatch: &Dispatch, funds: Funds) {
        let open = Open {
            funds,
            upstream: dispatch.target.selected_provider.clone(),
            spent: dispatch.spent_usd,
        };
        self.0.lock().insert(dispatch.origin.request_id, Box::new(open));
    }

    pub(super) fn len(&self) -> usize {
        self.0.lock().len()
    }
}

impl Background {
    pub(super) async fn close(&self, closings: Vec<Closing>) {
        let (outcomes, entries): (Vec<_>, Vec<_>) =
            closings.into_iter().map(|one| (one.outcome, one.entry)).unzip();
        if !outcomes.is_empty() {
            persist(|| self.queue.settle(&outcomes)).await;
        }
        for (call, dispatched) in entries.into_iter().flatten() {
            self.record(call, dispatched);
        }
    }

    fn record(&self, call: Call, dispatched: Dispatched) {
        if dispatched == Dispatched::OnTheBooks {
            // Its dispatch was never written, or the ledger has closed it already.
            let Some(open) = self.books.0.lock().remove(&call.origin.request_id) else { return };
            let (cost, today) =
                (call.settled_cost_usd - open.spent, utc_day(self.desk.clock.now()));
            let line = open.funds.funding.budget;
            open.funds.settle(cost, line, || today);
            self.desk.quotas.budgets.spend(Owner::Upstream(open.upstream), cost, today);
        }
        self.desk.record(call, dispatched != Dispatched::Never);
    }

    /// Holds again what the jobs' open dispatches reserved, closes those that no wave will, and
    /// takes back every lease.
    pub(super) async fn recover(&self) -> Result<(), StoreError> {
        let History { open_calls, open_waves, .. } = self.desk.ledger.history();
        self.reopen_all(open_calls.into_values()).await?;
        for wave in open_waves.into_values() {
            self.reopen_all(wave.dispatches().collect::<Vec<_>>()).await?;
        }
        self.queue.store().take_back(self.desk.clock.now()).await
    }

    async fn reopen_all(&self, open: impl IntoIterator<Item = Dispatch>) -> Result<(), StoreError> {
        let open =
            open.into_iter().filter_map(|dispatch| Some((dispatch.origin.job_id?, dispatch)));
        let mut open: Vec<_> = open.collect();
        open.sort_by_key(|(id, _)| *id);
        for open in open.chunks(JOBS_AT_ONCE) {
            let ids: Vec<_> = open.iter().map(|(id, _)| *id).collect();
            let jobs = self.queue.store().jobs(JobQuery::Ids(&ids), ids.len()).await?;
            let mut closings = Vec::new();
            for (id, dispatch) in open {
                self.books
                    .hold(dispatch, self.desk.quotas.fund_again(dispatch, self.desk.clock.now()));
                let job =
                    jobs.binary_search_by_key(id, |job| job.id).ok().map(|index| &jobs[index]);
                closings.extend(self.reopen(dispatch, job));
            }
            self.close(closings).await;
        }
        Ok(())
    }

    fn reopen(&self, dispatch: &Dispatch, job: Option<&Job>) -> Option<Closing> {
        let request_id = dispatch.origin.request_id;
        match job
            .filter(|job| job.progress.request_id == request_id && !job.progress.state.has_ended())
        {
            Some(job) if job.progress.state == JobState::Submitted => None,
            Some(job) => {
                let run = Run::untimed(interrupted(dispatch), Dispatched::OnTheBooks);
                Some(Closing::interrupted(job.clone(), run))
            }
            None => {
                let kept = job.and_then(|job| {
                    serde_json::from_str::<Call>(job.progress.record.as_ref()?).ok()
                });
                let kept = kept.filter(|call| call.origin.request_id == request_id);
                self.record(kept.unwrap_or_else(|| interrupted(dispatch)), Dispatched::OnTheBooks);
                None
            }
        }
    }
}

/// The job runs again, and only a provider charges for the run that was lost.
fn interrupted(dispatch: &Dispatch) -> Call {
    let call = Call::interrupted(dispatch.clone());
    match dispatch.target.compute_tier {
        ComputeTier::External => call,
        _ => Call { settled_cost_usd: dispatch.spent_usd, cost_basis: None, ..call },
    }
}
