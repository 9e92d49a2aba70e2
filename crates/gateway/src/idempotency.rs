//! A repeated `Idempotency-Key` never runs or bills twice.
//!
//! That a key was used is kept in the store, and so outlasts a crash. Answers are kept in memory
//! only, so that no content is written to disk.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use doorman_core::{Claim, Claims, Code, ModuleId, Refusal, RequestId, ledger::Origin};
use jiff::Timestamp;
use parking_lot::Mutex;

const KEYS_LAST: Duration = Duration::from_hours(24);
const ANSWERS_LAST: Duration = Duration::from_hours(1);
const MOST_ANSWER_BYTES: usize = 64 << 20;

pub(crate) struct Idempotency {
    pub(crate) claims: Arc<dyn Claims>,
    recent: Mutex<Recent>,
}

#[derive(Default)]
struct Recent {
    running: HashSet<RequestId>,
    answers: HashMap<RequestId, Bytes>,
    oldest_first: VecDeque<(Instant, RequestId)>,
    bytes: usize,
}

/// `kind` keeps a call from passing for a job with the same body.
pub(crate) fn claim(
    (module, key): (&ModuleId, &str),
    (kind, body): (&str, &[u8]),
    origin: &Origin,
    (now, lasts): (Timestamp, Duration),
) -> Claim {
    let Origin { request_id, route, ref workflow, ref end_user_id, requested_gateway_tier, .. } =
        *origin;
    let intent =
        format!("\0{kind} {route:?} {workflow:?} {end_user_id:?} {requested_gateway_tier:?}\0");
    // The key salts the request's hash, so that the store cannot confirm a guess at a prompt.
    let mut hasher = blake3::Hasher::new();
    hasher.update(module.as_str().as_bytes()).update(b"\0").update(key.as_bytes());
    Claim {
        key: hasher.finalize().into(),
        request: hasher.update(intent.as_bytes()).update(body).finalize().into(),
        request_id,
        expires_at: now.checked_add(lasts).unwrap_or(now),
    }
}

fn conflict(earlier: RequestId, what: &str) -> Refusal {
    Refusal::new(
        Code::IdempotencyConflict,
        format!("The call {earlier} has this Idempotency-Key, and {what}."),
    )
}

pub(crate) fn another_request(earlier: RequestId) -> Refusal {
    conflict(earlier, "another body or intent; use a new key for a new request")
}

impl Idempotency {
    pub(crate) fn new(claims: Arc<dyn Claims>) -> Self {
        Self { claims, recent: Mutex::default() }
    }

    /// Notes a call as running. It must be followed by [`Idempotency::end`].
    pub(crate) fn begin(
        &self,
        module: &ModuleId,
        key: &str,
        body: &[u8],
        origin: &Origin,
        now: Timestamp,
    ) -> Claim {
        self.recent.lock().running.insert(origin.request_id);
        claim((module, key), ("call", body), origin, (now, KEYS_LAST))
    }

    /// Takes the key for this call, or gives the earlier call that has it and that call's answer.
    pub(crate) async fn take(
        &self,
        claim: &Claim,
        now: Timestamp,
    ) -> Result<Option<(RequestId, Bytes)>, Refusal> {
        let soon = Duration::from_secs(1);
        let unsure = |_| {
            Refusal::new(
                Code::Overloaded,
                "The store cannot tell whether this Idempotency-Key was used.",
            )
            .retry_after(soon)
        };
        let Some(earlier) = self.claims.claim(claim, now).await.map_err(unsure)? else {
            return Ok(None);
        };
        let (id, recent) = (earlier.request_id, self.recent.lock());
        match recent.answers.get(&id) {
            _ if earlier.request != claim.request => Err(another_request(id)),
            Some(answer) => Ok(Some((id, answer.clone()))),
            None if recent.running.contains(&id) => {
                Err(conflict(id, "is still running").retry_after(soon))
            }
            None => Err(conflict(
                id,
                "has run. Its answer is not kept, so use a new key to run it again",
            )),
        }
    }

    pub(crate) fn keep_answer(&self, claim: &Claim, answer: &[u8]) {
        let mut recent = self.recent.lock();
        // A copy, so that it does not count against the memory for open calls.
        recent.answers.insert(claim.request_id, Bytes::copy_from_slice(answer));
        recent.oldest_first.push_back((Instant::now(), claim.request_id));
        recent.bytes += answer.len();
        recent.forget_old_answers();
    }

    pub(crate) fn forget_old_answers(&self) {
        self.recent.lock().forget_old_answers();
    }

    /// Frees the key of a call that did not run. If the store fails, it stays taken, which is safe.
    pub(crate) fn release(&self, claim: &Claim) -> impl Future<Output = ()> + use<> {
        let (claims, claim) = (self.claims.clone(), claim.clone());
        async move { _ = claims.release(&claim).await }
    }

    pub(crate) fn end(&self, claim: &Claim) {
        self.recent.lock().running.remove(&claim.request_id);
    }
}

impl Recent {
    fn forget_old_answers(&mut self) {
        while let Some((_, id)) = self.oldest_first.pop_front_if(|(kept, _)| {
            self.bytes > MOST_ANSWER_BYTES || kept.elapsed() > ANSWERS_LAST
        }) {
            self.bytes -= self.answers.remove(&id).map_or(0, |answer| answer.len());
        }
    }
}
