"""What the SDKs do besides tool loops: images, schemas, embeddings, counting and listing."""

import json

import pytest
from langchain_openai import OpenAIEmbeddings
from pydantic import BaseModel

from callers import anthropic_sdk, openai_sdk
from callers.errand import EMAIL, NAME, QUESTION, addressee
from mocks.messages import COUNTED_TOKENS
from mocks.model import Turn, vector
from outbounds import ONE_OF_EACH_FORMAT, OUTBOUNDS

APIS = ["chat", "responses", "messages"]
EMBEDDERS = [name for name, outbound in OUTBOUNDS.items() if outbound.embedding_model]
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
PIXEL_URL = f"data:image/png;base64,{PIXEL}"
TEXTS = ["a short text", "a somewhat longer text"]


class Contact(BaseModel):
    name: str
    email: str


@pytest.fixture
def openai(door):
    return openai_sdk.client(door.origin, door.key)


@pytest.fixture
def anthropic(door):
    return anthropic_sdk.client(door.origin, door.key)


def user(content):
    return [{"role": "user", "content": content}]


@pytest.mark.parametrize("outbound", OUTBOUNDS)
@pytest.mark.parametrize("api", APIS)
def test_an_image_arrives_beside_its_text(openai, anthropic, mock, api, outbound):
    text = {"type": "text", "text": "What is this?"}
    if api == "chat":
        image = {"type": "image_url", "image_url": {"url": PIXEL_URL}}
        reply = openai.chat.completions.create(model=outbound, messages=user([text, image]))
        answer = reply.choices[0].message.content
    elif api == "responses":
        parts = [text | {"type": "input_text"}, {"type": "input_image", "image_url": PIXEL_URL}]
        answer = openai.responses.create(model=outbound, input=user(parts)).output_text
    else:
        source = {"type": "base64", "media_type": "image/png", "data": PIXEL}
        messages = user([text, {"type": "image", "source": source}])
        reply = anthropic.messages.create(model=outbound, max_tokens=99, messages=messages)
        answer = "".join(block.text for block in reply.content if block.type == "text")

    assert answer == "Hello."
    assert (mock.record.prompt.text, mock.record.prompt.images) == (text["text"], [PIXEL_URL])


@pytest.mark.parametrize("outbound", OUTBOUNDS)
@pytest.mark.parametrize("api", APIS)
def test_structured_output_parses_with_its_values_restored(openai, anthropic, mock, api, outbound):
    mock.script = lambda prompt: Turn(json.dumps(dict(zip(("name", "email"), addressee(prompt)))))
    ask = {"model": outbound, "messages": user(QUESTION)}
    if api == "chat":
        reply = openai.chat.completions.parse(**ask, response_format=Contact)
        parsed = reply.choices[0].message.parsed
    elif api == "responses":
        reply = openai.responses.parse(model=outbound, input=QUESTION, text_format=Contact)
        parsed = reply.output_parsed
    else:
        parsed = anthropic.messages.parse(**ask, max_tokens=99, output_format=Contact).parsed_output

    assert parsed == Contact(name=NAME, email=EMAIL)
    assert mock.record.prompt.schema["properties"] == Contact.model_json_schema()["properties"]


@pytest.mark.parametrize("outbound", [name for name in OUTBOUNDS if OUTBOUNDS[name].external])
def test_a_temperature_that_the_model_refuses_is_dropped_and_the_reply_says_so(
    openai, mock, outbound
):
    reply = openai.chat.completions.with_raw_response.create(
        model=outbound, messages=user("Hi."), temperature=0.2, max_tokens=99
    )

    assert "temperature" in reply.headers["x-doorman-dropped"]
    assert mock.record.prompt.max_output == 99


@pytest.mark.parametrize("outbound", EMBEDDERS)
@pytest.mark.parametrize("encoding", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_the_openai_sdk_gets_embeddings_in_order(door, openai, mock, outbound, encoding):
    # The SDK validates before it decodes base64, so strictly it refuses even OpenAI's own reply.
    openai._strict_response_validation = bool(encoding)
    reply = openai.embeddings.create(model=f"{outbound}-embed", input=TEXTS, **encoding)

    assert [(item.index, item.embedding) for item in reply.data] == [
        (index, vector(text)) for index, text in enumerate(TEXTS)
    ]
    assert [call["completion_status"] for call in door.calls()] == ["ok"]


@pytest.mark.parametrize("outbound", EMBEDDERS)
def test_langchain_gets_embeddings_and_no_provider_sees_an_address(door, mock, outbound):
    embeddings = OpenAIEmbeddings(
        base_url=f"{door.origin}/v1",
        api_key=door.key,
        model=f"{outbound}-embed",
        check_embedding_ctx_length=False,  # It would download a tokenizer.
    )

    assert embeddings.embed_documents(TEXTS) == [vector(text) for text in TEXTS]
    embeddings.embed_query(QUESTION)
    assert mock.record.saw(EMAIL) != OUTBOUNDS[outbound].external


@pytest.mark.parametrize("outbound", ["anthropic"])
def test_anthropic_counts_the_tokens_of_a_scrubbed_prompt(anthropic, mock, outbound):
    count = anthropic.messages.count_tokens(model=outbound, messages=user(QUESTION))

    assert count.input_tokens == COUNTED_TOKENS
    assert not mock.record.saw(EMAIL)


@pytest.mark.parametrize("outbound", [name for name in ONE_OF_EACH_FORMAT if name != "anthropic"])
def test_tokens_are_estimated_for_other_models_without_a_call(anthropic, mock, outbound):
    count = anthropic.messages.count_tokens(model=outbound, messages=user("word " * 400))

    assert 200 <= count.input_tokens <= 1000
    assert not mock.record.requests


@pytest.mark.parametrize("sdk", ["openai", "anthropic"])
def test_the_aliases_are_listed_as_models(request, sdk):
    listed = [model.id for model in request.getfixturevalue(sdk).models.list()]

    assert sorted(listed) == sorted([*OUTBOUNDS, *(f"{name}-embed" for name in EMBEDDERS)])
