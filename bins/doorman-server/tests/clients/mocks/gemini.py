"""The Gemini API."""

import json
from collections.abc import Callable
from email.message import Message

from google.genai import types

from mocks import gemini_batches, gemini_prompt
from mocks.gemini_prompt import Body, parse
from mocks.model import REASONING_TOKENS, Json, new_id, pieces, require, vector
from mocks.server import Mock, Provider, Reply, Request


class _Embed(Body):
    model: str
    content: types.Content
    task_type: str | None = None
    title: str | None = None
    output_dimensionality: int | None = None


class _EmbedBatch(Body):
    requests: list[_Embed]


def _generate(mock: Mock, request: Request) -> Reply:
    parts, usage = _answer(mock, request, lambda text: [text] if text else [])
    return _response(parts, usage)


def _stream(mock: Mock, request: Request) -> Reply:
    parts, usage = _answer(mock, request, pieces)
    responses = [*(_response([part], None) for part in parts[:-1]), _response(parts[-1:], usage)]
    return [f"data: {json.dumps(response)}\r\n\r\n" for response in responses]


def _answer(
    mock: Mock, request: Request, cut: Callable[[str], list[str]]
) -> tuple[list[Json], Json]:
    prompt = gemini_prompt.read(request.body, mock.record)
    turn, usage = mock.answer(prompt)
    thinking = request.body.get("generationConfig", {}).get("thinkingConfig", {})
    thought = turn.thought if thinking.get("includeThoughts") else ""
    parts: list[Json] = [{"text": piece, "thought": True} for piece in cut(thought)]
    parts += ({"text": piece} for piece in cut(turn.text))
    calls: list[Json] = []
    for call in turn.calls:
        function: Json = {"name": call.name, "args": call.arguments}
        if prompt.calls:  # Ids are optional: the first step has none, and later steps do.
            call.id = function["id"] = new_id("")
        calls.append({"functionCall": function})
    signed = calls or [{"text": ""}]
    signed[0]["thoughtSignature"] = turn.signature
    mock.record.signed[turn.signature] = turn.calls[0].name if calls else "text"
    return parts + signed, {
        "promptTokenCount": usage.input,
        "cachedContentTokenCount": usage.cached,
        "candidatesTokenCount": usage.output - REASONING_TOKENS,
        "thoughtsTokenCount": REASONING_TOKENS,
        "totalTokenCount": usage.input + usage.output,
    }


def _response(parts: list[Json], final_usage: Json | None) -> Json:
    candidate: Json = {"index": 0, "content": {"role": "model", "parts": parts}}
    response: Json = {"candidates": [candidate], "modelVersion": "gemini-4-argon"}
    if final_usage:
        candidate["finishReason"] = "STOP"
        response["usageMetadata"] = final_usage
    parse(types.GenerateContentResponse, response)
    return response


def _embed(_: Mock, request: Request) -> Reply:
    embeddings = []
    for item in parse(_EmbedBatch, request.body).requests:
        require(request.path.startswith(f"/v1beta/{item.model}:"), "not the model of the path")
        text = "".join(part.text or "" for part in item.content.parts or ())
        require(text, "the content is empty")
        embeddings.append({"values": vector(text)})
    require(0 < len(embeddings) <= 100, "a batch holds 1 to 100 requests")
    reply = {"embeddings": embeddings}
    parse(types.EmbedContentResponse, reply)
    return reply


def _authenticate(headers: Message, secret: str) -> None:
    require(headers["x-goog-api-key"] == secret, "API key not valid")


def _error(status: int, message: str) -> Json:
    names = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED"}
    return {"error": {"code": status, "message": message, "status": names.get(status, "INTERNAL")}}


GEMINI = Provider(
    {
        r"/v1beta/models/[\w.-]+:generateContent": _generate,
        r"/v1beta/models/[\w.-]+:streamGenerateContent\?alt=sse": _stream,
        r"/v1beta/models/[\w.-]+:batchEmbedContents": _embed,
    },
    _authenticate,
    _error,
    batch_routes=gemini_batches.ROUTES,
)
