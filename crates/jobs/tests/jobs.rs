//! The queue on a real store.
#![cfg(test)]

use std::sync::{Arc, Mutex};
use std::time::Duration;

use doorman_core::jobs::{Job, JobId, JobState, Part, Subject};
use doorman_core::{Clock, RequestId};
use doorman_jobs::{Answer, Lines, Outcome, Queue, Verdict};
use doorman_key_vault::ModuleSeals;
use doorman_store::SqliteStore;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

struct Hands(Mutex<Timestamp>);

impl Clock for Hands {
    fn now(&self) -> Timestamp {
        *self.0.lock().unwrap()
    }
}

struct Scene {
    queue: Queue,
    clock: Arc<Hands>,
    _folder: tempfile::TempDir,
}

impl Scene {
    async fn new() -> Self {
        let (_folder, clock) =
            (tempfile::tempdir().unwrap(), Arc::new(Hands(Timestamp::now().into())));
        let store = Arc::new(SqliteStore::open(&_folder.path().join("db")).await.unwrap());
        let queue = Queue::new(
            store,
            Arc::new(ModuleSeals::temporary()),
            clock.clone(),
            Duration::from_hours(1),
        );
        Self { queue, clock, _folder }
    }

    async fn add(&self, lane: &str, request: &str) -> JobId {
        let job =
            Job::new(JobId::next(), "support".parse().unwrap(), lane.into(), self.clock.now());
        self.queue.add(vec![(job.clone(), request.into())]).await.unwrap();
        job.id
    }

    async fn lease(&self, most: usize) -> Vec<Job> {
        self.queue.lease("a", most).await.unwrap()
    }

    async fn settle(&self, job: Job, verdict: Verdict) {
        self.queue.settle(&[Outcome { job, verdict, content: None }]).await.unwrap();
    }

    async fn state(&self, id: JobId) -> Option<JobState> {
        self.queue.job(id).await.unwrap().map(|job| job.progress.state)
    }

    fn pass(&self, seconds: u64) {
        *self.clock.0.lock().unwrap() += Duration::from_secs(seconds);
    }
}

#[tokio::test]
async fn a_lease_is_in_order_is_given_once_and_is_taken_back_by_a_start() {
    let scene = Scene::new().await;
    let ids = [scene.add("a", "1").await, scene.add("a", "2").await, scene.add("a", "3").await];
    scene.add("b", "4").await;
    let leased = scene.lease(2).await;
    assert_eq!([leased[0].id, leased[1].id, scene.lease(9).await[0].id], ids);
    assert_eq!(scene.queue.store().lanes(scene.clock.now()).await.unwrap(), ["b"]);
    let opened = async |bytes| scene.queue.open_parts(&leased, Part::Request, bytes).await.unwrap();
    assert_eq!(opened(1).await, [Some(b"1".into())]);
    assert_eq!(opened(1000).await, [Some(b"1".into()), Some(b"2".into())]);

    scene.queue.cancel(Subject::Job(ids[0])).await.unwrap();
    scene.queue.store().take_back(scene.clock.now()).await.unwrap();
    assert_eq!(scene.lease(9).await.len(), 2);
    assert_eq!(scene.state(ids[0]).await, Some(JobState::Cancelled));
}

#[tokio::test]
async fn waiting_is_bounded_and_never_counted_and_failing_is() {
    let scene = Scene::new().await;
    let id = scene.add("a", "").await;
    let (wait, retry) =
        (Verdict::Wait(Some(Duration::from_hours(1))), Verdict::Retry { most: 2, hint: None });
    for verdict in [wait, retry, wait, Verdict::Wait(None), retry] {
        scene.settle(scene.lease(1).await.remove(0), verdict).await;
        assert!(scene.lease(1).await.is_empty());
        scene.pass(30);
    }
    assert_eq!(scene.state(id).await, Some(JobState::Poisoned));
    assert!(!scene.queue.forget().await.unwrap());
    scene.pass(3600);
    assert!(scene.queue.forget().await.unwrap());
    assert_eq!(scene.state(id).await, None);
}

#[tokio::test]
async fn content_that_is_moved_to_another_job_does_not_open() {
    let scene = Scene::new().await;
    let (store, secret) = (scene.queue.store(), scene.add("b", "secret").await);
    let (_, sealed) = store.parts(&[secret], Part::Request, 1).await.unwrap().remove(0);
    let thief = Job::new(JobId::next(), "support".parse().unwrap(), "a".into(), scene.clock.now());
    store.add_jobs(&[(thief.clone(), sealed)]).await.unwrap();
    assert_eq!(scene.queue.open_parts(&[thief], Part::Request, 1).await.unwrap(), [None]);
}

#[test]
fn a_result_of_the_first_format_opens() {
    let kept = [&b"\0\xc8\x01\x10"[..], &[0x11; 16], b"\x02{}"].concat();
    let request_id: RequestId = "1".repeat(32).parse().unwrap();
    assert_eq!(Answer::read(&kept), Some(Answer { status: 200, request_id, body: b"{}" }));
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() })]

    #[test]
    fn lines_and_their_numbers_are_the_same_however_a_file_ends_them_and_is_cut(
        texts in prop::collection::vec("[ añ{]{0,4}", 0..12),
        ending in prop::sample::select(&["\n", "\r\n", "\r"][..]),
        mark in prop::sample::select(&["", "\u{feff}"][..]),
        size in 1..9usize,
    ) {
        let (mut lines, mut read) = (Lines::default(), Vec::new());
        for piece in format!("{mark}{}", texts.join(ending)).as_bytes().chunks(size).map(Some).chain([None]) {
            lines.push(piece);
            read.extend(lines.by_ref().map(|(number, line)| (number, String::from_utf8(line.into()).unwrap())));
        }
        let expected = (1..).zip(texts.iter().map(|text| text.trim().to_owned())).filter(|(_, text)| !text.is_empty());
        prop_assert_eq!(read, expected.collect::<Vec<_>>());
    }
}
