//! Exact prices, and the breaker.
#![cfg(test)]

use std::time::{Duration, Instant};

use doorman_core::Usage;
use doorman_tier_router::{Breaker, BreakerSettings, Price, PriceList};

fn price(toml: &str) -> Price {
    toml::from_str(toml).unwrap()
}

#[test]
fn each_token_is_priced_once() {
    let usage = Usage {
        input: 1000,
        cache_read: 600,
        cache_write: 100,
        cache_write_long: 0,
        output: 50,
        reasoning: 20,
    };
    let rates =
        price("input = 2\noutput = 10\ncache_read = 0.1\ncache_write = 2.5\nreasoning = 12");
    // 300 × 2 + 600 × 0.1 + 100 × 2.5 + 30 × 10 + 20 × 12 millionths
    assert_eq!(rates.of(usage).to_string(), "0.00145");
    assert_eq!(rates.ceiling(usage).to_string(), "0.0031");
    assert_eq!(price("input = 2\noutput = 10").of(usage).to_string(), "0.0025");
}

#[test]
fn a_long_prompt_reprices_the_whole_request() {
    let sol = PriceList::with([]).get("gpt-6.2-sol").unwrap();
    assert_eq!(sol.of(Usage::new(272_000, 1000)).to_string(), "0.554");
    // 272,000 × 4 + 1,000 × 0.2 + 1,000 × 15 millionths
    assert_eq!(
        sol.of(Usage { cache_read: 1000, ..Usage::new(273_000, 1000) }).to_string(),
        "1.1032"
    );
    assert_eq!(sol.ceiling(Usage::new(273_000, 1000)).to_string(), "1.38");
}

#[test]
fn an_operators_price_wins_and_nothing_is_guessed() {
    let own = price("input = 1\noutput = 1");
    let prices = PriceList::with([("gpt-6.2-sol".to_owned(), own)]);
    assert_eq!((prices.get("gpt-6.2-sol"), prices.get("gpt-6.2-sol-pro")), (Some(own), None));
}

#[test]
fn a_call_is_rounded_up_once_and_absurd_counts_saturate() {
    assert_eq!(price("input = 0.0000004\noutput = 0.0000004").of(Usage::new(1, 1)).picos(), 1);
    let absurd =
        price("input = 99999999999999\noutput = 1").ceiling(Usage::new(u64::MAX, u64::MAX));
    assert_eq!(absurd.picos(), u128::MAX.div_ceil(1_000_000));
}

#[test]
fn a_breaker_opens_on_failures_in_a_row_and_is_closed_by_its_one_probe_only() {
    let (start, cool_down) = (Instant::now(), Duration::from_secs(30));
    let breaker = Breaker::new(BreakerSettings { failures: 2, cool_down });
    let straggler = breaker.admit(|| start).unwrap();
    for was_well in [false, true, false, false] {
        breaker.admit(|| start).unwrap().report(was_well, || start);
    }
    straggler.report(true, || start);
    assert_eq!(breaker.admit(|| start).err(), Some(cool_down));

    let later = start + cool_down;
    let abandoned = breaker.admit(|| later).unwrap();
    assert!(breaker.admit(|| later).is_err());
    drop(abandoned);
    breaker.admit(|| later).unwrap().report(false, || later);
    assert!(breaker.admit(|| later).is_err());
    breaker.admit(|| later + cool_down).unwrap().report(true, || later);
    let _both = [breaker.admit(|| start).unwrap(), breaker.admit(|| start).unwrap()];
}
