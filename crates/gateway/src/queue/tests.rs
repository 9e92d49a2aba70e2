use std::task::{Context, Poll, Waker};

use super::*;

type Turn<'a> = std::pin::Pin<Box<dyn Future<Output = Option<Slot>> + 'a>>;

fn queue(replicas: usize, concurrency: Option<u32>, length: usize) -> Arc<Queue> {
    let long = Duration::from_secs(60);
    Arc::new(Queue::new(QueueSettings {
        replicas,
        concurrency,
        length,
        wait: long,
        cool_down: long,
    }))
}

fn poll(turn: &mut Turn<'_>) -> Poll<Option<Slot>> {
    turn.as_mut().poll(&mut Context::from_waker(Waker::noop()))
}

fn join<'a>(queue: &'a Arc<Queue>, module: &str, tier: ServiceTier) -> Turn<'a> {
    let module = module.parse().unwrap();
    Box::pin(async move { queue.wait(&module, tier, Instant::now()).await })
}

/// The order in which `calls` are served from one slot. Those that are turned away are left out.
fn order(length: usize, calls: &[(&str, ServiceTier)]) -> Vec<usize> {
    let queue = queue(1, Some(1), length);
    let first = queue.enter();
    let mut turns: Vec<_> =
        calls.iter().map(|(module, tier)| join(&queue, module, *tier)).enumerate().collect();
    turns.retain_mut(|(_, turn)| poll(turn).is_pending());
    drop(first);
    let mut served = Vec::new();
    while !turns.is_empty() {
        turns.retain_mut(|(index, turn)| {
            poll(turn).map(|slot| served.extend(slot.map(|_| *index))).is_pending()
        });
    }
    served
}

#[test]
fn urgent_tiers_go_first_and_modules_take_turns() {
    use ServiceTier::*;
    let calls = [
        ("a", BackgroundDiscount),
        ("a", InteractiveStandard),
        ("a", InteractiveStandard),
        ("a", InteractiveStandard),
        ("b", InteractiveStandard),
        ("c", InteractiveFast),
    ];
    assert_eq!(order(9, &calls), [5, 1, 4, 2, 3, 0]);
    // The flood's newest make room, in their own tier only.
    assert_eq!(order(2, &calls), [5, 1, 4, 0]);
    assert_eq!(order(0, &calls), [0; 0]);
}

#[test]
fn the_replica_with_the_fewest_calls_gets_the_next_unless_it_has_failed() {
    let queue = queue(3, None, 0);
    let mut slots: Vec<_> = (0..6).flat_map(|_| queue.enter()).collect();
    assert_eq!(queue.status().in_flight, [2, 2, 2]);
    slots.retain(|slot| slot.replica != 1);
    let slot = queue.enter().unwrap();
    assert!(slot.replica == 1 && slot.shun());
    drop(slot);
    slots.extend((0..2).flat_map(|_| queue.enter()));
    assert_eq!(queue.status().in_flight, [3, 0, 3]);
    assert!(slots[0].shun() && !slots[1].shun());
    assert_eq!(queue.enter().unwrap().replica, 1);
}

#[test]
fn no_slot_is_lost_or_doubled_whenever_calls_leave() {
    let mut dice = fastrand::Rng::with_seed(7);
    let queue = queue(2, Some(2), 5);
    let (mut turns, mut slots) = (Vec::new(), Vec::new());
    for _ in 0..20_000 {
        match dice.u8(..6) {
            0 if !slots.is_empty() => drop(slots.swap_remove(dice.usize(..slots.len()))),
            1 if !turns.is_empty() => drop(turns.swap_remove(dice.usize(..turns.len()))),
            2 => turns.retain_mut(|turn| poll(turn).map(|slot| slots.extend(slot)).is_pending()),
            3 => slots.extend(queue.enter()),
            _ => turns.push(join(
                &queue,
                ["a", "b", "c"][dice.usize(..3)],
                ServiceTier::ALL[dice.usize(..4)],
            )),
        }
        let QueueStatus { in_flight, queued, .. } = queue.status();
        assert!(slots.len() <= 4 && queued <= 20 && (queued == 0 || in_flight == [2, 2]));
    }
    drop((turns, slots));
    assert_eq!((queue.status().in_flight, queue.status().queued), (vec![0, 0], 0));
}
