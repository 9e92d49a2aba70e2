use doorman_sanitizer::Kind::{Email, Person};

use super::{assert_finds, assert_marks};

#[test]
fn listed_names_are_found_without_context() {
    assert_finds(
        Person,
        &[
            "It went to «Wei Zhang» first.",
            "«Siobhan O'Connell-Reyes»",
            "as «Robert J. McAllister» put it",
            "Firma «Lucía Fernández de la Vega».",
            "cc “«Thandiwe Dlamini»” on it",
            "hey its «john smith» here",
            "«PETER NOVAK»",
            "as told by «Nick\nCoghlan» once",
        ],
    );
}

#[test]
fn context_makes_a_name_of_an_unlisted_or_everyday_word() {
    assert_finds(
        Person,
        &[
            "Hi «Zorvath», welcome.",
            "Mrs. «Brown» is waiting.",
            "«Mark» and «Grace» agreed.",
            "Mi hija «Paz» también.",
            "my name is «quorlin»",
            "Patient: «DOE, JANE»",
            "Apellidos: «Zapatero Molino».",
        ],
    );
}

#[test]
fn a_greeting_finds_an_uncommon_name_in_lower_case() {
    assert_finds(
        Person,
        &[
            "hi, this is «mehmet yildirim» from sales",
            "hello world, its config is stale",
            "hello Mr",
        ],
    );
}

#[test]
fn names_are_found_whole_in_other_orders_and_spellings() {
    assert_finds(
        Person,
        &["Reported by «Hyun-woo Seo».", "By «Rutherford B. Quill»", "«Chip Wood», our driver"],
    );
    assert_marks(&["From: «Haverkamp, Joost» <«jh@example.com»>"]);
}

#[test]
fn a_surname_is_known_again_later_in_the_text() {
    assert_finds(
        Person,
        &["Dr. «Vantorel» is away, so wait for «Vantorel».", "so wait for Vantorel."],
    );
}

#[test]
fn places_products_and_eponyms_are_not_people() {
    assert_marks(&[
        "We fly from Austin to San Francisco, then to Buenos Aires and Sri Lanka.",
        "Mark the box. Will it work in June?",
        "Amazon Web Services, Databricks Lakehouse and Jenkins",
        "Parkinson's disease and Hodgkin lymphoma",
        "enfermedad de Crohn, en el Hospital Gregorio Marañón",
        "Enfermedades Infecciosas y Atención al Cliente",
        "Don't call it twice.",
    ]);
}

#[test]
fn identifiers_in_code_are_not_people() {
    assert_marks(&[
        "let alice = Alice::new(user.john, MAX_LEN);",
        "struct Row { first_name: String, last_name: Option<String> }",
        "first_name = form.first_name",
    ]);
}

#[test]
fn email_addresses_are_found_on_any_domain() {
    assert_finds(
        Email,
        &[
            "Write to «a.b+tag@example.com».",
            "<«o'neil@correo.españa.es»>",
            "git@github.com:org/repo, logo@2x.png, lodash@4.17.21, @decorator",
        ],
    );
}

#[test]
fn an_unlisted_name_is_found_where_only_a_person_would_stand() {
    assert_finds(
        Person,
        &[
            "Can you forward this to «Siddhanth»?",
            "[10:03] «Torvald»: see you",
            "as «J. Vandersloot» did",
            "«Ruairidh» phoned",
            "with «Kim Min-jun» today",
        ],
    );
}
