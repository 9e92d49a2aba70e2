//! Reads `{"text": ...}` lines on standard input and writes `{"spans": [...]}` lines.
//!
//!     echo '{"text": "Call Ana Ruiz on 612 345 678"}' | cargo run -p doorman-sanitizer --example find

use std::error::Error;
use std::io::{self, Write};

use doorman_sanitizer::{Detector, Rules};
use serde_json::{Value, json};

fn main() -> Result<(), Box<dyn Error>> {
    let detector = Detector::new(&Rules::default())?;
    let mut found = Vec::new();
    let mut out = io::stdout().lock();
    for line in io::stdin().lines() {
        let document: Value = serde_json::from_str(&line?)?;
        detector.find(document["text"].as_str().ok_or("a line has no `text`")?, &mut found);
        let spans =
            found.iter().map(|f| json!({"kind": f.kind.as_str(), "start": f.start, "end": f.end}));
        writeln!(out, "{}", json!({"spans": spans.collect::<Value>()}))?;
    }
    Ok(())
}
