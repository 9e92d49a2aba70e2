//! The gateway's side of scrubbing.

use std::sync::Arc;

use doorman_core::ledger::Origin;
use doorman_core::{Code, Outbound, Refusal, Sanitizer, Scrubbed, Scrubbing};
use doorman_moduleid_policy::Permit;

/// Scanning more than this would keep the other calls on this thread waiting.
const MOST_BYTES_SCANNED_IN_PLACE: usize = 512 << 10;

/// Scrubs `request` if its upstream needs that, and says what was done.
pub(crate) async fn pass(
    sanitizer: &Arc<dyn Sanitizer>,
    permit: &Permit<'_>,
    request: Box<Outbound>,
) -> Result<(Scrubbed<Outbound>, Option<Scrubbing>), Refusal> {
    if request.body.size() <= MOST_BYTES_SCANNED_IN_PLACE || !request.upstream.is_scrubbed() {
        return Scrubbed::by(&**sanitizer, request, &permit.module_id, &permit.workflow.leeway);
    }
    let (sanitizer, module, leeway) =
        (sanitizer.clone(), permit.module_id.clone(), permit.workflow.leeway.clone());
    let scrub =
        tokio::task::spawn_blocking(move || Scrubbed::by(&*sanitizer, request, &module, &leeway));
    scrub
        .await
        .map_err(|_| Refusal::new(Code::UnscannableContent, "The request could not be scanned."))?
}

/// The ledger cannot be erased, so an id that is itself personal data goes in as a keyed hash.
pub(crate) fn conceal_ids(sanitizer: &dyn Sanitizer, origin: &mut Origin) {
    for id in origin.end_user_id.iter_mut().chain(&mut origin.record_ids) {
        if let Some(hash) = sanitizer.conceal(id) {
            *id = hash;
        }
    }
}
