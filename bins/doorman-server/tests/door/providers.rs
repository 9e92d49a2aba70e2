//! Each provider's own paths, credentials, tiers and errors.

use serde_json::{Value, json};

use crate::rig::{Door, Upstream, assert_has, every_api};

fn with_every_tier(door: &Door) -> String {
    door.admin("key create --module support --workflow reply --tier interactive_standard --tier interactive_fast --tier reserved_capacity")
}

#[test]
fn each_is_called_at_its_own_path_with_its_own_header_and_asked_for_plain_service() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let door = Door::with(&every_api(&upstream, ""));
    for (route, alias, path, header, plain) in [
        (
            "responses",
            "openai",
            "/v1/responses",
            "authorization",
            json!({"service_tier": "default", "store": false}),
        ),
        (
            "messages",
            "openai",
            "/v1/chat/completions",
            "authorization",
            json!({"service_tier": "default", "store": false}),
        ),
        (
            "responses",
            "azure",
            "/openai/v1/responses",
            "api-key",
            json!({"service_tier": "default", "model": "prod"}),
        ),
        (
            "responses",
            "classic",
            "/openai/deployments/prod/chat/completions?api-version=2024-10-21",
            "api-key",
            json!({"service_tier": null, "store": null}),
        ),
        (
            "embeddings",
            "classic",
            "/openai/deployments/prod/embeddings?api-version=2024-10-21",
            "api-key",
            json!({}),
        ),
        (
            "embeddings",
            "openai",
            "/v1/embeddings",
            "authorization",
            json!({"service_tier": null, "store": null}),
        ),
        (
            "chat/completions",
            "anthropic",
            "/v1/messages",
            "x-api-key",
            json!({"service_tier": "standard_only", "max_tokens": 32000}),
        ),
        (
            "chat/completions",
            "gemini",
            "/v1beta/models/gemini-4-argon:generateContent",
            "x-goog-api-key",
            json!({"serviceTier": "standard"}),
        ),
    ] {
        door.ask(route, alias, "Hi").send().ok();
        let sent = upstream.posts().pop().unwrap();
        let holders: Vec<_> = sent
            .headers
            .iter()
            .filter(|(_, value)| value.contains(&door.secret))
            .map(|(name, _)| name)
            .collect();
        assert_eq!(
            (sent.first_line.clone(), holders),
            (format!("POST {path} HTTP/1.1"), vec![&header.to_owned()])
        );
        assert_eq!(
            sent.header("anthropic-version"),
            (alias == "anthropic").then_some("2026-10-21")
        );
        plain
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, value)| assert_eq!(&sent.json()[name], value, "{alias} {name}"));
    }
    door.ask("messages", "openai", "Hi")
        .field("tools", json!([{"name": "now", "input_schema": {}}]))
        .send()
        .ok();
    assert!(
        upstream.posts().pop().unwrap().first_line.contains("/v1/responses"),
        "this model takes tools only there"
    );
}

#[test]
fn a_name_that_the_caller_chooses_cannot_lead_to_another_path() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let any = "[deployments.any]\nupstream = \"classic\"\nmodel = \"*\"\nprice = { input = 1, output = 1 }\n[models.\"*\"]\ninteractive_standard = [\"any\"]";
    let door = Door::with(&every_api(&upstream, any));
    door.ask("chat/completions", "a/../../files", "Hi").send().ok();
    door.ask("chat/completions", "..", "Hi").send().refused(502, "upstream_error");
    let paths: Vec<_> = upstream.posts().into_iter().map(|sent| sent.first_line).collect();
    assert_eq!(
        paths,
        [
            "POST /openai/deployments/a%2F..%2F..%2Ffiles/chat/completions?api-version=2024-10-21 HTTP/1.1"
        ]
    );
}

#[test]
fn the_bill_follows_the_tier_that_anthropic_and_gemini_report() {
    let upstream = Upstream::scripted(|exchange| {
        let (mut answer, is_served) =
            (exchange.plain_answer("Hello"), exchange.request.body.contains("served"));
        if exchange.path() == "/v1/messages" {
            answer["usage"]["service_tier"] = "standard".into();
            answer["usage"]["speed"] = if is_served { "fast" } else { "standard" }.into();
        }
        exchange.send(
            &format!(
                "x-gemini-service-tier: {}\r\nrequest-id: theirs\r\n",
                if is_served { "priority" } else { "standard" }
            ),
            answer,
        )
    });
    let fast = r#"
        [deployments.anthropic.capacity]
        fast = { request = { speed = "fast" }, price_factor = 2 }
        [deployments.gemini.capacity]
        fast = { request = { serviceTier = "priority" }, price_factor = 2 }
        [models.fast-anthropic]
        interactive_fast = ["anthropic/fast"]
        [models.fast-gemini]
        interactive_fast = ["gemini/fast"]"#;
    let door = Door::with(&every_api(&upstream, fast));
    let key = with_every_tier(&door);
    for (alias, field, word) in
        [("fast-anthropic", "speed", "fast"), ("fast-gemini", "serviceTier", "priority")]
    {
        for (question, outcome, cost) in
            [("served", "selected", "0.00003"), ("full", "downgraded", "0.000015")]
        {
            let reply = door
                .ask("responses", alias, question)
                .key(&key)
                .field("service_tier", "priority".into())
                .send()
                .ok();
            assert_eq!(upstream.posts().pop().unwrap().json()[field], word);
            assert_has!(door.call_entry(&reply.id()), {
                "tier_outcome": outcome, "settled_cost_usd": cost, "tier_unconfirmed": null, "provider_request_id": "theirs",
            });
        }
    }
}

#[test]
fn a_long_cache_write_is_reserved_and_billed_at_its_own_price() {
    let upstream = Upstream::scripted(|exchange| {
        let mut answer = exchange.plain_answer("Hello");
        answer["usage"]["cache_creation_input_tokens"] = 30.into();
        answer["usage"]["cache_creation"] =
            json!({"ephemeral_1h_input_tokens": 20, "ephemeral_5m_input_tokens": 10});
        exchange.send("", answer)
    });
    let listed = "[deployments.opus]\nupstream = \"anthropic\"\nmodel = \"claude-opus-5-6\"\n[models.opus]\ninteractive_standard = [\"opus\"]";
    let door = Door::with(&every_api(&upstream, listed));
    let [short, long] = ["5m", "1h"].map(|ttl| {
        let reply = door
            .ask("messages", "opus", "Hi")
            .field("cache_control", json!({"type": "ephemeral", "ttl": ttl}))
            .send()
            .ok();
        door.call_entry(&reply.id())
    });
    // 10 at 4, 10 at 5, 20 at 8, and 5 at 20.
    assert_has!(long, {"input_tokens": 40, "settled_cost_usd": "0.00035"});
    let reserved =
        |entry: &Value| entry["estimated_cost_usd"].as_str().unwrap().parse::<f64>().unwrap();
    assert!(reserved(&long) > reserved(&short));
}

#[test]
fn azure_is_asked_to_spill_only_where_that_is_declared_and_a_spill_is_billed() {
    let upstream =
        Upstream::scripted(|exchange| match exchange.request.header("x-ms-spillover-deployment") {
            Some("prod") => exchange
                .send("x-ms-spillover-from-deployment: ptu\r\n", exchange.plain_answer("Hello")),
            _ => exchange.reply(
                429,
                "retry-after-ms: 30000\r\n",
                r#"{"error":{"code":"429","message":"Full."}}"#,
            ),
        });
    let provisioned = |name, when_full| {
        format!(
            "[deployments.{name}]\nupstream = \"azure\"\nmodel = \"ptu\"\nprovisioned = {{ spill_to = \"azure\", when_full = \"{when_full}\" }}\n\
             [models.{name}]\nreserved_capacity = [\"{name}\"]\n"
        )
    };
    let config = every_api(
        &upstream,
        &(provisioned("spills", "serves_standard") + &provisioned("refuses", "refuses")),
    );
    let door = Door::with(&config.replace("failures = 1000", "failures = 1"));
    let key = with_every_tier(&door);
    let ask = |alias| {
        door.ask("messages", alias, "Hi")
            .key(&key)
            .header("x-doorman-tier", "reserved_capacity")
            .send()
    };
    let full = ask("refuses");
    assert_eq!((full.status(), full.header("retry-after")), (429, Some("30")));
    // The 429 has not opened the breaker.
    assert_has!(door.call_entry(&ask("spills").ok().id()), {"tier_outcome": "spillover", "budget": "spillover", "settled_cost_usd": "0.000015"});
}

#[test]
fn each_ones_errors_are_read_for_what_they_mean() {
    let google = |status, details| {
        (status, json!({"error": {"code": status, "message": "No.", "details": [details]}}))
    };
    let limit = json!({"type": "error", "error": {"type": "rate_limit_error", "message": "No.", "details": {"error_code": "enforced_spend_limit_reached"}}});
    for (alias, (status, error), expected, reason, wait, cost) in [
        (
            "gemini",
            google(400, json!({"reason": "API_KEY_INVALID"})),
            502,
            "upstream_error",
            None,
            false,
        ),
        (
            "gemini",
            google(429, json!({"retryDelay": "36.5s"})),
            429,
            "upstream_busy",
            Some("37"),
            false,
        ),
        (
            "gemini",
            google(429, json!({"retryDelay": "1s", "violations": [{"quotaId": "RequestsPerDay"}]})),
            502,
            "upstream_daily_quota",
            None,
            false,
        ),
        ("anthropic", (429, limit), 502, "upstream_out_of_money", None, false),
        (
            "azure",
            (400, json!({"error": {"code": "content_filter", "message": "No."}})),
            400,
            "invalid_request",
            None,
            true,
        ),
        ("ollama", (400, json!({"error": "No."})), 400, "invalid_request", None, false),
    ] {
        let upstream =
            Upstream::scripted(move |exchange| exchange.reply(status, "", &error.to_string()));
        let door = Door::with(&every_api(&upstream, ""));
        let reply = door.ask("chat/completions", alias, "Hi").send();
        assert_eq!(
            (reply.status(), reply.header("x-doorman-reason"), reply.header("retry-after")),
            (expected, Some(reason), wait)
        );
        assert!(reply.json()["error"]["message"].is_string());
        assert_eq!(
            (upstream.posts().len(), reply.header("x-doorman-cost-usd") != Some("0")),
            (1, cost),
            "{alias} {reason}"
        );
    }
}

#[test]
fn ollama_gets_no_prompt_that_it_might_cut() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let roomy = "[deployments.roomy]\nupstream = \"ollama\"\nmodel = \"large\"\nmax_input_tokens = 32768\n\
        [models.any]\ninteractive_standard = [\"ollama\", \"roomy\"]";
    let door = Door::with(&every_api(&upstream, roomy));
    // Each digit is a token.
    let digits = "7".repeat(5000);
    assert!(
        door.ask("responses", "ollama", &digits)
            .send()
            .refused(400, "invalid_request")
            .contains("max_input_tokens")
    );
    // A translation can be several times as long.
    let tools: Vec<_> =
        (0..100).map(|n| json!({"type": "custom", "name": format!("t{n}")})).collect();
    door.ask("responses", "ollama", "Hi")
        .field("tools", tools.into())
        .send()
        .refused(400, "invalid_request");
    door.ask("embeddings", "ollama", &digits[..300]).send().refused(400, "invalid_request");
    door.ask("embeddings", "ollama", "")
        .field("input", json!(vec![&digits[..200]; 100]))
        .send()
        .ok();
    assert_eq!(
        door.ask("responses", "any", &digits).send().ok().header("x-doorman-reason"),
        Some("prompt_too_long")
    );
    assert_eq!(
        upstream.posts().iter().map(|sent| sent.json()["model"].take()).collect::<Vec<_>>(),
        ["own", "large"]
    );
}

#[test]
fn each_module_has_its_own_part_of_a_prompt_cache_whatever_it_asks_for() {
    let upstream = Upstream::scripted(|exchange| exchange.echo());
    let mut door = Door::with(&every_api(&upstream, ""));
    let other = door.admin("key create --module billing --workflow reply");
    for (alias, field) in [("vllm", "cache_salt"), ("openai", "prompt_cache_key")] {
        let tag = |door: &Door, key: &str, route, own: Value| {
            door.ask(route, alias, "Hi").key(key).field(field, own).send().ok();
            upstream.posts().pop().unwrap().json()[field].as_str().unwrap().to_owned()
        };
        let ours = tag(&door, &door.key, "chat/completions", Value::Null);
        assert_ne!(tag(&door, &other, "chat/completions", Value::Null), ours);
        assert_ne!(tag(&door, &other, "chat/completions", json!(ours)), ours);
        door.stop();
        door.start_again();
        assert_eq!(tag(&door, &door.key, "messages", Value::Null), ours);
    }
}

#[test]
fn a_stream_that_breaks_is_billed_for_the_input_that_was_reported() {
    let upstream = Upstream::scripted(|exchange| {
        let usage =
            json!({"input_tokens": 5, "cache_read_input_tokens": 100_000, "output_tokens": 1});
        let delta = json!({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": "Half"}});
        exchange
            .typed_events(&[json!({"type": "message_start", "message": { "usage": usage }}), delta])
            .and(exchange.chunk(b""))
    });
    let door = Door::with(
        &every_api(&upstream, "").replace("output = 1 }", "output = 1, cache_read = 0.05 }"),
    );
    let mut reply = door.ask("messages", "anthropic", "Hi").streamed().send().ok();
    reply.events();
    assert_has!(door.call_entry(&reply.id()), {"completion_status": "truncated", "input_tokens": 100_005, "settled_cost_usd": "0.005006"});
}

#[test]
fn an_error_inside_a_200_is_tried_again_only_if_that_can_help() {
    for (code, status, reason, attempts) in [
        ("insufficient_quota", 502, "upstream_out_of_money", 1),
        ("invalid_prompt", 400, "invalid_request", 1),
        ("server_is_overloaded", 502, "upstream_busy", 3),
    ] {
        let failed = json!({"type": "response.failed", "response": {"status": "failed", "error": {"code": code, "message": "No."}}});
        let upstream = Upstream::scripted(move |exchange| {
            exchange.typed_events(std::slice::from_ref(&failed)).and(exchange.chunk(b""))
        });
        let reply = Door::with(&every_api(&upstream, ""))
            .ask("responses", "openai", "Hi")
            .streamed()
            .send();
        assert_eq!(
            (reply.status(), reply.header("x-doorman-reason"), upstream.posts().len()),
            (status, Some(reason), attempts)
        );
    }
}
