use doorman_core::{Usage, Usd};
use serde::{Deserialize, Serialize};

/// What a million tokens cost.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// Input that touches no cache.
    pub input: Usd,
    /// Output.
    pub output: Usd,
    /// Input read from the provider's cache, if that differs.
    pub cache_read: Option<Usd>,
    /// Input written to it, if that differs.
    pub cache_write: Option<Usd>,
    /// Input written to it for longer. Unless given, twice `cache_write`.
    pub cache_write_long: Option<Usd>,
    /// Output spent on reasoning, if that differs.
    pub reasoning: Option<Usd>,
    /// Higher rates for a long prompt.
    pub long_context: Option<LongContext>,
}

/// Rates for the whole of a request whose input passes a size.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    /// The size.
    pub above_tokens: u64,
    /// On all kinds of input.
    pub input_factor: Factor,
    /// On all kinds of output.
    pub output_factor: Factor,
}

/// An exact multiplier, written like an amount.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Factor(pub Usd);

impl Factor {
    /// Changes nothing.
    pub const ONE: Self = Self(Usd::from_picos(1_000_000_000_000));

    fn times(self, rate: Usd) -> Usd {
        Usd::from_picos(rate.picos().saturating_mul(self.0.picos()).div_ceil(Self::ONE.0.picos()))
    }
}

impl Price {
    /// Prices each token once, and rounds the total up to a picodollar.
    pub fn of(&self, usage: Usage) -> Usd {
        let rates = self.for_input_of(usage.input);
        let plain = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        total([
            (plain, rates.input),
            (usage.cache_read, rates.cache_read.unwrap_or(rates.input)),
            (usage.cache_write.saturating_sub(usage.cache_write_long), rates.short_write()),
            (usage.cache_write_long, rates.long_write()),
            (usage.output.saturating_sub(usage.reasoning), rates.output),
            (usage.reasoning, rates.reasoning.unwrap_or(rates.output)),
        ])
    }

    /// The most that up to so many tokens can cost, however they are cached or spent. Long cache
    /// writes count only if there may be some.
    pub fn ceiling(&self, Usage { input, output, cache_write_long, .. }: Usage) -> Usd {
        let dearest = |rates: &Self| {
            let long_write = (cache_write_long > 0).then(|| rates.long_write());
            let dearest_cached = rates.cache_read.max(rates.cache_write).max(long_write);
            let dearest_input = dearest_cached.unwrap_or_default().max(rates.input);
            total([
                (input, dearest_input),
                (output, rates.reasoning.unwrap_or_default().max(rates.output)),
            ])
        };
        let is_long = self.long_context.is_some_and(|long| input > long.above_tokens);
        if is_long { dearest(&self.for_input_of(input)).max(dearest(self)) } else { dearest(self) }
    }

    /// Every rate multiplied by `factor`.
    pub fn times(&self, factor: Factor) -> Self {
        self.scaled(factor, factor)
    }

    fn short_write(&self) -> Usd {
        self.cache_write.unwrap_or(self.input)
    }

    fn long_write(&self) -> Usd {
        self.cache_write_long.unwrap_or(self.short_write() + self.short_write())
    }

    fn for_input_of(&self, tokens: u64) -> Self {
        let long = self.long_context.filter(|long| tokens > long.above_tokens);
        long.map_or(*self, |long| self.scaled(long.input_factor, long.output_factor))
    }

    fn scaled(&self, input: Factor, output: Factor) -> Self {
        Self {
            input: input.times(self.input),
            output: output.times(self.output),
            cache_read: self.cache_read.map(|rate| input.times(rate)),
            cache_write: self.cache_write.map(|rate| input.times(rate)),
            cache_write_long: self.cache_write_long.map(|rate| input.times(rate)),
            reasoning: self.reasoning.map(|rate| output.times(rate)),
            long_context: self.long_context,
        }
    }
}

fn total<const N: usize>(lines: [(u64, Usd); N]) -> Usd {
    let amounts = lines.map(|(tokens, rate)| rate.picos().saturating_mul(tokens.into()));
    Usd::from_picos(amounts.into_iter().fold(0, u128::saturating_add).div_ceil(1_000_000))
}
