//! `cargo xtask bench --ledger`: a large ledger, written through the crate and read by the binaries.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, net::SocketAddr, thread::sleep};

use anyhow::{Result, ensure};

use super::{Options, report, usage};
use crate::cargo;
use crate::home::{Home, MASTER_KEY_VARIABLE};
use crate::process::{self, Run};

/// The smaller is there to show whether memory grows.
const SIZES: [u64; 2] = [1_000_000, 10_000_000];

const ROWS: [(&str, Target); 9] = [
    ("Size, GB", Target::None),
    ("Append, synced, entries/s", Target::AtLeast(300_000.0)),
    ("Peak memory of the writer, MB", Target::None),
    ("Record query, ms", Target::AtMost(50.0)),
    ("Verify, GB/s", Target::AtLeast(1.0)),
    ("Peak memory of verify, MB", Target::None),
    ("Start after a crash, ms", Target::AtMost(1000.0)),
    ("Start after a stop, ms", Target::AtMost(1000.0)),
    ("Memory of the server, MB", Target::None),
];

enum Target {
    None,
    AtLeast(f64),
    AtMost(f64),
}

pub(super) fn run(options: &Options) -> Result<()> {
    let binaries = cargo::doorman_binaries(options.bin_dir.as_deref())?;
    cargo::command(&[
        "build",
        "--release",
        "--locked",
        "-p",
        "doorman",
        "--example",
        "fill_ledger",
    ])
    .run()?;
    let target = cargo::target_folder()?;
    let [small, large] = SIZES.map(|entries| {
        // Not in the system's scratch folder, which may be memory.
        let scratch = tempfile::tempdir_in(&target)?;
        let home = Home { folder: scratch.path().to_owned(), binaries: binaries.clone() };
        measure(&home, &target.join("release/examples/fill_ledger"), entries, options.runs)
    });
    let headings = ["Entries".into(), SIZES[0].to_string(), SIZES[1].to_string(), "Target".into()];
    let rows = ROWS.iter().zip(small?).zip(large?).map(|(((title, target), small), large)| {
        let verdict = match *target {
            Target::None => String::new(),
            Target::AtLeast(least) => report::verdict(&format!("≥ {least}"), large >= least),
            Target::AtMost(most) => report::verdict(&format!("≤ {most}"), large <= most),
        };
        let shown = |figure: f64| format!("{figure:.*}", if figure < 10.0 { 2 } else { 0 });
        [title.to_string(), shown(small), shown(large), verdict]
    });
    println!("{}", report::markdown([headings].into_iter().chain(rows).collect()));
    Ok(())
}

fn measure(home: &Home, filler: &Path, entries: u64, runs: u32) -> Result<[f64; ROWS.len()]> {
    let address = process::free_address()?;
    home.init(&format!("listen = \"{address}\"\n"))?;
    let mut fill = Command::new(filler);
    fill.arg(home.config()).arg(entries.to_string());
    let filled =
        watch(fill.env(MASTER_KEY_VARIABLE, home.master_key()).env_remove("SLM_AUDIT_DIR"))?;
    let files = fs::read_dir(home.ledger())?.flatten();
    let days = files.filter(|file| file.path().extension().is_some_and(|kind| kind == "jsonl"));
    let gigabytes =
        days.flat_map(|day| day.metadata()).map(|day| day.len()).sum::<u64>() as f64 / 1e9;

    // Before any start, so that the ledger's end has no index, as under a running server.
    let query = median((0..5 * runs).map(|run| {
        let record = format!("ticket-{}", 7919 * run);
        let found = watch(&mut home.admin(&["audit", "query", "--record", &record, "--json"]))?;
        ensure!(found.output.matches(&format!("\"{record}\"")).count() as u64 >= entries / 500_000);
        Ok(found)
    }))?;
    let verify = median((0..runs).map(|_| watch(&mut home.admin(&["audit", "verify"]))))?;
    let (after_crash, _) = start(home, address)?;
    let (after_stop, resident) = start(home, address)?;
    Ok([
        gigabytes,
        filled.output.trim().parse()?,
        filled.peak_bytes / 1e6,
        query.seconds * 1e3,
        gigabytes / verify.seconds,
        verify.peak_bytes / 1e6,
        after_crash * 1e3,
        after_stop * 1e3,
        resident / 1e6,
    ])
}

/// The seconds until it is ready, and its memory then.
fn start(home: &Home, address: SocketAddr) -> Result<(f64, f64)> {
    let began = Instant::now();
    let server = home.serve(address, Duration::from_secs(600))?;
    Ok((began.elapsed().as_secs_f64(), usage::resident_bytes(&server)?))
}

struct Watched {
    output: String,
    seconds: f64,
    peak_bytes: f64,
}

/// Runs a command whose output fits in a pipe.
fn watch(command: &mut Command) -> Result<Watched> {
    let (began, mut peak_bytes) = (Instant::now(), 0.0);
    let mut child = command.stdout(Stdio::piped()).spawn()?;
    while child.try_wait()?.is_none() {
        peak_bytes = usage::peak_bytes(child.id()).unwrap_or(peak_bytes);
        sleep((began.elapsed() / 100).min(Duration::from_millis(20)));
    }
    let (seconds, output) = (began.elapsed().as_secs_f64(), child.wait_with_output()?);
    ensure!(output.status.success(), "{} failed", command.get_program().display());
    Ok(Watched { output: String::from_utf8(output.stdout)?, seconds, peak_bytes })
}

fn median(runs: impl Iterator<Item = Result<Watched>>) -> Result<Watched> {
    let mut runs: Vec<_> = runs.collect::<Result<_>>()?;
    runs.sort_by(|one, other| one.seconds.total_cmp(&other.seconds));
    Ok(runs.swap_remove(runs.len() / 2))
}
