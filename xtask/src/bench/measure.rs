//! How each row's figures are taken.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};

use super::gateway::{Endpoint, Gateway, Running};
use super::rig::{Rig, Stage};
use super::row::Row;
use super::wrk::Wrk;
use super::{open_streams, usage};

const WARM_UP_SECONDS: u32 = 1;
const SETTLING_TIME: Duration = Duration::from_secs(1);

pub(super) struct Measured {
    pub(super) row: Row,
    pub(super) title: String,
    pub(super) figures: Vec<(Gateway, Figure)>,
}

#[derive(Clone, Copy)]
pub(super) struct Figure {
    /// In the row's unit; less is better.
    pub(super) cost: f64,
    pub(super) calls_per_second: Option<f64>,
}

pub(super) fn row(rig: &Rig, row: Row) -> Result<Measured> {
    let title = match row {
        Row::OpenStreams => format!("{}, {} open", row.title(), open_streams::count()),
        _ => row.title().to_owned(),
    };
    eprintln!("{title}");
    let stage = rig.stage(row)?;
    let figures = match row {
        Row::IdleMemory => {
            sleep(SETTLING_TIME);
            medians(&stage, row, 1, |gateway| {
                Ok((usage::resident_bytes(&gateway.server)? / 1e6).into())
            })
        }
        Row::OpenStreams => {
            medians(&stage, row, 1, |gateway| Ok((open_streams::bytes_each(gateway)? / 1e3).into()))
        }
        Row::Latency => added_latency(rig, &stage, row),
        _ => cpu_per_call(rig, &stage, row),
    }?;
    Ok(Measured { row, title, figures })
}

fn cpu_per_call(rig: &Rig, stage: &Stage, row: Row) -> Result<Vec<(Gateway, Figure)>> {
    let mut wrk = warm_up(rig, stage, row)?;
    medians(stage, row, rig.runs, |gateway| {
        cpu_of_a_call(&mut wrk, gateway, &gateway.endpoint, rig.seconds)
    })
}

pub(super) fn cpu_of_a_call(
    wrk: &mut Wrk<'_>,
    gateway: &Running,
    endpoint: &Endpoint,
    seconds: u32,
) -> Result<Figure> {
    let before = usage::cpu_seconds(&gateway.server)?;
    let tally = wrk.run(endpoint, seconds)?;
    let micros = (usage::cpu_seconds(&gateway.server)? - before) * 1e6;
    Ok(Figure {
        cost: micros / tally.answered as f64,
        calls_per_second: Some(tally.calls_per_second()),
    })
}

fn added_latency(rig: &Rig, stage: &Stage, row: Row) -> Result<Vec<(Gateway, Figure)>> {
    let mut wrk = warm_up(rig, stage, row)?;
    let direct = wrk.run(&Endpoint::plain(stage.upstream), rig.seconds)?.median_latency_micros;
    medians(stage, row, rig.runs, |gateway| {
        Ok((wrk.run(&gateway.endpoint, rig.seconds)?.median_latency_micros - direct).into())
    })
}

fn warm_up<'a>(rig: &'a Rig, stage: &'a Stage, row: Row) -> Result<Wrk<'a>> {
    let mut wrk = Wrk::new(&rig.wrk, stage.scratch.path(), row.load())?;
    for Running { gateway, endpoint, .. } in &stage.gateways {
        wrk.run(endpoint, WARM_UP_SECONDS).context(gateway.name())?;
    }
    Ok(wrk)
}

/// The gateways take turns, so that a noisy moment does not fall on one of them alone.
fn medians(
    stage: &Stage,
    row: Row,
    runs: u32,
    mut measure: impl FnMut(&Running) -> Result<Figure>,
) -> Result<Vec<(Gateway, Figure)>> {
    let mut figures = vec![Vec::new(); stage.gateways.len()];
    for _ in 0..runs {
        for (running, figures) in stage.gateways.iter().zip(&mut figures) {
            let name = running.gateway.name();
            let figure = measure(running).context(name)?;
            eprintln!("  {name:<10} {:8.1} {}", figure.cost, row.unit());
            figures.push(figure);
        }
    }
    let gateways = stage.gateways.iter().map(|running| running.gateway);
    Ok(gateways.zip(figures.iter().map(|runs| Figure::median(runs))).collect())
}

impl Figure {
    fn median(runs: &[Self]) -> Self {
        Self {
            cost: median(runs.iter().map(|run| run.cost).collect()).expect("there is a run"),
            calls_per_second: median(runs.iter().filter_map(|run| run.calls_per_second).collect()),
        }
    }
}

impl From<f64> for Figure {
    fn from(cost: f64) -> Self {
        Self { cost, calls_per_second: None }
    }
}

pub(super) fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some(upper.midpoint(values[(values.len() - 1) / 2]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_median_ignores_a_noisy_run() {
        assert_eq!(median(vec![20.0, 900.0, 22.0]), Some(22.0));
        assert_eq!(median(vec![22.0, 20.0]), Some(21.0));
        assert_eq!(median(vec![]), None);
    }
}
