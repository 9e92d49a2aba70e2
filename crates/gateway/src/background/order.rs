//! A call as its job keeps it.

use std::sync::Arc;

use bytes::Bytes;
use doorman_core::{Code, Edition, Format, KeyId, Refusal};
use doorman_wire::Request;
use serde::{Deserialize, Serialize};

use crate::Intent;

pub(super) struct Order {
    pub(super) key: KeyId,
    pub(super) format: Format,
    pub(super) edition: Option<Arc<Edition>>,
    /// What its headers said.
    pub(super) intent: Intent,
    pub(super) body: Bytes,
}

/// The stored form. `postcard` has no schema evolution, so a change is a new variant.
#[derive(Serialize, Deserialize)]
enum Kept<'a> {
    V1 {
        key: &'a str,
        route: &'a str,
        edition: Option<(&'a str, Vec<&'a str>)>,
        intent: [Option<&'a str>; 5],
        #[serde(with = "serde_bytes")]
        body: &'a [u8],
    },
}

pub(super) fn unreadable() -> Refusal {
    let message = "What was stored of this job cannot be opened with this deployment's keys.";
    Refusal::new(Code::NotFound, message)
}

impl Order {
    pub(super) fn kept(&self) -> Vec<u8> {
        let Intent { module, workflow, tier, record_ids, end_user, idempotency_key: _ } =
            &self.intent;
        let edition = self.edition.as_deref();
        let kept = Kept::V1 {
            key: self.key.as_str(),
            route: self.format.as_str(),
            edition: edition
                .map(|one| (one.version(), one.betas().iter().map(String::as_str).collect())),
            intent: [module, workflow, tier, record_ids, end_user].map(Option::as_deref),
            body: &self.body,
        };
        postcard::to_stdvec(&kept).expect("writing to memory cannot fail")
    }

    pub(super) fn read(kept: &Bytes) -> Option<Self> {
        let Kept::V1 { key, route, edition, intent, body } = postcard::from_bytes(kept).ok()?;
        let [module, workflow, tier, record_ids, end_user] =
            intent.map(|said| said.map(Into::into));
        Some(Self {
            key: key.into(),
            format: Format::ROUTES.into_iter().find(|format| format.as_str() == route)?,
            edition: edition.map(|(version, betas)| Arc::new(Edition::new(Some(version), betas))),
            intent: Intent { module, workflow, tier, record_ids, end_user, idempotency_key: None },
            body: kept.slice_ref(body),
        })
    }

    pub(super) fn request(&self) -> Result<Request<'_>, Refusal> {
        let mut request = Request::read(self.format, &self.body)?;
        request.edition = self.edition.clone();
        Ok(request)
    }
}
