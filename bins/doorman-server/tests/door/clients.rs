//! The official SDKs, LangChain and the coding agents, against the strict mocks in `../clients`.

use std::{path::Path, process::Command};

use crate::rig::tool;

fn pytest(selection: &[&str]) {
    let run = Command::new(tool("DOORMAN_TEST_PYTHON"))
        .args(["-B", "-m", "pytest", "--quiet", "--tb=short", "-p", "no:cacheprovider"])
        .args(selection)
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients"))
        .env(
            "DOORMAN_TEST_BINARIES",
            Path::new(env!("CARGO_BIN_EXE_doorman-server")).parent().unwrap(),
        )
        .env("NO_PROXY", "127.0.0.1")
        .output()
        .unwrap();
    assert!(
        run.status.success(),
        "{}",
        String::from_utf8_lossy(&[run.stdout, run.stderr].concat())
    );
}

#[test]
fn the_sdks_and_langchain_work_with_every_provider() {
    pytest(&["--ignore=test_agents.py"]);
}

#[test]
#[ignore = "installs Claude Code and Codex"]
fn claude_code_and_codex_each_complete_a_turn_with_a_tool_call() {
    pytest(&["test_agents.py"]);
}
