//! Conversations that a provider holds. Its later answers can name placeholders from turns that the
//! caller no longer sends, so their table is kept, sealed, for as long as the conversation lasts.

use doorman_core::{Code, Format, Refusal};
use doorman_wire::{Conversation, InputTokens};
use jiff::Timestamp;

use crate::{errand::Errand, parcel::Parcel};

/// Whether the provider will hold the answer to `parcel` for a next turn.
pub(crate) fn is_held(errand: &Errand<'_>, parcel: &Parcel) -> bool {
    errand.permit.workflow.conversations.is_some()
        && (errand.request.format, parcel.format) == (Format::Responses, Format::Responses)
        && !errand.request.declines_storing()
}

/// Keeps what the next turn will need.
pub(crate) async fn keep(errand: &Errand<'_>, parcel: &Parcel) -> Result<Conversation, Refusal> {
    let (desk, module) = (errand.desk, &errand.permit.module_id);
    let lifetime = errand.permit.workflow.conversations.unwrap_or_default();
    let expires_at = desk.clock.now().checked_add(lifetime).unwrap_or(Timestamp::MAX);
    let mut table = None;
    if let Some(originals) = parcel.scrubbing.as_ref().and_then(|done| done.originals.as_ref()) {
        // Turns that add no placeholder share one row.
        let sealed = desk.seals.seal(module, &originals.export());
        let id = table.insert(desk.seals.tag(module, &sealed));
        desk.conversations.keep_table(id, &sealed, expires_at).await.map_err(|_| store_down())?;
    }
    let most_tokens = match errand.hosted_tools {
        Some(_) => u64::MAX,
        None => parcel.worst_case.input.saturating_add(parcel.worst_case.output),
    };
    Ok(Conversation {
        expires_at: expires_at.as_second(),
        most_tokens: most_tokens.min(InputTokens::LARGEST_CONTEXT),
        table,
    })
}

/// The table of the turns so far.
pub(crate) async fn recall(errand: &Errand<'_>, table: [u8; 16]) -> Result<Vec<u8>, Refusal> {
    let sealed = errand.desk.conversations.table(&table).await.map_err(|_| store_down())?;
    sealed
        .and_then(|sealed| errand.desk.seals.open(&errand.permit.module_id, &sealed))
        .ok_or_else(expired)
}

pub(crate) fn expired() -> Refusal {
    let message =
        "This conversation has expired. Send all of it again, with no `previous_response_id`.";
    Refusal::new(Code::NotFound, message).because("conversation_expired")
}

fn store_down() -> Refusal {
    Refusal::new(
        Code::Overloaded,
        "The store, which keeps this conversation's placeholders, cannot be used.",
    )
}
