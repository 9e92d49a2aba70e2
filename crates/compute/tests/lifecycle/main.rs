//! A supervised machine, on a simulated clock. It boots in ten seconds and is idle after sixty.
#![cfg(test)]

mod property;
mod world;

use doorman_compute::Parting;
use doorman_core::{Clock, Code, Machine, Order, Phase, Terms};
use tokio::time::sleep;

use world::{World, secs, terms};

#[tokio::test(start_paused = true)]
async fn uptime_is_shared_among_the_modules_that_used_it_with_idle_time_apart() {
    let world = World::new();
    let (machine, _) = world.supervise(terms(), None);
    let (short, long) =
        tokio::join!(world.call(&machine, "a", secs(20)), world.call(&machine, "b", secs(100)));
    assert_eq!((short, long), (Ok(()), Ok(())));
    sleep(secs(100)).await;
    assert_eq!(world.story(), ["0 Start call", "10 Ready", "170 Stop idle"]);
    let uptime = world.uptime();
    let dollars = |cost: doorman_core::Usd| cost.picos() / 1_000_000_000_000;
    let shares: Vec<_> = uptime
        .shares
        .iter()
        .map(|share| (share.module.as_str(), dollars(share.cost_usd)))
        .collect();
    assert_eq!((shares, dollars(uptime.idle_cost_usd)), (vec![("a", 10), ("b", 90)], 70));
    assert_eq!(machine.status().today, Some(uptime));
}

#[tokio::test(start_paused = true)]
async fn a_restart_resumes_the_idle_clock_and_charges_the_time_between() {
    let world = World::new();
    let (machine, work) = world.supervise(terms(), None);
    world.call(&machine, "a", secs(5)).await.unwrap();
    work.abort();
    sleep(secs(40)).await;
    world.supervise(terms(), None);
    sleep(secs(100)).await;
    assert_eq!(world.story(), ["0 Start call", "10 Ready", "55 Found", "75 Stop idle"]);
    assert_eq!(world.uptime().ms / 1000, 75);
}

#[tokio::test(start_paused = true)]
async fn a_stock_out_backs_off_and_calls_do_not_wait_meanwhile() {
    let world = World::new();
    world.state().is_out_of_stock = true;
    let (machine, _) = world.supervise(terms(), None);
    for _ in 0..80 {
        let refusal = world.call(&machine, "a", secs(0)).await.unwrap_err();
        assert!(refusal.reason == "not_ready" && refusal.message.contains("met a failure"));
        sleep(secs(1)).await;
    }
    let starts: Vec<_> = world.state().starts.iter().map(|at| at.as_secs()).collect();
    let pauses: Vec<_> = starts.windows(2).map(|pair| (pair[1] - pair[0]) / 5).collect();
    assert_eq!(pauses, [1, 2, 4, 8]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_stop_is_shown_and_retried_and_the_machine_serves_meanwhile() {
    let world = World::new();
    world.state().will_not_stop = true;
    let (machine, _) = world.supervise(terms(), None);
    world.call(&machine, "a", secs(0)).await.unwrap();
    sleep(secs(90)).await;
    let status = machine.status();
    assert_eq!(
        (status.state, status.fault.unwrap().as_str()),
        (Phase::StopFailed, "The upstream `gpu` met a failure.")
    );
    world.call(&machine, "a", secs(0)).await.unwrap();
    sleep(secs(200)).await;
    world.state().will_not_stop = false;
    sleep(secs(70)).await;
    assert_eq!(
        (machine.status().state, machine.status().fault, world.state().starts.len()),
        (Phase::Stopped, None, 1)
    );
    assert_eq!(world.story()[2], "70 StopFailed idle");
}

#[tokio::test(start_paused = true)]
async fn the_budget_stops_a_held_machine_before_it_is_passed() {
    let world = World::new();
    world.state().budget = Some("200".parse().unwrap());
    let (machine, _) = world.supervise(terms(), None);
    machine.order(Order::Hold(world.now() + secs(500)));
    sleep(secs(300)).await;
    assert_eq!(world.story(), ["0 Start operator", "10 Ready", "140 Stop budget"]);
    assert_eq!(world.call(&machine, "a", secs(0)).await.unwrap_err().code, Code::BudgetExhausted);
}

#[tokio::test(start_paused = true)]
async fn the_longest_life_ends_a_hold_and_in_the_end_a_call_that_never_would() {
    for (call, stop) in [
        (0, "600 Stop max_lifetime"),
        (620, "630 Stop max_lifetime"),
        (5000, "660 Stop max_lifetime"),
    ] {
        let world = World::new();
        let (machine, _) = world.supervise(terms(), None);
        machine.order(Order::Hold(world.now() + secs(9000)));
        world.call(&machine, "a", secs(call)).await.unwrap();
        sleep(secs(1000)).await;
        assert_eq!(world.story()[2..], [stop]);
    }
}

#[tokio::test(start_paused = true)]
async fn calls_that_are_never_sent_do_not_keep_it_running() {
    let world = World::new();
    let (machine, _) = world.supervise(terms(), None);
    machine.order(Order::Start);
    for _ in 0..100 {
        sleep(secs(1)).await;
        drop(machine.enter(&"a".parse().unwrap()));
    }
    assert_eq!(world.story(), ["0 Start operator", "10 Ready", "70 Stop idle"]);
}

#[tokio::test(start_paused = true)]
async fn one_that_someone_else_started_is_found_and_stopped() {
    let world = World::new();
    world.supervise(terms(), None);
    sleep(secs(5)).await;
    world.state().switch_on();
    sleep(secs(400)).await;
    assert_eq!(world.story(), ["300 Found", "360 Stop idle"]);
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_stops_it_unless_it_is_to_outlive_that() {
    for outlives_shutdown in [false, true] {
        let world = World::new();
        let (machine, work) = world.supervise(Terms { outlives_shutdown, ..terms() }, None);
        world.call(&machine, "a", secs(5)).await.unwrap();
        machine.retire(Parting::Shutdown);
        work.await.unwrap();
        assert_eq!((world.is_on(), world.uptime().ms / 1000), (outlives_shutdown, 15));
    }
}

#[tokio::test(start_paused = true)]
async fn one_that_went_off_while_doorman_was_down_is_not_charged_or_waited_for() {
    for has_no_status in [false, true] {
        let world = World::new();
        world.state().has_no_status = has_no_status;
        let (machine, work) = world.supervise(terms(), None);
        world.call(&machine, "a", secs(5)).await.unwrap();
        work.abort();
        world.state().switch_off();
        sleep(secs(500)).await;
        let (machine, _) = world.supervise(terms(), None);
        world.call(&machine, "a", secs(0)).await.unwrap();
        assert_eq!(
            (world.story().pop().unwrap().as_str(), world.uptime().ms / 1000),
            ("525 Ready", 20)
        );
    }
}

#[tokio::test(start_paused = true)]
async fn a_held_machine_runs_on_with_its_server_down() {
    let world = World::new();
    let (machine, _) = world.supervise(terms(), None);
    machine.order(Order::Hold(world.now() + secs(300)));
    sleep(secs(20)).await;
    world.state().kill_server();
    sleep(secs(270)).await;
    assert!(world.is_on() && machine.status().fault.unwrap().contains("held"));
    sleep(secs(50)).await;
    assert_eq!((world.is_on(), world.story().len()), (false, 3));
    assert!(
        world.story()[2].ends_with("Stop lost"),
        "its output would be logged as a failed start's"
    );
}

#[tokio::test(start_paused = true)]
async fn a_lost_machine_that_will_not_stop_serves_again_when_it_recovers() {
    let world = World::new();
    world.state().will_not_stop = true;
    let (machine, _) = world.supervise(terms(), None);
    world.call(&machine, "a", secs(0)).await.unwrap();
    world.state().kill_server();
    sleep(secs(25)).await;
    assert!(world.call(&machine, "a", secs(0)).await.is_err());
    world.state().switch_on();
    sleep(secs(40)).await;
    assert_eq!(world.call(&machine, "a", secs(0)).await, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn a_shutdown_does_not_wait_for_a_start_that_hangs() {
    let world = World::new();
    world.state().start_hangs = true;
    let (machine, work) = world.supervise(terms(), None);
    machine.order(Order::Start);
    sleep(secs(1)).await;
    machine.retire(Parting::Shutdown);
    work.await.unwrap();
    assert_eq!(
        (world.is_on(), world.story()),
        (false, vec!["0 Start operator".into(), "6 Stop shutdown".into()])
    );
}

#[tokio::test(start_paused = true)]
async fn one_that_is_found_on_its_way_down_is_started_again_for_a_waiting_call() {
    let world = World::new();
    world.state().switch_on();
    world.state().kill_server();
    let (machine, _) = world.supervise(terms(), None);
    let goes_off = async {
        sleep(secs(2)).await;
        world.state().switch_off();
    };
    assert_eq!(tokio::join!(world.call(&machine, "a", secs(0)), goes_off).0, Ok(()));
}

#[tokio::test(start_paused = true)]
async fn an_operators_stop_holds_though_the_machine_recovers() {
    let world = World::new();
    world.state().will_not_stop = true;
    let (machine, _) = world.supervise(terms(), None);
    world.call(&machine, "a", secs(0)).await.unwrap();
    world.state().kill_server();
    sleep(secs(25)).await;
    machine.order(Order::Stop);
    world.state().switch_on();
    sleep(secs(30)).await;
    assert_eq!(machine.status().state, Phase::StopFailed);
}

#[tokio::test(start_paused = true)]
async fn a_hold_spares_a_machine_whose_server_is_down_across_a_restart() {
    let world = World::new();
    world.state().has_no_status = true;
    let (machine, work) = world.supervise(terms(), None);
    world.call(&machine, "a", secs(0)).await.unwrap();
    work.abort();
    world.state().kill_server();
    let (machine, _) = world.supervise(terms(), None);
    machine.order(Order::Hold(world.now() + secs(300)));
    sleep(secs(100)).await;
    assert_eq!(world.story()[2..], ["10 Found"]);
}

#[tokio::test(start_paused = true)]
async fn a_call_from_before_a_reload_goes_on_to_the_same_machine() {
    let world = World::new();
    let (old, _) = world.supervise(terms(), None);
    world.call(&old, "a", secs(0)).await.unwrap();
    old.retire(Parting::Replaced);
    let _new = world.supervise(terms(), Some(old.clone()));
    assert_eq!(world.call(&old, "a", secs(0)).await, Ok(()));
}
