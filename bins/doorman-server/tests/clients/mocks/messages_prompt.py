"""Reads a request to Anthropic's Messages API, refusing what Claude Opus 5.6 refuses."""

import json
import re
from typing import Any

from mocks.model import TOOL_NAME, Call, Json, Prompt, parts, require, text_of
from mocks.server import Record
from mocks.shapes import strict_subschemas


def read(body: Json, record: Record) -> Prompt:
    _check_settings(body)
    output = body.get("output_config", {})
    prompt = Prompt(
        system=text_of(body.get("system")),
        tools={tool["name"]: tool.get("input_schema", {}) for tool in body.get("tools", ())},
        schema=(output.get("format") or {}).get("schema"),
        effort=output.get("effort"),
        max_output=body.get("max_tokens"),
    )
    if prompt.schema:
        _check_strict(prompt.schema)
    messages = body["messages"]
    require(messages and messages[0]["role"] != "system", "the first message must be a turn")
    require(messages[-1]["role"] != "assistant", "this model does not support prefill")
    waiting: dict[str, str] = {}
    for index, message in enumerate(messages):
        role, blocks = message["role"], parts(message.get("content"))
        require(blocks or role == "system", f"messages.{index} has no content")
        unanswered, waiting = waiting, {}
        for block in blocks:
            if block["type"] == "tool_result":
                require(block["tool_use_id"] in unanswered, "a tool_result answers no tool_use")
                name = unanswered.pop(block["tool_use_id"])
                prompt.results.append((name, text_of(block.get("content"))))
                continue
            require(not unanswered, f"the results of {list(unanswered)} must come first")
            if block["type"] == "tool_use":
                require(re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]), "invalid tool_use id")
                prompt.calls.append(Call(block["name"], block["input"], block["id"]))
                waiting[block["id"]] = block["name"]
            elif block["type"] == "thinking":
                signed = block["thinking"], context(body, index)
                require(record.signed.get(block["signature"]) == signed, "invalid signature")
                prompt.signatures.append(block["signature"])
            elif block["type"] == "text":
                require(block["text"].strip(), "text blocks must not be empty")
                prompt.hear(role, block["text"])
            elif block["type"] == "image":
                source = block["source"]
                url = source.get("url") or f"data:{source['media_type']};base64,{source['data']}"
                prompt.images.append(url)
        require(not unanswered, f"no tool_result answers {list(unanswered)}")
    return prompt


def context(body: Json, turns: int) -> Any:
    """What a signature is bound to: all that came before it, wherever the cache marks were."""
    messages = [(turn["role"], parts(turn.get("content"))) for turn in body["messages"][:turns]]
    before = json.dumps([parts(body.get("system")), body.get("tools"), messages])
    return json.loads(before, object_hook=lambda fields: fields | {"cache_control": None})


def _check_settings(body: Json) -> None:
    thinking = body.get("thinking", {}).get("type")
    require(thinking not in ("enabled", "disabled"), f"thinking.type {thinking} is not supported")
    forced = body.get("tool_choice", {}).get("type") in ("any", "tool")
    require(not forced, "this model does not support forced tool choice")
    require(body.get("speed") != "fast", "this model has no fast mode")
    require(body.get("max_tokens", 1) <= 128_000, "max_tokens is above this model's limit")
    require(all(block["text"] for block in parts(body.get("system") or [])), "empty system text")
    names = [tool["name"] for tool in body.get("tools", ())]
    require(len(names) == len(set(names)), "tool names must be unique")
    for tool in body.get("tools", ()):
        require(TOOL_NAME.fullmatch(tool["name"]), f"invalid tool name {tool['name']!r}")
        if "input_schema" in tool:
            require(tool["input_schema"].get("type") == "object", "input_schema needs an object")
        if tool.get("strict"):
            _check_strict(tool["input_schema"])


def _check_strict(schema: Json) -> None:
    for node in strict_subschemas(schema):
        bounds = {"minimum", "maximum", "minLength", "maxLength"} & set(node)
        require(not bounds, f"a strict schema cannot have {bounds}")
