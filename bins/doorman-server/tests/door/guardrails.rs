//! Stops, overrides, keys' limits, rollouts, and explaining a call.

use serde_json::{Value, json};

use crate::rig::{Door, Provider, Response, Upstream, assert_has, eventually};

#[test]
fn a_pause_ends_open_calls_refuses_new_ones_and_outlasts_a_restart() {
    let upstream = Upstream::scripted(|exchange| match exchange.prompt().as_str() {
        "stream" => exchange.open_stream().and(exchange.deltas(&["one"])).and(exchange.hang()),
        "wait" => exchange.hang(),
        _ => exchange.answer(),
    });
    let mut door = Door::before(&upstream);
    let [mut outside, mut inside] =
        ["outside", "chat"].map(|model| door.chat(model).saying("stream").streamed().send().ok());
    let waiting = door.chat("outside").saying("wait").begin();
    upstream.wait_for_chats(3);

    door.admin("pause --external");
    assert!(outside.events().pop().unwrap().contains("paused all external calls"));
    Response::read(waiting).refused(403, "external_not_allowed");
    assert_has!(door.call_entry(&outside.id()), {"completion_status": "truncated"});
    assert_eq!(door.chat("either").send().ok().header("x-doorman-reason"), Some("paused"));
    door.wait_for_entries("call", 3);

    assert!(door.admin_fails("pause --module suport", "").contains("the nearest is `support`"));
    door.admin("pause --module support");
    assert!(inside.events().pop().unwrap().contains("paused this module"));
    door.crash();
    door.start_again();
    door.chat("chat").send().refused(403, "module_not_allowed");
    door.chat("chat").key(&door.admin("key create --module billing")).send().ok();
    door.admin("resume --module support");
    door.chat("outside").send().refused(403, "external_not_allowed");
    door.admin("resume --external");
    door.chat("outside").send().ok();
}

#[test]
fn an_override_gives_premium_within_its_budget_until_it_is_revoked_or_expires() {
    let provider = Provider::start();
    let mut door = Door::with(&provider.config(&[]));
    let grant = |approver: &str, expires: &str| {
        format!(
            "override grant --module support --reason incident --requester ops --approver {approver} --budget 0.03 --expires {expires}"
        )
    };
    let outcome =
        |door: &Door| door.chat("assistant").send().header("x-doorman-outcome").unwrap().to_owned();
    assert!(door.admin_fails(&grant("OPS", "1h"), "").contains("someone other than the requester"));
    assert!(door.admin_fails(&grant("finance", "2020-01-01"), "").contains("in the future"));
    assert_eq!(outcome(&door), "rejected");

    let id = door.admin(&grant("finance", "1h"));
    assert_has!(door.call_entry(&door.chat("assistant").send().ok().id()), {"override_id": id, "selected_provider_tier": "fast"});
    door.crash();
    door.start_again();
    assert_eq!(outcome(&door), "downgraded");
    door.admin(&format!("override revoke {id}"));
    assert_eq!(outcome(&door), "rejected");

    let brief = door.admin(&grant("finance", "2s"));
    let ended = eventually("its end", || {
        door.entries("admin").into_iter().find(|entry| entry["action"] == "override_expire")
    });
    assert_eq!((&ended["subject"], outcome(&door)), (&json!(brief), "rejected".into()));
    let listed: Value = serde_json::from_str(&door.admin("override list --json")).unwrap();
    assert_has!(listed[1], {"id": brief, "in_force": false, "approver": "finance", "budget_usd": "0.03"});
    assert!(
        door.entries("admin").iter().any(|entry| entry["detail"]
            .as_str()
            .is_some_and(|detail| detail.contains("incident")))
    );
}

#[test]
fn a_key_can_be_changed_and_expires() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[(
        "\ntier = \"interactive_fast\"\nwhen_unavailable = \"proceed",
        "\nwhen_unavailable = \"proceed",
    )]));
    let id = door.entries("admin").pop().unwrap()["subject"].as_str().unwrap().to_owned();
    let tier = || door.chat("assistant").send().ok().header("x-doorman-tier").unwrap().to_owned();
    assert_eq!(tier(), "interactive_standard");
    door.admin(&format!("key update {id} --tier interactive_fast --daily-budget 5"));
    assert_eq!(tier(), "interactive_fast");

    door.admin(&format!("key update {id} --expires 2020-01-01"));
    assert!(door.chat("assistant").send().refused(401, "invalid_api_key").contains("expired"));
    door.admin(&format!("key update {id} --expires none"));
    assert_eq!(tier(), "interactive_fast");
    let listed: Value = serde_json::from_str(&door.admin("key list --json")).unwrap();
    assert_has!(listed[0], {"daily_budget_usd": "5", "expires_at": null, "workflows": ["reply"]});
}

#[test]
fn shadow_and_dry_run_record_what_would_happen_and_serve_standard() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let (allowed, denied) = (door.caller("reply", ""), door.chat("assistant"));
    let poor = door.caller("reply", "--premium-daily-budget 0.001");
    for (mode, call, expected) in [
        ("shadow", &allowed, json!({"proposed_tier": "interactive_fast", "would_be": null})),
        (
            "shadow",
            &denied,
            json!({"proposed_tier": "interactive_standard", "reason": "tier_not_allowed"}),
        ),
        ("dry_run", &allowed, json!({"proposed_tier": "interactive_fast", "would_be": "selected"})),
        ("dry_run", &poor, json!({"would_be": "downgraded", "reason": "premium_budget_exhausted"})),
        ("dry_run", &denied, json!({"would_be": "rejected", "reason": "tier_not_allowed"})),
    ] {
        let rollout = format!("# {expected}\n[modules.support]\nrollout = {{ mode = \"{mode}\" }}");
        door.reconfigure(&provider.config(&[("[modules.support]", &rollout)]));
        let entry = door.call_entry(&call.send().ok().id());
        assert_has!(entry, {"selected_gateway_tier": "interactive_standard", "downgrade_reason": "rollout", "sanitized_outbound": true});
        assert_has!(entry["rollout"], (expected));
    }
    assert_eq!(provider.asked(), ["gpt-6-luna default"; 5]);

    assert_eq!(
        door.caller("nightly_enrichment", "").send().ok().header("x-doorman-tier"),
        Some("background_discount")
    );
    door.caller("reply", "--daily-budget 0.0001").send().refused(402, "budget_exhausted");
    denied.header("x-module-id", "other").send().refused(403, "module_not_allowed");
    door.chat("assistant")
        .key(&door.admin("key create --module support"))
        .send()
        .refused(403, "external_not_allowed");
}

#[test]
fn a_rollout_keeps_the_same_users_as_it_grows() {
    let provider = Provider::start();
    let door = Door::with(&provider.config(&[]));
    let call = door.caller("reply", "");
    let cohort = |percent: u32| {
        let rollout =
            format!("[workflows.reply]\nrollout = {{ mode = \"enforce\", percent = {percent} }}");
        door.reconfigure(&provider.config(&[("[workflows.reply]", &rollout)]));
        let is_fast = |user: &u32| {
            call.clone()
                .header("x-doorman-end-user", &format!("u{user}"))
                .send()
                .ok()
                .header("x-doorman-tier")
                == Some("interactive_fast")
        };
        (0..100).filter(is_fast).collect::<Vec<_>>()
    };
    let (few, many) = (cohort(20), cohort(60));
    assert!((10..=30).contains(&few.len()) && (48..=72).contains(&many.len()), "{few:?} {many:?}");
    assert!(few.iter().all(|user| many.contains(user)));
}

#[test]
fn explain_shows_each_candidate_and_sends_nothing() {
    let provider = Provider::start();
    let door = Door::with(
        &provider.config(&[("daily_budget_usd = \"5\"", "daily_budget_usd = \"0.03\"")]),
    );
    let request =
        json!({"model": "assistant", "messages": [{"role": "user", "content": "Hi"}]}).to_string();
    let explain = || {
        let rows: Vec<Value> = serde_json::from_str(
            &door.admin_reading("explain --module support --workflow reply --json", &request),
        )
        .unwrap();
        let said = |row: &Value| {
            format!(
                "{}/{} {} {}",
                row["deployment"], row["capacity"], row["verdict"], row["reason"]
            )
            .replace('"', "")
        };
        (rows.iter().map(said).collect::<Vec<_>>(), rows[0]["quote_usd"].clone())
    };
    let (before, quote) = explain();
    assert_eq!(
        before,
        ["sol/fast chosen null", "sol/standard fallback null", "luna/standard fallback null"]
    );
    assert_eq!((provider.connections(), door.entries("call").len()), (0, 0));

    assert_eq!(
        door.call_entry(&door.caller("reply", "").send().ok().id())["estimated_cost_usd"],
        quote
    );
    assert_eq!(
        explain().0[..2],
        ["sol/fast dropped premium_budget_exhausted", "sol/standard chosen null"]
    );
    let id = door.rows("key list")[0]["id"].as_str().unwrap().to_owned();
    assert!(
        door.admin_fails(&format!("explain --key {id}"), &request).contains("403 tier_not_allowed")
    );
}
