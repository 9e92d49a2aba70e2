use std::fs;

use doorman_audit_ledger::{Damage, OldDays, copy_folder};
use doorman_core::ledger::{Change, Entry};
use doorman_core::{Owner, Usd};
use tempfile::TempDir;

use crate::export::{check, export};
use crate::query::{record, seqs};
use crate::scene::{DAYS, Scene, call, change, trust, usd};

fn before(scene: &Scene, day: &str) -> OldDays {
    OldDays::before(scene.path(), day.parse().unwrap()).unwrap()
}

async fn spent(scene: &Scene) -> Usd {
    fs::remove_file(scene.path().join("resume.json")).unwrap();
    *scene.run([]).await.spending[&Owner::Key("key".into())].monthly.get(None)
}

#[tokio::test]
async fn compressed_days_verify_and_answer_as_before() {
    let scene = Scene::of_three_days().await;
    let (verified, exported) = (scene.verify(), export(&scene, "b"));
    before(&scene, "2030-01-01").compress().unwrap();
    assert_eq!(DAYS.map(|day| scene.day(day).exists()), [false, false, true]);
    assert_eq!((scene.verify(), export(&scene, "b")), (verified, exported));
    assert_eq!(seqs(&scene, &record("shared")), [5, 7, 13, 15, 21, 23]);
    assert_eq!(spent(&scene).await, usd("9"));

    let compressed = scene.day(DAYS[0]).with_added_extension("gz");
    let bytes = fs::read(&compressed).unwrap();
    fs::write(&compressed, &bytes[..bytes.len() - 9]).unwrap();
    assert!(scene.verify_with(&trust()).unwrap_err().to_string().contains(DAYS[0]));
}

#[tokio::test]
async fn what_remains_after_a_move_verifies_once_the_move_is_signed() {
    let (scene, archive) = (Scene::of_three_days().await, TempDir::new().unwrap());
    let anchor = scene.anchor();
    for (day, last_seq) in [(DAYS[1], 8), (DAYS[2], 16)] {
        let old = before(&scene, day);
        assert_eq!(old.copy_to(archive.path()).unwrap(), last_seq);
        old.remove().unwrap();
        assert_eq!(scene.damage(), (1, Damage::Missing { first: last_seq - 7, last: last_seq }));
        let Entry::Admin(moved) = change("move") else { unreachable!() };
        scene.run([Entry::Admin(Change { moved_through_seq: Some(last_seq), ..moved })]).await;
        assert_eq!(scene.verify_with(&anchor).unwrap().moved, last_seq);
    }
    assert_eq!(check(&export(&scene, "b"), &trust()).unwrap(), 2);
    assert_eq!(spent(&scene).await, usd("9"), "budgets do not forget the days that were moved");
    let whole = scene.days().and_folder(archive.path()).unwrap().verify(&anchor, |_| {}).unwrap();
    assert_eq!((whole.moved, whole.entries), (0, 28));

    let lines = scene.lines();
    scene.forge(&lines[..lines.len() - 1]);
    assert_eq!(scene.damage().1, Damage::Missing { first: 9, last: 16 });
}

#[tokio::test]
async fn a_move_overwrites_nothing() {
    let (scene, archive) = (Scene::of_three_days().await, TempDir::new().unwrap());
    let other = archive.path().join(format!("{}.jsonl", DAYS[0]));
    fs::write(&other, "another node's day").unwrap();
    assert!(before(&scene, DAYS[2]).copy_to(archive.path()).is_err());
    assert!(before(&scene, DAYS[2]).copy_to(&scene.path().join(".")).is_err());
    assert_eq!(fs::read_to_string(other).unwrap(), "another node's day");
}

#[tokio::test]
async fn a_copy_of_the_folder_is_a_ledger_that_goes_on() {
    let (scene, copy) = (Scene::of_three_days().await, Scene::new());
    let _writer = scene.open().unwrap();
    copy_folder(scene.path(), copy.path()).unwrap();
    copy.run([change("after the restore")]).await;
    assert_eq!(copy.verify_with(&scene.anchor()).unwrap().entries, 26);
    assert!(copy.entries("recovery").is_empty());
}

#[tokio::test]
async fn a_move_that_was_given_up_adds_nothing_to_a_later_one() {
    let (scene, archive) = (Scene::of_three_days().await, TempDir::new().unwrap());
    assert_eq!(before(&scene, DAYS[2]).copy_to(archive.path()).unwrap(), 16);
    assert_eq!(before(&scene, DAYS[1]).copy_to(archive.path()).unwrap(), 8);
}

#[tokio::test]
async fn a_checkpoint_of_days_that_were_moved_is_never_passed_over() {
    let scene = Scene::with_entries(1).await;
    let mut anchors = scene.anchor();
    scene.set_time("2027-02-01T00:00:00Z");
    let Entry::Admin(moved) = change("move") else { unreachable!() };
    scene.run([Entry::Admin(Change { moved_through_seq: Some(3), ..moved })]).await;
    anchors.anchors.extend(scene.anchor().anchors);
    before(&scene, "2027-02-01").remove().unwrap();
    scene.verify_with(&scene.anchor()).unwrap();
    assert!(scene.verify_with(&anchors).unwrap_err().to_string().contains("--archive"));
}

#[tokio::test]
async fn the_index_of_a_lost_end_hides_nothing_once_its_day_is_compressed() {
    let scene = Scene::with_entries(1).await;
    let earlier = scene.lines();
    scene.run([("a", "lost"); 2].into_iter().flat_map(call)).await;
    scene.run([("a", "lost"); 2].into_iter().flat_map(call)).await;
    scene.forge(&earlier);
    scene.run([("a", "wanted"); 6].into_iter().flat_map(call)).await;
    scene.set_time("2027-02-01T00:00:00Z");
    scene.run([change("next")]).await;
    before(&scene, "2027-02-01").compress().unwrap();
    assert_eq!(seqs(&scene, &record("wanted")).len(), 6);
}

#[tokio::test]
async fn a_move_that_could_not_be_finished_is_refused_before_it_is_recorded() {
    let (scene, archive) = (Scene::of_three_days().await, TempDir::new().unwrap());
    before(&scene, DAYS[1]).remove().unwrap();
    fs::remove_file(scene.path().join("moved.json")).unwrap();
    assert!(
        before(&scene, DAYS[2])
            .copy_to(archive.path())
            .unwrap_err()
            .to_string()
            .contains("moved.json")
    );
}
