"""The OpenAI SDK's batch code runs through Doorman to every provider's batch API."""

import json
from datetime import datetime
from decimal import Decimal

import pytest
from openai.types import CreateEmbeddingResponse
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

import rig
from callers import errand, openai_sdk
from callers.errand import EMAIL
from callers.openai_batches import chats, download, start, wait
from mocks.batch import Unfinished
from mocks.model import Trouble, Turn, vector
from outbounds import OUTBOUNDS

EXTERNAL = [name for name, outbound in OUTBOUNDS.items() if outbound.external]
EVERY_KIND = [*EXTERNAL, "vllm"]
EMBEDDERS = [name for name in EVERY_KIND if OUTBOUNDS[name].embedding_model]

# Anthropic would refuse each of these ids, and one must reach no provider.
TEXTS = {"row 1/é": "the first", "x" * 65: "the second", EMAIL: f"write to {EMAIL} today"}


def echo(prompt):
    if "refuse" in prompt.text:
        raise Trouble("this prompt is invalid")
    if "linger" in prompt.text:
        raise Unfinished
    return Turn(f"Re: {prompt.text}")


@pytest.fixture
def client(door, mock):
    """Validates each reply against the SDK's types."""
    mock.script = echo
    with openai_sdk.client(door.origin, door.key) as client:
        yield client


def finish(client, mock, batch):
    """Waits for the batch's end, and for Doorman to leave nothing of it at the provider."""
    batch, record = wait(client, batch), mock.record
    deletes_batches = any("DELETE" in r and "batches" in r for r in mock.provider.batch_routes)

    def clean():
        kept = [one for one in record.batches.values() if deletes_batches and not one.deleted]
        return None if record.files or kept else True

    rig.eventually("the provider's copies deleted", clean)
    return batch


def bodies(client, batch, shape):
    results = download(client, batch.output_file_id)
    assert all((r["response"]["status_code"], r["error"]) == (200, None) for r in results.values())
    return {key: shape.model_validate(r["response"]["body"]) for key, r in results.items()}


def answers(client, batch):
    replies = bodies(client, batch, ChatCompletion)
    return {key: reply.choices[0].message.content for key, reply in replies.items()}


def counts(batch):
    tally = batch.request_counts
    return batch.status, tally.total, tally.completed, tally.failed


def seconds(time):
    return int(datetime.fromisoformat(time).timestamp())


def list_price(call):
    return Decimal(2 * call["input_tokens"] + 10 * call.get("output_tokens", 0)) / 1_000_000


def lingering(mock):
    """Waits until the provider has done one item, and has only the lingering one's batch open."""

    def found():
        match [one for one in list(mock.record.batches.values()) if one.stage != "ended"]:
            case [one] if one.stage == "worked" and one.unfinished and mock.record.exchanges:
                return one

    return rig.eventually("an item linger", found)


@pytest.mark.parametrize("outbound", EVERY_KIND)
def test_each_item_gets_its_own_answer_and_no_provider_sees_an_address(client, mock, outbound):
    batch = finish(client, mock, start(client, chats(outbound, TEXTS)))

    assert counts(batch) == ("completed", 3, 3, 0)
    assert answers(client, batch) == {key: f"Re: {text}" for key, text in TEXTS.items()}
    assert batch.error_file_id is None
    external = OUTBOUNDS[outbound].external
    assert mock.record.saw(EMAIL) != external
    assert sum(len(sent.items) for sent in mock.record.batches.values()) == 3 * external
    assert len(mock.record.exchanges) == 3


@pytest.mark.parametrize("outbound", EXTERNAL)
def test_each_item_is_recorded_once_at_half_price(door, client, mock, outbound):
    batch = finish(client, mock, start(client, chats(outbound, TEXTS)))
    calls = door.entries("call")
    ends = [int(sent.ended_at.timestamp()) for sent in mock.record.batches.values()]

    assert sorted((call["input_tokens"], call["output_tokens"]) for call in calls) == [
        (exchange.usage.input, exchange.usage.output) for exchange in mock.record.exchanges
    ]
    assert len({call["job_id"] for call in calls}) == 3
    for call in calls:
        assert Decimal(call["settled_cost_usd"]) == list_price(call) / 2
        assert (call["completion_status"], call["selected_provider_tier"]) == ("ok", "batch")
        assert (call["batch_id"], call["ingestion_status"]) == (batch.id, "ingested")
        assert batch.created_at <= seconds(call["submitted_at"]) <= seconds(call["completed_at"])
        assert seconds(call["completed_at"]) in ends


@pytest.mark.parametrize("outbound", EVERY_KIND)
def test_a_bad_item_lands_in_the_error_file_alone(door, client, mock, outbound):
    texts = {"before": "one", "bad": "refuse this", "after": "two"}
    batch = finish(client, mock, start(client, chats(outbound, texts)))

    assert counts(batch) == ("completed", 3, 2, 1)
    assert answers(client, batch) == {"before": "Re: one", "after": "Re: two"}
    ((key, failure),) = download(client, batch.error_file_id).items()
    assert (key, failure["response"]["status_code"]) == ("bad", 400)
    assert "this prompt is invalid" in failure["response"]["body"]["error"]["message"]
    (failed,) = (call for call in door.entries("call") if call["completion_status"] != "ok")
    assert Decimal(failed.get("settled_cost_usd", 0)) == 0


@pytest.mark.parametrize("outbound", EXTERNAL)
def test_a_cancel_reaches_the_provider_and_keeps_what_was_done(door, client, mock, outbound):
    batch = start(client, chats(outbound, {"quick": "one", "slow": "linger"}))
    stuck = lingering(mock)

    assert client.batches.cancel(batch.id).status in ("cancelling", "cancelled")
    batch = finish(client, mock, batch)

    assert (batch.status, stuck.stopped) == ("cancelled", "cancelled")
    lost = outbound == "gemini" and stuck.outcomes  # Its cancelled batches have no results.
    kept = {} if lost else {"quick": "Re: one"}
    assert answers(client, batch) == kept
    assert set(download(client, batch.error_file_id)) == {"quick", "slow"} - set(kept)
    calls = door.entries("call")
    assert len(calls) == 2
    assert sum(call["completion_status"] == "ok" for call in calls) == len(kept)


@pytest.mark.parametrize("outbound", ["openai-chat", "anthropic", "gemini"])
def test_an_item_that_expired_is_sent_again(client, mock, outbound):
    batch = start(client, chats(outbound, {"quick": "one", "slow": "linger"}))
    stuck = lingering(mock)
    mock.script = lambda prompt: Turn(f"Re: {prompt.text}")
    stuck.stopped = "expired"

    batch = finish(client, mock, batch)
    assert answers(client, batch) == {"quick": "Re: one", "slow": "Re: linger"}


@pytest.mark.parametrize("outbound", [name for name in EXTERNAL if name != "anthropic"])
def test_a_batch_made_without_a_reply_is_found_and_not_paid_for_twice(client, mock, outbound):
    """Anthropic's batches have no tag to look them up by."""
    mock.fumbles_a_batch = True
    batch = finish(client, mock, start(client, chats(outbound, {"only": "one"})))

    assert answers(client, batch) == {"only": "Re: one"}
    assert (len(mock.record.batches), mock.fumbles_a_batch) == (1, False)


@pytest.mark.parametrize("outbound", EVERY_KIND)
def test_a_batch_of_responses_is_answered_in_that_form(client, mock, outbound):
    asked = {key: {"model": outbound, "input": text} for key, text in TEXTS.items()}
    batch = finish(client, mock, start(client, asked, "/v1/responses"))

    replies = bodies(client, batch, Response)
    assert {key: reply.output_text for key, reply in replies.items()} == {
        key: f"Re: {text}" for key, text in TEXTS.items()
    }
    assert mock.record.saw(EMAIL) != OUTBOUNDS[outbound].external


@pytest.mark.parametrize("outbound", EMBEDDERS)
def test_embeddings_are_batched_where_the_provider_can(door, client, mock, outbound):
    texts = {"one": ["short"], "two": ["somewhat longer", "and a third text"]}
    asked = {key: {"model": f"{outbound}-embed", "input": some} for key, some in texts.items()}
    batch = finish(client, mock, start(client, asked, "/v1/embeddings"))

    replies = bodies(client, batch, CreateEmbeddingResponse)
    assert {key: [item.embedding for item in reply.data] for key, reply in replies.items()} == {
        key: list(map(vector, some)) for key, some in texts.items()
    }
    assert bool(mock.record.batches) == OUTBOUNDS[outbound].batches_embeddings
    if mock.record.batches:
        costs = sorted(Decimal(call["settled_cost_usd"]) for call in door.entries("call"))
        assert costs == [Decimal("0.000005"), Decimal("0.00001")]


@pytest.mark.parametrize("outbound", EVERY_KIND)
def test_tool_calls_come_back_with_their_arguments_restored(client, mock, outbound):
    mock.script = errand.script
    asked = chats(outbound, {"errand": errand.QUESTION})
    asked["errand"]["tools"] = [{"type": "function", "function": tool} for tool in errand.TOOLS]
    batch = finish(client, mock, start(client, asked))

    (choice,) = bodies(client, batch, ChatCompletion)["errand"].choices
    calls = [call.function for call in choice.message.tool_calls]
    assert [(call.name, json.loads(call.arguments)) for call in calls] == errand.EXPECTED_CALLS[:2]
    assert choice.finish_reason == "tool_calls"
    assert mock.record.saw(EMAIL) != OUTBOUNDS[outbound].external
