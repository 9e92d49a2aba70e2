"""The providers that speak OpenAI's formats: OpenAI, Azure and the self-hosted servers."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mocks import openai_rules
from mocks.chat import Chat
from mocks.embeddings import embeddings
from mocks.model import Json, parts, require
from mocks.openai_batches import Batches
from mocks.responses import responses
from mocks.server import Mock, Provider, Reply, Request, Route, bearer, data_event, key_or_bearer


def _openai_chat_rules(body: Json) -> None:
    openai_rules.check_settings(body, body.get("reasoning_effort"))
    require("max_tokens" not in body, "max_tokens is not supported: use max_completion_tokens")
    require("n" not in body, "n is not supported with this model")
    require(body.get("reasoning_effort", "") is not None, "reasoning_effort is null")
    require(body.get("store") or "metadata" not in body, "metadata needs store")
    require(body.get("tools") != [], "tools is empty")
    if "tools" in body:
        require(not body["model"].startswith("gpt-6"), "this model takes tools only in Responses")
    else:
        require(not {"tool_choice", "parallel_tool_calls"} & set(body), "no tools to choose from")
    for tool in body.get("tools", ()):
        openai_rules.check_schema(tool["function"], "parameters")
    if output := body.get("response_format", {}).get("json_schema"):
        openai_rules.check_schema(output, "schema")
    for message in body["messages"]:
        require(len(message.get("tool_call_id", "")) <= 40, "a call id is over 40 characters")


_openai_chat = Chat(_openai_chat_rules)


def _azure_chat(mock: Mock, request: Request) -> Reply:
    """The filter's chunks are the one thing sent unchecked: they do not fit the SDK's types."""
    require(request.body.get("service_tier") != "fast", "service_tier fast is unknown")
    reply = _openai_chat(mock, request)
    safe = {"content_filter_results": {"hate": {"filtered": False, "severity": "safe"}}}
    prompt_results = {"prompt_filter_results": [{"prompt_index": 0} | safe]}
    if isinstance(reply, dict):
        return reply | prompt_results
    assert isinstance(reply, list)
    blank = {"id": "", "model": "", "object": "", "created": 0, "choices": []}
    offsets = {"check_offset": 0, "start_offset": 0, "end_offset": 9}
    late = {"index": 0, "finish_reason": None, "content_filter_offsets": offsets} | safe
    annotation = data_event(blank | {"choices": [late]})
    return [data_event(blank | prompt_results), *reply[:-1], annotation, reply[-1]]


def _named_by_path(route: Route) -> Route:
    def serve(mock: Mock, request: Request) -> Reply:
        deployment = request.path.split("/")[3]
        return route(mock, replace(request, body=request.body | {"model": deployment}))

    return serve


def _vllm_rules(body: Json) -> None:
    salt = body.get("cache_salt", "unset")
    require(re.fullmatch(r"[^@/\\\0]{1,128}", salt), "invalid cache_salt")
    require(not body.get("priority"), "priority scheduling is not enabled")
    require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")


def _vllm_embeddings(mock: Mock, request: Request) -> Reply:
    _vllm_rules(request.body)
    unsalted = {name: value for name, value in request.body.items() if name != "cache_salt"}
    return embeddings(mock, replace(request, body=unsalted))


def _llama_cpp_rules(body: Json) -> None:
    require(all(set(lora) == {"id", "scale"} for lora in body.get("lora", ())), "invalid lora")


def _ollama_rules(body: Json) -> None:
    """Ollama ignores these fields in silence, which is worse than a refusal."""
    for name in ("max_completion_tokens", "tool_choice", "n", "logit_bias", "user"):
        require(name not in body, f"{name} is not supported")
    for message in body["messages"]:
        for part in parts(message.get("content")):
            if part["type"] == "image_url":
                require(part["image_url"]["url"].startswith("data:"), "images must be base64")


def _self_hosted(
    rules: Callable[[Json], None], reasoning_field: str, embed: Route = embeddings
) -> Provider:
    chat = Chat(rules, unknown_fields=True, reasoning_field=reasoning_field)
    return Provider(
        {"/v1/chat/completions": chat, "/v1/embeddings": embed},
        bearer,
        lambda status, message: {"error": {"message": message, "type": "error", "code": status}},
    )


def _openai(routes: dict[str, Route]) -> Provider:
    routes = routes | {"/v1/embeddings": embeddings}
    return Provider(routes, bearer, openai_rules.error, batch_routes=Batches("/v1").routes())


def _azure(routes: dict[str, Route], root: str = "/openai/v1", version: str = "") -> Provider:
    batches = Batches(root, azure=True, api_version=version).routes()
    authenticate = partial(key_or_bearer, "api-key")
    return Provider(routes, authenticate, openai_rules.error, batch_routes=batches)


_CLASSIC = r"/openai/deployments/[^/]+/{}\?api-version=2024-10-21"

# Each serves one endpoint for text, so that a call sent to the other one fails its test.
OPENAI_CHAT = _openai({"/v1/chat/completions": _openai_chat})
OPENAI_RESPONSES = _openai({"/v1/responses": responses})
AZURE_CHAT = _azure(
    {"/openai/v1/chat/completions": _azure_chat, "/openai/v1/embeddings": embeddings}
)
AZURE_RESPONSES = _azure({"/openai/v1/responses": responses})
AZURE_CLASSIC = _azure(
    {
        _CLASSIC.format("chat/completions"): _named_by_path(_azure_chat),
        _CLASSIC.format("embeddings"): _named_by_path(embeddings),
    },
    "/openai",
    "2024-10-21",
)
VLLM = _self_hosted(_vllm_rules, "reasoning", _vllm_embeddings)
LLAMA_CPP = _self_hosted(_llama_cpp_rules, "reasoning_content")
OLLAMA = replace(_self_hosted(_ollama_rules, "reasoning"), reports_cache=False)
