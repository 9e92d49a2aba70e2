//! Exact prices.
#![cfg(test)]

use doorman_core::{Usage, Usd};
use doorman_tier_router::Price;

fn price([input, output, cache_read, cache_write]: [&str; 4]) -> Price {
    let usd = |text: &str| text.parse::<Usd>().unwrap();
    Price {
        input: usd(input),
        output: usd(output),
        cache_read: usd(cache_read),
        cache_write: usd(cache_write),
    }
}

#[test]
fn each_token_is_priced_once() {
    let usage = Usage { input: 1000, cache_read: 600, cache_write: 100, output: 50 };
    // 300 × 2 + 600 × 0.1 + 100 × 2.5 + 50 × 10 = 1,410 millionths
    assert_eq!(price(["2", "10", "0.1", "2.5"]).of(usage).to_string(), "0.00141");
}

#[test]
fn the_ceiling_assumes_the_dearest_kind_of_input() {
    assert_eq!(price(["2", "10", "0.1", "2.5"]).ceiling(Usage::new(1000, 50)).to_string(), "0.003");
}

#[test]
fn a_call_is_rounded_up_once() {
    assert_eq!(price(["0.0000004"; 4]).of(Usage::new(1, 1)).picos(), 1);
}

#[test]
fn absurd_counts_saturate_instead_of_wrapping() {
    let absurd = price(["99999999999999"; 4]).ceiling(Usage::new(u64::MAX, u64::MAX));
    assert_eq!(absurd.picos(), u128::MAX.div_ceil(1_000_000));
}
