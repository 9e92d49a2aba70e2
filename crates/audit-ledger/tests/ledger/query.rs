use std::fs;

use doorman_audit_ledger::{Feed, Filter, reindex};
use doorman_core::ledger::{Durability, Ledger};
use serde_json::Value;

use crate::scene::{DAYS, Scene, call, change};

pub(crate) fn seqs(scene: &Scene, filter: &Filter) -> Vec<u64> {
    let mut seqs = Vec::new();
    let note = |line: &[u8]| {
        seqs.extend(serde_json::from_slice::<Value>(line)?["seq"].as_u64());
        Ok(())
    };
    scene.days().requests(filter, note).unwrap();
    seqs
}

pub(crate) fn record(id: &str) -> Filter {
    Filter { records: vec![id.into()], ..Filter::default() }
}

#[tokio::test]
async fn each_condition_narrows_the_answer_with_or_without_the_index() {
    let scene = Scene::of_three_days().await;
    let request = scene.entries("call")[1]["request_id"].as_str().unwrap().parse().ok();
    let time = |day: usize| format!("{}T12:00:00Z", DAYS[day]).parse().ok();
    let cases = [
        (record(DAYS[1]), vec![11]),
        (record("share"), vec![]),
        (record("shared"), vec![5, 7, 13, 15, 21, 23]),
        (Filter { module: Some("b".into()), ..record("shared") }, vec![5, 13, 21]),
        (Filter { since: time(1), until: time(2), ..record("shared") }, vec![13, 15]),
        (Filter { users: vec![format!("user of {}", DAYS[0])], ..Filter::default() }, vec![3]),
        (Filter { request, ..Filter::default() }, vec![21]),
        (
            Filter {
                since: time(2),
                key: Some("key".into()),
                outcomes: vec!["ok".into()],
                ..Filter::default()
            },
            vec![19, 21, 23],
        ),
        (Filter { outcomes: vec!["truncated".into()], ..Filter::default() }, vec![]),
    ];
    for _ in ["indexed", "not indexed"] {
        for (filter, expected) in &cases {
            assert_eq!(&seqs(&scene, filter), expected, "{filter:?}");
        }
        _ = fs::remove_dir_all(scene.path().join("index"));
    }
}

#[tokio::test]
async fn a_call_that_has_not_ended_is_found_by_its_dispatch() {
    let scene = Scene::with_entries(0).await;
    let ledger = scene.open().unwrap();
    let ([open, _], ended) = (call(("a", "an \"id\" ñ")), call(("a", "an \"id\" ñ")));
    [open].into_iter().chain(ended).for_each(|entry| ledger.append(entry));
    ledger.commit(Durability::Written).await.unwrap();
    assert_eq!(seqs(&scene, &record("an \"id\" ñ")), [4, 2]);
    ledger.close().await.unwrap();
    scene.run([]).await;
    assert_eq!(
        seqs(&scene, &record("an \"id\" ñ")),
        [4, 2, 6],
        "an interrupted call says when it was sent"
    );
}

#[tokio::test]
async fn the_index_spares_a_query_the_entries_that_it_does_not_name() {
    let scene = Scene::of_three_days().await;
    let path = scene.day(DAYS[0]);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("shared", "forged")).unwrap();
    fs::remove_dir_all(scene.path().join("index")).unwrap();
    let whole_read = scene.days().requests(&record("forged"), |_| Ok(()));
    assert!(whole_read.unwrap_err().to_string().contains("was changed"));

    fs::write(&path, fs::read_to_string(&path).unwrap().replace("forged", "shared")).unwrap();
    reindex(scene.path()).unwrap();
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("shared", "forged")).unwrap();
    assert!(seqs(&scene, &record("forged")).is_empty());
    assert!(scene.days().without_index().requests(&record("forged"), |_| Ok(())).is_err());
}

#[tokio::test]
async fn a_damaged_or_outdated_index_changes_no_answer() {
    let scene = Scene::of_three_days().await;
    let files = fs::read_dir(scene.path().join("index")).unwrap().map(|file| file.unwrap().path());
    let path = files.max_by_key(|file| fs::metadata(file).unwrap().len()).unwrap();
    let good = fs::read(&path).unwrap();
    for index in 0..good.len() {
        let mut bad = good.clone();
        bad[index] ^= 1;
        fs::write(&path, if index % 7 == 0 { &good[..index] } else { &bad }).unwrap();
        assert_eq!(seqs(&scene, &record("shared")), [5, 7, 13, 15, 21, 23], "byte {index}");
    }

    let (index, kept) = (scene.path().join("index"), scene.path().join("kept"));
    fs::rename(&index, &kept).unwrap();
    scene.forge(&scene.lines()[..1]);
    scene.run([("a", "restored"); 4].into_iter().flat_map(call)).await;
    fs::remove_dir_all(&index).unwrap();
    fs::rename(kept, index).unwrap();
    assert_eq!(seqs(&scene, &record("restored")).len(), 4);
}

#[tokio::test]
async fn a_feed_gives_each_entry_once_across_days_and_goes_on_from_its_bookmark() {
    let scene = Scene::of_three_days().await;
    let mut fed = Vec::new();
    for last_seq in [3, 3, 12, u64::MAX] {
        let mut feed = Feed::at_bookmark(scene.path(), "copy").unwrap();
        while let Some(batch) = feed.next(last_seq, 1500).unwrap() {
            assert_eq!(batch.each().count() as u64, batch.last_seq - batch.first_seq + 1);
            fed.extend(batch.lines);
        }
        feed.bookmark("copy").unwrap();
        assert_eq!(Feed::bookmarked_seq(scene.path(), "copy"), last_seq.min(24));
    }
    assert_eq!(fed, DAYS.map(|day| fs::read(scene.day(day)).unwrap()).concat());

    let mut feed = Feed::near_end(scene.path()).unwrap();
    assert_eq!(feed.next(u64::MAX, 1 << 20).unwrap().unwrap().first_seq, 17);
    assert!(feed.next(u64::MAX, 1 << 20).unwrap().is_none());
    scene.set_time("2027-02-01T00:00:00Z");
    scene.run([change("new")]).await;
    assert_eq!(feed.next(u64::MAX, 1 << 20).unwrap().unwrap().first_seq, 25);
}

#[tokio::test]
async fn a_gap_between_days_is_an_error_after_the_rows_that_are_there() {
    let scene = Scene::of_three_days().await;
    fs::remove_file(scene.day(DAYS[1])).unwrap();
    for days in [scene.days(), scene.days().without_index()] {
        let mut rows = 0;
        let outcome = days.requests(&record("shared"), |_| {
            rows += 1;
            Ok(())
        });
        assert!(outcome.unwrap_err().to_string().contains(DAYS[2]));
        assert_eq!(rows, 4);
    }
    let since = format!("{}T00:00:00Z", DAYS[2]).parse().ok();
    assert_eq!(seqs(&scene, &Filter { since, ..record("shared") }), [21, 23]);
    assert!(
        reindex(scene.path()).is_err()
            && fs::read_dir(scene.path().join("index")).unwrap().count() > 0
    );
    scene.forge(&[scene.lines().concat().replacen("size", "sise", 1)]);
    assert!(scene.days().requests(&record("shared"), |_| Ok(())).is_err());
}
