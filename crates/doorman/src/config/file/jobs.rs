//! Background work and webhooks, as they are written.

use std::{num::NonZeroU32, path::PathBuf};

use serde::Deserialize;

use super::{Text, Wait};

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Jobs {
    pub(crate) gather: Option<Wait>,
    pub(crate) poll: Option<Wait>,
    pub(crate) keep: Option<Wait>,
    pub(crate) in_batches: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    pub(crate) url: Text,
    pub(crate) credential: Text,
    pub(crate) ca_file: Option<PathBuf>,
}
