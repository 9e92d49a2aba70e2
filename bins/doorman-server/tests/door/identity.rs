//! Promise 4: the key says who you are. And who may go outside.

use serde_json::json;

use crate::rig::{Door, Upstream, assert_has, config};

#[test]
fn a_module_comes_from_the_key_and_never_from_a_claim() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let call = door.chat("chat");
    let claims = [
        call.clone().header("x-module-id", "billing"),
        call.clone().header("x-module-id", "no-such-module"),
        call.clone().field("metadata", json!({"tenant_id": "billing"})),
    ];
    for claim in claims {
        let reply = claim.send();
        reply.refused(403, "module_not_allowed");
        assert_has!(door.call_entry(&reply.id()), {"completion_status": "rejected", "tier_outcome": "rejected", "module_id": null});
    }
    for malformed in ["Support", "support,billing", "../billing", ""] {
        call.clone().header("x-module-id", malformed).send().refused(400, "invalid_module_id");
    }
    let two_claims = call
        .clone()
        .header("x-module-id", "support")
        .field("metadata", json!({"tenant_id": "billing"}));
    two_claims.send().refused(403, "module_not_allowed");
    call.header("x-module-id", "support")
        .header("X-Module-Id", "billing")
        .send()
        .refused(400, "invalid_request");
    assert_eq!(upstream.connections(), 0);
}

#[test]
fn a_key_with_several_modules_must_choose_one() {
    let door = Door::before(&Upstream::answering());
    let key = door.admin("key create --module support --module billing --user service-7");
    let call = door
        .request("POST /v1/chat/completions")
        .header("x-api-key", &key)
        .body(json!({"model": "chat"}))
        .saying("Hi");
    call.send().refused(400, "invalid_module_id");
    let reply = call.field("metadata", json!({"tenant_id": "billing"})).send().ok();
    assert_has!(door.call_entry(&reply.id()), {"module_id": "billing", "end_user_id": "service-7", "archive_name": null});
}

#[test]
fn an_external_call_needs_the_switch_the_module_and_an_allowlisted_workflow_of_the_key() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let none = door.admin("key create --module support");
    let both = door.admin("key create --module support --workflow reply --workflow inside");
    let outside = |key: &str| door.chat("outside").key(key);

    outside(&none).send().refused(403, "external_not_allowed");
    outside(&none)
        .header("x-doorman-workflow", "reply")
        .send()
        .refused(403, "workflow_not_allowed");
    outside(&both).send().refused(403, "external_not_allowed");
    outside(&both)
        .header("x-doorman-workflow", "inside")
        .send()
        .refused(403, "external_not_allowed");
    assert_eq!(upstream.connections(), 0);
    outside(&both).field("metadata", json!({"workflow": "reply"})).send().ok();

    for (from, to) in
        [("enabled = true", "enabled = false"), ("archive_name", "external = false\narchive_name")]
    {
        door.reconfigure(&config(&upstream).replace(from, to));
        door.chat("outside").send().refused(403, "external_not_allowed");
        assert_eq!(door.chat("either").send().ok().header("x-doorman-compute"), Some("local"));
    }
}

#[test]
fn no_header_or_field_reaches_a_premium_tier() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let call = door.chat("outside");
    for asking in [
        call.clone().header("x-doorman-tier", "interactive_fast"),
        call.clone().field("metadata", json!({"requested_gateway_tier": "reserved_capacity"})),
        call.clone().field("service_tier", json!("priority")),
        call.clone().field("speed", json!("fast")),
    ] {
        asking.send().refused(403, "tier_not_allowed");
    }
    call.clone()
        .header("x-doorman-tier", "background_discount")
        .send()
        .refused(503, "tier_capacity_unavailable");
    call.field("service_tier", json!("auto")).send().ok();
    assert_eq!(upstream.chats()[0].json()["service_tier"], "default");
}

#[test]
fn a_key_is_shown_only_the_models_that_it_can_use() {
    let door = Door::before(&Upstream::answering());
    let inside = door.admin("key create --module support --workflow inside");
    let listed = |key: &str| {
        let list = door.request("GET /v1/models").key(key).send().ok().json();
        list["data"].as_array().unwrap().iter().map(|model| model["id"].clone()).collect::<Vec<_>>()
    };
    assert_eq!(listed(&door.key), ["chat", "either", "outside"]);
    assert_eq!(listed(&inside), ["chat", "either"]);
    assert_eq!(door.request("GET /v1/models/ch%61t").key(&inside).send().ok().json()["id"], "chat");
    door.request("GET /v1/models/outside").key(&inside).send().refused(404, "model_not_found");
}
