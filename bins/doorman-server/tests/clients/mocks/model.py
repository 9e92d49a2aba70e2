"""The model behind every mock: what it is asked and what it says, in no provider's format."""

import base64
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Json = dict[str, Any]

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


class Refusal(Exception):
    """A request that the provider would not serve as it was meant."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Trouble(Refusal):
    """An error that a test asks for, which is no fault of the request."""


def require(rule: object, message: str, status: int = 400) -> None:
    if not rule:
        raise Refusal(message, status)


@dataclass
class Call:
    name: str
    arguments: Json
    id: str | None = None


@dataclass
class Prompt:
    system: str = ""
    text: str = ""
    images: list[str] = field(default_factory=list)  # as data: URLs
    tools: dict[str, Json] = field(default_factory=dict)  # each one's schema
    schema: Json | None = None
    effort: str | None = None
    max_output: int | None = None
    calls: list[Call] = field(default_factory=list)
    results: list[tuple[str, str]] = field(default_factory=list)  # the tool's name, its output
    signatures: list[str] = field(default_factory=list)

    def hear(self, role: str, text: str) -> None:
        if role in ("system", "developer"):
            self.system += text
        elif role == "user":
            self.text += text


@dataclass
class Turn:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    thought: str = "Thinking it over."
    signature: str = field(
        default_factory=lambda: base64.b64encode(b"\xfb\xff" + secrets.token_bytes(47)).decode()
    )


class Usage(NamedTuple):
    """`input` includes the cached tokens, and `output` the reasoning."""

    input: int
    cached: int
    output: int


CACHE_WRITE_TOKENS = 50
REASONING_TOKENS = 30

Script = Callable[[Prompt], Turn]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def pieces(text: str) -> list[str]:
    """Shorter than any placeholder, so that each one is cut across events."""
    return [text[start : start + 7] for start in range(0, len(text), 7)]


def parts(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content: str | list[Json] | None) -> str:
    return "".join(part.get("text", "") for part in parts(content))


def vector(text: str) -> list[float]:
    """Exact in 32 bits, and different for texts of different lengths."""
    return [float(len(text)), 0.5, -0.25]
