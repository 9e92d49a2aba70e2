//! A GPU that the `command` driver starts and stops. A file stands for the machine.

use std::fs;

use serde_json::{Value, json};

use crate::rig::{Door, Home, Response, Upstream, assert_has, eventually};

const SWITCHES: &str = r#"start = ["sh", "-c", "echo start >> switched; env > env.txt; test -e sold-out && echo no stock >&2 && exit 4; touch up"]
    stop = ["sh", "-c", "echo stop >> switched; test -e stuck && exit 5; rm -f up"]"#;

/// Its server is healthy while the file `up` is there and `loading` is not.
fn gpu(lifecycle: &str, more: &str) -> (Door, Upstream, String) {
    let mut home = Home::with("");
    home.env = vec![("CLOUD_PROFILE", "mine".into()), ("OPENAI_API_KEY", "private".into())];
    let [up, loading, slow] = ["up", "loading", "slow"].map(|name| home.data(name));
    let server = Upstream::scripted(move |exchange| {
        while slow.exists() && exchange.request.first_line.starts_with("POST") {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        match (up.exists(), loading.exists()) {
            (true, false) => exchange.answer(),
            (true, true) => exchange.error(503, "Loading model"),
            (false, _) => exchange.reset(),
        }
    });
    let config = format!(
        r#"listen = "127.0.0.1:0"
        upstreams.office = {{ compute = "local", api = "vllm", url = "{}" }}
        deployments.small = {{ upstream = "office", model = "small" }}
        deployments.large = {{ upstream = "gpu", model = "large" }}
        deployments.other = {{ upstream = "gpu", model = "other", price = {{ input = 1000000, output = 0 }} }}
        models.large.interactive_standard = ["large"]
        models.dear.interactive_standard = ["other"]
        models.either.interactive_standard = ["large", "other", "small"]
        modules = {{ support = {{}}, billing = {{}} }}
        workflows = {{ reply = {{}}, hurried = {{ first_token_timeout = "200ms" }} }}
        {more}
        [upstreams.gpu]
        compute = "burst"
        api = "vllm"
        url = "{}"
        hourly_usd = "3600"
        [upstreams.gpu.lifecycle]
        driver = "command"
        inherit = ["CLOUD_PROFILE"]
        {SWITCHES}
        {lifecycle}
        "#,
        Upstream::answering().url(),
        server.url()
    );
    home.configure(&config);
    (Door::open(home), server, config)
}

/// Adds the alias `near`: one slot at `office`, and then the GPU.
fn behind_a_queue(config: &str, office: &Upstream) -> String {
    let local = config.lines().nth(1).unwrap();
    let queued = format!(
        "upstreams.office = {{ compute = \"local\", api = \"vllm\", url = \"{}\", concurrency = 1, queue.wait = \"50ms\" }}\n\
         models.near.interactive_standard = [\"small\", \"large\"]",
        office.url()
    );
    config.replace(local, &queued)
}

const RICH: &str = "burst.monthly_budget_usd = 100000";

fn switched(door: &Door) -> String {
    fs::read_to_string(door.data("switched")).unwrap_or_default().trim().replace('\n', " ")
}

fn set(door: &Door, name: &str, is_there: bool) {
    if is_there { fs::write(door.data(name), "") } else { fs::remove_file(door.data(name)) }
        .unwrap();
}

fn dollars(amount: &Value) -> f64 {
    amount.as_str().unwrap().parse().unwrap()
}

#[test]
fn twenty_calls_reach_a_sleeping_gpu_with_one_start_and_it_stops_when_idle() {
    let (mut door, server, _) = gpu("idle = \"1s\"", RICH);
    let other = door.admin("key create --module billing");
    door.wait_for_state("gpu", "stopped");
    set(&door, "loading", true);
    set(&door, "slow", true);
    let calls: Vec<_> =
        (0..20).map(|n| door.chat("large").key([&door.key, &other][n % 2]).begin()).collect();
    eventually("the calls wait", || (door.status("gpu")["waiting"] == 20).then_some(()));
    assert!(server.chats().is_empty());
    set(&door, "loading", false);
    server.wait_for_chats(20);
    std::thread::sleep(std::time::Duration::from_secs(2));
    assert_has!(door.status("gpu"), {"state": "ready", "calls": 20, "stops_at": null});
    set(&door, "slow", false);
    calls.into_iter().for_each(|call| {
        assert_eq!(Response::read(call).ok().header("x-doorman-compute"), Some("burst"))
    });
    door.wait_for_state("gpu", "stopped");
    assert_eq!(
        (switched(&door).as_str(), door.machine_story("gpu")),
        ("start stop", vec!["start call".into(), "ready".into(), "stop idle".into()])
    );

    let live = door.rows("burst status").remove(0);
    let (today, shares) = (&live["today"], &live["today"]["shares"]);
    assert_eq!([&shares[0]["module"], &shares[1]["module"]], ["billing", "support"]);
    let parts =
        [&shares[0]["cost_usd"], &shares[1]["cost_usd"], &today["idle_cost_usd"]].map(dollars);
    assert!(
        parts.iter().all(|part| *part > 0.9)
            && (parts.iter().sum::<f64>() - dollars(&live["spent_today_usd"])).abs() < 1e-9
    );
    assert!(door.admin("burst status").contains("billing"));
    let env = fs::read_to_string(door.data("env.txt")).unwrap();
    assert!(env.contains("CLOUD_PROFILE=mine") && !env.contains("private"));

    door.stop();
    assert_has!(door.rows("burst status")[0], {"state": "stopped", "today": today, "spent_today_usd": live["spent_today_usd"]});
    door.admin("audit verify");
    assert_eq!(door.rows("audit query --type machine").len(), 3);
}

#[test]
fn a_gpu_that_never_wakes_is_waited_for_once_and_then_passed_over() {
    let (door, server, _) = gpu("start_timeout = \"2s\"", RICH);
    set(&door, "loading", true);
    let hurried = door.admin("key create --module support --workflow hurried");
    let reply = door.chat("either").key(&hurried).send().ok();
    assert_eq!(
        (reply.header("x-doorman-compute"), reply.header("x-doorman-reason")),
        (Some("local"), Some("not_ready"))
    );
    assert!(
        door.chat("large")
            .send()
            .refused(503, "tier_capacity_unavailable")
            .contains("start_timeout")
    );
    door.wait_for_state("gpu", "backing_off");
    assert!(door.chat("large").send().header("retry-after").is_some());
    assert_eq!((switched(&door).as_str(), server.chats().len()), ("start stop", 0));
    assert_eq!(door.machine_story("gpu"), ["start call", "stop start_failed"]);
}

#[test]
fn a_call_that_would_be_refused_wakes_nothing() {
    let (door, ..) = gpu("", "");
    door.chat("dear").saying(&"word ".repeat(100)).send().refused(402, "budget_exhausted");
    assert_eq!(
        (door.wait_for_state("gpu", "stopped")["waiting"].as_u64(), switched(&door).as_str()),
        (Some(0), "")
    );
}

#[test]
fn the_burst_budget_stops_the_machine_and_holds_after_a_restart() {
    let (mut door, _, config) = gpu("", "burst.monthly_budget_usd = 3");
    door.chat("large").send().ok();
    assert!(
        door.wait_for_state("gpu", "stopped")["fault"].as_str().unwrap().contains("monthly budget")
    );
    assert_eq!(door.machine_story("gpu").pop().unwrap(), "stop budget");
    door.crash();
    door.start_again();
    door.chat("large").send().refused(402, "budget_exhausted");
    assert_eq!(
        door.chat("either").send().ok().header("x-doorman-reason"),
        Some("budget_exhausted")
    );
    assert!(door.admin_fails("burst start gpu", "").contains("monthly budget"));
    assert_eq!(switched(&door), "start stop");
    door.reconfigure(&config.replace("budget_usd = 3", "budget_usd = 300"));
    eventually("the new budget", || (door.chat("large").send().status() == 200).then_some(()));
}

#[test]
fn after_a_crash_the_running_machine_is_found_and_stopped_with_or_without_a_status_program() {
    for status in ["", "status = [\"test\", \"-e\", \"up\"]"] {
        let (mut door, _, config) = gpu(status, RICH);
        door.call_entry(&door.chat("large").send().ok().id());
        door.crash();
        assert_has!(door.rows("status")[0], {"upstream": "gpu", "state": "unknown", "health": "healthy"});
        door.configure(&format!("{config}idle = \"100ms\""));
        door.start_again();
        door.wait_for_state("gpu", "stopped");
        assert_eq!(
            (switched(&door).as_str(), &door.machine_story("gpu")[2..]),
            ("start stop", &["found".into(), "stop idle".into()][..])
        );
    }
}

#[test]
fn an_operator_starts_holds_and_stops_it_and_hears_of_each_failure() {
    let (mut door, ..) = gpu("idle = \"200ms\"\noutlives_shutdown = true", RICH);
    assert!(door.admin_fails("burst start office", "").contains("the nearest is `gpu`"));
    set(&door, "sold-out", true);
    assert!(door.admin_fails("burst start gpu", "").contains("exit status: 4"));
    assert!(door.log().contains("`gpu` said: no stock"));
    set(&door, "sold-out", false);
    assert_eq!(door.admin("burst hold gpu --for 10m"), "gpu: ready");
    door.stop();
    door.start_again();
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert!(door.wait_for_state("gpu", "ready")["held_until"].is_string());

    set(&door, "stuck", true);
    assert!(door.admin_fails("burst stop gpu", "").contains("exit status: 5"));
    assert!(door.admin("status").contains("stop_failed"));
    door.crash();
    assert!(door.admin_fails("burst start gpu", "").contains("no server"));
    set(&door, "stuck", false);
    assert!(door.admin("burst stop gpu") == "gpu: stopped" && !door.data("up").exists());
    door.start_again();
    let orders =
        || door.entries("admin").iter().filter(|change| change["subject"] == "gpu").count();
    assert_eq!(
        (orders(), door.machine_story("gpu").contains(&"stop_failed operator".into())),
        (4, true)
    );
    assert_eq!(door.admin("burst stop gpu"), "gpu: stopped");
}

#[test]
fn a_reload_keeps_the_machine_unless_its_driver_changes_and_a_shutdown_stops_it() {
    let (mut door, server, config) = gpu("", RICH);
    door.chat("large").send().ok();
    door.reconfigure(
        &config.replace("\"3600\"", "\"1\"").replace("driver =", "idle = \"1h\"\ndriver ="),
    );
    set(&door, "slow", true);
    let running = door.chat("large").begin();
    server.wait_for_chats(2);
    door.reconfigure(&config.replace("driver =", "env.NEW = \"1\"\ndriver ="));
    std::thread::sleep(std::time::Duration::from_secs(1));
    assert_eq!(switched(&door), "start");
    set(&door, "slow", false);
    Response::read(running).ok();
    door.chat("large").send().ok();
    door.stop();
    assert_eq!(switched(&door), "start stop start stop");
    let story = door.recorded_story("gpu");
    assert_eq!([&story[2], &story[5]], ["stop reconfigured", "stop shutdown"]);
}

#[test]
fn a_machine_that_vanishes_is_started_again_for_the_call_that_found_it_gone() {
    let (door, ..) = gpu("", RICH);
    door.chat("large").send().ok();
    set(&door, "up", false);
    door.chat("large").send().ok();
    assert_eq!(
        (switched(&door).as_str(), door.machine_story("gpu")[2].as_str()),
        ("start stop start", "stop lost")
    );
}

#[test]
fn status_needs_a_key_and_shows_spending_only_to_those_who_may_see_it() {
    let (door, ..) = gpu("", RICH);
    door.chat("dear").send().ok();
    door.request("GET /v1/status").send().refused(401, "invalid_api_key");
    door.request("POST /v1/status").key(&door.key).send().refused(405, "method_not_allowed");
    assert_has!(door.status("gpu"), {"state": "ready", "health": "healthy", "spent_today_usd": null, "today": null});
    let operator = door.admin("key create --module support --role operator");
    let all = door.request("GET /v1/status").key(&operator).send().ok().json()["upstreams"].take();
    assert!(dollars(&all[0]["spent_today_usd"]) > dollars(&all[0]["today"]["cost_usd"]) + 50.0);
    assert_eq!(
        all[1],
        json!({"upstream": "office", "compute": "local", "health": "healthy", "breaker": "closed", "spent_today_usd": "0"})
    );
}

#[test]
fn the_shipped_profiles_load_and_a_faulty_one_is_named() {
    let home = Home::with("");
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/compute");
    for file in fs::read_dir(examples).unwrap().flatten() {
        fs::copy(file.path(), home.data("").join(file.file_name())).unwrap();
    }
    for example in ["olmo.toml", "profiles.toml"] {
        home.configure(&fs::read_to_string(home.data(example)).unwrap());
        home.admin("key create --module support");
    }
    for (settings, fault) in [
        ("lifecycle = { driver = \"command\", start = [\"up\"] }", "needs `stop`"),
        (
            "lifecycle = { driver = \"process\", start = [\"up\"], stop = [\"down\"] }",
            "takes no `stop`",
        ),
        ("lifecycle = { driver = \"kubernetes\", namespace = \"ai\" }", "one `deployment`"),
        (
            "lifecycle = { driver = \"kubernetes\", namespace = \"ai\", deployment = \"../x\" }",
            "Kubernetes name",
        ),
        (
            "lifecycle = { driver = \"kubernetes\", namespace = \"ai\", deployment = \"x\", api_server = \"http://10.0.0.1\" }",
            "https",
        ),
        ("replicas = [\"https://gpu.example.com/v1\"]", "`scrub` or `trusted`"),
        ("replicas = [\"http://127.0.0.1:2/v2\"]", "same path"),
        ("queue.length = 5", "`concurrency`"),
    ] {
        home.configure(&format!("[upstreams.gpu]\ncompute = \"burst\"\napi = \"vllm\"\nurl = \"http://127.0.0.1:1/v1\"\n{settings}"));
        assert!(home.admin_fails("check", "").contains(fault), "{settings}");
    }
}

#[test]
fn queued_calls_wait_out_a_machines_death_and_are_not_sent_once_its_budget_is_spent() {
    let (door, server, config) = gpu("", RICH);
    let config = config.replace("hourly_usd", "concurrency = 1\nqueue.wait = \"1m\"\nhourly_usd");
    let queue_ten = |config: &str| {
        door.reconfigure(config);
        set(&door, "slow", true);
        let calls: Vec<_> = (0..10).map(|_| door.chat("large").begin()).collect();
        eventually("the calls queue", || (door.status("gpu")["queued"] == 9).then_some(()));
        calls.into_iter().map(|call| Response::read(call).status())
    };
    let statuses = queue_ten(&config);
    set(&door, "up", false);
    set(&door, "slow", false);
    assert_eq!((statuses.collect::<Vec<_>>(), server.chats().len()), (vec![200; 10], 11));

    let config = config.replace("1m", "2m");
    let statuses = queue_ten(&config);
    door.reconfigure(&config.replace("100000", "1").replace("2m", "3m"));
    assert_has!(door.wait_for_state("gpu", "draining"), {"queued": 9, "in_flight": [1]});
    set(&door, "slow", false);
    assert_eq!((statuses.filter(|status| *status == 402).count(), server.chats().len()), (9, 12));
}

#[test]
fn a_call_that_left_the_local_queue_takes_a_slot_that_frees_before_the_gpu_is_ready() {
    let (door, _, config) = gpu("", RICH);
    let (office, open) = Upstream::gated();
    door.reconfigure(&behind_a_queue(&config, &office));
    set(&door, "loading", true);
    let calls: Vec<_> = (0..3).map(|_| door.chat("near").begin()).collect();
    eventually("the calls move on", || (door.status("gpu")["waiting"] == 2).then_some(()));
    drop(open);
    calls.into_iter().for_each(|call| {
        assert_eq!(Response::read(call).ok().header("x-doorman-compute"), Some("local"))
    });
    assert_has!(door.status("office"), {"in_flight": [0], "queued": 0});
}

#[test]
fn a_machine_that_will_not_stop_stays_in_sight_whatever_replaces_it_and_fails_the_shutdown() {
    let (mut door, server, config) = gpu("", RICH);
    door.chat("large").send().ok();
    set(&door, "stuck", true);
    door.reconfigure(
        &config
            .replace(&server.url(), "http://127.0.0.1:1/v1")
            .replace("test -e stuck && exit 5; rm -f up", "true"),
    );
    eventually("more tries", || (switched(&door).matches("stop").count() > 3).then_some(()));
    door.wait_for_state("gpu", "stop_failed");
    door.reconfigure("listen = \"127.0.0.1:0\"");
    door.wait_for_state("gpu", "stop_failed");
    assert!(door.admin_fails("burst stop gpu", "").contains("exit status: 5"));
    door.signal(rustix::process::Signal::TERM);
    assert!(!door.wait() && door.log().contains("`gpu` could not be stopped"), "{}", door.log());
}

#[test]
fn an_order_is_obeyed_while_the_server_starts_and_reports_its_own_try() {
    let (mut door, _, config) = gpu("", RICH);
    door.chat("large").send().ok();
    set(&door, "stuck", true);
    door.admin_fails("burst stop gpu", "");
    set(&door, "stuck", false);
    assert_eq!(door.admin("burst stop gpu"), "gpu: stopped");
    door.stop();

    // The server has been admitted by the time it runs this.
    let order = format!("{:?}", door.command("doorman-admin").get_program());
    let token = format!(
        "credential.command = ['sh', '-c', 'test -e asked || {order} --config doorman.toml burst start gpu --no-wait >&2; touch asked; echo token']"
    );
    door.configure(&config.replace("hourly_usd", &format!("{token}\nhourly_usd")));
    door.start_again();
    door.wait_for_state("gpu", "ready");
}

#[test]
fn a_call_that_regains_a_slot_in_vain_goes_back_to_the_gpu() {
    let (door, _, config) = gpu("", RICH);
    let held = door.data("busy");
    set(&door, "busy", true);
    let office = Upstream::scripted(move |exchange| {
        while held.exists() && !exchange.prompt().is_empty() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        exchange.error(400, "This exceeds the available context size")
    });
    door.reconfigure(&behind_a_queue(&config, &office));
    set(&door, "loading", true);
    let calls = [door.chat("near").begin(), door.chat("near").begin()];
    eventually("a call move on", || (door.status("gpu")["waiting"] == 1).then_some(()));
    set(&door, "busy", false);
    office.wait_for_chats(2);
    set(&door, "loading", false);
    calls.into_iter().for_each(|call| {
        assert_eq!(Response::read(call).ok().header("x-doorman-compute"), Some("burst"))
    });
}
