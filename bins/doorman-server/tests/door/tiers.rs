//! Service tiers: who may have which, what happens when one is gone, and what is billed.

use std::thread;

use serde_json::{Value, json};

use crate::rig::{Capacity, Door, Home, Provider, Response, assert_has};

/// What the provider's one answer costs on `sol`, standard and fast.
const STANDARD: &str = "0.01002";
const FAST: &str = "0.02004";

fn receipt(reply: &Response) -> [&str; 3] {
    ["tier", "outcome", "reason"]
        .map(|name| reply.header(&format!("x-doorman-{name}")).unwrap_or_default())
}

#[test]
fn a_voice_loop_fails_fast_with_its_own_code() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let voice = door.caller("voice_loop", "");
    let served = voice.send().ok();
    assert_eq!(receipt(&served), ["interactive_fast", "selected", ""]);
    assert_has!(door.call_entry(&served.id()), {
        "selected_provider_tier": "fast", "billing_line": "Fast mode", "budget": "premium", "settled_cost_usd": FAST, "tier_unconfirmed": null,
    });

    provider.set(Capacity::Refusing);
    let refused = voice.send();
    refused.refused(429, "voice_capacity_unavailable");
    assert_eq!(
        (receipt(&refused), refused.header("x-should-retry")),
        (["interactive_fast", "rejected", "upstream_busy"], Some("false"))
    );
    provider.set(Capacity::Silent);
    for late in [voice.send(), voice.streamed().send()] {
        late.refused(504, "voice_capacity_unavailable");
        assert_has!(door.call_entry(&late.id()), {"tier_outcome": "rejected", "downgrade_reason": "first_token_timeout"});
        assert_ne!(door.call_entry(&late.id())["settled_cost_usd"], "0");
    }
    // Unstreamed, the model may have been writing all along.
    assert!(door.entries("call")[2]["output_tokens"].as_u64().unwrap() >= 160);
    assert_eq!(provider.asked(), ["gpt-6.2-sol priority"; 4]);
}

#[test]
fn a_support_reply_proceeds_on_the_same_models_standard_class() {
    let provider = Provider::start();
    let door = Door::with(
        &provider.config(&[("daily_budget_usd = \"5\"", "daily_budget_usd = \"0.03\"")]),
    );
    let reply = door.caller("reply", "");
    provider.set(Capacity::Refusing);
    let full = reply.send().ok();
    assert_eq!(receipt(&full), ["interactive_standard", "downgraded", "upstream_busy"]);
    assert_has!(door.call_entry(&full.id()), {
        "requested_gateway_tier": "interactive_fast", "selected_gateway_tier": "interactive_standard", "selected_provider_tier": "standard",
        "downgrade_reason": "upstream_busy", "settled_cost_usd": STANDARD, "budget": null,
    });

    provider.set(Capacity::Plenty);
    assert_eq!(receipt(&reply.send().ok())[1], "selected");
    assert_eq!(
        receipt(&reply.send().ok()),
        ["interactive_standard", "downgraded", "premium_budget_exhausted"]
    );
    assert_eq!(provider.asked(), ["gpt-6.2-sol priority", "gpt-6.2-sol default"].repeat(2));
}

#[test]
fn a_contracted_api_spills_over_until_its_spillover_budget_ends_even_across_a_crash() {
    let provider = Provider::start();
    let changes = [
        ("spillover_monthly_budget_usd = \"100\"", "spillover_monthly_budget_usd = \"0.025\""),
        ("250000", "100"),
    ];
    let mut door = Door::with(&provider.config(&changes));
    let call = door.caller("contracted_api", "");
    assert_has!(door.call_entry(&call.send().ok().id()), {"selected_provider_tier": "provisioned", "tier_outcome": "selected", "settled_cost_usd": "0"});
    for _ in 0..2 {
        let spilled = call.send().ok();
        assert_eq!(
            receipt(&spilled),
            ["interactive_standard", "spillover", "provisioned_capacity_full"]
        );
        assert_has!(door.call_entry(&spilled.id()), {"deployment": "sol", "budget": "spillover", "settled_cost_usd": STANDARD});
    }
    assert!(
        call.send()
            .refused(402, "budget_exhausted")
            .contains("monthly spillover budget of the module `support`")
    );

    door.wait_for_entries("call", 4);
    door.crash();
    door.start_again();
    provider.set(Capacity::Refusing);
    let refused = door.caller("contracted_api", "").send();
    refused.refused(429, "rate_limited");
    assert_eq!(
        door.call_entry(&refused.id())["dropped"][1]["reason"],
        "spillover_budget_exhausted"
    );
    assert_eq!(provider.asked().iter().filter(|asked| asked.contains("sol")).count(), 2);
}

#[test]
fn nightly_work_waits_for_cheap_capacity_but_not_past_its_delay() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let nightly = door.caller("nightly_enrichment", "");
    provider.set(Capacity::Refusing);
    let waiting = nightly.begin();
    provider.wait_for_chats(4);
    provider.set(Capacity::Plenty);
    let served = Response::read(waiting).ok();
    assert_eq!(receipt(&served), ["background_discount", "queued", "upstream_busy"]);
    assert_has!(door.call_entry(&served.id()), {"selected_provider_tier": "flex", "settled_cost_usd": "0.0002505"});
    assert!(provider.asked().iter().all(|asked| asked == "gpt-6-luna flex"));

    provider.set(Capacity::Refusing);
    door.reconfigure(&provider.config(&[("30m", "600ms")]));
    nightly.send().refused(429, "rate_limited");
}

#[test]
fn a_queued_call_stops_when_its_key_is_revoked() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    provider.set(Capacity::Refusing);
    let waiting = door.caller("nightly_enrichment", "").begin();
    provider.wait_for_chats(1);
    door.admin(&format!(
        "key revoke {}",
        door.entries("dispatch")[0]["api_key_id"].as_str().unwrap()
    ));
    Response::read(waiting).refused(401, "invalid_api_key");
}

#[test]
fn the_bill_follows_what_the_provider_says_it_served() {
    let provider = Provider::start();
    let door = Door::with(
        &provider
            .config(&[("interactive_standard = [\"luna\"]", "interactive_standard = [\"sol\"]")]),
    );
    let (fast, reserved) = (door.caller("voice_loop", ""), door.caller("contracted_api", ""));
    let standard = door.caller("reply", "").header("x-doorman-tier", "interactive_standard");
    for (capacity, call, expected) in [
        (
            Capacity::Downgrading,
            &fast,
            json!(["standard", "downgraded", "provider_downgrade", STANDARD, null, null]),
        ),
        (
            Capacity::Downgrading,
            &fast.clone().streamed(),
            json!(["standard", "downgraded", "provider_downgrade", STANDARD, null, null]),
        ),
        (
            Capacity::Downgrading,
            &reserved,
            json!(["standard", "spillover", "provider_spillover", STANDARD, "spillover", null]),
        ),
        (Capacity::Unsaid, &fast, json!(["fast", "selected", null, FAST, "premium", true])),
        (
            Capacity::Upgrading,
            &standard,
            json!(["fast", "upgraded", "provider_upgrade", FAST, "premium", null]),
        ),
        (Capacity::Plenty, &standard, json!(["standard", "selected", null, STANDARD, null, null])),
    ] {
        provider.set(capacity);
        let entry = door.call_entry(&call.send().ok().id());
        let fields = [
            "selected_provider_tier",
            "tier_outcome",
            "downgrade_reason",
            "settled_cost_usd",
            "budget",
            "tier_unconfirmed",
        ];
        assert_eq!(
            Value::from_iter(fields.map(|field| entry[field].clone())),
            expected,
            "{capacity:?}"
        );
    }
}

#[test]
fn premium_needs_the_module_the_key_a_workflow_and_a_budget() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let fast = |call: crate::rig::Call| {
        call.header("x-doorman-tier", "interactive_fast").send().refused(403, "tier_not_allowed")
    };
    assert!(fast(door.chat("assistant")).contains("this key"));
    assert!(fast(door.caller("nightly_enrichment", "")).contains("workflow's `tiers`"));
    assert!(fast(door.caller("reply", "--workflow voice_loop")).contains("needs a workflow"));
    let call = door.caller("reply", "");
    for (change, cause) in [
        (("\npremium =", "\n#"), "no `premium` budget"),
        (("\"interactive_fast\", \"interactive_standard\", \"res", "\"res"), "module's `tiers`"),
    ] {
        door.reconfigure(&provider.config(&[change]));
        assert!(fast(call.clone()).contains(cause));
    }
    assert_eq!(provider.connections(), 0);
}

#[test]
fn no_field_reaches_a_better_class_by_the_side_door_not_even_one_of_a_new_class() {
    let provider = Provider::start();
    let turbo =
        "capacity.turbo = { request = { lane = { rank = 1 } }, price_factor = 3 }\ncapacity.flex =";
    let door = Door::with(
        &provider.config(&[("capacity.flex =", turbo), ("[\"sol/fast\"]", "[\"luna/turbo\"]")]),
    );
    let sneaking = door
        .caller("reply", "")
        .field("lane", json!(0))
        .field("priority", json!(-9))
        .field("serviceTier", json!("priority"));
    sneaking
        .clone()
        .header("x-doorman-tier", "interactive_standard")
        .field("service_tier", json!("auto"))
        .send()
        .ok();
    sneaking.clone().field("LANE", json!(0)).send().refused(400, "invalid_request");
    sneaking.send().ok();
    let switches = |body: Value| {
        json!([body["service_tier"], body["lane"], body["priority"], body["serviceTier"]])
    };
    let sent: Vec<_> = provider.chats().iter().map(|chat| switches(chat.json())).collect();
    assert_eq!(
        sent,
        [json!(["default", null, null, null]), json!([null, {"rank": 1}, null, null])]
    );

    let home = Home::with(&provider.config(&[("[\"luna\"]", "[\"sol/fast\"]")]));
    assert!(home.admin_fails("check", "").contains("costs more than standard belongs under"));
    home.configure(&provider.config(&[("[\"luna\"]", "[\"ptu\"]")]));
    assert!(home.admin_fails("check", "").contains("belongs under `reserved_capacity`"));
    home.configure(&provider.config(&[("[\"ptu\"]", "[\"ptu\", \"sol/fast\"]")]));
    assert!(home.admin_fails("check", "").contains("belongs under `interactive_fast`"));
    home.configure(&provider.config(&[("sol/fast", "sol/fats")]));
    assert!(home.admin_fails("check", "").contains("the nearest is `fast`"));
}

#[test]
fn premium_keeps_to_its_share_of_the_modules_traffic_under_concurrency() {
    let provider = Provider::start();
    let door =
        Door::with(&provider.config(&[("premium = {", "premium = { max_traffic_percent = 20,")]));
    let fast_calls = |call: &crate::rig::Call| {
        let before = provider.chats().len();
        thread::scope(|scope| {
            (0..10).for_each(|_| _ = scope.spawn(|| (0..10).for_each(|_| _ = call.send().ok())))
        });
        provider.asked()[before..].iter().filter(|asked| asked.ends_with("priority")).count()
    };
    assert!((19..=22).contains(&fast_calls(&door.caller("reply", ""))));
    // 5% of all 200 calls.
    assert!((9..=12).contains(&fast_calls(&door.caller("reply", "--premium-share 5"))));
    assert!(
        door.entries("call")
            .iter()
            .any(|call| call["downgrade_reason"] == "premium_share_exceeded")
    );
}

#[test]
fn bulk_work_is_kept_off_premium() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[(
        "premium = {",
        "premium = { bulk_input_tokens = 500, bulk_requests_per_minute = 2,",
    )]));
    let call = door.caller("reply", "");
    let reasons: Vec<_> = [&"word ".repeat(500), "Hi", "Hi", "Hi"]
        .map(|prompt| receipt(&call.clone().saying(prompt).send().ok())[2].to_owned())
        .into();
    assert_eq!(reasons, ["bulk_work", "", "", "bulk_work"]);
    door.reconfigure(&provider.config(&[("[workflows.reply]", "[workflows.reply]\nbulk = true")]));
    assert_eq!(receipt(&door.caller("reply", "").send().ok())[2], "bulk_work");
}

#[test]
fn a_pattern_passes_the_model_on_at_its_listed_price_and_an_unpriced_model_is_refused() {
    let provider = Provider::start();
    let any = "[deployments.any]\nupstream = \"provider\"\nmodel = \"*\"\nmax_output_tokens = 1000\n[models.\"gpt-*\"]\n\
        interactive_standard = [\"any\"]\n[prices.gpt-own]\ninput = 0\noutput = 7\n[models.assistant]";
    let door = Door::with(&provider.config(&[("[models.assistant]", any)]));
    let call = |model| door.chat(model).header("x-doorman-tier", "interactive_standard").send();
    assert_eq!(call("gpt-6.1-terra").ok().header("x-doorman-cost-usd"), Some("0.00501"));
    assert_eq!(call("gpt-own").ok().header("x-doorman-cost-usd"), Some("0.007"));
    assert!(call("gpt-99").refused(404, "model_not_found").contains("no price"));
    call("gpt-a b").refused(404, "model_not_found");
    assert_eq!(provider.asked(), ["gpt-6.1-terra default", "gpt-own default"]);
    assert!(door.request("GET /v1/models").key(&door.key).send().ok().body.contains("gpt-6-luna"));
}

#[test]
fn a_deployment_is_passed_over_for_its_modules_region_limits_and_features() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let call = door
        .caller("reply", "")
        .field("tools", json!([{"type": "function", "function": {"name": "f"}}]));
    for (sol, reason) in [
        ("region = \"eu\"\nmodules = [\"other-*\"]", "module_not_allowed"),
        ("region = \"us\"", "region_not_allowed"),
        ("region = \"eu\"\nmax_input_tokens = 5", "prompt_too_long"),
        ("region = \"eu\"\nfeatures = [\"images\"]", "missing_feature"),
    ] {
        let sol = format!("[deployments.sol]\n{sol}");
        let eu = [
            ("[deployments.luna]", "[deployments.luna]\nregion = \"eu\""),
            ("[modules.support]", "[modules.support]\nregions = [\"eu\"]"),
        ];
        door.reconfigure(&provider.config(&[("[deployments.sol]", &sol), eu[0], eu[1]]));
        assert_eq!(receipt(&call.send().ok()), ["interactive_standard", "downgraded", reason]);
    }
    assert_eq!(provider.asked(), ["gpt-6-luna default"; 4]);
}

#[test]
fn a_hosted_tool_needs_the_workflows_leave_and_is_reserved_and_charged() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[(
        "max_attempts = 1",
        "hosted_tools = { allow = [\"web_search\"], ceiling_usd = 1, fee_usd = 0.01 }",
    )]));
    let (reply, voice) = (door.caller("reply", ""), door.caller("voice_loop", ""));
    reply.field("web_search_options", json!({})).send().refused(403, "tool_not_allowed");
    voice.clone().field("tools", json!([{"type": "mcp"}])).send().refused(403, "tool_not_allowed");
    let entry = door.call_entry(&voice.field("web_search_options", json!({})).send().ok().id());
    assert_has!(entry, {"settled_cost_usd": "0.03004", "cost_basis": "estimated"});
    assert!(entry["estimated_cost_usd"].as_str().unwrap().starts_with("1.02"));
}

#[test]
fn a_providers_own_spillover_is_held_to_the_spillover_budget() {
    for (when_full, served) in [("serves_standard", 0), ("refuses", 1)] {
        let provider = Provider::start();
        let spills = format!("when_full = \"{when_full}\", spill_to");
        let changes = [
            ("spill_to =", &*format!("{spills} =")),
            ("spillover_monthly_budget_usd = \"100\"", "spillover_monthly_budget_usd = 0.005"),
        ];
        let door = Door::with(&provider.config(&changes));
        let call = door.caller("contracted_api", "");
        provider.set(Capacity::Downgrading);
        let statuses = [(); 3].map(|()| call.send().status());
        assert_eq!((&statuses[served..], provider.chats().len()), (&[402; 3][served..], served));
    }
}

#[test]
fn the_last_attempt_is_kept_for_standard() {
    let provider = Provider::start();
    let more = "capacity.a.request.service_tier = \"fast\"\ncapacity.b.request.service_tier = \"unknown\"\ncapacity.fast =";
    let door = Door::with(&provider.config(&[
        ("capacity.fast =", more),
        ("[\"sol/fast\"]", "[\"sol/b\", \"sol/a\", \"sol/fast\"]"),
    ]));
    provider.set(Capacity::Refusing);
    assert_eq!(
        receipt(&door.caller("reply", "").send().ok()),
        ["interactive_standard", "downgraded", "class_refused"]
    );
    assert_eq!(
        provider.asked(),
        ["unknown", "fast", "default"].map(|tier| format!("gpt-6.2-sol {tier}"))
    );
}

#[test]
fn a_queue_waits_for_a_candidate_that_can_recover_whatever_follows_it() {
    let provider = Provider::start();
    let changes = [
        ("credential =", "requests_per_minute = 20\ncredential ="),
        ("capacity.fast =", "capacity.batch.batch = true\ncapacity.fast ="),
        ("\"luna/flex\"", "\"luna/flex\", \"sol/batch\""),
    ];
    let door = Door::with(&provider.config(&changes));
    let nightly = door.caller("nightly_enrichment", "");
    assert!((0..40).any(|_| receipt(&nightly.send().ok())[1] == "queued"));
}
