//! The share of a module's recent calls that were premium.

use std::collections::HashMap;
use std::{sync::Arc, time::Duration};

use dashmap::DashMap;
use doorman_core::{KeyId, ModuleId, Percent};
use parking_lot::Mutex;

/// The window is this many steps long, and moves a step at a time.
const STEPS: usize = 10;
const STEP: Duration = Duration::from_secs(60);

/// So many premium calls pass whatever the share, or a module's first call never could.
const ALLOWANCE: u64 = 2;

#[derive(Default)]
pub(crate) struct Shares(DashMap<ModuleId, Arc<Mutex<Window>>>);

#[derive(Default)]
struct Window([Step; STEPS]);

#[derive(Default)]
struct Step {
    number: i64,
    calls: u64,
    premium: u64,
    premium_by_key: HashMap<KeyId, u64>,
}

/// A premium attempt's place in the window. Dropped without [`Seat::keep`], it is given back.
pub(crate) struct Seat {
    window: Arc<Mutex<Window>>,
    step: i64,
    key: Option<KeyId>,
}

impl Shares {
    /// Counts a call that was sent. Refused ones do not count, or they could buy a larger share.
    pub(crate) fn count(&self, module: &ModuleId, second: i64) {
        self.window(module).lock().step(step_of(second)).calls += 1;
    }

    /// Seats one more premium call, if the module's share and the key's both have room.
    pub(crate) fn seat(
        &self,
        module: &ModuleId,
        key: &KeyId,
        caps: [Option<Percent>; 2],
        second: i64,
    ) -> Option<Seat> {
        let (shared, now) = (self.window(module), step_of(second));
        let mut window = shared.lock();
        let sum = |count: &dyn Fn(&Step) -> u64| -> u64 {
            window
                .0
                .iter()
                .filter(|step| (now - step.number).unsigned_abs() < STEPS as u64)
                .map(count)
                .sum()
        };
        let calls = sum(&|step| step.calls) + 1;
        let taken = [
            sum(&|step| step.premium),
            sum(&|step| step.premium_by_key.get(key).copied().unwrap_or(0)),
        ];
        let has_room = |(cap, taken): (Option<Percent>, u64)| {
            cap.is_none_or(|cap| {
                cap == Percent::ALL
                    || (cap.get() > 0 && taken < calls * cap.get() / 100 + ALLOWANCE)
            })
        };
        if !caps.into_iter().zip(taken).all(has_room) {
            return None;
        }
        let step = window.step(now);
        step.premium += 1;
        *step.premium_by_key.entry(key.clone()).or_default() += 1;
        drop(window);
        Some(Seat { window: shared, step: now, key: Some(key.clone()) })
    }

    pub(crate) fn forget_idle(&self, second: i64) {
        self.0.retain(|_, window| {
            window.lock().0.iter().any(|step| step_of(second) - step.number < STEPS as i64)
        });
    }

    fn window(&self, module: &ModuleId) -> Arc<Mutex<Window>> {
        self.0.entry(module.clone()).or_default().clone()
    }
}

fn step_of(second: i64) -> i64 {
    second.div_euclid(STEP.as_secs() as i64)
}

impl Window {
    fn slot(&mut self, number: i64) -> &mut Step {
        &mut self.0[number.rem_euclid(STEPS as i64) as usize]
    }

    fn step(&mut self, number: i64) -> &mut Step {
        let step = self.slot(number);
        if step.number != number {
            *step = Step { number, ..Step::default() };
        }
        step
    }
}

impl Seat {
    pub(crate) fn keep(mut self) {
        self.key = None;
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let Some(key) = &self.key else { return };
        let mut window = self.window.lock();
        let step = window.slot(self.step);
        if let Some(count) =
            step.premium_by_key.get_mut(key).filter(|count| step.number == self.step && **count > 0)
        {
            *count -= 1;
            step.premium -= 1;
        }
    }
}
