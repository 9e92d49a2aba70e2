//! One core for the gateway, and another for everything that loads it.

use anyhow::{Result, bail};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};

pub(super) struct Cores {
    gateway: usize,
    load: usize,
}

impl Cores {
    /// Moves this thread to the load's core, and with it every program that it starts.
    pub(super) fn divide() -> Result<Self> {
        let allowed = sched_getaffinity(None)?;
        let cores: Vec<_> = (0..CpuSet::MAX_CPU).filter(|&core| allowed.is_set(core)).collect();
        // On a larger machine, the first and the last are not two threads of one physical core.
        let [load, .., gateway] = cores[..] else { bail!("the bench needs two cores") };
        pin(load)?;
        Ok(Self { gateway, load })
    }

    /// What `start` starts is pinned from birth, so it sizes its thread pools for one core.
    pub(super) fn on_gateway_core<T>(&self, start: impl FnOnce() -> Result<T>) -> Result<T> {
        pin(self.gateway)?;
        let started = start();
        pin(self.load)?;
        started
    }
}

fn pin(core: usize) -> Result<()> {
    let mut only = CpuSet::new();
    only.set(core);
    Ok(sched_setaffinity(None, &only)?)
}
