"""OpenAI's Responses API, keeping nothing between calls."""

import json
from collections.abc import Iterator

from openai.types.responses import Response, ResponseStreamEvent

from mocks import responses_prompt
from mocks.model import (
    CACHE_WRITE_TOKENS,
    REASONING_TOKENS,
    Call,
    Json,
    Turn,
    Usage,
    new_id,
    pieces,
)
from mocks.server import Mock, Reply, Request, named_event
from mocks.shapes import checked


def responses(mock: Mock, request: Request) -> Reply:
    body = request.body
    turn, usage = mock.answer(responses_prompt.read(body, mock.record))
    output = list(_output(turn, body))
    mock.record.signed[turn.signature] = output[0]["id"]
    head = {
        "id": new_id("resp_"),
        "object": "response",
        "created_at": 1,
        "model": body["model"],
        "parallel_tool_calls": body.get("parallel_tool_calls", True),
        "tool_choice": body.get("tool_choice", "auto"),
        "tools": body.get("tools", []),
        "instructions": body.get("instructions"),
        "service_tier": "default",
    }
    whole = head | {"status": "completed", "output": output, "usage": _usage(usage)}
    if not body.get("stream"):
        return checked(whole, Response)
    begun = head | {"status": "in_progress", "output": []}
    events = [_event("created", response=begun), _event("in_progress", response=begun)]
    for index, item in enumerate(output):
        events += (event | {"output_index": index} for event in _item_events(item))
    events.append(_event("completed", response=whole))
    numbered = (event | {"sequence_number": number} for number, event in enumerate(events))
    return [named_event(checked(event, ResponseStreamEvent)) for event in numbered]


def _output(turn: Turn, body: Json) -> Iterator[Json]:
    yield {
        "type": "reasoning",
        "id": new_id("rs_"),
        "summary": [{"type": "summary_text", "text": turn.thought}],
        "encrypted_content": turn.signature,
    }
    if turn.text:
        yield {
            "type": "message",
            "id": new_id("msg_"),
            "role": "assistant",
            "status": "completed",
            "content": [{"type": "output_text", "text": turn.text, "annotations": []}],
        }
    tools = {tool["name"]: tool for tool in responses_prompt.tools(body)}
    yield from (_call(call, tools[call.name]) for call in turn.calls)


def _call(call: Call, tool: Json) -> Json:
    call.id = new_id("call_")
    item = {"call_id": call.id, "name": call.name}
    if "namespace" in tool:
        item["namespace"] = tool["namespace"]
    if tool["type"] == "custom":
        return item | {"type": "custom_tool_call", "id": new_id("ctc_")} | call.arguments
    rest = {"id": new_id("fc_"), "status": "completed", "arguments": json.dumps(call.arguments)}
    return item | {"type": "function_call"} | rest


def _item_events(item: Json) -> Iterator[Json]:
    at = {"item_id": item["id"]}
    blank: Json
    if item["type"] == "reasoning":
        # Only the finished item has the encrypted content that may be sent back.
        blank = {"summary": [], "encrypted_content": None}
        at["summary_index"] = 0
        inner = _part("reasoning_summary_part", "reasoning_summary_text", item["summary"][0], at)
    elif item["type"] == "message":
        blank = {"content": [], "status": "in_progress"}
        at |= {"content_index": 0, "logprobs": []}
        inner = _part("content_part", "output_text", item["content"][0], at)
    else:
        field = "arguments" if item["type"] == "function_call" else "input"
        blank = {field: ""}
        inner = _text(f"{item['type']}_{field}", field, item[field], at)
    yield _event("output_item.added", item=item | blank)
    yield from inner
    yield _event("output_item.done", item=item)


def _part(name: str, text_name: str, part: Json, at: Json) -> Iterator[Json]:
    yield _event(f"{name}.added", part=part | {"text": ""}, **at)
    yield from _text(text_name, "text", part["text"], at)
    yield _event(f"{name}.done", part=part, **at)


def _text(name: str, field: str, text: str, at: Json) -> Iterator[Json]:
    yield from (_event(f"{name}.delta", delta=piece, **at) for piece in pieces(text))
    yield _event(f"{name}.done", **{field: text}, **at)


def _event(name: str, /, **fields: object) -> Json:
    return {"type": f"response.{name}", **fields}


def _usage(usage: Usage) -> Json:
    return {
        "input_tokens": usage.input,
        "input_tokens_details": {
            "cached_tokens": usage.cached,
            "cache_write_tokens": CACHE_WRITE_TOKENS,
        },
        "output_tokens": usage.output,
        "output_tokens_details": {"reasoning_tokens": REASONING_TOKENS},
        "total_tokens": usage.input + usage.output,
    }
