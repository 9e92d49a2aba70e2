//! An upstream's `lifecycle` and `queue`, as they are written.

use std::{collections::BTreeMap, num::NonZeroU32, path::PathBuf};

use serde::Deserialize;

use super::{Command, Text, Wait};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lifecycle {
    pub(crate) driver: Driver,
    pub(crate) start_timeout: Option<Wait>,
    pub(crate) idle: Option<Wait>,
    pub(crate) max_lifetime: Option<Wait>,
    pub(crate) outlives_shutdown: Option<bool>,

    pub(crate) start: Option<Command>,
    pub(crate) stop: Option<Command>,
    pub(crate) status: Option<Command>,
    pub(crate) env: Option<BTreeMap<String, String>>,
    pub(crate) inherit: Option<Vec<String>>,

    pub(crate) namespace: Option<Text>,
    pub(crate) deployment: Option<Text>,
    pub(crate) statefulset: Option<Text>,
    pub(crate) pods: Option<NonZeroU32>,
    pub(crate) api_server: Option<Text>,
    pub(crate) token_file: Option<PathBuf>,
    pub(crate) ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Driver {
    Process,
    Command,
    Kubernetes,
}

#[derive(Default, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Queue {
    pub(crate) length: Option<u32>,
    pub(crate) wait: Option<Wait>,
}
