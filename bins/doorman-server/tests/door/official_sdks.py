"""Calls Doorman with the official SDKs, which know nothing but a base URL and a key.

Prints what each successful call was told, for comparing with the ledger.
"""

import json
import time

import anthropic
import openai

client = openai.OpenAI()
question = {
    "model": "chat",
    "messages": [{"role": "user", "content": "What is the capital of France?"}],
    "temperature": 0,
    "max_tokens": 12,
}


def told(request_id, usage):
    return {
        "request_id": request_id,
        "input_tokens": usage.prompt_tokens,
        "output_tokens": usage.completion_tokens,
    }


def streamed(**options):
    stream = client.chat.completions.create(**question, stream=True, **options)
    chunks = list(stream)
    choices = [choice for chunk in chunks for choice in chunk.choices]
    assert "Paris" in "".join(choice.delta.content or "" for choice in choices), chunks
    assert choices[-1].finish_reason in ("stop", "length")
    return stream.response.headers["x-request-id"], chunks


def refusal(kind, using=client, **changes):
    try:
        using.chat.completions.create(**question | changes)
    except kind as error:
        return error
    raise AssertionError(f"{changes} was not refused")


assert "chat" in [model.id for model in client.models.list()]

whole = client.chat.completions.create(**question, metadata={"record_ids": "ticket-1"})
assert "Paris" in whole.choices[0].message.content, whole

plain_id, plain = streamed()
assert all(chunk.usage is None and chunk.choices for chunk in plain)
counted_id, counted = streamed(stream_options={"include_usage": True})
usage = counted[-1].usage

assert refusal(openai.NotFoundError, model="none").code == "model_not_found"
stranger = client.with_options(api_key="wrong")
assert refusal(openai.AuthenticationError, using=stranger).code == "invalid_api_key"
too_long = [{"role": "user", "content": "word " * 2000}]
assert refusal(openai.BadRequestError, messages=too_long).type == "exceed_context_size_error"

calls = [told(whole._request_id, whole.usage), told(plain_id, usage), told(counted_id, usage)]
asked = {"model": "chat", "messages": question["messages"], "max_tokens": 12}
greedy = {"extra_body": {"temperature": 0}}


def heard(request_id, text, usage):
    assert "Paris" in text, text
    cached = getattr(usage, "cache_read_input_tokens", 0)
    counts = {"input_tokens": usage.input_tokens + cached, "output_tokens": usage.output_tokens}
    calls.append({"request_id": request_id} | counts)


as_response = {"model": "chat", "input": question["messages"], "max_output_tokens": 12} | greedy
response = client.responses.create(**as_response)
heard(response._request_id, response.output_text, response.usage)
stream = client.responses.create(**as_response, stream=True)
response = list(stream)[-1].response
heard(stream.response.headers["x-request-id"], response.output_text, response.usage)

claude = anthropic.Anthropic()
assert "chat" in [model.id for model in claude.models.list()]
message = claude.messages.create(**asked, **greedy)
heard(message._request_id, message.content[0].text, message.usage)
with claude.messages.stream(**asked, **greedy) as pieces:
    heard(pieces.request_id, "".join(pieces.text_stream), pieces.get_final_message().usage)
try:
    claude.messages.create(**asked | {"messages": too_long})
except anthropic.BadRequestError as error:
    assert "prompt is too long" in error.message, error
else:
    raise AssertionError("a prompt that does not fit was answered")


def batch_of(count):
    item = {"method": "POST", "url": "/v1/chat/completions", "body": question}
    lines = "\n".join(json.dumps(item | {"custom_id": str(number)}) for number in range(count))
    file = client.files.create(file=("in.jsonl", lines.encode()), purpose="batch")
    return client.batches.create(
        input_file_id=file.id, endpoint="/v1/chat/completions", completion_window="24h"
    )


def ended(batch):
    while batch.status in ("in_progress", "cancelling"):
        time.sleep(0.05)
        batch = client.batches.retrieve(batch.id)
    return batch


for line in client.files.content(ended(batch_of(3)).output_file_id).iter_lines():
    result = json.loads(line)["response"]
    completion = openai.types.chat.ChatCompletion.model_validate(result["body"])
    assert "Paris" in completion.choices[0].message.content, completion
    calls.append(told(result["request_id"], completion.usage))
cancelled = ended(client.batches.cancel(batch_of(500).id))
assert cancelled.status == "cancelled" and cancelled.request_counts.failed > 0, cancelled

print(json.dumps(calls))
