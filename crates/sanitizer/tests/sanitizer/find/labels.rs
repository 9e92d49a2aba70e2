use doorman_sanitizer::Kind;

use super::{assert_marks, detector};

fn kind_under(label: &str, value: &str) -> Option<Kind> {
    let mut found = Vec::new();
    detector().find_labelled(label, value, &mut found);
    let finding = found.first()?;
    assert_eq!(&value[finding.start..finding.end], value, "under {label}");
    Some(finding.kind)
}

#[test]
fn a_key_says_what_its_value_is() {
    for (label, value, kind) in [
        ("password", "open sesame", Kind::Secret),
        ("apiKey", "abcd1234", Kind::Secret),
        ("first_name", "hope", Kind::Person),
        ("LastName", "Green", Kind::Person),
        ("nombre_cliente", "Zorvath", Kind::Person),
        ("dob", "1990-01-02", Kind::BirthDate),
        ("birth_date", "2 Feb 1961", Kind::BirthDate),
        ("dateOfBirth", "19900102", Kind::BirthDate),
        ("customer_id", "88231", Kind::Reference),
        ("customerID", "C-1002", Kind::Reference),
        ("telefono", "612345678", Kind::Phone),
        ("teléfono_contacto", "612345678", Kind::Phone),
        ("phone_number", "5550142", Kind::Phone),
        ("address_line1", "4 Shibakoen", Kind::Address),
        ("postal_code", "73301", Kind::Postcode),
        ("ssn", "123456789", Kind::NationalId),
        ("lng", "-3.7038", Kind::Coordinates),
    ] {
        assert_eq!(kind_under(label, value), Some(kind), "under {label}");
        assert_eq!(kind_under("content", value), None, "{value} alone");
    }
}

#[test]
fn a_bare_name_key_needs_a_value_like_a_person() {
    assert_eq!(kind_under("name", "Okafor"), Some(Kind::Person));
    for value in ["get_weather", "Search", "Blue Widget", "bash"] {
        assert_eq!(kind_under("name", value), None, "{value}");
    }
}

#[test]
fn keys_that_only_look_like_labels_say_nothing() {
    for (label, value) in [
        ("max_tokens", "4096"),
        ("tool_call_id", "12345678"),
        ("file_name", "Okafor"),
        ("password", "string"),
    ] {
        assert_eq!(kind_under(label, value), None, "under {label}");
    }
}

#[test]
fn a_heading_labels_its_column() {
    assert_marks(&[
        "id,surname,phone,total\n1,«Green»,«5551234567»,5551234567\n2,\"«Day, Jr»\",,3\n\n3,Green",
        "apellido;cp\r\n«Mesa»;«28013»\r\n",
        "dob\tseen\n«1990-01-02»\t2020-01-02",
        "| Item | Customer ID |\n|---|---|\n| 1002 | «1002» |",
    ]);
}

#[test]
fn an_xml_tag_labels_its_text() {
    assert_marks(&["<Surname>«Black»</Surname><Colour>Green</Colour>"]);
}

#[test]
fn a_dash_or_a_row_of_dots_leads_to_a_value() {
    assert_marks(&["**Phone** - «5551230987»", "Date of Birth ...... «12 Jan 1970»"]);
}

#[test]
fn an_insert_labels_its_values() {
    assert_marks(&[
        "INSERT INTO t (id, surname, `phone`) VALUES (f(1, 2), '«Green»', «5551234567»),\n  (2, '«Day»', NULL);",
        "insert into t (note, password) values ('it''s (a), b', '«letmein»'), (?, $2), (a, hash)",
    ]);
}

#[test]
fn a_question_labels_its_answer() {
    assert_marks(&[
        "Agent: What is your date of birth?\n[10:03] Caller: sure, it's «14/07/1988»",
        "And your phone number, please?\n«5551234567»",
        "What is the order total?\n5551234567",
        "What is the account balance?\n15000",
    ]);
}

#[test]
fn tool_schemas_and_chat_settings_hold_nothing() {
    let keys =
        "name title description default enum id user key prompt_cache_key model type content";
    let values = "get_customer|lookupPatient|mcp__files__read|Read|Grep|Glob|Bash|WebFetch|celsius|auto|\
        First Name|Customer Id|Date Of Birth|Phone Number|Billing Address|Api Key|Max Results|en-US|\
        The user's full name|The customer's phone number, with its country code|user-1234|gpt-4o-mini|\
        The city and state, e.g. San Francisco, CA|Password for the database|America/New_York|Enter|\
        You are a helpful assistant.|2024-01-01|PENDING";
    let mut wrong = Vec::new();
    for (key, value) in keys.split(' ').flat_map(|key| values.split('|').map(move |v| (key, v))) {
        let mut found = Vec::new();
        detector().find_labelled(key, value, &mut found);
        wrong.extend(found.first().map(|_| (key, value)));
    }
    assert_eq!(wrong, []);
    for key in ["id", "user", "prompt_cache_key"] {
        assert_eq!(kind_under(key, "550e8400-e29b-41d4-a716-446655440000"), None, "{key}");
    }
}
