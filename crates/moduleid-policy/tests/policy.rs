//! Budgets and intent. Permissions are tested through the server.
#![cfg(test)]

use std::{collections::HashMap, sync::Arc};

use doorman_core::ledger::{Call, Dispatch, Entry, History, Origin, Service, Target};
use doorman_core::{
    Caps, Code, ComputeTier, Funding, Line, Lines, Owner, Rate, RequestId, ServiceTier, Usd,
    utc_day,
};
use doorman_moduleid_policy::{Budgets, Hold, Intent, Paced, Paces};
use jiff::{SignedDuration, Timestamp, civil::date};
use proptest::prelude::*;

fn usd(picos: u128) -> Usd {
    Usd::from_picos(picos)
}

fn caps(daily: u128, monthly: u128) -> Caps {
    Caps { daily: Some(usd(daily)), monthly: Some(usd(monthly)) }
}

#[test]
fn a_day_and_a_month_begin_afresh_but_not_when_the_clock_is_set_back() {
    let (budgets, owner) = (Budgets::default(), Owner::Key("k".into()));
    let spend = |amount, day| {
        let owners = [(owner.clone(), Lines::new(caps(10, 15), Caps::default(), Caps::default()))]
            .into_iter();
        let hold = budgets
            .reserve(&Default::default(), owners, None, usd(amount), (day, false))
            .map_err(|short| short.refusal.message.into_owned());
        hold.map(|hold| hold.settle(usd(amount), None, day))
    };
    assert_eq!(spend(10, date(2027, 12, 30)), Ok(()));
    assert!(spend(1, date(2027, 12, 30)).unwrap_err().contains("daily"));
    assert!(spend(1, date(2027, 11, 1)).unwrap_err().contains("daily"));
    assert_eq!(spend(5, date(2027, 12, 31)), Ok(()));
    assert!(spend(1, date(2027, 12, 31)).unwrap_err().contains("monthly"));
    assert_eq!(spend(10, date(2028, 1, 1)), Ok(()));
}

#[derive(Debug, Clone)]
enum Step {
    Reserve { key: u8, line: Option<Line>, amount: u128 },
    Settle { which: usize, percent: u128 },
    Abort { which: usize },
    Crash,
    Wait { hours: i64 },
}

fn step() -> impl Strategy<Value = Step> {
    let line = prop::sample::select(vec![None, Some(Line::Premium), Some(Line::Spillover)]);
    prop_oneof![
        6 => (0..3u8, line, 1..40u128).prop_map(|(key, line, amount)| Step::Reserve { key, line, amount }),
        3 => (0..9usize, 0..=100u128).prop_map(|(which, percent)| Step::Settle { which, percent }),
        1 => (0..9usize).prop_map(|which| Step::Abort { which }),
        1 => Just(Step::Crash),
        1 => (1..30i64).prop_map(|hours| Step::Wait { hours }),
    ]
}

fn caps_of(owner: &Owner) -> Lines<Caps> {
    match owner {
        Owner::Key(_) => Lines::new(caps(60, 100), caps(30, 999), Caps::default()),
        Owner::Module(_) => Lines::new(caps(120, 200), caps(50, 70), caps(40, 45)),
        _ => Lines::new(caps(110, 999), Caps::default(), Caps::default()),
    }
}

fn dispatch(key: u8, line: Option<Line>, amount: u128) -> Dispatch {
    let origin = Origin::new(RequestId::random(), key.to_string().as_str().into());
    Dispatch {
        wave_id: None,
        origin: Arc::new(Origin { module_id: Some("m".parse().unwrap()), ..origin }),
        target: Arc::new(Target {
            deployment: "d".into(),
            model: "m".into(),
            compute_tier: ComputeTier::External,
            selected_provider: "u".into(),
            region: None,
        }),
        service: Service {
            selected_gateway_tier: ServiceTier::InteractiveStandard,
            selected_provider_tier: "standard".into(),
            billing_line: None,
            funding: Funding { budget: line, override_id: None },
        },
        attempt: 1,
        reserved_usd: usd(amount),
        spent_usd: Usd::ZERO,
        credential: None,
        credential_version: None,
        sanitized_outbound: false,
        tally: Default::default(),
        config: "c".into(),
    }
}

fn owners(dispatch: &Dispatch) -> impl Iterator<Item = Owner> + use<> {
    Owner::of(&dispatch.origin, ComputeTier::External, &dispatch.service.funding)
}

/// A gateway's money, and beside it every charge, added up independently.
struct Books {
    budgets: Budgets,
    ledger: History,
    open: Vec<(Dispatch, Hold)>,
    now: Timestamp,
    /// By owner, line and period, with that period's cap.
    charged: HashMap<String, (Usd, Option<Usd>)>,
}

impl Books {
    fn take(&mut self, step: Step) {
        match step {
            Step::Reserve { key, line, amount } => {
                let dispatch = dispatch(key, line, amount);
                let owners = owners(&dispatch).map(|owner| (owner.clone(), caps_of(&owner)));
                if let Ok(hold) = self.budgets.reserve(
                    &Default::default(),
                    owners,
                    line,
                    usd(amount),
                    (utc_day(self.now), false),
                ) {
                    self.ledger.absorb(Entry::Dispatch(dispatch.clone()), self.now);
                    self.open.push((dispatch, hold));
                }
            }
            Step::Settle { which, percent } if !self.open.is_empty() => {
                let (dispatch, hold) = self.open.remove(which % self.open.len());
                let cost = usd(dispatch.reserved_usd.picos() * percent / 100);
                hold.settle(cost, dispatch.service.funding.budget, utc_day(self.now));
                self.record(dispatch, cost);
            }
            Step::Abort { which } if !self.open.is_empty() => {
                let (dispatch, _) = self.open.remove(which % self.open.len());
                self.record(dispatch, Usd::ZERO);
            }
            Step::Crash => {
                std::mem::take(&mut self.open)
                    .into_iter()
                    .for_each(|(open, _)| self.record(open.clone(), open.reserved_usd));
                let saved: History =
                    serde_json::from_str(&serde_json::to_string(&self.ledger).unwrap()).unwrap();
                self.budgets = Budgets::new(saved.spending);
            }
            Step::Wait { hours } => self.now += SignedDuration::from_hours(hours),
            Step::Settle { .. } | Step::Abort { .. } => {}
        }
    }

    fn record(&mut self, dispatch: Dispatch, cost: Usd) {
        let day = utc_day(self.now).to_string();
        for owner in owners(&dispatch) {
            for line in [None].into_iter().chain(dispatch.service.funding.budget.map(Some)) {
                let Caps { daily, monthly } = *caps_of(&owner).get(line);
                for (period, cap) in [(&day[..], daily), (&day[..7], monthly)] {
                    let (sum, _) = self
                        .charged
                        .entry(format!("{owner:?} {line:?} {period}"))
                        .or_insert((Usd::ZERO, cap));
                    *sum = *sum + cost;
                }
            }
        }
        self.ledger.absorb(
            Entry::Call(Call { settled_cost_usd: cost, ..Call::interrupted(dispatch) }),
            self.now,
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_interleaving_passes_a_cap_or_leaks_a_hold(steps in prop::collection::vec(step(), 0..120)) {
        let now = "2027-01-29T12:00:00Z".parse().unwrap();
        let mut books = Books { budgets: Budgets::default(), ledger: History::default(), open: Vec::new(), now, charged: HashMap::new() };
        steps.into_iter().for_each(|step| books.take(step));
        (0..books.open.len()).for_each(|_| books.take(Step::Settle { which: 0, percent: 100 }));

        for (what, (sum, cap)) in &books.charged {
            prop_assert!(cap.is_none_or(|cap| *sum <= cap), "{what}: {sum}");
        }
        let today = utc_day(books.now);
        for owner in (0..3).flat_map(|key| owners(&dispatch(key, None, 0))) {
            let charged = books.charged.get(&format!("{owner:?} None {today}")).map(|(sum, _)| *sum).unwrap_or_default();
            let (spent, held) = books.budgets.standing(owner, today);
            prop_assert_eq!((*spent.daily.get(None), held), (charged, Lines::default()));
        }
    }
}

#[test]
fn intent_from_two_places_must_agree_but_record_ids_add_up() {
    let intent = |module: &str, ids: &str| Intent {
        module: Some(module.into()),
        record_ids: Some(ids.into()),
        ..Intent::default()
    };
    assert_eq!(intent("a", "1").and(intent("a", "2")), Ok(intent("a", "1,2")));
    assert_eq!(intent("a", "1").and(intent("b", "1")).unwrap_err().code, Code::InvalidRequest);
}

#[test]
fn a_request_that_one_limit_refuses_does_not_use_up_the_other() {
    let rate = |requests: u32, tokens: u32| Rate {
        requests_per_minute: requests.try_into().ok(),
        tokens_per_minute: tokens.try_into().ok(),
    };
    let admitted = |rate, sizes: &[u64]| {
        let paces = Paces::default();
        sizes
            .iter()
            .map(|tokens| paces.admit(|| Paced::Key("k".into()), rate, *tokens).is_ok())
            .collect::<Vec<_>>()
    };
    assert_eq!(admitted(rate(2, 100), &[60, 60, 60, 30]), [true, false, false, true]);
    assert_eq!(admitted(rate(1, 100), &[30, 30, 30]), [true, false, false]);
}

#[test]
fn a_keys_purse_draws_on_the_same_accounts_as_a_call_without_it() {
    use doorman_moduleid_policy::{Keyring, Purse, Quotas, mint};

    let (quotas, mut keyring, now) =
        (Quotas::new(Budgets::default().into()), Keyring::default(), Timestamp::now());
    let rights =
        doorman_core::Rights { modules: ["a".parse().unwrap()].into(), ..Default::default() };
    let (_, key) = mint(rights, now);
    let mut purse_after_an_update = || {
        keyring.update([key.clone()], &quotas.budgets);
        quotas.forget_idle(now);
        keyring.identify(&key.hash, &doorman_core::SystemClock).unwrap().purse.clone()
    };
    let purses = [purse_after_an_update(), purse_after_an_update(), Purse::default()];
    for owner in [Owner::Key(key.id.clone()), Owner::Module("a".parse().unwrap())] {
        let hold = |purse| {
            let owners =
                [(owner.clone(), Lines::new(caps(3, 3), Caps::default(), Caps::default()))];
            quotas.budgets.reserve(purse, owners.into_iter(), None, usd(1), (utc_day(now), false))
        };
        let _held = purses.each_ref().map(|purse| hold(purse).unwrap());
        assert!(purses.iter().all(|purse| hold(purse).is_err()));
    }
}
