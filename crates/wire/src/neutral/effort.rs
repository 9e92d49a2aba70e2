//! How hard a model is to think.

use crate::json::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    const ALL: [(Self, &str, u64); 7] = [
        (Self::None, "none", 0),
        (Self::Minimal, "minimal", 1024),
        (Self::Low, "low", 2048),
        (Self::Medium, "medium", 8192),
        (Self::High, "high", 24576),
        (Self::Xhigh, "xhigh", 24576),
        (Self::Max, "max", 24576),
    ];

    pub(crate) fn named(name: Value<'_>) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, own, _)| name.text() == *own).map(|(effort, ..)| effort)
    }

    pub(crate) fn of_budget(tokens: u64) -> Self {
        [Self::Low, Self::Medium]
            .into_iter()
            .find(|one| tokens <= 2 * one.budget())
            .unwrap_or(Self::High)
    }

    pub(crate) fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// In tokens, for models that think by a budget.
    pub(crate) fn budget(self) -> u64 {
        Self::ALL[self as usize].2
    }
}
