//! The ledger on a real disk, with the shipped verifier as the judge.
#![cfg(test)]

use std::{fs, path::Path, path::PathBuf, sync::Arc};

use doorman_audit_ledger::{Damage, FileLedger, LedgerError, verify};
use doorman_core::ledger::*;
use doorman_core::{Clock, ComputeTier, Owner, RequestId, ServiceTier, Usd};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

struct SetClock(Mutex<Timestamp>);

impl Clock for SetClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }
}

struct Scene {
    folder: TempDir,
    clock: Arc<SetClock>,
}

impl Scene {
    fn new() -> Self {
        let clock = Arc::new(SetClock(Mutex::new("2027-01-31T23:59:59Z".parse().unwrap())));
        Self { folder: TempDir::new().unwrap(), clock }
    }

    async fn with_entries(count: usize) -> Self {
        let scene = Self::new();
        scene.run((0..count).map(|n| change(&n.to_string()))).await;
        scene
    }

    fn path(&self) -> &Path {
        self.folder.path()
    }

    fn file(&self) -> PathBuf {
        self.path().join("2027-01-31.jsonl")
    }

    fn open(&self) -> Result<FileLedger, LedgerError> {
        FileLedger::open(self.path(), Some("a"), self.clock.clone())
    }

    /// Opens, appends and closes. Gives the history found on opening.
    async fn run(&self, entries: impl IntoIterator<Item = Entry>) -> History {
        let ledger = self.open().unwrap();
        entries.into_iter().for_each(|entry| ledger.append(entry));
        ledger.close().await.unwrap();
        ledger.history()
    }

    fn lines(&self) -> Vec<String> {
        fs::read_to_string(self.file()).unwrap().split_inclusive('\n').map(Into::into).collect()
    }

    fn last(&self) -> Value {
        serde_json::from_str(self.lines().last().unwrap()).unwrap()
    }

    fn damage(&self) -> (u64, Damage) {
        match verify(self.path()) {
            Err(LedgerError::Damaged { line, damage, .. }) => (line, damage),
            other => panic!("expected damage, got {other:?}"),
        }
    }
}

fn change(id: &str) -> Entry {
    Entry::Admin(Change {
        change_id: id.into(),
        actor: "a \"quoted\"\nname".into(),
        action: "test".into(),
        subject: "s".into(),
        detail: None,
        made_at: Timestamp::UNIX_EPOCH,
    })
}

fn usd(text: &str) -> Usd {
    text.parse().unwrap()
}

fn dispatch(id: RequestId, compute_tier: ComputeTier, spent: &str, reserved: &str) -> Dispatch {
    Dispatch {
        origin: Arc::new(Origin::new(id, "key".into())),
        target: Arc::new(Target {
            deployment: "d".into(),
            model: "m".into(),
            compute_tier,
            selected_provider: "u".into(),
            region: None,
        }),
        service: Service {
            selected_gateway_tier: ServiceTier::InteractiveStandard,
            selected_provider_tier: "standard".into(),
            billing_line: None,
            funding: Default::default(),
        },
        attempt: 1,
        reserved_usd: usd(reserved),
        spent_usd: usd(spent),
        credential_version: None,
        sanitized_outbound: false,
        tally: Default::default(),
        config: "c".into(),
    }
}

#[tokio::test]
async fn a_hash_covers_the_exact_bytes_before_it_and_the_next_line_names_it() {
    let scene = Scene::with_entries(2).await;
    let lines = scene.lines();
    let (hashed, ending) = lines[0].split_once(",\"hash\":").unwrap();
    let hash = blake3::hash(hashed.as_bytes());
    assert!(hashed.starts_with(r#"{"v":1,"node":"a","seq":1,"timestamp":"2027-01-31T23:59:59.000000Z","entry_type":"admin""#));
    assert_eq!(ending, format!("\"{hash}\"}}\n"));
    assert_eq!(scene.last()["prev"], hash.to_string());
}

#[tokio::test]
async fn every_changed_byte_is_found_on_its_line() {
    let scene = Scene::with_entries(2).await;
    let (good, first_line) = (fs::read(scene.file()).unwrap(), scene.lines()[0].len());
    for index in 0..good.len() {
        let mut bad = good.clone();
        bad[index] ^= 0x20;
        fs::write(scene.file(), bad).unwrap();
        assert_eq!(scene.damage().0, if index < first_line { 1 } else { 2 }, "byte {index}");
    }
}

#[tokio::test]
async fn a_removed_or_rewritten_entry_is_found() {
    let scene = Scene::with_entries(3).await;
    let lines = scene.lines();
    fs::write(scene.file(), [&*lines[0], &*lines[2]].concat()).unwrap();
    assert_eq!(scene.damage(), (2, Damage::OutOfOrder { expected: 2, found: 3 }));

    let forged = lines[0].split_once(",\"hash\":").unwrap().0.replace("test", "lies");
    let forged = format!("{forged},\"hash\":\"{}\"}}\n", blake3::hash(forged.as_bytes()));
    fs::write(scene.file(), forged + &lines[1]).unwrap();
    assert_eq!(scene.damage(), (2, Damage::Unchained));
}

#[tokio::test]
async fn the_chain_crosses_midnight_and_survives_a_clock_set_back() {
    let scene = Scene::new();
    let ledger = scene.open().unwrap();
    for time in ["2027-01-31T23:59:59.9Z", "2027-02-01T00:00:00Z", "2027-01-30T12:00:00Z"] {
        *scene.clock.0.lock() = time.parse().unwrap();
        ledger.append(change(time));
    }
    ledger.close().await.unwrap();
    scene.run([change("after a restart")]).await;

    assert_eq!(scene.lines().len(), 1);
    assert_eq!(verify(scene.path()).unwrap().entries, 4);
    fs::remove_file(scene.file()).unwrap();
    assert_eq!(scene.damage(), (1, Damage::OutOfOrder { expected: 1, found: 2 }));
}

#[tokio::test]
async fn a_torn_last_line_is_set_aside_and_noted() {
    let scene = Scene::with_entries(2).await;
    let torn = r#"{"v":1,"node":"a","se"#;
    fs::write(scene.file(), scene.lines().concat() + torn).unwrap();
    assert_eq!(scene.damage(), (3, Damage::Torn));

    scene.run([]).await;
    scene.run([]).await;
    assert_eq!(verify(scene.path()).unwrap().entries, 3);
    let kept_in = scene.path().join(scene.last()["kept_in"].as_str().unwrap());
    assert_eq!(fs::read_to_string(kept_in).unwrap(), torn);
}

#[tokio::test]
async fn a_tail_that_was_cut_off_is_noted() {
    let scene = Scene::with_entries(3).await;
    fs::write(scene.file(), &scene.lines()[0]).unwrap();
    assert!(matches!(verify(scene.path()), Err(LedgerError::Cut(_, 3))));
    scene.run([]).await;
    assert_eq!(scene.last()["found"], "missing_entries");
    assert_eq!(scene.last()["expected_seq"], 3);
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
        let last = scene.last();
        assert_eq!((&last["seq"], &last["request_id"]), (&5.into(), &open.to_string().into()));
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
    assert_eq!(verify(scene.path()).unwrap().entries, 50);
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
