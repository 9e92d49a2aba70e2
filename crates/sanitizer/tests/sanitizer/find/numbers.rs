use doorman_sanitizer::Kind::{BirthDate, Card, Iban, Ip, NationalId, Phone, Reference};

use super::{assert_finds, assert_marks};

#[test]
fn phones_are_found_by_grouping_or_label() {
    assert_finds(
        Phone,
        &[
            "«+44 20 7946 0958»",
            "«+1 (312) 555-0142 ext. 12»",
            "(«(312) 555-0142»)",
            "«07700 900123»",
            "«612 34 56 78»",
            "Mi móvil es el «612345678».",
            "call her on «5550142»",
        ],
    );
}

#[test]
fn a_card_with_a_bad_check_digit_is_found_if_printed_or_labelled_as_one() {
    assert_finds(
        Card,
        &[
            "«4111111111111111»",
            "«4111 1111 1111 1112» 12/27",
            "card «4111111111111112»",
            "4111111111111112",
            "«3782-822463-10005»",
        ],
    );
}

#[test]
fn an_iban_ends_at_its_length() {
    assert_finds(
        Iban,
        &[
            "«ES91 2100 0418 4502 0005 1332» BIC",
            "«GB00WEST12345698765432»",
            "«MT84MALT011000012345MTLCAST001S»",
        ],
    );
}

#[test]
fn national_ids_are_found_by_form_check_or_label() {
    assert_finds(
        NationalId,
        &[
            "«123-45-6789»",
            "«12345678Z», «X-1234567-L»",
            "«GOMC800101HDFRRR09»",
            "«046 454 286», but 046 454 287",
            "«QQ 12 34 56 C»",
            "passport no. «X1234567»",
        ],
    );
}

#[test]
fn ip_addresses_are_told_from_versions_and_loopback() {
    assert_finds(
        Ip,
        &[
            "from «203.0.113.45»:443",
            "[«2001:db8::8a2e:370:7334»]:80",
            "«fe80::1»",
            "127.0.0.1, 0.0.0.0, ::1, 10.0.0.0/8, version 21.30.1.4, Chrome/120.0.0.0, 4.2.1.3",
        ],
    );
}

#[test]
fn only_a_date_of_birth_is_a_personal_date() {
    assert_finds(
        BirthDate,
        &[
            "DOB: «March 4th, 1962»",
            "Nací el «3 de mayo de 1980».",
            "Date of birth (DD/MM/YYYY): «14/07/1992»",
            "birth_date: «1979-04-12»",
            "Admitted on 14/07/1992",
        ],
    );
}

#[test]
fn labelled_references_are_found() {
    assert_finds(
        Reference,
        &[
            "Policy No. «HO-4471-22».",
            "customer_id=«88231»",
            "El número de póliza es «5544-221/A».",
            "account_balance: 88231",
        ],
    );
}

#[test]
fn times_hashes_and_amounts_are_left() {
    assert_marks(&[
        "2025-03-04T10:22:31Z 1712345678901 2025-03-04 10:22:31",
        "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "550e8400-e29b-41d4-a716-446655440000",
        "750.000.000 euros in 2021 2022 2023 2024",
    ]);
}

#[test]
fn telephone_numbers_of_signatures_and_chats_are_found() {
    super::assert_marks(&[
        "Sales | T: «4155550132»",
        "try «07700900461» or «55 1234 5678», about order 4155550132",
    ]);
}

#[test]
fn a_number_that_is_offered_is_a_telephone() {
    assert_finds(
        Phone,
        &[
            "Text me on «98765 43210».",
            "Avísame al «612345678»",
            "or try «555-0188»",
            "or try 200-4000",
        ],
    );
}
