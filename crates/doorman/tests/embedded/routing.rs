//! Whatever the configuration, no call goes to a candidate that policy forbids.

use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use doorman::ports::*;
use doorman::{Admin, Doorman, Home, Intent, Rights};
use http_body_util::{BodyExt, Empty};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::Witness;

const STANDARD: [&str; 4] = ["near", "eu", "us", "private"];
const FAST: [&str; 5] = ["near", "eu/fast", "us/fast", "private/fast", "us"];

#[derive(Debug, Clone)]
struct Case {
    lists: [Vec<&'static str>; 4],
    /// Of the module, the workflow and the key.
    tiers: [Vec<ServiceTier>; 3],
    /// The switch, the module's leave and the workflow's.
    external: [bool; 3],
    only_eu: bool,
    has_premium: bool,
    has_spillover: bool,
    rule: &'static str,
    rollout: &'static str,
}

fn cases() -> impl Strategy<Value = Case> {
    let list = |names: &[&'static str]| subsequence(names.to_vec(), 1..=names.len()).prop_shuffle();
    let tiers = || subsequence(ServiceTier::ALL.to_vec(), 2..=4);
    let mostly = || prop::bool::weighted(0.85);
    let rules = select(vec![
        "fail_fast",
        "proceed_on_standard",
        "spill_to_standard",
        "retry_later",
        "queue",
    ]);
    let rollouts = select(vec!["enforce", "enforce", "enforce", "shadow", "dry_run"]);
    let lists = (
        list(&FAST),
        list(&STANDARD),
        list(&["ptu", "near"]),
        list(&["eu/flex", "us/flex", "near"]),
    );
    (
        lists,
        [tiers(), tiers(), tiers()],
        [mostly(), mostly(), mostly()],
        any::<bool>(),
        mostly(),
        mostly(),
        rules,
        rollouts,
    )
        .prop_map(
            |(lists, tiers, external, only_eu, has_premium, has_spillover, rule, rollout)| Case {
                lists: lists.into(),
                tiers,
                external,
                only_eu,
                has_premium,
                has_spillover,
                rule,
                rollout,
            },
        )
}

impl Case {
    fn config(&self) -> String {
        let far = |name: &str, more: &str| {
            format!(
                "[deployments.{name}]\nupstream = 'far'\nmodel = '{name}'\nprice = {{ input = 1, output = 1 }}\n{more}\n\
                 capacity.fast = {{ request = {{ service_tier = 'priority' }}, price_factor = 2 }}\n\
                 capacity.flex = {{ request = {{ service_tier = 'flex' }}, price_factor = 0.5 }}\n"
            )
        };
        let optional = |is_set: bool, line: &'static str| if is_set { line } else { "" };
        let lists = ServiceTier::ALL
            .iter()
            .zip(&self.lists)
            .map(|(tier, list)| format!("{} = {list:?}\n", tier.as_str()));
        [
            &format!("external = {{ enabled = {}, monthly_budget_usd = 99 }}\nmodules.other = {{}}\n", self.external[0]),
            "upstreams.near = { compute = 'local', api = 'vllm', url = 'http://127.0.0.1:1/v1' }\n",
            "upstreams.far = { compute = 'external', api = 'openai', url = 'http://127.0.0.1:1/v1' }\n",
            "[deployments.near]\nupstream = 'near'\nmodel = 'near'\n",
            "[deployments.ptu]\nupstream = 'far'\nmodel = 'ptu'\nregion = 'eu'\nprovisioned.spill_to = 'us'\n",
            &far("eu", "region = 'eu'"),
            &far("us", "region = 'us'"),
            &far("private", "region = 'eu'\nmodules = ['other']"),
            &format!("[models.m]\n{}", lists.collect::<String>()),
            &format!("[workflows.w]\nexternal = {}\ntiers = {}\nmax_attempts = 12\n", self.external[2], json!(self.tiers[1])),
            &format!("when_unavailable = '{}'\nmax_queue_delay = '1ms'\nrollout.mode = '{}'\n", self.rule, self.rollout),
            &format!("[modules.mine]\nexternal = {}\ntiers = {}\n", self.external[1], json!(self.tiers[0])),
            optional(self.only_eu, "regions = ['eu']\n"),
            optional(self.has_premium, "premium.daily_budget_usd = 9\n"),
            optional(self.has_spillover, "reserved.spillover_daily_budget_usd = 9\n"),
        ]
        .concat()
    }

    /// Judges what the upstream saw by the rules as the manual states them.
    fn allows(&self, asked: ServiceTier, sent: &Value) -> bool {
        let (model, class) = (sent["model"].as_str().unwrap(), sent["service_tier"].as_str());
        let is_enforced = self.rollout == "enforce";
        let has = |tier| {
            is_enforced && asked == tier && self.tiers.iter().all(|tiers| tiers.contains(&tier))
        };
        let is_spilled = has(ServiceTier::ReservedCapacity)
            && self.rule == "spill_to_standard"
            && class.is_some();
        (has(asked) || !is_enforced)
            && (model == "near" || self.external == [true; 3])
            && model != "private"
            && !(model == "us" && self.only_eu)
            && (class != Some("priority")
                || (has(ServiceTier::InteractiveFast) && self.has_premium))
            && (model != "ptu" || has(ServiceTier::ReservedCapacity))
            && (!is_spilled || self.has_spillover)
    }
}

/// Refuses every call for good, so that each goes through all of its candidates.
#[derive(Clone, Default)]
struct Refuser(Arc<Mutex<Vec<Value>>>);

impl Egress for Refuser {
    fn link(&self, _: Arc<Upstream>, _: &http::Uri) -> Result<Arc<dyn Link>, LinkError> {
        Ok(Arc::new(self.clone()))
    }
}

#[async_trait]
impl Link for Refuser {
    async fn send(&self, request: Recorded<Scrubbed<Outbound>>) -> Result<Answer, SendError> {
        self.0
            .lock()
            .unwrap()
            .push(serde_json::from_slice(&request.into_outbound().body.joined()).unwrap());
        let body = Box::pin(Empty::new().map_err(|never| match never {}));
        Ok(Answer {
            status: 404,
            request_id: None,
            retry_after: None,
            has_spilled: false,
            service_tier: None,
            body,
        })
    }

    async fn probe(&self, _: Probe) -> Result<u16, SendError> {
        Ok(200)
    }
}

#[test]
fn no_configuration_routes_a_call_to_a_candidate_that_policy_forbids() {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let folder = tempfile::TempDir::new().unwrap();
    let home = Home {
        config_file: folder.path().join("doorman.toml"),
        master_key_file: folder.path().join("key"),
        audit_dir: None,
    };
    runtime.block_on(Admin::init(home.clone(), "", "test".into())).unwrap();
    let kinds_seen = Mutex::new(std::collections::BTreeSet::new());

    let try_case = async |case: Case| {
        std::fs::write(&home.config_file, case.config()).unwrap();
        let limits = KeyLimits { tiers: case.tiers[2].clone().into(), ..KeyLimits::default() };
        let rights = Rights {
            modules: ["mine".parse().unwrap()].into(),
            workflows: ["w".into()].into(),
            limits,
            ..Rights::default()
        };
        let (key, ..) = Admin::open(home.clone(), "test".into())
            .await
            .unwrap()
            .create_key(rights)
            .await
            .unwrap();
        let refuser = Refuser::default();
        let builder = Doorman::builder(home.clone()).unwrap().ledger(Arc::new(Witness::default()));
        let doorman = builder.egress(Arc::new(refuser.clone())).start().await.unwrap();
        let mut forbidden = Vec::new();
        for tier in ServiceTier::ALL {
            let intent = Intent { tier: Some(tier.as_str().into()), ..Intent::default() };
            assert!(doorman.chat(&key, intent, r#"{"model":"m","messages":[]}"#).await.is_err());
            for sent in refuser.0.lock().unwrap().drain(..) {
                kinds_seen
                    .lock()
                    .unwrap()
                    .insert(format!("{} {}", sent["model"], sent["service_tier"]));
                forbidden.extend((!case.allows(tier, &sent)).then_some((tier, sent)));
            }
        }
        doorman.shutdown().await.unwrap();
        forbidden
    };
    let seeded = ProptestConfig {
        cases: 96,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    proptest!(seeded, |(case in cases())| prop_assert_eq!(runtime.block_on(try_case(case)), []));
    assert_eq!(kinds_seen.lock().unwrap().len(), 8, "every allowed kind of capacity was reached");
}
