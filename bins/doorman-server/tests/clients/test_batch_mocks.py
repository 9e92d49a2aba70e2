"""The batch mocks are worth trusting: the providers' own SDKs run on them, and they do refuse."""

import anthropic
import openai
import pytest
from google import genai

from callers import anthropic_sdk, openai_sdk
from callers.openai_batches import chats, download, lines, start, upload, wait

MESSAGES = [{"role": "user", "content": "Hi."}]
PARAMS = {"model": "claude-opus-5-6", "max_tokens": 9, "messages": MESSAGES}


def refused(mock):
    return mock.record.refusals.pop()  # It would otherwise fail the test.


@pytest.mark.parametrize("outbound", ["openai-chat", "azure-classic"])
def test_openais_sdk_runs_a_batch_whose_items_meet_the_usual_checks(mock, outbound):
    client = openai_sdk.client(mock.origin, mock.secret)
    if outbound == "azure-classic":
        client = openai.AzureOpenAI(
            azure_endpoint=mock.origin, api_key=mock.secret, api_version="2024-10-21"
        )
    asked = chats("gpt-5.6-sol", {"a": "Hi.", "b": "Hi.", "bad": "Hi."})
    asked["bad"]["max_tokens"] = 9
    batch = wait(client, start(client, asked))

    assert list(download(client, batch.output_file_id)) == ["b", "a"]
    assert list(download(client, batch.error_file_id)) == ["bad"]
    assert "use max_completion_tokens" in refused(mock)
    assert [listed.id for listed in client.batches.list(limit=1)] == [batch.id]
    assert client.files.retrieve(batch.output_file_id).purpose == "batch_output"
    assert client.files.delete(batch.input_file_id).deleted


@pytest.mark.parametrize("outbound", ["openai-chat"])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (lines(chats("m", {"a": "Hi."})) * 2, "must be unique"),
        (lines(chats("m", {"a": "Hi."}) | chats("n", {"b": "Hi."})), "one model"),
        (lines(chats("m", {"a": "Hi."}), "/v1/responses"), "not the batch's endpoint"),
    ],
    ids=["ids", "models", "endpoint"],
)
def test_openais_mock_refuses_a_bad_file(mock, outbound, content, complaint):
    client = openai_sdk.client(mock.origin, mock.secret)
    asked = {"endpoint": "/v1/chat/completions", "completion_window": "24h"}
    with pytest.raises(openai.BadRequestError):
        client.batches.create(input_file_id=upload(client, content).id, **asked)

    assert complaint in refused(mock)


@pytest.mark.parametrize("outbound", ["anthropic"])
def test_anthropics_sdk_runs_a_batch_that_shows_nothing_until_its_end(mock, outbound):
    batches = anthropic_sdk.client(mock.origin, mock.secret).messages.batches
    with pytest.raises(anthropic.BadRequestError):
        batches.create(requests=[{"custom_id": "row 1", "params": PARAMS}])
    assert "invalid custom_id" in refused(mock)

    name = batches.create(requests=[{"custom_id": key, "params": PARAMS} for key in "ab"]).id
    with pytest.raises(anthropic.BadRequestError):
        batches.delete(name)
    assert "has not ended" in refused(mock)

    assert [batches.retrieve(name).request_counts.succeeded for _ in range(3)] == [0, 0, 2]
    assert [line.custom_id for line in batches.results(name)] == ["b", "a"]
    assert [listed.id for listed in batches.list(limit=1)] == [name]
    batches.delete(name)
    assert not batches.list().data


@pytest.mark.parametrize("outbound", ["gemini"])
def test_googles_sdk_runs_a_batch_on_its_mock(mock, outbound):
    options = {"base_url": mock.origin, "api_version": "v1beta"}
    items = [{"contents": "Hi.", "metadata": {"key": key}} for key in "ab"]
    asked = {"model": "gemini-4-argon", "src": items, "config": {"display_name": "work"}}
    with genai.Client(api_key=mock.secret, http_options=options) as client:
        done, cancelled = (client.batches.create(**asked).name for _ in range(2))
        client.batches.cancel(name=cancelled)
        for _ in range(3):
            first, second = (client.batches.get(name=name) for name in (done, cancelled))
        assert [job.name for job in client.batches.list(config={"page_size": 1})] == [
            cancelled,
            done,
        ]
        client.batches.delete(name=done)

    assert (first.state, second.state) == ("JOB_STATE_SUCCEEDED", "JOB_STATE_CANCELLED")
    results = [(one.metadata["key"], one.response.text) for one in first.dest.inlined_responses]
    assert results == [("b", "Hello."), ("a", "Hello.")]
    assert mock.record.batches[done].deleted
