//! Money, names and addresses.

use doorman_core::{Api, ComputeTier, ModuleId, Reach, Upstream, Usd};
use proptest::prelude::*;

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn any_amount_survives_being_written_and_read(picos: u128, shift in 0..128u32) {
        let amount = Usd::from_picos(picos >> shift);
        prop_assert_eq!(amount.to_string().parse(), Ok(amount));
    }
}

#[test]
fn amounts_are_written_without_padding() {
    let written = [0, 1, 2_500_000, 1_000_000_000_000, 120_500_000_000_000]
        .map(|picos| Usd::from_picos(picos).to_string());
    assert_eq!(written, ["0", "0.000000000001", "0.0000025", "1", "120.5"]);
}

#[test]
fn a_number_is_read_as_the_decimal_that_was_typed() {
    let read = |json| serde_json::from_str::<Usd>(json).ok().map(Usd::picos);
    assert_eq!(read("0.1"), Some(100_000_000_000));
    assert_eq!(read("1e-7"), Some(100_000));
    assert_eq!(read("500"), Some(500_000_000_000_000));
    assert_eq!(read("-1"), None);
    assert_eq!(read("12345.678901234567"), None);
}

#[test]
fn inexact_or_ambiguous_amounts_are_refused() {
    for text in ["", ".", "-1", "+1", "1,000", "1e3", "$5", "0.0000000000001", &"9".repeat(40)] {
        assert!(text.parse::<Usd>().is_err(), "{text}");
    }
}

#[test]
fn a_module_id_is_short_lower_case_ascii() {
    assert!("saas-42_b".parse::<ModuleId>().is_ok());
    assert!("a".repeat(64).parse::<ModuleId>().is_ok());
    for text in ["", "Support", "a b", "a/b", "é", &"a".repeat(65)] {
        assert!(text.parse::<ModuleId>().is_err(), "{text}");
    }
}

#[test]
fn only_loopback_and_private_ranges_count_as_inside() {
    let reach = |text: &str| Reach::of(text.parse().unwrap());
    assert_eq!(["127.0.0.9", "::1", "::ffff:127.0.0.1"].map(reach), [Reach::Loopback; 3]);
    assert_eq!(["10.1.2.3", "100.64.0.1", "fd12::1"].map(reach), [Reach::Private; 3]);
    assert_eq!(["192.0.2.1", "169.254.1.1", "100.128.0.1"].map(reach), [Reach::Public; 3]);
}

#[test]
fn whatever_may_be_outside_is_scrubbed_unless_it_is_a_trusted_burst_machine() {
    for (compute, url, scrub, expected) in [
        (ComputeTier::External, "http://127.0.0.1", Some(false), true),
        (ComputeTier::Burst, "https://gpu.example.com", None, true),
        (ComputeTier::Burst, "https://192.0.2.1", None, true),
        (ComputeTier::Burst, "https://gpu.example.com", Some(false), false),
        (ComputeTier::Burst, "https://10.0.0.1", None, false),
        // These two are held to private addresses when they are resolved.
        (ComputeTier::Burst, "http://gpu.internal", None, false),
        (ComputeTier::Local, "https://gpu.internal", None, false),
    ] {
        let upstream = Upstream {
            reach: doorman_core::Reach::of_url(&url.parse().unwrap()),
            name: "u".into(),
            compute,
            api: Api::Vllm,
            url: url.parse().unwrap(),
            api_version: None,
            credential: None,
            ca_file: None,
            scrub,
            timeout: std::time::Duration::MAX,
        };
        assert_eq!(upstream.is_scrubbed(), expected, "{compute:?} {url}");
    }
}
