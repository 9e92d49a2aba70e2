use std::{fs, sync::Arc, time::Duration};

use doorman_audit_ledger::{Damage, LedgerError};
use doorman_core::ledger::{Call, Durability, Entry, Ledger, LedgerDown};
use doorman_core::{ComputeTier, Owner, RequestId};

use crate::scene::{Scene, change, dispatch, usd};

#[tokio::test]
async fn a_torn_last_line_is_set_aside_and_noted() {
    let torn = r#"{"v":1,"node":"a","se"#;
    for day in ["2027-01-31", "2027-02-01"] {
        let scene = Scene::with_entries(2).await;
        fs::write(scene.day(day), fs::read_to_string(scene.day(day)).unwrap_or_default() + torn)
            .unwrap();
        assert!(scene.verify().is_torn);

        scene.run([]).await;
        scene.run([]).await;
        assert_eq!((scene.verify().entries, scene.verify().is_torn), (6, false));
        let kept_in = scene.path().join(scene.entries("recovery")[0]["kept_in"].as_str().unwrap());
        assert_eq!(fs::read_to_string(kept_in).unwrap(), torn);
    }
}

#[tokio::test]
async fn a_start_notes_an_end_that_was_cut_off_and_entries_that_it_signs_unseen() {
    let scene = Scene::with_entries(3).await;
    fs::write(scene.file(), scene.lines()[..2].concat()).unwrap();
    assert_eq!(scene.damage(), (3, Damage::Cut(5)));
    scene.run([]).await;
    let notes = scene.entries("recovery");
    assert_eq!(
        (&notes[0]["found"], &notes[0]["expected_seq"]),
        (&"missing_entries".into(), &5.into())
    );
    assert_eq!(
        (&notes[1]["found"], &notes[1]["last_seq"]),
        (&"unsigned_entries".into(), &2.into())
    );
    assert_eq!(scene.verify().losses, 1);
}

#[tokio::test(start_paused = true)]
async fn a_file_that_is_put_back_is_written_again() {
    let scene = Scene::new();
    let (ledger, away) = (scene.open().unwrap(), scene.path().join("away"));
    fs::rename(scene.file(), &away).unwrap();
    ledger.append(change("meanwhile"));
    assert_eq!(ledger.commit(Durability::Synced).await, Err(LedgerDown));
    fs::rename(away, scene.file()).unwrap();
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert_eq!((ledger.is_writable(), ledger.commit(Durability::Synced).await), (true, Ok(())));
    assert_eq!(scene.entries("admin").len(), 1);
}

#[tokio::test]
async fn an_open_call_is_closed_once_at_its_reservation_with_or_without_the_resume_point() {
    for keep_resume_point in [true, false] {
        let scene = Scene::new();
        let (fell_back, open) = (RequestId::random(), RequestId::random());
        let local = dispatch(fell_back, ComputeTier::Local, "0.25", "3");
        let ended = Call { settled_cost_usd: usd("2.25"), ..Call::interrupted(local.clone()) };
        let entries = [
            Entry::Dispatch(dispatch(fell_back, ComputeTier::External, "0", "9")),
            Entry::Dispatch(dispatch(open, ComputeTier::External, "0", "1.5")),
            Entry::Dispatch(local),
            Entry::Call(ended),
        ];
        scene.run(entries).await;
        for _ in 0..2 {
            if !keep_resume_point {
                fs::remove_file(scene.path().join("resume.json")).unwrap();
            }
            let history = scene.run([]).await;
            assert!(history.open_calls.is_empty());
            let spent = |owner| *history.spending[&owner].monthly.get(None);
            assert_eq!(spent(Owner::Compute(ComputeTier::External)), usd("1.75"));
            assert_eq!(spent(Owner::Key("key".into())), usd("3.75"));
        }
        let last = scene.entries("call").pop().unwrap();
        assert_eq!((&last["seq"], &last["request_id"]), (&7.into(), &open.to_string().into()));
        assert_eq!(
            (&last["completion_status"], &last["settled_cost_usd"]),
            (&"interrupted".into(), &"1.5".into())
        );
    }
}

#[tokio::test]
async fn a_commit_returns_only_once_its_entry_is_in_the_file() {
    let scene = Arc::new(Scene::new());
    let ledger = Arc::new(scene.open().unwrap());
    let mut writers = tokio::task::JoinSet::new();
    for n in 0..50 {
        let (scene, ledger) = (scene.clone(), ledger.clone());
        writers.spawn(async move {
            ledger.append(change(&format!("<{n}>")));
            ledger.commit([Durability::Written, Durability::Synced][n % 2]).await.unwrap();
            assert!(scene.lines().concat().contains(&format!("<{n}>")));
        });
    }
    writers.join_all().await;
    assert_eq!(scene.verify().unanchored, 50);
}

#[tokio::test]
async fn nothing_is_vouched_for_after_the_ledger_is_closed_or_deleted() {
    let scene = Scene::new();
    let ledger = scene.open().unwrap();
    ledger.close().await.unwrap();
    ledger.append(change("late"));
    assert_eq!(ledger.commit(Durability::Written).await, Err(LedgerDown));

    let ledger = scene.open().unwrap();
    fs::remove_file(scene.file()).unwrap();
    ledger.append(change("lost"));
    assert_eq!(ledger.commit(Durability::Synced).await, Err(LedgerDown));
    assert!(!ledger.is_writable());
}

#[tokio::test]
async fn a_second_writer_is_refused() {
    let scene = Scene::new();
    let _first = scene.open().unwrap();
    assert!(matches!(scene.open(), Err(LedgerError::InUse(_))));
}

#[tokio::test]
async fn a_damaged_resume_point_gets_no_false_root_signed() {
    let scene = Scene::with_entries(2).await;
    let path = scene.path().join("resume.json");
    let text = fs::read_to_string(&path).unwrap();
    let peak = &text.split_once("\"peaks\":[\"").unwrap().1[..64];
    fs::write(&path, text.replace(peak, &"0".repeat(64))).unwrap();
    scene.run([change("after")]).await;
    assert_eq!(scene.verify().signed, 5);
}

#[tokio::test]
async fn a_start_under_a_clock_that_leapt_ahead_forgets_no_spending() {
    let scene = Scene::of_three_days().await;
    scene.set_time("2028-03-01T00:00:00Z");
    scene.run([change("in the future")]).await;
    scene.set_time("2027-01-31T13:00:00Z");
    assert_eq!(
        *scene.run([]).await.spending[&Owner::Key("key".into())].monthly.get(None),
        usd("9")
    );
}

#[tokio::test(start_paused = true)]
async fn a_long_backlog_crosses_midnight_without_waiting_for_a_tick() {
    let scene = Scene::new();
    let (ledger, start) = (scene.open().unwrap(), tokio::time::Instant::now());
    (0..1500).for_each(|_| ledger.append(change("before")));
    scene.set_time("2027-02-01T00:00:00Z");
    (0..1500).for_each(|_| ledger.append(change("after")));
    ledger.commit(Durability::Written).await.unwrap();
    assert_eq!(
        (start.elapsed(), scene.lines().len(), scene.verify().unanchored),
        (Duration::ZERO, 1501, 3000)
    );
}

#[tokio::test]
async fn nothing_in_the_index_stops_a_start() {
    let scene = Scene::with_entries(1).await;
    fs::create_dir(scene.path().join("index/2027-01-31.7")).unwrap();
    scene.run([change("after")]).await;
    assert_eq!(scene.verify().unanchored, 2);
}
