"""Doorman's own files, batch lists and webhook, which are the same whatever the provider."""

import base64
import secrets

import openai
import pytest
from openai.types.webhooks import BatchCompletedWebhookEvent

import rig
from callers import openai_sdk
from callers.openai_batches import chats, lines, start, upload, wait
from mocks.server import Mock, Provider

pytestmark = pytest.mark.parametrize("outbound", ["vllm"])

TEXTS = {"first": "one", "second": "two"}


@pytest.fixture
def client(door, mock):
    return openai_sdk.client(door.origin, door.key)


def test_files_are_listed_in_pages_read_back_and_deleted(client, outbound):
    content = lines(chats(outbound, TEXTS))
    files = [upload(client, content) for _ in range(3)]

    first = client.files.list(limit=2, purpose="batch")
    assert (first.data, first.has_more) == (files[:0:-1], True)
    assert first.get_next_page().data[0] == files[0]
    file = client.files.retrieve(files[0].id)
    assert (file.filename, file.bytes, file.purpose) == ("work.jsonl", len(content), "batch")
    assert client.files.content(file.id).content == content

    assert client.files.delete(file.id).deleted
    assert file.id not in [listed.id for listed in client.files.list(limit=20)]
    for read in (client.files.retrieve, client.files.content):
        with pytest.raises(openai.NotFoundError):
            read(file.id)


def test_batches_are_listed_in_pages_with_the_newest_first(client, outbound):
    batches = [wait(client, start(client, chats(outbound, {"only": "one"}))) for _ in range(3)]

    first = client.batches.list(limit=2)
    assert (first.data, first.has_more) == (batches[:0:-1], True)
    assert first.get_next_page().data[0] == batches[0]


def test_an_output_file_is_a_file_like_any_other(client, outbound):
    name = wait(client, start(client, chats(outbound, TEXTS))).output_file_id

    file = client.files.retrieve(name)
    assert (file.purpose, file.bytes) == ("batch_output", len(client.files.content(name).content))
    assert file in client.files.list(purpose="batch_output")
    assert client.files.delete(name).deleted
    with pytest.raises(openai.NotFoundError):
        client.files.content(name)


@pytest.fixture
def hook():
    receiver = Mock(Provider({"/hook": lambda *_: {}}, lambda *_: None, lambda *_: {}))
    receiver.secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    yield receiver
    receiver.shutdown()
    receiver.server_close()


def test_the_sdk_verifies_and_reads_the_webhook(tmp_path_factory, mock, hook, outbound):
    with rig.running(tmp_path_factory.mktemp("doorman"), {outbound: mock}, {}, hook) as door:
        client = openai_sdk.client(door.origin, door.key)
        batch = start(client, chats(outbound, TEXTS))
        sent = rig.eventually("a webhook", lambda: next(iter(hook.record.requests), None))
        assert client.batches.retrieve(batch.id).status == "completed"

    headers = dict(sent.headers)
    event = client.webhooks.unwrap(sent.raw, headers, secret=hook.secret)
    assert event == BatchCompletedWebhookEvent.model_validate(sent.body)
    assert event.data.id == batch.id
    with pytest.raises(openai.InvalidWebhookSignatureError):
        client.webhooks.verify_signature(sent.raw + b" ", headers, secret=hook.secret)
