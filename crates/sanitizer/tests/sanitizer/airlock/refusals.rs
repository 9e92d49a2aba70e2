use doorman_core::{Code, Leeway, Unscannable};
use serde_json::{Value, json};

use super::{chat, try_scrub};

#[track_caller]
fn assert_needs(kind: Unscannable, request: &Value) -> Option<Vec<u8>> {
    let refusal = try_scrub(&request.to_string(), Leeway::NONE)
        .err()
        .unwrap_or_else(|| panic!("let through: {request}"));
    assert_eq!(refusal.code, Code::UnscannableContent);
    assert!(
        refusal
            .message
            .contains(&format!("add {} to the workflow's `allow_unscanned`", json!(kind))),
        "{refusal}"
    );

    let allowed = try_scrub(
        &request.to_string(),
        &Leeway { allow_unscanned: vec![kind], ..Leeway::default() },
    )
    .unwrap();
    assert_eq!(allowed.tally.unscanned, [kind].into());
    allowed.body
}

#[test]
fn what_cannot_be_scanned_needs_the_workflows_leave_and_then_goes_untouched() {
    let parts = |part| json!({"messages": [{"role": "user", "content": [part]}]});
    let large = format!("See ![](data:image/png;base64,{}) here", "AAAA".repeat(1000));
    let mcp = json!({"type": "image", "data": "AAA/".repeat(2000)});
    let escaped = format!(r#"{{"url": "data:image\/png;base64,{}"}}"#, r"AAA\/".repeat(1000));
    for (kind, request) in [
        (Unscannable::Image, json!({"made_up": [mcp]})),
        (Unscannable::Image, chat(&[&mcp.to_string()])),
        (Unscannable::Image, chat(&[&json!({"result": mcp.to_string()}).to_string()])),
        (Unscannable::Image, chat(&[&escaped])),
        (
            Unscannable::Image,
            parts(
                json!({"type": "image_url", "image_url": {"url": "https://a:b7Xq2@example.com/a.png"}}),
            ),
        ),
        (
            Unscannable::Image,
            parts(json!({"type": "text", "image_url": "https://example.com/a.png"})),
        ),
        (Unscannable::Image, json!({"made_up": "data:image/png;base64,AAAA"})),
        (Unscannable::Image, chat(&[&large])),
        (
            Unscannable::Audio,
            parts(json!({"input_audio": {"data": "AAAA".repeat(1000)}, "type": "input_audio"})),
        ),
        (Unscannable::File, parts(json!({"type": "file", "file": {"file_id": "file-1"}}))),
        (Unscannable::File, parts(json!({"type": "hologram", "data": "AAAA"}))),
        (Unscannable::Tokens, json!({"messages": [{"role": "user", "content": [15339, 1917]}]})),
        (Unscannable::Tokens, json!({"input": [[15339, 1917]]})),
    ] {
        assert_eq!(assert_needs(kind, &request), None, "{request}");
    }
}

#[test]
fn leave_for_images_is_no_leave_for_files_or_for_the_text_beside_them() {
    let leeway = Leeway { allow_unscanned: vec![Unscannable::Image], ..Leeway::default() };
    let request = |url| json!({"messages": [{"content": [{"type": "image_url", "image_url": {"url": url, "note": "a@example.com"}}]}]});
    assert!(try_scrub(&request("data:application/pdf;base64,AAAA").to_string(), &leeway).is_err());
    let scrub = try_scrub(&request("data:image/png;base64,AAAA").to_string(), &leeway).unwrap();
    assert_eq!(scrub.tally.sanitized_counts, [("email".into(), 1)].into());
}

fn tables(people: usize) -> Vec<Value> {
    let each = |row: fn(usize) -> String, between: &str| {
        (0..people).map(row).collect::<Vec<_>>().join(between)
    };
    let objects: Value =
        (0..people).map(|n| json!({"id": n, "email": format!("p{n}@example.com")})).collect();
    let texts = [
        format!(
            "Customers\n\nid,email,note\n{}",
            each(|n| format!("{n},p{n}@example.com,\"{}\"", "a,".repeat(n % 3)), "\n")
        ),
        format!("\u{feff}id;email\r\n{}", each(|n| format!("{n};p{n}@example.com"), "\r\n\r\n")),
        each(|n| format!("{n}\tp{n}@example.com"), "\n"),
        each(|n| format!("| {n} | p{n}@example.com |"), "\n"),
        each(|n| format!("{{'email': 'p{n}@example.com'}}"), ", "),
        each(|n| format!("<row>\n  <email>p{n}@example.com</email>\n</row>"), "\n"),
        format!("Here they are: {objects}"),
        format!("{objects:#}"),
        json!({"stdout": each(|n| format!("{n},p{n}@example.com"), "\n")}).to_string(),
        json!({"body": objects.to_string()}).to_string(),
        each(|n| format!("- id: {n}\n  home: p{n}@example.com\n  work: w{n}@example.com"), "\n"),
        each(|n| format!("- p{n}@example.com"), "\n"),
        each(|n| format!("{n:<4}  {:<20}  active", format!("p{n}@example.com")), "\n"),
        each(|n| format!("p{n}@example.com"), "\n"),
        each(|n| format!("{n},p{n}@example.com,w{n}@example.com{}", ",".repeat(n % 7 / 6)), "\n"),
    ];
    let called = json!({"messages": [{"tool_calls": [{"function": {"arguments": json!({"rows": objects}).to_string()}}]}]});
    let email = |at: &str, n| format!("{at}{n}@example.com");
    let data: [Value; 5] = [
        objects,
        (0..people).map(|n| json!([n, email("p", n), email("w", n)])).collect(),
        (0..people).map(|n| json!({"emails": [email("p", n)]})).collect(),
        (0..people).map(|n| (format!("u{n}"), email("p", n))).collect(),
        (0..people).map(|n| email("p", n)).collect(),
    ];
    let data = data.iter().flat_map(|data| [json!({"made_up": data}), chat(&[&data.to_string()])]);
    texts.iter().map(|text| chat(&[text])).chain(data).chain([called]).collect()
}

#[test]
fn a_table_of_more_than_fifty_people_is_refused_or_else_scrubbed() {
    for request in tables(51) {
        assert!(!assert_needs(Unscannable::Bulk, &request).unwrap().contains(&b'@'));
    }
    for request in tables(50) {
        assert!(try_scrub(&request.to_string(), Leeway::NONE).is_ok(), "{request}");
    }
}

#[test]
fn a_long_transcript_log_or_conversation_is_no_table() {
    let lines = |line: fn(usize) -> String| (0..500).map(line).collect::<Vec<_>>();
    let transcript =
        lines(|n| format!("{}: well, line {n}", ["Maria Gonzalez", "John Smith"][n % 2]))
            .join("\n");
    let log = lines(|n| format!("203.0.{}.{},GET,/index.html", n / 250, n % 250 + 1)).join("\n");
    let turns = lines(|n| json!({"email": format!("p{n}@example.com")}).to_string());
    let prose = [
        |n| format!("- Fix a crash in module {n}, by dev{n}@example.com"),
        |n| format!("commit {n}\nAuthor: Dev <dev{n}@example.com>\n\n    Fix it\n"),
        |n| format!("10:00 INFO login ok user=p{n}@example.com took {n} ms"),
        |n| format!("Then we wrote to p{n}@example.com, who said no."),
    ];
    let prose = prose.map(|line: fn(usize) -> String| lines(line).join("\n"));
    for request in [
        chat(&prose.each_ref().map(String::as_str)),
        chat(&[&transcript]),
        chat(&[&log]),
        chat(&turns.iter().map(String::as_str).collect::<Vec<_>>()),
    ] {
        assert!(try_scrub(&request.to_string(), Leeway::NONE).unwrap().body.is_some());
    }
}
