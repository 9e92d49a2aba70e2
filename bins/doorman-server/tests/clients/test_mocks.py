"""The mocks are worth trusting: the providers' own SDKs run on them, and they do refuse."""

import json
from copy import deepcopy

import pytest
from google import genai
from google.genai import types
from openai import AzureOpenAI

from callers import anthropic_sdk, errand, openai_sdk
from mocks.model import vector
from outbounds import OUTBOUNDS

both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def google(mock):
    options = {"base_url": mock.origin, "api_version": "v1beta"}
    return genai.Client(api_key=mock.secret, http_options=options)


def google_loop(mock, seen):
    declarations = [
        {"name": tool["name"], "parameters_json_schema": tool["parameters"]}
        for tool in errand.TOOLS
    ]
    config = {"tools": [{"function_declarations": declarations}]}
    history = [types.UserContent(errand.QUESTION)]
    request = {"model": seen.model, "contents": history, "config": config}
    with google(mock) as client:
        while True:
            if seen.stream:
                replies = client.models.generate_content_stream(**request)
            else:
                replies = [client.models.generate_content(**request)]
            parts = [part for reply in replies for part in reply.parts]
            calls = [part.function_call for part in parts if part.function_call]
            if not calls:
                return "".join(part.text for part in parts)
            answers = [
                {"id": c.id, "name": c.name, "response": {"output": seen.run_tool(c.name, c.args)}}
                for c in calls
            ]
            history.append(types.ModelContent(parts))
            history.append(types.UserContent([types.Part(function_response=a) for a in answers]))


def run_own_sdk(mock, outbound, stream):
    mock.script = errand.script
    seen = errand.Errand(mock.origin, mock.secret, OUTBOUNDS[outbound].model, stream)
    if outbound == "gemini":
        return google_loop(mock, seen)
    others = {"anthropic": anthropic_sdk.messages, "openai-responses": openai_sdk.responses}
    return others.get(outbound, openai_sdk.chat)(seen)


@both_ways
@pytest.mark.parametrize("outbound", ["openai-chat", "openai-responses", "anthropic", "gemini"])
def test_a_providers_own_sdk_runs_the_tool_loop_on_its_mock(mock, outbound, stream):
    assert run_own_sdk(mock, outbound, stream) == errand.EXPECTED_ANSWER


@pytest.mark.parametrize("outbound", ["azure-classic"])
def test_the_azure_client_streams_past_the_filters_chunks(mock, outbound):
    client = AzureOpenAI(azure_endpoint=mock.origin, api_key=mock.secret, api_version="2024-10-21")
    messages = [{"role": "user", "content": "Hi."}]
    first, *middle, last = client.chat.completions.create(model="m", messages=messages, stream=True)

    assert (first.choices, last.choices[0].delta) == ([], None)
    assert "".join(chunk.choices[0].delta.content or "" for chunk in middle) == "Hello."


@pytest.mark.parametrize("outbound", ["gemini"])
def test_googles_sdk_gets_embeddings_from_its_mock(mock, outbound):
    with google(mock) as client:
        reply = client.models.embed_content(model="gemini-embedding-2", contents="Hi.")

    assert [embedding.values for embedding in reply.embeddings] == [vector("Hi.")]


GONE = object()
PREFILL = {"role": "assistant", "content": "Dear"}

# Each spoils the last request of a good tool loop at one place.
SPOILED = [
    ("openai-chat", "messages.1.colour", "red", "messages.1.colour: unknown field"),
    ("openai-chat", "tools.0.function.name", 7, "wrong type"),
    ("openai-chat", "max_tokens", 9, "use max_completion_tokens"),
    ("openai-chat", "temperature", 0, "temperature is not supported"),
    ("openai-chat", "model", "gpt-6.2-sol", "only in Responses"),
    ("openai-chat", "messages.3", GONE, "no tool message answers"),
    ("openai-chat", "tools.0.function.parameters.additionalProperties", GONE, "strict object"),
    ("openai-responses", "input.1.encrypted_content", "AAAA", "invalid encrypted content"),
    ("openai-responses", "input.1.summary", GONE, "input.1.summary: is required"),
    ("openai-responses", "input.3.id", "toolu_1", "invalid id"),
    ("openai-responses", "input.5", GONE, "no output answers"),
    ("anthropic", "temperature", 0, "temperature: unknown field"),
    ("anthropic", "max_tokens", GONE, "max_tokens: is required"),
    ("anthropic", "tool_choice", {"type": "any"}, "forced tool choice"),
    ("anthropic", "system", "Something else.", "invalid signature"),
    ("anthropic", "messages.0.content", "Something else.", "invalid signature"),
    ("anthropic", "messages.1.content.0.thinking", "Something else.", "invalid signature"),
    ("anthropic", "messages.1.content.1.text", "", "must not be empty"),
    ("anthropic", "messages.1.content.2.id", "call|1", "invalid tool_use id"),
    ("anthropic", "messages.2.content.0", {"type": "text", "text": "Hi."}, "must come first"),
    ("anthropic", "messages.4", PREFILL, "prefill"),
    ("gemini", "contents.0.parts.0.colour", "red", "Extra inputs"),
    ("gemini", "contents.1.parts.1.thoughtSignature", GONE, "no signature"),
    ("gemini", "contents.1.parts.1.thoughtSignature", "AAAA", "corrupted"),
    ("gemini", "contents.2.parts.0.functionResponse.name", "find_account", "in their order"),
    ("gemini", "contents.4", GONE, "no final user turn"),
    ("gemini", "generationConfig", {"thinkingConfig": {"thinkingLevel": "MOST"}}, "not a valid"),
]


@pytest.mark.parametrize(("outbound", "path", "value", "complaint"), SPOILED)
def test_a_mock_refuses_what_its_provider_refuses(mock, outbound, path, value, complaint):
    run_own_sdk(mock, outbound, stream=False)
    request = deepcopy(mock.record.requests[-1])
    *route, last = (int(step) if step.isdigit() else step for step in path.split("."))
    holder = request.body
    for step in route:
        holder = holder[step]
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value

    assert complaint in refusal(mock, request, 400)


@pytest.mark.parametrize(
    ("outbound", "header", "status", "complaint"),
    [
        ("openai-chat", "authorization", 401, "API key"),
        ("anthropic", "authorization", 401, "API key"),
        ("anthropic", "anthropic-version", 400, "anthropic-version"),
        ("gemini", "x-goog-api-key", 400, "API key"),
    ],
)
def test_a_mock_refuses_a_request_that_lacks_a_header(mock, outbound, header, status, complaint):
    run_own_sdk(mock, outbound, stream=False)
    request = mock.record.requests[-1]
    del request.headers[header]

    assert complaint in refusal(mock, request, status)


def refusal(mock, request, expected_status):
    status, reply = mock.serve(request.path, request.headers, json.dumps(request.body).encode())
    assert status == expected_status
    mock.record.refusals.pop()  # It was recorded, and would otherwise fail this test.
    return reply["error"]["message"]
