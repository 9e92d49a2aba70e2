//! Whatever happens: never two starts, never a stop under a call, never a machine left running.

use std::time::Duration;

use doorman_compute::Parting;
use doorman_core::{Clock, Machine, Order, Phase};
use tokio::{task::JoinSet, time::sleep};

use crate::world::{World, secs, terms};

async fn live(seed: u64) -> usize {
    let (world, mut dice, mut calls) =
        (World::new(), fastrand::Rng::with_seed(seed), JoinSet::new());
    let kills_doorman = dice.bool();
    {
        let mut state = world.state();
        (state.dice, state.bad_luck, state.has_no_status) =
            (dice.fork(), dice.u32(1..40), dice.bool());
        state.budget = dice.bool().then(|| "900".parse().unwrap());
    }
    let (mut machine, mut work) = world.supervise(terms(), None);
    let mut tasks = Vec::new();
    for _ in 0..40 {
        let longest_pause = if dice.u8(..5) == 0 { 150_000 } else { 15_000 };
        sleep(Duration::from_millis(dice.u64(..longest_pause))).await;
        match dice.u8(..20) {
            0 => world.state().kill_server(),
            1 => world.state().switch_off(),
            2 => machine.order(Order::Stop),
            3 => machine.order(Order::Start),
            4 => machine.order(Order::Hold(world.now() + secs(dice.u64(..200)))),
            5 => {
                machine
                    .retire([Parting::Replaced, Parting::Moved, Parting::Removed][dice.usize(..3)]);
                tasks.push(work);
                (machine, work) = world.supervise(terms(), Some(machine));
            }
            6 if kills_doorman => {
                tasks.drain(..).chain([work]).for_each(|task| task.abort());
                calls.shutdown().await;
                sleep(secs(dice.u64(..100))).await;
                (machine, work) = world.supervise(terms(), None);
            }
            7 if kills_doorman => {
                calls.shutdown().await;
                machine.retire(Parting::Shutdown);
                work.await.unwrap();
                (machine, work) = world.supervise(terms(), None);
            }
            _ => {
                for _ in 0..dice.u8(1..5) {
                    let (world, machine) = (world.clone(), machine.clone());
                    let (module, lasts) = (["a", "b"][dice.usize(..2)], secs(dice.u64(..40)));
                    calls.spawn(async move { _ = world.call(&machine, module, lasts).await });
                }
            }
        }
    }
    calls.join_all().await;
    world.state().bad_luck = 0;
    sleep(secs(1000)).await;
    assert_eq!((world.is_on(), machine.status().state), (false, Phase::Stopped), "seed {seed}");
    world.state().budget = None;
    assert_eq!(world.call(&machine, "a", secs(1)).await, Ok(()), "seed {seed}");
    machine.retire(Parting::Shutdown);
    work.await.unwrap();

    let (uptime, state) = (world.uptime(), world.state());
    assert_eq!((&state.broken_rules[..], state.running_since), (&[][..], None), "seed {seed}");
    assert_eq!(state.history.machines["gpu"].run, None, "seed {seed}");
    assert_eq!(
        uptime.shares.iter().fold(uptime.idle_cost_usd, |sum, share| sum + share.cost_usd),
        uptime.cost_usd
    );
    if !kills_doorman {
        assert_eq!(state.spent, uptime.cost_usd, "seed {seed}");
        assert!(u128::from(uptime.ms) >= state.ran_for.as_millis(), "seed {seed}");
    }
    state.starts.len()
}

async fn sweep(seeds: std::ops::Range<u64>) {
    let mut starts = 0;
    for seed in seeds.clone() {
        starts += live(seed).await;
    }
    assert!(starts > 5 * seeds.count(), "the machine hardly ran");
}

#[tokio::test(start_paused = true)]
async fn the_rules_hold_through_failing_starts_stops_and_crashes() {
    sweep(0..30).await;
}

#[tokio::test(start_paused = true)]
#[ignore = "a long sweep"]
async fn the_rules_hold_for_many_more_seeds() {
    sweep(30..600).await;
}
