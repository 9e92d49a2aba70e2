//! What a server has used, over all its threads, according to `/proc`.

use std::fs;

use anyhow::{Context, Result};

use crate::process::Server;

/// User plus system time.
pub(super) fn cpu_seconds(server: &Server) -> Result<f64> {
    let stat = fs::read_to_string(format!("/proc/{}/stat", server.id()))?;
    let ticks = cpu_ticks(&stat).context("cannot read a process's CPU time")?;
    Ok(ticks as f64 / rustix::param::clock_ticks_per_second() as f64)
}

pub(super) fn resident_bytes(server: &Server) -> Result<f64> {
    let sizes = fs::read_to_string(format!("/proc/{}/statm", server.id()))?;
    let pages: f64 = sizes.split(' ').nth(1).context("cannot read a process's memory")?.parse()?;
    Ok(pages * rustix::param::page_size() as f64)
}

/// The most memory that a process has held, unless it has ended.
pub(super) fn peak_bytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes * 1024.0)
}

fn cpu_ticks(stat: &str) -> Option<u64> {
    // The program's name comes before the numbers, and may hold spaces and brackets.
    let (_, fields) = stat.rsplit_once(") ")?;
    fields.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().ok()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_time_is_user_plus_system_whatever_the_program_is_called() {
        let stat = "7 (a) b (c) S 1 7 7 0 -1 4194304 100 2 3 4 500 60 7000 80000 20 0 1 0";
        assert_eq!(cpu_ticks(stat), Some(560));
    }
}
