//! Scrubs a request, and restores a model's answer that came in pieces.

use doorman_core::{Draft, Format, Leeway, Sanitizer};
use doorman_sanitizer::{Airlock, Detector, Rules};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A real key is random, secret, and kept.
    let airlock =
        Airlock::new(Detector::new(&Rules::default())?, [7; 32].into(), Airlock::BULK_RECORDS);
    let request = r#"{"messages": [{"role": "user", "content": "Call Ana Ruiz on 612 345 678"}]}"#;
    let scrub = airlock.scrub(
        Draft::new(Format::Chat, request.as_bytes()),
        &"support".parse()?,
        &Leeway::default(),
    )?;
    let sent = String::from_utf8(scrub.body.ok_or("nothing was found")?)?;
    println!("sent:     {sent}");

    let mut restorer = scrub.originals.ok_or("nothing was found")?.restorer(false);
    let (first, second) = sent.split_at(55);
    println!("restored: {}{}", restorer.push(first, false), restorer.push(second, true));
    Ok(())
}
