"""Chat completions, and the ways in which its servers differ."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from openai.types.chat import ChatCompletion, ChatCompletionChunk, CompletionCreateParams

from mocks.model import (
    REASONING_TOKENS,
    Call,
    Json,
    Prompt,
    Turn,
    Usage,
    new_id,
    parts,
    pieces,
    require,
    text_of,
)
from mocks.server import Mock, Reply, Request, data_event
from mocks.shapes import check_request, checked


@dataclass
class Chat:
    rules: Callable[[Json], None]
    unknown_fields: bool = False
    reasoning_field: str | None = None

    def __call__(self, mock: Mock, request: Request) -> Reply:
        body = request.body
        typed = json.loads(json.dumps(body), object_hook=_without_echoes)
        check_request(typed, CompletionCreateParams, unknown_fields=self.unknown_fields)
        self.rules(body)
        turn, usage = mock.answer(_read(body))
        for call in turn.calls:
            call.id = new_id("call_")
        head = {"id": new_id("chatcmpl-"), "created": 1, "model": body["model"]}
        counts = _usage(usage, mock.provider.reports_cache)
        ending = {"index": 0, "finish_reason": "tool_calls" if turn.calls else "stop"}
        if not body.get("stream"):
            choices = [ending | {"message": self._message(turn)}]
            whole = head | {"object": "chat.completion", "choices": choices, "usage": counts}
            return checked(whole, ChatCompletion)

        steps = [{"index": 0, "finish_reason": None, "delta": d} for d in self._deltas(turn)]
        chunks: list[Json] = [{"choices": [step]} for step in (*steps, ending | {"delta": {}})]
        if (body.get("stream_options") or {}).get("include_usage"):
            chunks = [chunk | {"usage": None} for chunk in chunks]
            chunks.append({"choices": [], "usage": counts})
        head["object"] = "chat.completion.chunk"
        events = [data_event(checked(head | chunk, ChatCompletionChunk)) for chunk in chunks]
        return [*events, "data: [DONE]\n\n"]

    def _message(self, turn: Turn) -> Json:
        message: Json = {"role": "assistant", "content": turn.text or None}
        if self.reasoning_field:
            message[self.reasoning_field] = turn.thought
        if turn.calls:
            message["tool_calls"] = [_call(call, json.dumps(call.arguments)) for call in turn.calls]
        return message

    def _deltas(self, turn: Turn) -> Iterator[Json]:
        yield {"role": "assistant", "content": ""}
        if self.reasoning_field:
            yield from ({self.reasoning_field: piece} for piece in pieces(turn.thought))
        yield from ({"content": piece} for piece in pieces(turn.text))
        for index, call in enumerate(turn.calls):
            yield {"tool_calls": [{"index": index} | _call(call, "")]}
            for piece in pieces(json.dumps(call.arguments)):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


def _without_echoes(fields: Json) -> Json:
    """OpenAI takes back its SDK's reply objects as they are, though the request types do not."""
    echoes: tuple[str, ...] = ()
    if fields.get("role") == "assistant":
        echoes = ("annotations", "parsed") + ("tool_calls",) * (fields.get("tool_calls") is None)
    elif "function" in fields or "arguments" in fields:
        echoes = ("index", "parsed_arguments")
    return {name: value for name, value in fields.items() if name not in echoes}


def _read(body: Json) -> Prompt:
    prompt = Prompt(
        schema=body.get("response_format", {}).get("json_schema", {}).get("schema"),
        effort=body.get("reasoning_effort"),
        max_output=body.get("max_completion_tokens") or body.get("max_tokens"),
    )
    for tool in body.get("tools", ()):
        require(tool["type"] == "function", "only function tools are supported")
        prompt.tools[tool["function"]["name"]] = tool["function"].get("parameters", {})
    require(body["messages"], "messages is empty")
    waiting: dict[str, str] = {}
    for message in body["messages"]:
        text = text_of(message.get("content"))
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "a tool message answers no call")
            prompt.results.append((waiting.pop(message["tool_call_id"]), text))
            continue
        require(not waiting, f"no tool message answers {list(waiting)}")
        require(message.get("tool_calls") != [], "tool_calls is empty")
        require(message.get("content") is not None or message.get("tool_calls"), "no content")
        prompt.hear(message["role"], text)
        for part in parts(message.get("content")):
            if part["type"] == "image_url":
                prompt.images.append(part["image_url"]["url"])
        for call in message.get("tool_calls") or ():
            name, arguments = call["function"]["name"], call["function"]["arguments"]
            prompt.calls.append(Call(name, json.loads(arguments), call["id"]))
            waiting[call["id"]] = name
    require(not waiting, f"no tool message answers {list(waiting)}")
    return prompt


def _call(call: Call, arguments: str) -> Json:
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _usage(usage: Usage, detailed: bool) -> Json:
    counts: Json = {
        "prompt_tokens": usage.input,
        "completion_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
    }
    if detailed:
        counts["prompt_tokens_details"] = {"cached_tokens": usage.cached}
        counts["completion_tokens_details"] = {"reasoning_tokens": REASONING_TOKENS}
    return counts
