use std::fs;

use doorman_audit_ledger::Damage;
use doorman_core::ledger::Ledger;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use proptest::{prelude::any, sample::Index};

use crate::scene::{DAYS, Scene, chained, change, damage, trust};

#[tokio::test]
async fn a_hash_covers_the_exact_bytes_before_it_and_the_next_line_names_it() {
    let scene = Scene::with_entries(2).await;
    let lines = scene.lines();
    let (hashed, ending) = lines[1].split_once(",\"hash\":").unwrap();
    let hash = blake3::hash(hashed.as_bytes());
    assert!(hashed.starts_with(r#"{"v":1,"node":"a","seq":2,"timestamp":"2027-01-31T23:59:59.000000Z","entry_type":"admin""#));
    assert_eq!(ending, format!("\"{hash}\"}}\n"));
    assert_eq!(scene.entries("admin")[1]["prev"], hash.to_string());
}

#[tokio::test]
async fn every_changed_byte_is_found_on_its_line() {
    let scene = Scene::with_entries(1).await;
    scene.forge(&scene.lines());
    let good = fs::read(scene.file()).unwrap();
    for index in 0..good.len() {
        let mut bad = good.clone();
        bad[index] ^= 0x20;
        fs::write(scene.file(), bad).unwrap();
        let line = 1 + good[..index].iter().filter(|byte| **byte == b'\n').count() as u64;
        assert_eq!(scene.damage().0, line, "byte {index}");
    }
}

#[tokio::test]
async fn any_byte_of_any_day_flipped_any_way_is_found() {
    let scene = Scene::of_three_days().await;
    scene.forge(&scene.lines());
    let config =
        Config { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..Config::default() };
    let flipped = TestRunner::new(config).run(
        &(0..DAYS.len(), any::<Index>(), 1..=255u8),
        |(day, at, bits)| {
            let path = scene.day(DAYS[day]);
            let good = fs::read(&path).unwrap();
            let mut bad = good.clone();
            *at.get_mut(&mut bad) ^= bits;
            fs::write(&path, bad).unwrap();
            let verdict = scene.verify_with(&trust());
            fs::write(&path, good).unwrap();
            assert!(verdict.unwrap_err().to_string().contains(DAYS[day]));
            Ok(())
        },
    );
    flipped.unwrap();
}

#[tokio::test]
async fn the_last_line_feed_cannot_become_any_other_byte() {
    let scene = Scene::with_entries(1).await;
    scene.forge(&scene.lines());
    let mut bytes = fs::read(scene.file()).unwrap();
    for byte in (0..=255).filter(|byte| *byte != b'\n') {
        *bytes.last_mut().unwrap() = byte;
        fs::write(scene.file(), &bytes).unwrap();
        assert_eq!(scene.damage(), (3, Damage::Torn), "{byte}");
    }
}

#[tokio::test]
async fn changed_line_ends_are_named() {
    let scene = Scene::with_entries(1).await;
    scene.forge(&[scene.lines().concat().replace('\n', "\r\n")]);
    assert_eq!(scene.damage(), (1, Damage::LineEnds));
}

#[tokio::test]
async fn a_removed_added_moved_or_rewritten_entry_is_found() {
    let scene = Scene::with_entries(3).await;
    let lines = scene.lines();
    for (order, line, expected, found) in
        [(&[0, 1, 3, 4][..], 3, 3, 4), (&[0, 1, 1, 2, 3, 4], 3, 3, 2), (&[0, 2, 1, 3, 4], 2, 2, 3)]
    {
        scene.forge(&order.iter().map(|index| lines[*index].clone()).collect::<Vec<_>>());
        assert_eq!(scene.damage(), (line, Damage::OutOfOrder { expected, found }));
    }
    let mut forged = lines.clone();
    forged[1] = chained(&[lines[1].replace("test", "lies")]).remove(0);
    scene.forge(&forged);
    assert_eq!(scene.damage(), (3, Damage::Unchained));
}

#[tokio::test]
async fn a_missing_day_is_found_wherever_it_was() {
    for (gone, named_in, expected) in [
        (0, 1, (1, Damage::Missing { first: 1, last: 8 })),
        (1, 2, (1, Damage::Missing { first: 9, last: 16 })),
        (2, 1, (9, Damage::Cut(24))),
    ] {
        let scene = Scene::of_three_days().await;
        fs::remove_file(scene.day(DAYS[gone])).unwrap();
        let verdict = scene.verify_with(&trust());
        assert!(verdict.as_ref().unwrap_err().to_string().contains(DAYS[named_in]));
        assert_eq!(damage(verdict), expected);
    }
}

#[tokio::test]
async fn the_chain_crosses_midnight_and_survives_a_clock_set_back() {
    let scene = Scene::new();
    let ledger = scene.open().unwrap();
    for time in ["2027-01-31T23:59:59.9Z", "2027-02-01T00:00:00Z", "2027-01-30T12:00:00Z"] {
        scene.set_time(time);
        ledger.append(change(time));
    }
    ledger.close().await.unwrap();
    scene.run([change("after a restart")]).await;

    assert_eq!(scene.lines().len(), 2);
    let verified = scene.verify();
    assert_eq!((verified.entries, verified.unsigned, verified.unanchored), (8, 0, 4));
}
