use std::{fs, path::Path, path::PathBuf, sync::Arc};

use doorman_audit_ledger::{Damage, Days, FileLedger, LedgerError, Signer, Trust, Verified};
use doorman_core::ledger::*;
use doorman_core::{Clock, ComputeTier, RequestId, ServiceTier, Usd};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

pub(crate) const DAYS: [&str; 3] = ["2027-01-29", "2027-01-30", "2027-01-31"];

struct SetClock(Mutex<Timestamp>);

impl Clock for SetClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }
}

pub(crate) struct Scene {
    folder: TempDir,
    clock: Arc<SetClock>,
}

pub(crate) fn signer() -> Signer {
    Signer::first(&[1; 32])
}

impl Scene {
    pub(crate) fn new() -> Self {
        let clock = Arc::new(SetClock(Mutex::new("2027-01-31T23:59:59Z".parse().unwrap())));
        Self { folder: TempDir::new().unwrap(), clock }
    }

    /// A checkpoint, `count` entries and a checkpoint.
    pub(crate) async fn with_entries(count: usize) -> Self {
        let scene = Self::new();
        scene.run((0..count).map(|n| change(&n.to_string()))).await;
        scene
    }

    /// Each of [`DAYS`] has a checkpoint, calls by `a`, `b` and `a` in two entries each, and a checkpoint.
    pub(crate) async fn of_three_days() -> Self {
        let scene = Self::new();
        for day in DAYS {
            scene.set_time(&format!("{day}T12:00:00Z"));
            scene
                .run([("a", day), ("b", "shared"), ("a", "shared")].into_iter().flat_map(call))
                .await;
        }
        scene
    }

    pub(crate) fn set_time(&self, time: &str) {
        *self.clock.0.lock() = time.parse().unwrap();
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    pub(crate) fn day(&self, day: &str) -> PathBuf {
        self.path().join(format!("{day}.jsonl"))
    }

    pub(crate) fn file(&self) -> PathBuf {
        self.day(DAYS[2])
    }

    pub(crate) fn days(&self) -> Days {
        Days::in_folder(self.path()).unwrap()
    }

    pub(crate) fn open(&self) -> Result<FileLedger, LedgerError> {
        self.open_as(signer())
    }

    pub(crate) fn open_as(&self, signer: Signer) -> Result<FileLedger, LedgerError> {
        FileLedger::open(self.path(), Some("a"), signer, self.clock.clone())
    }

    /// Opens, appends and closes. Gives the history found on opening.
    pub(crate) async fn run(&self, entries: impl IntoIterator<Item = Entry>) -> History {
        self.run_as(signer(), entries).await
    }

    pub(crate) async fn run_as(
        &self,
        signer: Signer,
        entries: impl IntoIterator<Item = Entry>,
    ) -> History {
        let ledger = self.open_as(signer).unwrap();
        entries.into_iter().for_each(|entry| ledger.append(entry));
        ledger.close().await.unwrap();
        ledger.history()
    }

    pub(crate) fn lines(&self) -> Vec<String> {
        fs::read_to_string(self.file()).unwrap().split_inclusive('\n').map(Into::into).collect()
    }

    pub(crate) fn entries(&self, entry_type: &str) -> Vec<Value> {
        let entries =
            self.lines().into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap());
        entries.filter(|entry| entry["entry_type"] == entry_type).collect()
    }

    /// Replaces the last day as someone would who covers their tracks.
    pub(crate) fn forge(&self, lines: &[String]) {
        fs::write(self.file(), lines.concat()).unwrap();
        _ = fs::remove_file(self.path().join("resume.json"));
    }

    pub(crate) fn verify(&self) -> Verified {
        self.verify_with(&trust()).unwrap()
    }

    pub(crate) fn verify_with(&self, trust: &Trust) -> Result<Verified, LedgerError> {
        self.days().verify(trust, |_| {})
    }

    pub(crate) fn damage(&self) -> (u64, Damage) {
        damage(self.verify_with(&trust()))
    }

    /// Trust in its newest checkpoint.
    pub(crate) fn anchor(&self) -> Trust {
        let checkpoint = self.days().latest().unwrap().unwrap().signed.checkpoint;
        Trust { anchors: vec![(checkpoint.size, checkpoint.root)], ..trust() }
    }
}

pub(crate) fn trust() -> Trust {
    Trust { key: Some(signer().public_key()), ..Trust::default() }
}

#[track_caller]
pub(crate) fn damage<T: std::fmt::Debug>(outcome: Result<T, LedgerError>) -> (u64, Damage) {
    match outcome {
        Err(LedgerError::Damaged { line, damage, .. }) => (line, damage),
        other => panic!("expected damage, got {other:?}"),
    }
}

/// Gives each line the `prev` and the `hash` that it needs, which takes no key.
pub(crate) fn chained(lines: &[String]) -> Vec<String> {
    let mut prev = lines[0].rsplit_once("\"prev\":\"").unwrap().1[..64].to_owned();
    let chain = |line: &String| {
        let hashed = format!("{}\"prev\":\"{prev}\"", line.rsplit_once("\"prev\":").unwrap().0);
        prev = blake3::hash(hashed.as_bytes()).to_string();
        format!("{hashed},\"hash\":\"{prev}\"}}\n")
    };
    lines.iter().map(chain).collect()
}

pub(crate) fn change(id: &str) -> Entry {
    let change = Change::new("a \"quoted\"\nname", "test", "s", Timestamp::UNIX_EPOCH);
    Entry::Admin(Change { change_id: id.into(), ..change })
}

/// A call of one dollar by `module`, on `record`, for the end user `user of RECORD`.
pub(crate) fn call((module, record): (&str, &str)) -> [Entry; 2] {
    let mut dispatch = dispatch(RequestId::random(), ComputeTier::Local, "0", "1");
    let origin = Arc::make_mut(&mut dispatch.origin);
    (origin.module_id, origin.record_ids) = (module.parse().ok(), vec![record.into()]);
    origin.end_user_id = Some(format!("user of {record}"));
    let call = Call { completion_status: Completion::Ok, ..Call::interrupted(dispatch.clone()) };
    [Entry::Dispatch(dispatch), Entry::Call(call)]
}

pub(crate) fn usd(text: &str) -> Usd {
    text.parse().unwrap()
}

pub(crate) fn dispatch(
    id: RequestId,
    compute_tier: ComputeTier,
    spent: &str,
    reserved: &str,
) -> Dispatch {
    Dispatch {
        wave_id: None,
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
        credential: None,
        credential_version: None,
        sanitized_outbound: false,
        tally: Default::default(),
        config: "c".into(),
    }
}
