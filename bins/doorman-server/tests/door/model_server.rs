//! The supervised local model: first a stand-in process, then the real llama.cpp and Ollama.

use std::{fs, process::Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::rig::{Door, Home, Response, Upstream, config, eventually, free_port, tool};

fn supervising(config: &str, start: Value) -> String {
    let lifecycle =
        format!("lifecycle = {{ driver = \"process\", start = {start}, env = {{ OWN = \"1\" }} }}");
    config.replacen("api = \"llama-cpp\"", &format!("api = \"llama-cpp\"\n{lifecycle}"), 1)
}

/// A home whose model server is a process that starts another and notes its id. An upstream answers
/// in its place, and is healthy while that one lives. Gives the configuration too.
fn with_stand_in() -> (Home, String) {
    let home = Home::with("");
    let noted = home.data("pids.txt");
    let upstream = Upstream::scripted(move |exchange| {
        let last = fs::read_to_string(&noted)?
            .lines()
            .last()
            .and_then(|pid| Pid::from_raw(pid.parse().ok()?));
        if last.is_some_and(is_alive) { exchange.answer() } else { exchange.reset() }
    });
    let start = json!(["sh", "-c", "env > env.txt; sleep 600 & echo $! >> pids.txt; wait"]);
    let config = supervising(&config(&upstream), start);
    home.configure(&config);
    (home, config)
}

fn nth_process(door: &Door, index: usize) -> Pid {
    let noted = || fs::read_to_string(door.data("pids.txt")).ok()?.lines().nth(index)?.parse().ok();
    Pid::from_raw(eventually("the process start", noted)).unwrap()
}

fn is_alive(pid: Pid) -> bool {
    fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid()))
        .is_ok_and(|stat| !stat.contains(") Z "))
}

fn wait_until_gone(pid: Pid) {
    eventually("the process end", || (!is_alive(pid)).then_some(()));
}

#[test]
fn a_model_server_is_restarted_survives_a_reload_and_never_outlives_doorman() {
    let (home, config) = with_stand_in();
    let mut door = Door::open(home);
    door.chat("chat").send().ok();
    kill_process(nth_process(&door, 0), Signal::KILL).unwrap();
    let second = nth_process(&door, 1);

    door.reconfigure(&format!("{config}[modules.new]"));
    door.chat("chat").send().ok();
    assert!(is_alive(second));
    door.reconfigure(&config.replace("OWN = \"1\"", "OWN = \"2\""));
    wait_until_gone(second);

    let third = nth_process(&door, 2);
    door.stop();
    wait_until_gone(third);
    door.start_again();
    let fourth = nth_process(&door, 3);
    door.crash();
    wait_until_gone(fourth);
}

#[test]
fn a_model_server_inherits_no_secret() {
    let (mut home, _) = with_stand_in();
    let master_key = home.path(".config/doorman/master.key").display().to_string();
    home.env = vec![("OPENAI_API_KEY", "private".into()), ("DOORMAN_MASTER_KEY_FILE", master_key)];
    let door = Door::open(home);
    let process = nth_process(&door, 0);
    let env = fs::read_to_string(door.data("env.txt")).unwrap();
    assert!(
        env.contains("OWN=1")
            && !["private", "master.key", &door.secret].iter().any(|text| env.contains(text)),
        "{env}"
    );
    let open_files = fs::read_dir(format!("/proc/{}/fd", process.as_raw_pid())).unwrap();
    assert!(
        open_files
            .flatten()
            .flat_map(|file| fs::read_link(file.path()))
            .all(|path| !path.starts_with(door.data("")))
    );
}

#[test]
fn a_model_server_that_cannot_start_is_reported_and_passed_over() {
    let loading =
        Upstream::scripted(|exchange| match exchange.request.first_line.contains("/health") {
            true => exchange.reset(),
            false => exchange.answer(),
        });
    let config = config(&loading).replace("[\"large\", \"small\"]", "[\"small\", \"large\"]");
    let door =
        Door::with(&supervising(&config, json!(["sh", "-c", "echo no such model >&2; exit 3"])));
    assert!(
        door.chat("chat")
            .send()
            .refused(503, "tier_capacity_unavailable")
            .contains("exit status: 3")
    );
    assert_eq!(door.chat("either").send().ok().header("x-doorman-compute"), Some("external"));
    eventually("its last words", || {
        door.log().contains("`office` said: no such model").then_some(())
    });

    door.configure(&supervising(&config, json!(["no-such-program"])));
    assert!(door.admin_fails("check", "").contains("there is no program no-such-program"));
}

#[test]
fn another_server_on_the_port_is_not_taken_for_the_model_server() {
    let stranger = Upstream::answering();
    let door = Door::with(&supervising(&config(&stranger), json!(["sleep", "600"])));
    assert!(
        door.chat("chat")
            .send()
            .refused(503, "tier_capacity_unavailable")
            .contains("another server")
    );
    assert!(stranger.chats().is_empty());
}

#[test]
fn the_official_sdks_get_the_real_models_answers() {
    let port = free_port();
    let start = json!([
        tool("DOORMAN_TEST_LLAMA_SERVER"),
        "--model",
        tool("DOORMAN_TEST_MODEL"),
        "--port",
        port,
        "--ctx-size",
        "512",
        "--parallel",
        "1",
        "--threads",
        "1",
    ]);
    let unused = Upstream::answering();
    let config = config(&unused).replacen(&unused.url(), &format!("http://127.0.0.1:{port}/v1"), 1);
    let mut door = Door::with(&supervising(&config, start));

    let run = Command::new(tool("DOORMAN_TEST_PYTHON"))
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/door/official_sdks.py"))
        .env("OPENAI_BASE_URL", format!("http://{}/v1", door.address))
        .env("OPENAI_API_KEY", &door.key)
        .env("ANTHROPIC_BASE_URL", format!("http://{}", door.address))
        .env("ANTHROPIC_API_KEY", &door.key)
        .env_remove("ANTHROPIC_AUTH_TOKEN")
        .env("NO_PROXY", "127.0.0.1")
        .output()
        .unwrap();
    assert!(run.status.success(), "{}\n{}", String::from_utf8_lossy(&run.stderr), door.log());

    // What the SDK was told is what the ledger says.
    let told: Vec<Value> = serde_json::from_slice(&run.stdout).unwrap();
    assert_eq!(told.len(), 10);
    for call in told {
        let entry = door.call_entry(call["request_id"].as_str().unwrap());
        crate::rig::assert_has!(entry, {
            "completion_status": "ok", "cost_basis": "reported",
            "input_tokens": call["input_tokens"], "output_tokens": call["output_tokens"],
        });
    }
    door.stop();
    door.admin("audit verify");
}

#[test]
fn a_long_prompt_wakes_a_second_real_server_and_either_comes_back_when_it_is_killed() {
    let (server, model) = (tool("DOORMAN_TEST_LLAMA_SERVER"), tool("DOORMAN_TEST_MODEL"));
    let upstream = |name, compute, context, idle| {
        let port = free_port();
        let start = json!([
            "sh",
            "-c",
            format!("echo $$ > {name}.pid; exec \"$@\""),
            "sh",
            server,
            "--model",
            model,
            "--port",
            port,
            "--ctx-size",
            context,
            "--parallel",
            "1",
            "--threads",
            "1",
        ]);
        format!(
            r#"deployments.{name} = {{ upstream = "{name}", model = "m" }}
            upstreams.{name} = {{ compute = "{compute}", api = "llama-cpp", url = "http://127.0.0.1:{port}/v1", concurrency = 1, lifecycle = {{ driver = "process", start = {start}{idle} }} }}
            "#
        )
    };
    let mut door = Door::with(&format!(
        "listen = \"127.0.0.1:0\"\nmodels.chat.interactive_standard = [\"near\", \"far\"]\n\
         workflows.reply = {{}}\nmodules.support = {{}}\n{}{}",
        upstream("near", "local", "256", ""),
        upstream("far", "burst", "1024", ", idle = \"2s\""),
    ));
    let pid = |name| {
        Pid::from_raw(
            fs::read_to_string(door.data(&format!("{name}.pid"))).ok()?.trim().parse().ok()?,
        )
    };
    let question = "What is the capital of France?";
    let short = door
        .chat("chat")
        .saying(question)
        .field("max_tokens", 8.into())
        .field("temperature", 0.into());
    let long = short.clone().saying(&format!("{}\n{question}", "1 2 3 4 5 6 7 8 9 ".repeat(14)));
    let served_by = |reply: Response, compute| {
        assert!(
            reply.header("x-doorman-compute") == Some(compute) && reply.body.contains("Paris"),
            "{}",
            reply.body
        );
    };
    served_by(short.send().ok(), "local");
    assert_eq!(pid("far"), None);
    served_by(long.send().ok(), "burst");
    wait_until_gone(pid("far").unwrap());

    // Before the first byte the call moves on, and after it the stream ends in an error.
    let interrupted = short.clone().field("max_tokens", 20.into()).field("ignore_eos", true.into());
    let near = pid("near").unwrap();
    kill_process(near, Signal::STOP).unwrap();
    let (sent, call) = (door.entries("dispatch").len(), interrupted.begin());
    door.wait_for_entries("dispatch", sent + 1);
    kill_process(near, Signal::KILL).unwrap();
    served_by(Response::read(call).ok(), "burst");
    let mut stream = long
        .clone()
        .field("max_tokens", 500.into())
        .field("ignore_eos", true.into())
        .streamed()
        .send()
        .ok();
    kill_process(pid("far").unwrap(), Signal::KILL).unwrap();
    assert!(stream.events().pop().unwrap().contains("upstream_error"));
    assert_eq!(door.call_entry(&stream.id())["completion_status"], "truncated");

    served_by(short.send().ok(), "local");
    served_by(long.send().ok(), "burst");
    let last = ["near", "far"].map(|name| pid(name).unwrap());
    door.stop();
    assert!(!last.into_iter().any(is_alive));
    assert_eq!(
        door.recorded_story("near"),
        ["start always", "ready", "stop lost", "start always", "ready", "stop shutdown"]
    );
    assert_eq!(door.recorded_story("far")[..3], ["start call", "ready", "stop idle"]);
    assert!(door.recorded_story("far").contains(&"stop lost".into()));
    door.admin("audit verify");
}

#[test]
fn the_real_ollama_answers_every_route_and_never_passes_its_context() {
    let (ollama, host) = (tool("DOORMAN_TEST_OLLAMA"), format!("127.0.0.1:{}", free_port()));
    let door = Door::with(&format!(
        r#"listen = "127.0.0.1:0"
        deployments.small = {{ upstream = "office", model = "small", max_input_tokens = 512 }}
        models.chat.interactive_standard = ["small"]
        workflows.reply = {{}}
        modules.support = {{}}
        [upstreams.office]
        compute = "local"
        api = "ollama"
        url = "http://{host}/v1"
        lifecycle.driver = "process"
        lifecycle.start = ["{ollama}", "serve"]
        lifecycle.env = {{ OLLAMA_HOST = "{host}", OLLAMA_CONTEXT_LENGTH = "512", OLLAMA_NO_CLOUD = "1" }}"#
    ));
    assert!(door.chat("chat").send().refused(502, "upstream_error").contains("404"));
    fs::write(door.path("Modelfile"), format!("FROM {}", tool("DOORMAN_TEST_MODEL"))).unwrap();
    let mut create = Command::new(&ollama);
    create.args(["create", "small"]).current_dir(door.path("")).env("OLLAMA_HOST", &host);
    assert!(create.env("HOME", door.path("")).output().unwrap().status.success());

    for (route, cap) in [
        ("chat/completions", "max_completion_tokens"),
        ("responses", "max_output_tokens"),
        ("messages", "max_tokens"),
    ] {
        let ask = door
            .ask(route, "chat", "What is the capital of France?")
            .field(cap, 8.into())
            .field("temperature", 0.into());
        let (whole, mut stream) = (ask.send().ok(), ask.streamed().send().ok());
        assert!(
            whole.body.contains("Paris") && stream.events().concat().contains("Paris"),
            "{}",
            whole.body
        );
        for id in [whole.id(), stream.id()] {
            crate::rig::assert_has!(door.call_entry(&id), {"completion_status": "ok", "cost_basis": "reported", "output_tokens": 8});
        }
    }
    // Each digit and each space is a token.
    let count = |times| {
        door.ask("messages", "chat", &format!("Count on: {}", "1 2 3 4 5 6 7 8 9 ".repeat(times)))
            .field("max_tokens", 500.into())
    };
    assert_eq!(count(30).send().status(), 400);
    let reply = count(22).field("temperature", 0.into()).send().ok();
    let entry = door.call_entry(&reply.id());
    let [input, output] =
        ["input_tokens", "output_tokens"].map(|count| entry[count].as_u64().unwrap());
    assert!(
        input > 396
            && input + output <= 512
            && reply.header("x-doorman-dropped") == Some("max_tokens"),
        "{entry}"
    );
}
