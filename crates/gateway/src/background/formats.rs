//! What the first version stored of jobs still opens.

use doorman_core::{Format, Usd};

use super::order::Order;
use super::wave::{Ticket, Wave};

#[test]
fn an_order() {
    let kept =
        b"\0\x01k\x08messages\x01\x0a2023-06-01\x01\x0ca-2025-01-01\0\x01\x01w\0\x01\x01r\0\x02{}";
    let order = Order::read(&kept[..].into()).unwrap();
    assert_eq!(
        (order.key.as_str(), order.format, &order.body[..]),
        ("k", Format::Messages, &b"{}"[..])
    );
    assert_eq!(
        (order.intent.workflow.as_deref(), order.intent.record_ids.as_deref()),
        (Some("w"), Some("r"))
    );
    assert_eq!(order.kept(), kept);
}

#[test]
fn a_ticket() {
    let call = concat!(
        r#"{"request_id":"11111111111111111111111111111111","api_key_id":"k","tier_outcome":"selected","#,
        r#""settled_cost_usd":"0","retries":0,"sanitized_outbound":true,"completion_status":"ok"}"#
    );
    let kept = [&b"\0\x64\x05\x01\x02\x03\0\x01\x01t"[..], &[call.len() as u8, 1], call.as_bytes()]
        .concat();
    let (ticket, call) = Ticket::read(&kept).unwrap();
    assert_eq!((ticket.most_output, ticket.tool_fee()), (100, Usd::from_picos(5)));
    assert_eq!(
        (ticket.conversation.unwrap().most_tokens, ticket.originals),
        (3, Some(b"t".into()))
    );
    assert!(call.sanitized_outbound);
}

#[test]
fn a_wave() {
    let kept = concat!(
        r#"{"v":"1","id":"wave_11111111111111111111111111111111","lane":"l","upstream":"u","model":"m","format":"gemini","#,
        r#""price":{"input":"1","output":"2","cache_read":null,"cache_write":null,"cache_write_long":null,"reasoning":null,"long_context":null},"#,
        r#""items":2,"deadline":"2027-01-03T00:00:00Z","stage":"submitted","submitted_at":"2027-01-02T00:00:00Z","#,
        r#""input_file":null,"batch":"b","result_files":[]}"#
    );
    assert_eq!(serde_json::to_string(&serde_json::from_str::<Wave>(kept).unwrap()).unwrap(), kept);
}
