//! Measures how fast one core scans each file, whole and in short pieces.
//!
//!     cargo run --release -p doorman-sanitizer --example throughput -- FILE...

use std::error::Error;
use std::time::Duration;
use std::{env, fs, iter};

use doorman_sanitizer::{Detector, Rules};
use rustix::time::{ClockId, clock_gettime};

const PASSES: usize = 7;
const PIECE: usize = 200;

fn main() -> Result<(), Box<dyn Error>> {
    let detector = Detector::new(&Rules::default())?;
    let mut found = Vec::new();
    for path in env::args().skip(1) {
        let text = fs::read_to_string(&path)?;
        let in_pieces =
            fastest(|| pieces(&text).for_each(|piece| detector.find(piece, &mut found)));
        let whole = fastest(|| detector.find(&text, &mut found));
        println!(
            "{path}: {:.0} MB/s, {:.0} ns per {PIECE}-byte piece, {} findings in {} KB",
            text.len() as f64 / 1e6 / whole.as_secs_f64(),
            in_pieces.as_nanos() as f64 / pieces(&text).count() as f64,
            found.len(),
            text.len() / 1000,
        );
    }
    Ok(())
}

fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    iter::from_fn(move || {
        let piece;
        (piece, text) = text.split_at(text.floor_char_boundary(PIECE));
        (!piece.is_empty()).then_some(piece)
    })
}

/// The least CPU time of several passes, which other work on the machine disturbs least.
fn fastest(mut pass: impl FnMut()) -> Duration {
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default();
    let timed = |_| {
        let start = now();
        pass();
        now() - start
    };
    (0..PASSES).map(timed).min().unwrap_or_default()
}
