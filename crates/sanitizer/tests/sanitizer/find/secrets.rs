use doorman_sanitizer::Kind::Secret;

use super::{assert_finds, assert_marks};

const HEX: &str = "0123456789abcdef";
const CAPITALS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const MIXED: &str = "a1B2c3D4e5F6g7H8i9JkLmNoPqRsTuVwXyZ0z";

/// Made up when the test runs, so that no file holds anything like a real token.
fn noise(alphabet: &str, len: usize) -> String {
    alphabet.chars().cycle().step_by(7).take(len).collect()
}

#[test]
fn vendors_tokens_are_found_wherever_they_stand() {
    let formats = [
        ("ghp_", MIXED, 36),
        ("sk-ant-api03-", MIXED, 95),
        ("sk-", HEX, 32),
        ("AKIA", CAPITALS, 16),
        ("AIza", MIXED, 35),
        ("xoxb-1234-", MIXED, 24),
        ("sk_live_", MIXED, 24),
        ("SK", HEX, 32),
        ("glpat-", MIXED, 20),
        ("hf_", MIXED, 34),
        ("dop_v1_", HEX, 64),
        ("123456789:AA", MIXED, 33),
        ("ghs_12345_eyJhbGci.eyJpc3Mi.", MIXED, 86),
        ("AQ.Ab", MIXED, 48),
        ("cfut_", MIXED, 48),
        ("xoxe.xoxp-1-", MIXED, 160),
    ];
    for (prefix, alphabet, len) in formats {
        let token = format!("«{prefix}{}»", noise(alphabet, len));
        for padding in 0..70 {
            assert_finds(Secret, &[&format!("{}{token}.", " ".repeat(padding))]);
        }
        assert_finds(Secret, &[&format!("https://host/a/{token}?b")]);
    }
    assert_finds(Secret, &[&format!("one\\n«npm_{}»", noise(MIXED, 36))]);
}

#[test]
fn a_json_web_token_is_found_whole() {
    let part = noise(MIXED, 40);
    assert_finds(Secret, &[&format!("got «eyJ{part}.eyJ{part}.{part}».")]);
}

#[test]
fn a_private_key_is_found_even_escaped_or_cut_short() {
    let armour = |edge, what| format!("-----{edge} {what} KEY-----");
    let (begin, end) = (armour("BEGIN", "RSA PRIVATE"), armour("END", "RSA PRIVATE"));
    let line = noise(MIXED, 64);
    assert_finds(
        Secret,
        &[
            &format!("a\n«{begin}\n{line}\n{line}\nAb==\n{end}»\nb"),
            &format!("\"«{begin}\\n{line}\\n{end}»\\n\""),
            &format!("«{begin}\n{line}»\nand so on"),
            &format!("It starts with {begin} and goes on."),
            &format!("{}\n{line}\n{}", armour("BEGIN", "PUBLIC"), armour("END", "PUBLIC")),
        ],
    );
}

#[test]
fn a_putty_key_is_found_up_to_its_last_line() {
    let (line, mac) = (noise(MIXED, 64), noise(HEX, 64));
    let key = format!(
        "PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none\nComment: my laptop\n\
         Public-Lines: 1\n{line}\nPrivate-Lines: 1\n{line}\nPrivate-MAC: {mac}"
    );
    for newline in ["\n", "\r\n"] {
        assert_finds(Secret, &[&format!("Here:\n«{key}»\nThanks").replace('\n', newline)]);
    }
    assert_finds(Secret, &["Open PuTTY and load the key."]);
}

#[test]
fn passwords_are_found_as_arguments() {
    assert_finds(
        Secret,
        &[
            "mysql -u root -p«hunter2» shop; sshpass -p «hunter2» ssh host",
            "CREATE USER a WITH PASSWORD '«letmein»'; ALTER USER b IDENTIFIED BY '«letmein»';",
            r#"login("admin", "«hunter2»"); put("db.password", "«hunter2»"); setPassword("«hunter2»")"#,
            r#"login("user42"); get("password", "default"); mysql -u root -p shop"#,
            "redis-cli -h cache -a «hunter2» ping",
            "app:«hunter2»@tcp(db:3306)/shop",
        ],
    );
}

#[test]
fn credentials_in_urls_and_headers_are_found() {
    let value = noise(MIXED, 20);
    assert_finds(
        Secret,
        &[
            &format!("postgres://app:«{value}»@db.internal/app"),
            &format!("redis://:«a@{value}»@cache"),
            &format!("Authorization: Bearer «{value}»"),
            &format!("https://host/?access_token=«{value}»&page=2"),
            &format!("curl -u admin:«{value}» https://host"),
        ],
    );
}

#[test]
fn labelled_values_are_found_in_each_syntax() {
    let value = noise(MIXED, 20);
    assert_finds(
        Secret,
        &[
            "DB_PASSWORD=«letmein»\nPORT=8080",
            r"DB_PASSWORD=«lily8\garden» in the file",
            r"DB_PASSWORD=«lily8\night»",
            r"DB_PASSWORD=«lily8»\nPORT=8080",
            "{\"password\": \"«two words»\"}",
            "my password is «hunter2».",
            "The password for the old account is «Summer2024!»",
            "DB_PASSWORD_PROD=«hunter2»\nPASSWORD_FILE=secrets\nPASSWORD_TTL=100000",
            &format!("const apiKey: string = \"«{value}»\";"),
            &format!("- name: API_TOKEN\n  value: «{value}»"),
            &format!("AWS_SECRET_ACCESS_KEY=«/{value}+{value}»"),
            &format!("Password=«{value}»;Database=main"),
        ],
    );
}

#[test]
fn code_and_prose_about_secrets_is_left() {
    assert_marks(&[
        "password: String,",
        "password = request.form[\"password\"]",
        "password: ${DB_PASSWORD}",
        "api_key = os.environ.get(\"API_KEY\")",
        "The password is stored as a hash.",
        "hf_hub_download_with_retry_and_backoff, sk-learn-compatible-estimators",
        &format!("cache_key: {}", noise(HEX, 32)),
    ]);
}
