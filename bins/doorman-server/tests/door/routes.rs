//! Every route goes through the one pipeline, and answers in its own API's shape.

use serde_json::{Value, json};

use crate::rig::{Door, Response, Upstream, assert_has, every_api};

const EMAIL: &str = "maria@example.com";
const ROUTES: [&str; 5] =
    ["chat/completions", "responses", "embeddings", "messages", "messages/count_tokens"];

fn data(event: &str) -> Value {
    serde_json::from_str(event.split_once("data: ").unwrap().1).unwrap()
}

/// Asserts that this is an error in the shape of the route's API, and gives its message.
#[track_caller]
fn refused(route: &str, reply: Response, status: u16, code: &str) -> String {
    if !route.starts_with("messages") {
        return reply.refused(status, code);
    }
    let body = reply.json();
    assert_eq!(
        (reply.status(), &body["type"], &body["error"]["code"]),
        (status, &json!("error"), &json!(code))
    );
    assert_eq!(reply.header("request-id"), reply.header("x-request-id"));
    body["error"]["message"].as_str().unwrap().into()
}

#[test]
fn every_route_is_scrubbed_restored_recorded_and_billed_at_every_provider() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(&upstream, ""));
    for (route, alias) in ROUTES.iter().flat_map(|route| {
        ["openai", "azure", "classic", "anthropic", "gemini"].map(|alias| (*route, alias))
    }) {
        let (ledger_name, cost) = match (route, alias) {
            ("embeddings", "anthropic") => continue,
            ("messages/count_tokens", "anthropic") => (json!("count_tokens"), "0"),
            ("messages/count_tokens", _) => continue,
            ("embeddings", _) => (json!(route), "0.00001"),
            ("chat/completions", _) => (Value::Null, "0.000015"),
            _ => (json!(route), "0.000015"),
        };
        let reply = door.ask(route, alias, &format!("Write to {EMAIL}")).send().ok();
        let sent = upstream.posts().pop().unwrap().body;
        assert!(sent.contains("Write to [EMAIL_") && !sent.contains(EMAIL), "{sent}");
        assert_eq!(
            reply.body.contains(EMAIL),
            cost == "0.000015",
            "{route} {alias}: {}",
            reply.body
        );
        assert_has!(door.call_entry(&reply.id()), {
            "route": ledger_name, "selected_provider": alias, "sanitized_counts": {"email": 1},
            "completion_status": "ok", "cost_basis": "reported", "settled_cost_usd": cost,
        });
    }
    assert_eq!(door.entries("dispatch").len(), upstream.posts().len());
    assert!(!door.holds(EMAIL));
}

#[test]
fn every_route_refuses_in_its_own_shape_before_anything_is_sent() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(&upstream, ""));
    let (inside, poor) = (
        "key create --module support",
        "key create --module support --workflow reply --daily-budget 0.000001",
    );
    let [inside, poor] = [inside, poor].map(|arguments| door.admin(arguments));
    for route in ROUTES {
        let ask = door.ask(route, if route == "embeddings" { "openai" } else { "anthropic" }, "Hi");
        refused(route, ask.clone().key("wrong").send(), 401, "invalid_api_key");
        refused(route, ask.clone().key(&inside).send(), 403, "external_not_allowed");
        refused(
            route,
            ask.clone().header("x-module-id", "billing").send(),
            403,
            "module_not_allowed",
        );
        refused(route, ask.clone().field("speed", "fast".into()).send(), 403, "tier_not_allowed");
        refused(route, ask.clone().field("model", "none".into()).send(), 404, "model_not_found");
        refused(route, ask.clone().body(r#"{"model":"openai"}"#).send(), 400, "invalid_request");
        refused(
            route,
            door.request(&format!("GET /v1/{route}")).key(&door.key).send(),
            405,
            "method_not_allowed",
        );
        if route != "messages/count_tokens" {
            refused(route, ask.key(&poor).send(), 402, "budget_exhausted");
        }
    }
    assert!(upstream.posts().is_empty());
}

#[test]
fn token_ids_are_not_embedded_outside_and_the_refusal_names_the_settings() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(&upstream, ""));
    let ids =
        |alias| door.ask("embeddings", alias, "").field("input", json!([[9906, 1917]])).send();
    let message = ids("openai").refused(403, "unscannable_content");
    assert!(message.contains("allow_unscanned") && message.contains("check_embedding_ctx_length"));
    assert!(ids("gemini").refused(400, "invalid_request").contains("check_embedding_ctx_length"));
    assert!(ids("anthropic").refused(400, "invalid_request").contains("no embeddings"));
    assert!(upstream.posts().is_empty());
    ids("vllm").ok();
}

#[test]
fn a_count_that_no_upstream_can_make_is_an_estimate_and_is_on_the_record() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(&upstream, ""));
    let reply = door.ask("messages/count_tokens", "ollama", &"word ".repeat(8000)).send().ok();
    assert!((10_000..10_100).contains(&reply.json()["input_tokens"].as_u64().unwrap()));
    assert_eq!((reply.header("x-doorman-reason"), upstream.posts().len()), (Some("estimated"), 0));
    assert_has!(door.call_entry(&reply.id()), {"completion_status": "ok", "tier_outcome": "selected", "settled_cost_usd": "0"});
}

#[test]
fn a_model_that_cannot_take_a_parameter_is_passed_over_and_one_that_needs_none_says_so() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(
        &upstream,
        "[models.any]\ninteractive_standard = [\"anthropic\", \"vllm\"]",
    ));
    let ask = door.ask("chat/completions", "any", "Hi").field("temperature", 0.5.into());
    let reply = ask.send().ok();
    assert_eq!(
        (reply.header("x-doorman-compute"), reply.header("x-doorman-dropped")),
        (Some("external"), Some("temperature"))
    );

    let forced = ask.field("tool_choice", "required".into());
    let reply = forced.send().ok();
    assert_eq!(
        (reply.header("x-doorman-reason"), reply.header("x-doorman-dropped")),
        (Some("unsupported_parameter"), None)
    );
    assert_has!(upstream.posts()[1].json(), {"model": "own", "temperature": 0.5, "tool_choice": "required"});
    assert!(
        forced
            .field("model", "anthropic".into())
            .send()
            .refused(400, "invalid_request")
            .contains("tool_choice")
    );
}

#[test]
fn an_upstreams_complaint_keeps_its_bytes_in_its_own_api_and_its_meaning_in_another() {
    const THEIRS: &str = r#"{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: 9 > 8"}}"#;
    let door = Door::with(&every_api(
        &Upstream::scripted(|exchange| match exchange.path() {
            "/v1/messages" => exchange.reply(400, "", THEIRS),
            _ => exchange.reply(
                400,
                "",
                r#"{"error":{"message":"Too many.","code":"context_length_exceeded"}}"#,
            ),
        }),
        "",
    ));
    assert_eq!(door.ask("messages", "anthropic", "Hi").send().body, THEIRS);
    assert!(
        door.ask("responses", "anthropic", "Hi")
            .send()
            .refused(400, "context_length_exceeded")
            .contains("9 > 8")
    );
    let message = refused(
        "messages",
        door.ask("messages", "openai", "Hi").send(),
        400,
        "context_length_exceeded",
    );
    assert!(message.starts_with("prompt is too long") && message.contains("Too many."));
}

#[test]
fn a_stream_that_fails_after_its_opening_falls_back_and_one_that_fails_later_ends_in_the_callers_error()
 {
    let upstream = Upstream::scripted(|exchange| {
        if exchange.path() != "/v1/messages" {
            return exchange.answer();
        }
        let mut events = vec![
            json!({"type": "message_start", "message": {"usage": {"input_tokens": 10, "output_tokens": 1}}}),
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}),
            json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Half"}}),
            json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
        ];
        if exchange.request.body.contains("early") {
            events.remove(2);
        }
        exchange.typed_events(&events).and(exchange.hang())
    });
    let door = Door::with(&every_api(
        &upstream,
        "[models.any]\ninteractive_standard = [\"anthropic\", \"vllm\"]",
    ));
    for (route, closing) in [
        ("chat/completions", "[DONE]"),
        ("responses", "response.completed"),
        ("messages", "message_stop"),
    ] {
        let early = door.ask(route, "any", "early").streamed().send().ok().events().concat();
        assert!(
            early.contains("Hello") && early.contains(closing) && !early.contains("Overloaded"),
            "{early}"
        );
        assert!(early.matches("event: message_start").count() <= 1);

        let mut reply = door.ask(route, "any", "late").streamed().send().ok();
        let events = reply.events();
        let error = events
            .iter()
            .map(|event| data(event))
            .find(|event| event["error"].is_object())
            .unwrap();
        assert_eq!(error["error"]["code"], "upstream_error");
        assert!(
            events.concat().contains("Half") && !events.concat().contains(closing),
            "{events:?}"
        );
        assert_has!(door.call_entry(&reply.id()), {"completion_status": "truncated", "retries": 0, "cost_basis": "estimated"});
        if route == "responses" {
            let numbers =
                events.iter().map(|event| data(event)["sequence_number"].as_u64().unwrap());
            assert!(numbers.eq(0..events.len() as u64));
            assert_eq!(data(events.last().unwrap())["response"]["status"], "failed");
        }
    }
}

#[test]
fn hosted_tools_and_unaccountable_work_have_no_side_door() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(&upstream, ""));
    let (responses, messages) =
        (door.ask("responses", "openai", "Hi"), door.ask("messages", "anthropic", "Hi"));
    let later = json!([{"type": "additional_tools", "role": "developer", "tools": [{"type": "code_interpreter"}]}]);
    responses.clone().field("input", later).send().refused(403, "tool_not_allowed");
    responses
        .clone()
        .field("tools", json!([{"type": "web_search"}]))
        .send()
        .refused(403, "tool_not_allowed");
    responses.clone().field("background", true.into()).send().refused(400, "invalid_request");
    refused(
        "messages",
        messages.clone().field("tools", json!([{"type": "web_fetch_20260318"}])).send(),
        403,
        "tool_not_allowed",
    );
    assert!(upstream.posts().is_empty());

    let codexs = responses
        .field("tools", json!([{"type": "web_search", "external_web_access": false}]))
        .send()
        .ok();
    assert_eq!(
        (codexs.header("x-doorman-dropped"), &upstream.posts()[0].json()["tools"]),
        (Some("web_search"), &json!([]))
    );
    let reply = messages
        .field("fallbacks", json!([{"model": "claude-fable-5-2", "speed": "fast"}]))
        .send()
        .ok();
    assert_eq!(
        (reply.header("x-doorman-dropped"), upstream.posts()[1].json().get("fallbacks")),
        (Some("fallbacks"), None)
    );
}

#[test]
fn a_key_is_shown_no_model_outside_its_regions_or_its_tiers() {
    let upstream = Upstream::answering();
    let config = every_api(&upstream, "[models.reserved]\nreserved_capacity = [\"vllm\"]")
        .replace("[modules.billing]", "[modules.billing]\nregions = [\"eu\"]");
    let door = Door::with(&config);
    let key = door.admin("key create --module billing --workflow reply");
    let listed = door.request("GET /v1/models").key(&key).send().ok().json()["data"].take();
    assert_eq!(
        listed.as_array().unwrap().iter().map(|model| &model["id"]).collect::<Vec<_>>(),
        ["ollama", "vllm"]
    );
}
