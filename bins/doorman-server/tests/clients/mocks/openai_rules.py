"""What OpenAI refuses in chat and in Responses alike."""

from mocks.model import TOOL_NAME, Json, require
from mocks.shapes import strict_subschemas


def check_settings(body: Json, effort: str | None) -> None:
    if effort != "none":
        for name in ("temperature", "top_p", "frequency_penalty", "presence_penalty"):
            require(name not in body, f"{name} is not supported with a reasoning model")
    require(body.get("stream") or "stream_options" not in body, "stream_options needs stream")
    require(len(body.get("metadata") or {}) <= 16, "metadata has more than 16 pairs")
    for name in ("prompt_cache_key", "safety_identifier"):
        require(len(body.get(name) or "") <= 64, f"{name} is longer than 64 characters")


def check_schema(holder: Json, key: str) -> None:
    """For a function or an output format, which both have a name, a schema and `strict`."""
    require(TOOL_NAME.fullmatch(holder["name"]), f"invalid name {holder['name']!r}")
    if holder.get("strict"):
        for node in strict_subschemas(holder[key]):
            optional = set(node.get("properties", ())) - set(node.get("required", ()))
            require(not optional, f"a strict object must require {optional}")


def error(status: int, message: str) -> Json:
    kind = "invalid_request_error" if status < 500 else "server_error"
    code = {401: "invalid_api_key", 429: "rate_limit_exceeded"}.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}
