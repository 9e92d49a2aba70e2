"""Reads a request to OpenAI's Responses API, refusing what OpenAI refuses."""

import json
from collections.abc import Iterator

from openai.types.responses import ResponseCreateParams

from mocks import openai_rules
from mocks.model import Call, Json, Prompt, parts, require, text_of
from mocks.server import Record
from mocks.shapes import check_request

ID_PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "function_call": "fc",
    "custom_tool_call": "ctc",
}
CUSTOM_SCHEMA = {"type": "object", "properties": {"input": {"type": "string"}}}


def read(body: Json, record: Record) -> Prompt:
    items = body["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    require(items, "input is empty")
    check_request(_as_the_sdk_types_it(body, items), ResponseCreateParams)
    prompt = Prompt(
        system=body.get("instructions") or "",
        effort=(body.get("reasoning") or {}).get("effort"),
        max_output=body.get("max_output_tokens"),
    )
    openai_rules.check_settings(body, prompt.effort)
    require((prompt.max_output or 16) >= 16, "max_output_tokens is below 16")
    require(not body.get("previous_response_id"), "previous response not found")
    if (output := body.get("text", {}).get("format", {})).get("type") == "json_schema":
        openai_rules.check_schema(output, "schema")
        prompt.schema = output["schema"]
    for tool in tools(body):
        openai_rules.check_schema(tool, "parameters")
        prompt.tools[tool["name"]] = tool.get("parameters") or CUSTOM_SCHEMA
    _read_items(items, prompt, record)
    return prompt


def tools(body: Json) -> Iterator[Json]:
    """The tools that the caller runs, each with its namespace if it is in one."""
    added = [item for item in parts(body["input"]) if item.get("type") == "additional_tools"]
    for holder in (body, *added):
        for tool in holder.get("tools", ()):
            if tool["type"] == "namespace":
                yield from (inner | {"namespace": tool["name"]} for inner in tool["tools"])
            elif tool["type"] in ("function", "custom"):
                yield tool


def _read_items(items: list[Json], prompt: Prompt, record: Record) -> None:
    waiting: dict[str, str] = {}
    ids = [item["id"] for item in items if item.get("id")]
    require(len(ids) == len(set(ids)), "two items have one id")
    for item in items:
        kind = item.get("type", "message")
        require(kind != "item_reference", "items are not kept when store is false", 404)
        if item.get("id") and kind in ID_PREFIXES:
            valid = item["id"].startswith(ID_PREFIXES[kind]) and len(item["id"]) <= 64
            require(valid, f"invalid id for a {kind}: {item['id']}")
        if kind == "message":
            prompt.hear(item["role"], text_of(item["content"]))
            for part in item["content"] if isinstance(item["content"], list) else ():
                output = part["type"] in ("output_text", "refusal")
                require(output == (item["role"] == "assistant"), f"misplaced {part['type']}")
                if part["type"] == "input_image":
                    prompt.images.append(part["image_url"])
        elif kind == "reasoning":
            signature = item.get("encrypted_content", "")
            require(record.signed.get(signature) == item["id"], "invalid encrypted content")
            require(item is not items[-1], "a reasoning item lacks the item that followed it")
            prompt.signatures.append(signature)
        elif kind in ("function_call", "custom_tool_call"):
            require(len(item["call_id"]) <= 64, "a call id is over 64 characters")
            custom = kind == "custom_tool_call"
            arguments = {"input": item["input"]} if custom else json.loads(item["arguments"])
            prompt.calls.append(Call(item["name"], arguments, item["call_id"]))
            waiting[item["call_id"]] = item["name"]
        elif kind in ("function_call_output", "custom_tool_call_output"):
            require(item["call_id"] in waiting, "a tool's output answers no call")
            prompt.results.append((waiting.pop(item["call_id"]), text_of(item["output"])))
    require(not waiting, f"no output answers {list(waiting)}")


def _as_the_sdk_types_it(body: Json, items: list[Json]) -> Json:
    """Evens out the places where OpenAI takes more than its SDK's types describe."""
    typed = body | {"input": [_typed_item(item) for item in items]}
    typed.pop("client_metadata", None)  # Codex sends it.
    if "tools" in body:
        unset = {"function": {"strict": None}}
        typed["tools"] = [unset.get(tool.get("type"), {}) | tool for tool in body["tools"]]
    return typed


def _typed_item(item: Json) -> Json:
    if item.get("type", "message") != "message":
        return item
    # Any message may have an id, and these fields have defaults.
    typed = {name: value for name, value in item.items() if name != "id"}
    if isinstance(item.get("content"), list):
        unset: Json = {"output_text": {"annotations": []}, "input_image": {"detail": "auto"}}
        typed["content"] = [unset.get(part.get("type"), {}) | part for part in item["content"]]
        if item.get("role") == "assistant":
            return {"id": "msg", "type": "message", "status": "completed"} | typed
    return typed
