use std::{fs, time::Duration};

use doorman_audit_ledger::{Damage, LedgerError, Signer, Trust};
use doorman_core::ledger::{Durability, Ledger};

use crate::scene::{Scene, chained, change, damage, signer, trust};

#[tokio::test(start_paused = true)]
async fn a_busy_ledger_is_signed_every_few_seconds_and_an_idle_one_is_left_alone() {
    let scene = Scene::new();
    let ledger = scene.open().unwrap();
    for round in 1..=3 {
        ledger.append(change("news"));
        ledger.commit(Durability::Written).await.unwrap();
        assert_eq!(scene.verify().unsigned, 1);
        tokio::time::sleep(Duration::from_secs(4)).await;
        assert_eq!((scene.verify().unsigned, scene.entries("checkpoint").len()), (0, 1 + round));
        assert_eq!(*ledger.checkpoint().unwrap(), scene.lines().pop().unwrap());
        tokio::time::sleep(Duration::from_secs(30)).await;
    }
    ledger.close().await.unwrap();
    assert_eq!(scene.entries("checkpoint").len(), 4);
}

#[tokio::test(start_paused = true)]
async fn the_last_entry_of_a_day_is_signed_by_the_opening_of_the_next() {
    let scene = Scene::new();
    let ledger = scene.open().unwrap();
    ledger.append(change("late"));
    scene.set_time("2027-02-01T00:00:01Z");
    tokio::time::sleep(Duration::from_secs(4)).await;
    assert_eq!(fs::read_to_string(scene.day("2027-02-01")).unwrap().lines().count(), 1);
    assert_eq!((scene.lines().len(), scene.verify().signed), (2, 2));
}

#[tokio::test]
async fn a_rewrite_without_the_key_is_found_or_left_unsigned() {
    let scene = Scene::with_entries(2).await;
    let mut lines = scene.lines();
    lines[1] = lines[1].replace("test", "lies");
    scene.forge(&chained(&lines));
    assert_eq!(scene.damage(), (4, Damage::Rewritten { first: 1, last: 3 }));

    scene.forge(&chained(&[&lines[..3], &[lines[3].replace("\"size\":3", "\"size\":1")]].concat()));
    assert_eq!(scene.damage(), (4, Damage::FalseSignature));

    scene.forge(&chained(&lines[..3]));
    assert_eq!((scene.verify().signed, scene.verify().unsigned), (0, 2));

    let first = lines[1].replace("\"seq\":2", "\"seq\":1");
    scene.forge(&chained(&[format!(
        "{}\"prev\":\"{:064}",
        first.rsplit_once("\"prev\":").unwrap().0,
        0
    )]));
    assert_eq!(scene.damage(), (1, Damage::NoOpening));
}

#[tokio::test]
async fn a_cut_end_and_a_rewrite_by_the_keys_holder_are_found_against_a_checkpoint() {
    let scene = Scene::of_three_days().await;
    let anchor = scene.anchor();
    scene.run([change("since")]).await;
    let verified = scene.verify_with(&anchor).unwrap();
    assert_eq!((verified.anchored, verified.unanchored), (23, 1));

    scene.forge(&scene.lines()[..5]);
    scene.verify();
    assert_eq!(damage(scene.verify_with(&anchor)), (6, Damage::Cut(23)));

    scene.run([change("other"), change("history")]).await;
    assert_eq!(scene.verify().unsigned, 0);
    assert_eq!(damage(scene.verify_with(&anchor)).1, Damage::Rewritten { first: 1, last: 23 });
}

#[tokio::test]
async fn a_ledger_written_anew_under_another_key_is_not_trusted_or_continued() {
    let scene = Scene::new();
    scene.run_as(Signer::first(&[2; 32]), [change("forged")]).await;
    assert!(matches!(scene.verify_with(&trust()), Err(LedgerError::OtherKey { .. })));
    assert!(matches!(scene.open(), Err(LedgerError::Refused(_))));
}

#[tokio::test]
async fn a_key_takes_over_only_by_endorsement_and_each_key_verifies_the_whole() {
    let scene = Scene::with_entries(1).await;
    let second = || signer().successor(&[2; 32]);
    let fourth = || second().successor(&[3; 32]).successor(&[4; 32]);
    let ledger = scene.open().unwrap();
    ledger.sign_with(Signer::first(&[9; 32]));
    ledger.append(change("by the first"));
    ledger.commit(Durability::Synced).await.unwrap();
    ledger.sign_with(second());
    ledger.close().await.unwrap();
    scene.run_as(fourth(), []).await;

    assert!(scene.open().is_err(), "a retired key does not sign again");
    for key in fourth().keys() {
        let verified = scene.verify_with(&Trust { key: Some(key.public_key), ..trust() }).unwrap();
        assert_eq!(verified.keys, fourth().keys());
    }

    // The second key's holder goes on as if there had been no handover to the third.
    let mut lines = scene.lines();
    let handover = lines.pop().unwrap();
    let by_second = lines.last().unwrap().clone();
    let seq = |offset| format!("\"seq\":{},", lines.len() + offset);
    scene.forge(&chained(&[&lines[..], &[handover, by_second.replace(&seq(0), &seq(2))]].concat()));
    assert_eq!(scene.damage().1, Damage::ForeignKey);
}

#[tokio::test]
async fn anchors_are_read_as_people_save_them() {
    let scene = Scene::with_entries(2).await;
    let line = scene.lines().pop().unwrap();
    let pretty = format!("{:#}\n", line.parse::<serde_json::Value>().unwrap());
    let read = |text: &str| {
        let (path, mut trust) = (scene.path().join("anchor"), trust());
        fs::write(&path, text).unwrap();
        trust.add_anchors(&path).map(|()| scene.verify_with(&trust).unwrap().anchored)
    };
    let saved = format!("\u{feff}\r\n{}\r\n", pretty.replace('\n', "\r\n"));
    for text in [&line, line.trim_end(), &saved, &scene.lines().concat(), &format!("[{line}]")] {
        assert_eq!(read(text).unwrap(), 3);
    }
    for (text, cause) in
        [("", "no checkpoint"), ("ok", "not JSON"), (&line.replace(":3,", ":2,"), "signature")]
    {
        assert!(read(text).unwrap_err().to_string().contains(cause), "{text}");
    }
}
