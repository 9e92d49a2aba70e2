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
