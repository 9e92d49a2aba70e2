use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use rustix::time::{ClockId, clock_gettime};

use super::detector;

/// Pieces that start or steer some reader.
const PIECES: &[&str] = &[
    " ",
    " ",
    " ",
    "\n",
    "\r\n",
    "\t",
    ",",
    ", ",
    ".",
    ". ",
    ":",
    ": ",
    "::",
    "=",
    "-",
    "_",
    "/",
    "@",
    "\"",
    "'",
    "\\",
    "\\n",
    "\\u00e9",
    "%40",
    "password=lily8",
    "|",
    "(",
    ")",
    "[",
    "]",
    "<",
    ">",
    "+",
    "%",
    "#",
    "&",
    ";",
    "?",
    "º",
    "°",
    "’",
    "é",
    "Ñ",
    "ễ",
    "×",
    "中",
    "😀",
    "\u{301}",
    "1",
    "12",
    "123",
    "4111",
    "28013",
    "12345678",
    "40.4168",
    "10.1.2.3",
    "fe80",
    "A",
    "C",
    "aA",
    "A1",
    "x",
    "Mc",
    "de",
    "is",
    "and",
    "at",
    "id",
    "María",
    "Smith",
    "Zorvath",
    "Dr",
    "name",
    "Name",
    "surname",
    "password",
    "token",
    "Key",
    "value",
    "phone",
    "dob",
    "May",
    "lat",
    "zip",
    "customer",
    "address",
    "Calle",
    "Street",
    "Apt",
    "Box",
    "APO",
    "AE",
    "ES91",
    "://",
    "curl -u ",
    "mysql -p",
    "login(",
    "insert into t (zip) values (",
    "hi ",
    "dob?\n",
    "sk-",
    "eyJ",
    "AA",
    "aB3dE5fG7hI9jK1mN2",
    "-----BEGIN ",
    "PRIVATE KEY-----",
    "PuTTY-User-Key-File-",
    "[PERSON_k3j9x2m4q7ab]",
    "name,zip\n",
];

fn text(pieces: usize) -> impl Strategy<Value = String> {
    let stray = any::<char>().prop_map(String::from);
    let piece = prop_oneof![30 => select(PIECES).prop_map(String::from), 1 => stray];
    prop::collection::vec(piece, 0..pieces).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn findings_are_sorted_disjoint_and_on_character_boundaries(label in text(3), text in text(60)) {
        let mut found = Vec::new();
        detector().find_labelled(&label, &text, &mut found);
        let mut done = 0;
        for finding in found {
            prop_assert!(done <= finding.start && finding.start < finding.end);
            prop_assert!(text.get(finding.start..finding.end).is_some());
            done = finding.end;
        }
    }

    #[test]
    fn an_earlier_text_leaves_no_trace(earlier in text(30), text in text(30)) {
        let (used, mut reused, mut fresh) = (detector(), Vec::new(), Vec::new());
        used.find(&earlier, &mut reused);
        used.find(&text, &mut reused);
        detector().find(&text, &mut fresh);
        prop_assert_eq!(reused, fresh);
    }
}

#[test]
#[ignore = "times thousands of texts"]
fn time_is_linear_on_any_repeated_pair_of_pieces() {
    let (detector, mut found) = (detector(), Vec::new());
    let now = || Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap();
    let mut growth = |unit: &str, len: usize| {
        let [short, long] = [len, 8 * len].map(|len| {
            let text = unit.repeat(len / unit.len());
            let start = now();
            detector.find(&text, &mut found);
            (now() - start).as_secs_f64()
        });
        long / short
    };
    for unit in PIECES.iter().flat_map(|a| PIECES.iter().map(move |b| format!("{a}{b}"))) {
        // Eight times the text takes 64 times as long if time is quadratic. Only a suspect is
        // tried at greater lengths.
        let is_linear = [500, 8_000, 32_000].into_iter().any(|len| growth(&unit, len) < 16.0);
        assert!(is_linear, "{unit:?}");
    }
}
