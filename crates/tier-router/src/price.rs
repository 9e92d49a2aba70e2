use doorman_core::{Usage, Usd};

/// What a million tokens cost.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq)]
pub struct Price {
    /// Input that touches no cache.
    pub input: Usd,
    /// Output, reasoning included.
    pub output: Usd,
    /// Input read from the provider's cache.
    pub cache_read: Usd,
    /// Input written to it.
    pub cache_write: Usd,
}

impl Price {
    /// Prices each token once, and rounds the total up to a picodollar.
    pub fn of(&self, usage: Usage) -> Usd {
        let plain = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        let lines = [
            (plain, self.input),
            (usage.cache_read, self.cache_read),
            (usage.cache_write, self.cache_write),
            (usage.output, self.output),
        ];
        let amounts = lines.map(|(tokens, rate)| rate.picos().saturating_mul(tokens.into()));
        Usd::from_picos(amounts.into_iter().fold(0, u128::saturating_add).div_ceil(1_000_000))
    }

    /// The most that so many tokens can cost, however they are cached.
    pub fn ceiling(&self, Usage { input, output, .. }: Usage) -> Usd {
        let dearest = self.input.max(self.cache_read).max(self.cache_write);
        Self { input: dearest, ..*self }.of(Usage::new(input, output))
    }
}
