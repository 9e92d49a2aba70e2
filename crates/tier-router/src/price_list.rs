use std::collections::BTreeMap;

use crate::Price;

/// Standard rates by model: the dated list that ships with Doorman, under the operator's own.
#[derive(Debug, Default, Clone)]
pub struct PriceList(BTreeMap<String, Price>);

impl PriceList {
    /// The shipped list, with `overrides` added or put in place.
    pub fn with(overrides: impl IntoIterator<Item = (String, Price)>) -> Self {
        let shipped = toml::from_str(include_str!("../prices.toml"));
        let mut prices: BTreeMap<String, Price> = shipped.expect("a test reads the shipped list");
        prices.extend(overrides);
        Self(prices)
    }

    /// The price of `model`. Nothing is guessed from a similar name, since a dated snapshot or a
    /// variant can cost several times more.
    pub fn get(&self, model: &str) -> Option<Price> {
        self.0.get(model).copied()
    }

    /// The models that have a price.
    pub fn models(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
