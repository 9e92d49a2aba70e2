//! `cargo xtask bench --jobs`: batches through a mock provider, and calls beside a backlog.

mod caller;

use std::time::Instant;

use anyhow::{Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use super::gateway::Running;
use super::measure::median;
use super::report::{markdown, verdict};
use super::rig::{Rig, Stage};
use super::row::Row;
use super::{usage, wrk::Wrk};
use caller::Caller;

/// How many items, the bytes of each prompt, the alias, and whether the targets are for it.
const BATCHES: [(usize, usize, &str, bool); 4] = [
    (100, 240, "later", false),
    (50_000, 240, "later", true),
    (50_000, 4000, "later", false),
    (50_000, 240, "bench", false),
];

const BACKLOG: (usize, usize) = (10, 100_000);

pub(super) fn tables(rig: &Rig) -> Result<String> {
    Ok(format!("{}\n\n{}", batches(rig)?, backlog(rig)?))
}

fn batches(rig: &Rig) -> Result<String> {
    let mut lines = vec![
        ["Batch", "In, s", "Through, s", "Out, s", "In all, s", "Peak, MB", "Target"]
            .map(String::from),
    ];
    for (items, bytes, model, has_targets) in BATCHES {
        let stage = rig.stage(Row::Small)?;
        let (doorman, file) = (&stage.gateways[0], caller::file(items, bytes, model));
        let (caller, start) = (Caller::of(doorman), Instant::now());
        caller.tell(stage.upstream, "hold")?;
        let batch = caller.create(&file)?;
        let accepted = start.elapsed().as_secs_f64();
        // As at a real provider, all are there at once.
        while model == "later" && caller.tell(stage.upstream, "count")? != items {
            ensure!(!crate::process::interrupted(), "interrupted");
            std::thread::sleep(std::time::Duration::from_millis(50));
        }
        caller.tell(stage.upstream, "release")?;
        let output = caller.wait_for(&batch)?;
        let ended = start.elapsed().as_secs_f64();
        ensure!(caller.count_lines(&output)? == items, "some items have no answer");
        let all = start.elapsed().as_secs_f64();
        let peak = usage::peak_bytes(doorman.server.id()).unwrap_or(f64::NAN) / 1e6;
        let way = if model == "later" { "a provider's batches" } else { "a local model" };
        let [accepted, through, out, in_all] =
            [accepted, ended - accepted, all - ended, all].map(|time| format!("{time:.1}"));
        lines.push([
            format!("{items} items, {:.1} MB, through {way}", file.len() as f64 / 1e6),
            accepted,
            through,
            out,
            in_all,
            format!("{peak:.0}"),
            if has_targets {
                verdict("30 s, 150 MB", all < 30.0 && peak < 150.0)
            } else {
                String::new()
            },
        ]);
        eprintln!("  {}", lines[lines.len() - 1].join(" | "));
    }
    Ok(markdown(lines))
}

fn backlog(rig: &Rig) -> Result<String> {
    let (free, loaded) = (rig.stage(Row::Small)?, rig.stage(Row::Small)?);
    let (caller, file) = (Caller::of(&loaded.gateways[0]), caller::file(BACKLOG.1, 240, "later"));
    caller.tell(loaded.upstream, "hold")?;
    let batches: Vec<_> = (0..BACKLOG.0).map(|_| caller.create(&file)).collect::<Result<_>>()?;
    let config = loaded.scratch.path().join("Doorman").join("data").join("doorman.toml");
    let usual = std::fs::read_to_string(&config)?;

    let mut lines = vec![
        [
            "Small calls beside a backlog that",
            "Jobs left",
            "Jobs done a second",
            "Time a call, × none",
            "Median latency, × none",
            "Peak, MB",
            "Target",
        ]
        .map(String::from),
    ];
    for (title, candidate, order) in [
        ("waits for a provider", "bench-batch/batch", "hold"),
        ("runs on the same local model", "bench", "hold"),
        ("goes through a provider's batches", "bench-batch/batch", "release"),
    ] {
        std::fs::write(
            &config,
            usual.replace("[\"bench-batch/batch\"]", &format!("[\"{candidate}\"]")),
        )?;
        caller.tell(loaded.upstream, order)?;
        std::thread::sleep(std::time::Duration::from_secs(2));
        let before = caller.left_of(&batches)?;
        let [time, latency] =
            [Row::Small, Row::Latency].map(|row| slowdown(rig, row, &free, &loaded));
        let (time, latency, left) = (time?, latency?, caller.left_of(&batches)?);
        let peak = usage::peak_bytes(loaded.gateways[0].server.id()).unwrap_or(f64::NAN) / 1e6;
        lines.push([
            title.into(),
            left.to_string(),
            ((before - left) / u64::from(2 * rig.runs * (rig.seconds + 1))).to_string(),
            format!("{time:.2}"),
            format!("{latency:.2}"),
            format!("{peak:.0}"),
            verdict("≤ 1.1 ×", time <= 1.1 && latency <= 1.1),
        ]);
        eprintln!("  {}", lines[lines.len() - 1].join(" | "));
    }
    Ok(markdown(lines))
}

/// The two share a core, so the one with the backlog is frozen while the other is measured.
fn slowdown(rig: &Rig, row: Row, free: &Stage, loaded: &Stage) -> Result<f64> {
    let mut wrk = Wrk::new(&rig.wrk, free.scratch.path(), row.load())?;
    let mut cost = |doorman: &Running| {
        wrk.run(&doorman.endpoint, 1)?;
        let tally = wrk.run(&doorman.endpoint, rig.seconds)?;
        anyhow::Ok(if row == Row::Latency {
            tally.median_latency_micros
        } else {
            tally.calls_per_second().recip()
        })
    };
    let signal = |signal| {
        Pid::from_raw(loaded.gateways[0].server.id().cast_signed())
            .map(|pid| kill_process(pid, signal))
    };
    let mut ratios = Vec::new();
    for _ in 0..rig.runs {
        signal(Signal::STOP).transpose()?;
        let alone = cost(&free.gateways[0]);
        signal(Signal::CONT).transpose()?;
        ratios.push(cost(&loaded.gateways[0])? / alone?);
    }
    Ok(median(ratios).unwrap_or(f64::NAN))
}
