"""Embeddings in OpenAI's form."""

import base64
import struct

from openai.types import CreateEmbeddingResponse, EmbeddingCreateParams

from mocks.model import Json, require, vector
from mocks.server import Mock, Reply, Request
from mocks.shapes import check_request, checked


def embeddings(_: Mock, request: Request) -> Reply:
    body = request.body
    check_request(body, EmbeddingCreateParams)
    texts = [body["input"]] if isinstance(body["input"], str) else body["input"]
    require(0 < len(texts) <= 2048 and all(texts), "input needs 1 to 2,048 texts, none empty")
    data: list[Json] = [
        {"object": "embedding", "index": index, "embedding": vector(text)}
        for index, text in enumerate(texts)
    ]
    usage = {"prompt_tokens": 5 * len(texts), "total_tokens": 5 * len(texts)}
    reply = {"object": "list", "model": body["model"], "data": data, "usage": usage}
    checked(reply, CreateEmbeddingResponse)  # The SDK's type has only the decoded form.
    if body.get("encoding_format") == "base64":
        for item in data:
            packed = struct.pack(f"<{len(item['embedding'])}f", *item["embedding"])
            item["embedding"] = base64.b64encode(packed).decode()
    return reply
