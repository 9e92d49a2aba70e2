//! Budgets and intent. Permissions are tested through the server.
#![cfg(test)]

use doorman_core::{Code, Month, Usd};
use doorman_moduleid_policy::{Budget, Intent};

fn usd(text: &str) -> Usd {
    text.parse().unwrap()
}

fn month(time: &str) -> Month {
    Month::of(time.parse().unwrap())
}

#[test]
fn holds_and_spending_together_never_pass_the_cap() {
    let (budget, cap, january) = (Budget::new([].into()), usd("10"), month("2027-01-31T23:59:59Z"));
    let refusal =
        |amount| budget.reserve(usd(amount), cap, january).err().map(|refusal| refusal.code);

    let hold = budget.reserve(usd("8"), cap, january).unwrap();
    assert_eq!(refusal("2.01"), Some(Code::BudgetHeld));
    assert_eq!(refusal("2"), None);
    hold.settle(usd("3"), january);
    assert_eq!(refusal("7"), None);
    assert_eq!(refusal("7.01"), Some(Code::BudgetExhausted));
    assert!(budget.reserve(cap, cap, month("2027-02-01T00:00:00Z")).is_ok());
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
