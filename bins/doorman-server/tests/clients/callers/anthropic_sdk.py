"""The tool loop with the `anthropic` package."""

from typing import Any

from anthropic import Anthropic

from callers.errand import EFFORT, MAX_OUTPUT, QUESTION, SYSTEM, TOOLS, Errand
from mocks.model import Usage


def client(origin: str, key: str) -> Anthropic:
    return Anthropic(base_url=origin, api_key=key, max_retries=0, _strict_response_validation=True)


def messages(errand: Errand) -> str:
    api = client(errand.origin, errand.key).messages
    history: list[Any] = [{"role": "user", "content": QUESTION}]
    request: dict[str, Any] = {
        "model": errand.model,
        "system": SYSTEM,
        "messages": history,
        "tools": [
            {"name": t["name"], "description": t["description"], "input_schema": t["parameters"]}
            for t in TOOLS
        ],
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": EFFORT},
        "max_tokens": MAX_OUTPUT,
    }
    while True:
        message: Any
        if errand.stream:
            with api.stream(**request) as stream:
                message = stream.get_final_message()
        else:
            message = api.create(**request)
        usage = message.usage
        cached = usage.cache_read_input_tokens or 0
        total = usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0)
        errand.usage.append(Usage(total, cached, usage.output_tokens))
        if message.stop_reason == "end_turn":
            return "".join(block.text for block in message.content if block.type == "text")
        assert message.stop_reason == "tool_use"
        results = [
            {
                "type": "tool_result",
                "tool_use_id": b.id,
                "content": errand.run_tool(b.name, b.input),
            }
            for b in message.content
            if b.type == "tool_use"
        ]
        history.append({"role": "assistant", "content": message.content})
        history.append({"role": "user", "content": results})
