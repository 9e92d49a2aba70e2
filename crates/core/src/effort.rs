use serde::Deserialize;

/// How hard a model is to think, least first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(missing_docs, reason = "these are the providers' own words")]
pub enum Effort {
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

    /// The one that an API calls `name`.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|(_, own, _)| name == *own).map(|(effort, ..)| effort)
    }

    /// The one that a budget of thinking tokens amounts to.
    pub fn of_budget(tokens: u64) -> Self {
        [Self::Low, Self::Medium]
            .into_iter()
            .find(|one| tokens <= 2 * one.budget())
            .unwrap_or(Self::High)
    }

    /// What the APIs call it.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// In tokens, for models that think by a budget.
    pub fn budget(self) -> u64 {
        Self::ALL[self as usize].2
    }
}
