use doorman_sanitizer::{Detector, Kind, Rules};

use super::assert_finds_with;

fn detector(patterns: &[&str], hide: &[&str], leave: &[&str]) -> Detector {
    let own = |list: &[&str]| list.iter().map(|&item| item.into()).collect();
    let rules = Rules { patterns: own(patterns), hide: own(hide), leave: own(leave) };
    Detector::new(&rules).expect("the rules are valid")
}

#[test]
fn patterns_and_whole_terms_in_any_case_are_found() {
    let detector = detector(&[r"TCK-\d+", "q*"], &["bluebird", "Operación Ñu", ""], &[]);
    assert_finds_with(
        &detector,
        Some(Kind::Custom),
        &["see «TCK-12»", "«BlueBird», not bluebirds", "«OPERACIÓN ÑU»"],
    );
}

#[test]
fn a_term_to_leave_exempts_only_what_lies_inside_it() {
    let detector = detector(&[], &[], &["Sarah Lee", "help@example.com"]);
    assert_finds_with(
        &detector,
        None,
        &["Sarah Lee, help@example.com", "«Sarah Lee Jones», «self-help@example.com»"],
    );
}

#[test]
fn a_bad_pattern_is_named_in_the_error() {
    let rules = Rules { patterns: vec!["fine".into(), "(open".into()], ..Rules::default() };
    let error = Detector::new(&rules).unwrap_err().to_string();
    assert!(error.starts_with("the pattern `(open`"), "{error}");
}

#[test]
fn a_secret_wins_an_overlap_and_both_stay_covered() {
    let detector = detector(&["the old password=ab"], &[], &[]);
    assert_finds_with(&detector, Some(Kind::Secret), &["«the old password=abc123» works"]);
}
