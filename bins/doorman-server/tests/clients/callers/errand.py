"""The one task that every caller runs, and the mock's part in it."""

import re
from dataclasses import dataclass, field

from mocks.model import Call, Json, Prompt, Turn, Usage

NAME = "Maria Gonzalez"
EMAIL = "maria.gonzalez@example.com"
SYSTEM = "You answer for the support desk."
QUESTION = f"Write to {NAME} at {EMAIL} about the order."
EFFORT = "high"
MAX_OUTPUT = 2048


def _tool(name: str, *arguments: str) -> Json:
    parameters = {
        "type": "object",
        "properties": {argument: {"type": "string"} for argument in arguments},
        "required": list(arguments),
        "additionalProperties": False,
    }
    return {"name": name, "description": name.replace("_", " "), "parameters": parameters}


TOOLS = [_tool("find_order", "email"), _tool("find_account", "name"), _tool("read_clock")]
EXPECTED_CALLS = [
    ("find_order", {"email": EMAIL}),
    ("find_account", {"name": NAME}),
    ("read_clock", {}),
]
EXPECTED_ANSWER = (
    f'Dear {NAME}, "café" ✓\nfind_order: sent to {EMAIL}\nfind_account: open\nread_clock: noon'
)


@dataclass
class Errand:
    """Where a caller is pointed, and what it saw there."""

    origin: str
    key: str
    model: str
    stream: bool = False
    calls: list[tuple[str, Json]] = field(default_factory=list)
    usage: list[Usage] = field(default_factory=list)

    def run_tool(self, name: str, arguments: Json) -> str:
        self.calls.append((name, arguments))
        assert len(self.calls) <= len(EXPECTED_CALLS), "the loop does not end"
        outputs = {"find_order": f"sent to {EMAIL}", "find_account": "open", "read_clock": "noon"}
        return outputs[name]


def addressee(prompt: Prompt) -> tuple[str, str]:
    """The name and the address as the mock was given them: placeholders, if it is external."""
    found = re.search(r"Write to (.+) at (\S+) about", prompt.text)
    assert found, f"the question is not in {prompt.text!r}"
    return found[1], found[2]


def script(prompt: Prompt) -> Turn:
    """Two calls at once, then one with no arguments, then an answer from their results."""
    name, email = addressee(prompt)
    thought = f"This is for {name}, at {email}."
    if not prompt.results:
        calls = [Call("find_order", {"email": email}), Call("find_account", {"name": name})]
        return Turn(f"Looking up {name}.", calls, thought)
    if len(prompt.results) == 2:
        return Turn("", [Call("read_clock", {})], thought)
    results = "\n".join(f"{tool}: {output}" for tool, output in prompt.results)
    return Turn(f'Dear {name}, "café" ✓\n{results}', [], thought)
