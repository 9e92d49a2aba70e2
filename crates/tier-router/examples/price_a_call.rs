//! Prices a call before it is made, and after.

use doorman_core::{ParseUsdError, Usage};
use doorman_tier_router::Price;

fn main() -> Result<(), ParseUsdError> {
    let price = Price {
        input: "2".parse()?,
        output: "10".parse()?,
        cache_read: "0.1".parse()?,
        cache_write: "2.5".parse()?,
    };
    println!("at most ${}", price.ceiling(Usage::new(4000, 1000)));
    println!(
        "in fact ${}",
        price.of(Usage { input: 900, cache_read: 800, cache_write: 0, output: 120 })
    );
    Ok(())
}
