mod awkward;
mod blocks;
mod escapes;
mod labels;
mod numbers;
mod people;
mod places;
mod rules;
mod secrets;

use doorman_sanitizer::{Detector, Finding, Kind, Rules};

fn detector() -> Detector {
    Detector::new(&Rules::default()).expect("there are no rules to be wrong")
}

/// The text with `«` and `»` around each finding.
fn marked(text: &str, found: &[Finding]) -> String {
    let mut marked = text.to_owned();
    for finding in found.iter().rev() {
        marked.insert(finding.end, '»');
        marked.insert(finding.start, '«');
    }
    marked
}

/// Asserts that just what stands between `«` and `»` is found, and is of `kind`.
#[track_caller]
fn assert_finds_with(detector: &Detector, kind: Option<Kind>, cases: &[&str]) {
    let mut found = Vec::new();
    let mut is_wrong = |case: &&str| {
        let text = case.replace(['«', '»'], "");
        detector.find(&text, &mut found);
        let has_other_kind = found.iter().any(|f| kind.is_some_and(|kind| f.kind != kind));
        let got = marked(&text, &found);
        (got != *case || has_other_kind).then(|| format!("{got:?}: {found:?}"))
    };
    let wrong: Vec<_> = cases.iter().filter_map(&mut is_wrong).collect();
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[track_caller]
fn assert_finds(kind: Kind, cases: &[&str]) {
    assert_finds_with(&detector(), Some(kind), cases);
}

/// Like [`assert_finds`], for findings of any kinds, or none.
#[track_caller]
fn assert_marks(cases: &[&str]) {
    assert_finds_with(&detector(), None, cases);
}

#[test]
fn every_kind_is_read_back_from_its_name() {
    for kind in Kind::ALL {
        assert_eq!(kind.as_str().parse(), Ok(kind));
    }
    assert!("Person".parse::<Kind>().is_err());
}

#[test]
fn one_detector_serves_several_threads() {
    let detector = detector();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_finds_with(&detector, Some(Kind::Person), &["«Ana Ruiz»"]));
        }
    });
}
