"""The OpenAI SDK's batch code, as its guide has it."""

import json

from openai import OpenAI
from openai.types import Batch, FileObject

from mocks.batch import json_lines
from mocks.model import Json
from rig import eventually

CHAT = "/v1/chat/completions"


def chats(model: str, texts: dict[str, str]) -> dict[str, Json]:
    return {
        key: {"model": model, "messages": [{"role": "user", "content": text}]}
        for key, text in texts.items()
    }


def lines(bodies: dict[str, Json], url: str = CHAT) -> bytes:
    return json_lines(
        {"custom_id": key, "method": "POST", "url": url, "body": body}
        for key, body in bodies.items()
    )


def upload(client: OpenAI, content: bytes) -> FileObject:
    return client.files.create(file=("work.jsonl", content), purpose="batch")


def start(client: OpenAI, bodies: dict[str, Json], url: str = CHAT) -> Batch:
    file = upload(client, lines(bodies, url))
    asked: Json = {"input_file_id": file.id, "endpoint": url, "completion_window": "24h"}
    return client.batches.create(**asked)


def wait(client: OpenAI, batch: Batch) -> Batch:
    def ended() -> Batch | None:
        now = client.batches.retrieve(batch.id)
        return now if now.status in ("completed", "failed", "expired", "cancelled") else None

    return eventually("the batch end", ended)


def download(client: OpenAI, file_id: str | None) -> dict[str, Json]:
    """The lines of an output or error file, by `custom_id`."""
    text = client.files.content(file_id).text if file_id else ""
    results = [json.loads(line) for line in text.splitlines()]
    by_id = {result["custom_id"]: result for result in results}
    assert len(by_id) == len(results), f"a custom_id is answered twice in {text}"
    for result in results:
        assert set(result) >= {"id", "custom_id", "response", "error"}
    return by_id
