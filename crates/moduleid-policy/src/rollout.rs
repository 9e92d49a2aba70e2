//! Introducing a workflow's tiers to some end users first.

use doorman_core::Percent;
use doorman_core::ledger::RolloutMode;
use serde::Deserialize;

/// A mode, and the share of end users that it applies to.
#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rollout {
    /// What the cohort gets.
    pub mode: RolloutMode,
    /// How large the cohort is. By default it is everyone.
    pub percent: Option<Percent>,
}

/// Where one call falls in a rollout.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Placement {
    /// What it gets.
    pub mode: RolloutMode,
    /// Whether its end user is in the cohort.
    pub is_in_cohort: bool,
}

impl Rollout {
    /// The same user always falls the same way, and stays in the cohort as it grows.
    pub(crate) fn place(&self, module: &str, user: &str) -> Placement {
        let hash = blake3::Hasher::new()
            .update(module.as_bytes())
            .update(b"\0")
            .update(user.as_bytes())
            .finalize();
        let [a, b, c, d, ..] = *hash.as_bytes();
        let is_in_cohort = u64::from(u32::from_le_bytes([a, b, c, d]) % 100)
            < self.percent.unwrap_or(Percent::ALL).get();
        let mode = match self.mode {
            mode if is_in_cohort => mode,
            // Enforcing for some means that the rest are the control.
            RolloutMode::Enforce => RolloutMode::Shadow,
            RolloutMode::Shadow | RolloutMode::DryRun => RolloutMode::Enforce,
        };
        Placement { mode, is_in_cohort }
    }
}
