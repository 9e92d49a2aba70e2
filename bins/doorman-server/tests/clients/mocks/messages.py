"""Anthropic's Messages API."""

import json
from collections.abc import Iterator
from email.message import Message
from typing import Any

from anthropic import types
from anthropic.types import beta

from mocks import messages_batches, messages_prompt
from mocks.model import CACHE_WRITE_TOKENS, Json, Prompt, new_id, pieces, require
from mocks.server import Mock, Provider, Reply, Request, key_or_bearer, named_event
from mocks.shapes import check_request, checked

COUNTED_TOKENS = 4321


def _read(mock: Mock, request: Request, shape: Any, beta_shape: Any) -> Prompt:
    check_request(request.body, beta_shape if request.headers["anthropic-beta"] else shape)
    return messages_prompt.read(request.body, mock.record)


def _count_tokens(mock: Mock, request: Request) -> Reply:
    _read(mock, request, types.MessageCountTokensParams, beta.MessageCountTokensParams)
    return checked({"input_tokens": COUNTED_TOKENS}, types.MessageTokensCount)


def _messages(mock: Mock, request: Request) -> Reply:
    body = request.body
    prompt = _read(mock, request, types.MessageCreateParams, beta.MessageCreateParams)
    turn, usage = mock.answer(prompt)
    thought = "" if body.get("thinking", {}).get("display") == "omitted" else turn.thought
    context = messages_prompt.context(body, len(body["messages"]))
    mock.record.signed[turn.signature] = thought, context
    content: list[Json] = [{"type": "thinking", "thinking": thought, "signature": turn.signature}]
    if turn.text:
        content.append({"type": "text", "text": turn.text})
    for call in turn.calls:
        call.id = new_id("toolu_")
        use = {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        content.append(use)
    message = {
        "id": new_id("msg_"),
        "type": "message",
        "role": "assistant",
        "model": body["model"],
        "content": content,
        "stop_reason": "tool_use" if turn.calls else "end_turn",
        "stop_sequence": None,
        "usage": {
            "input_tokens": usage.input - usage.cached - CACHE_WRITE_TOKENS,
            "cache_read_input_tokens": usage.cached,
            "cache_creation_input_tokens": CACHE_WRITE_TOKENS,
            "output_tokens": usage.output,
            "service_tier": "standard",
        },
    }
    if not body.get("stream"):
        return checked(message, types.Message)
    first, *rest = (named_event(checked(e, types.RawMessageStreamEvent)) for e in _events(message))
    return [first, named_event({"type": "ping"}), *rest]


def _events(message: Json) -> Iterator[Json]:
    usage = message["usage"]
    begun = {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 2}}
    yield {"type": "message_start", "message": message | begun}
    for index, block in enumerate(message["content"]):
        blank, deltas = _cut(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | blank}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {name: count for name, count in usage.items() if name != "service_tier"},
    }
    yield {"type": "message_stop"}


def _cut(block: Json) -> tuple[Json, list[Json]]:
    """The fields that a block opens without, and the deltas that fill them."""
    kind = block["type"]
    if kind == "tool_use":
        # A call with no arguments streams no JSON at all.
        cuts = ["", *pieces(json.dumps(block["input"]) if block["input"] else "")]
        return {"input": {}}, [{"type": "input_json_delta", "partial_json": cut} for cut in cuts]
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
    if kind == "text":
        return {"text": ""}, deltas
    signature = {"type": "signature_delta", "signature": block["signature"]}
    return {"thinking": "", "signature": ""}, [*deltas, signature]


def _authenticate(headers: Message, secret: str) -> None:
    key_or_bearer("x-api-key", headers, secret)
    version = headers["anthropic-version"]
    require(version in ("2023-06-01", "2026-10-21"), f"anthropic-version is {version}")


def _error(status: int, message: str) -> Json:
    kinds = {400: "invalid_request", 401: "authentication", 404: "not_found", 429: "rate_limit"}
    error = {"type": f"{kinds.get(status, 'api')}_error", "message": message}
    body = {"type": "error", "error": error, "request_id": new_id("req_")}
    return checked(body, types.ErrorResponse)


ANTHROPIC = Provider(
    {
        r"/v1/messages(\?beta=true)?": _messages,
        r"/v1/messages/count_tokens(\?beta=true)?": _count_tokens,
    },
    _authenticate,
    _error,
    batch_routes=messages_batches.ROUTES,
)
