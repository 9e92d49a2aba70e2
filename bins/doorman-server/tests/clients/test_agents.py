"""Claude Code and Codex each read a file for the model, whichever provider it is at."""

import json
import os
import re
import subprocess

import pytest

import rig
from callers.errand import EMAIL
from mocks.model import Call, Turn
from outbounds import ONE_OF_EACH_FORMAT, OUTBOUNDS

TASK = "What does note.txt say?"
NOTE = f"The parcel goes to {EMAIL} today"

CODEX_CONFIGURATION = """
model_provider = "doorman"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {{ plugins = false, apps = false }}

[model_providers.doorman]
name = "Doorman"
base_url = "{origin}/v1"
env_key = "DOORMAN_KEY"
wire_api = "responses"
"""

pytestmark = [
    pytest.mark.parametrize("outbound", ONE_OF_EACH_FORMAT),
    # An agent shapes its requests by the model's name, if it knows the name.
    pytest.mark.parametrize("known", [False, True], ids=["own-alias", "real-name"]),
]


@pytest.fixture
def home(tmp_path):
    (tmp_path / "work").mkdir()
    (tmp_path / "work/note.txt").write_text(f"{NOTE}\n")
    return tmp_path


def test_claude_code_completes_a_turn_with_a_tool_call(own_door, mock, home, outbound, known):
    mock.script = reading(lambda _: Call("Read", {"file_path": str(home / "work/note.txt")}))

    answer = run(
        home,
        ["claude", "--print", TASK],
        ANTHROPIC_BASE_URL=own_door.origin,
        ANTHROPIC_AUTH_TOKEN=own_door.key,
        ANTHROPIC_MODEL="claude-opus-5-6" if known else outbound,
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
        DISABLE_TELEMETRY="1",
        DISABLE_AUTOUPDATER="1",
        DISABLE_ERROR_REPORTING="1",
    )

    check_turn(answer, own_door, mock, outbound)


def test_codex_completes_a_turn_with_a_tool_call(own_door, mock, home, outbound, known):
    mock.script = reading(codex_script_call if known else codex_command_call)
    (home / ".codex").mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIGURATION.format(origin=own_door.origin))
    model = "gpt-6.2-sol" if known else outbound

    answer = run(
        home,
        ["codex", "exec", "--skip-git-repo-check", "--model", model, TASK],
        DOORMAN_KEY=own_door.key,
    )

    check_turn(answer, own_door, mock, outbound)


def codex_command_call(_):
    return Call("exec_command", {"cmd": "cat note.txt", "login": False})


def codex_script_call(prompt):
    """`exec` takes free text. Where an API has no such tools, it is a function of one string."""
    (name,) = (name for name in prompt.tools if re.search(r"(^|[\W_])exec$", name))
    (argument,) = prompt.tools[name]["properties"]
    command = json.dumps(codex_command_call(prompt).arguments)
    return Call(name, {argument: f"text(await tools.exec_command({command}))"})


def reading(call):
    def script(prompt):
        if not prompt.results:
            return Turn("Let me look.", [call(prompt)])
        ((_, output),) = prompt.results
        note = re.search(r"The parcel .* today", output)
        return Turn(f"It says: {note[0] if note else output}")

    return script


def run(home, command, **settings):
    done = subprocess.run(
        [rig.tool("DOORMAN_TEST_AGENTS", command[0]), *command[1:]],
        cwd=home / "work",
        env={"HOME": str(home), "TMPDIR": str(home), "PATH": os.environ["PATH"], **settings},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=rig.PATIENCE,
        check=False,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def check_turn(answer, door, mock, outbound):
    assert answer == f"It says: {NOTE}"
    first, second = mock.record.exchanges
    assert TASK in first.prompt.text
    assert second.prompt.calls == first.turn.calls
    if OUTBOUNDS[outbound].signs_reasoning:
        assert second.prompt.signatures == [first.turn.signature]
    assert mock.record.saw(EMAIL) != OUTBOUNDS[outbound].external
    assert [call["completion_status"] for call in door.calls()] == ["ok", "ok"]
