//! Promise 2: a provider's credential reaches its own host and nothing else.

use serde_json::json;

use crate::rig::{Door, Upstream};

#[test]
fn an_upstream_gets_its_own_credential_and_none_of_the_callers_headers() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    for model in ["outside", "chat"] {
        let call = door.chat(model).header("x-api-key", &door.key).header("cookie", "a=b");
        call.header("x-module-id", "support").header("openai-organization", "other").send().ok();
    }
    let [external, local] = &upstream.chats()[..] else { panic!("two calls were made") };
    assert_eq!(external.header("authorization"), Some(&*format!("Bearer {}", door.secret)));
    let mut names: Vec<_> = local.headers.iter().map(|(name, _)| name.as_str()).collect();
    names.sort_unstable();
    assert_eq!(names, ["accept-encoding", "content-length", "content-type", "host", "user-agent"]);
    assert_eq!(external.headers.len(), names.len() + 1);
}

#[test]
fn a_credential_that_the_upstream_repeats_reaches_no_caller_and_no_file() {
    let mut door = Door::before(&Upstream::scripted(|exchange| {
        let secret = exchange.bearer();
        match exchange.prompt().as_str() {
            "answer" => exchange.say(&secret),
            "headers" => {
                let headers = format!(
                    "x-request-id: {secret}\r\nset-cookie: {secret}\r\nretry-after: {secret}\r\n"
                );
                exchange.reply(429, &headers, &secret)
            }
            "event" => {
                exchange.open_stream().and(exchange.deltas(&[&secret]))?;
                let event = format!("data: {}\n\n", json!({"error": {"message": secret}}));
                event.as_bytes().chunks(7).try_for_each(|piece| exchange.chunk(piece))
            }
            "escaped" => {
                let body = json!({"error": {"message": secret}}).to_string();
                exchange.reply(500, "", &body.replace('/', "\\/").replace('=', "\\u003d"))
            }
            "401" => exchange.error(401, &format!("Incorrect API key: {}***", &secret[..12])),
            status => exchange.error(status.parse().unwrap(), &format!("You sent {secret}")),
        }
    }));
    let part = door.secret[3..12].to_owned();
    for prompt in ["answer", "headers", "escaped", "400", "401", "403", "500"] {
        let reply = door.chat("outside").saying(prompt).send();
        assert!(!format!("{:?}", *reply).contains(&part), "{:?}", *reply);
        assert_ne!(reply.status(), 401);
    }
    let events = door.chat("outside").saying("event").streamed().send().events().concat();
    assert!(events.contains("error") && !events.contains(&part), "{events}");
    assert!(!door.holds(&part));
    door.stop();
    assert!(!door.holds(&part) && !door.holds(&door.key));
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = Upstream::answering();
    let location = format!("location: {}/chat/completions\r\n", elsewhere.url());
    let door =
        Door::before(&Upstream::scripted(move |exchange| exchange.reply(307, &location, "")));
    let reply = door.chat("outside").send();
    assert!(reply.refused(502, "upstream_error").contains("no redirect"));
    assert!(door.admin_fails("rotate-key provider", "next-secret").contains("307"));
    assert_eq!((reply.header("location"), elsewhere.connections()), (None, 0));
}

#[test]
fn a_secret_put_where_a_name_belongs_is_refused_without_being_repeated() {
    let upstream = Upstream::answering();
    let door = Door::before(&upstream);
    let (pasted, config) = (crate::rig::fake_secret(), crate::rig::config(&upstream));
    for arguments in
        [format!("rotate-key {pasted} --no-verify"), format!("rotate-key provider {pasted}")]
    {
        assert!(!door.admin_fails(&arguments, "x").contains(&pasted));
    }
    for faulty in [
        config.replace("credential = \"provider\"", &format!("credential = \"{pasted}\"")),
        config.replace("credential = \"provider\"", &format!("api_key = \"{pasted}\"")),
        config.replace("http://", &format!("http://user:{}@", &pasted[..30])),
        config.replace("[modules.billing]", &format!("[modules.billing]\nexternal = \"{pasted}\"")),
    ] {
        assert_eq!(door.reconfigure(&faulty)["event"], "refused");
        assert!(!door.admin_fails("check", "").contains(&pasted[..30]));
    }
    door.reconfigure(&config);
    assert!(!door.holds(&pasted));
}
