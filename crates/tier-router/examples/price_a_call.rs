//! Prices a call from the shipped list, before it is made and after.

use doorman_core::Usage;
use doorman_tier_router::{Factor, PriceList};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let standard = PriceList::with([]).get("gpt-6.2-sol").ok_or("it has no price")?;
    let usage = Usage { cache_read: 800, ..Usage::new(900, 120) };
    println!("at most ${}", standard.ceiling(Usage::new(4000, 1000)));
    println!("in fact ${}", standard.of(usage));
    println!("if fast ${}", standard.times(Factor("2".parse()?)).of(usage));
    Ok(())
}
