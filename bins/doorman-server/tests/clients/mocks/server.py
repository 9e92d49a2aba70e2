"""The HTTP side of a mock, and its record of what it was sent."""

import json
import re
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from mocks.model import Call, Json, Prompt, Refusal, Script, Trouble, Turn, Usage, new_id, require

Reply = Json | list[str]  # a whole body, or a stream's events


@dataclass
class Request:
    path: str
    headers: Message
    body: Json


@dataclass
class Provider:
    routes: dict[str, Callable[["Mock", Request], Reply]]  # by a pattern for the path and query
    authenticate: Callable[[Message, str], None]
    error: Callable[[int, str], Json]
    reports_cache: bool = True


@dataclass
class Exchange:
    prompt: Prompt
    turn: Turn
    usage: Usage


@dataclass
class Record:
    requests: list[Request] = field(default_factory=list)
    exchanges: list[Exchange] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    signed: dict[str, Any] = field(default_factory=dict)  # what each signature vouches for

    @property
    def calls(self) -> list[Call]:
        return [call for exchange in self.exchanges for call in exchange.turn.calls]

    @property
    def prompt(self) -> Prompt:
        (only,) = self.exchanges
        return only.prompt

    def saw(self, text: str) -> bool:
        return any(text in f"{request.headers}{request.body}" for request in self.requests)


class Mock(ThreadingHTTPServer):
    def __init__(self, provider: Provider) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.provider = provider
        self.secret = new_id("sk-")
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self) -> None:
        self.script: Script = lambda _: Turn("Hello.")
        self.cuts_streams = False
        self.record = Record()

    def answer(self, prompt: Prompt) -> tuple[Turn, Usage]:
        turn = self.script(prompt)
        step = len(self.record.exchanges)
        usage = Usage(1000 + 100 * step, 200 * self.provider.reports_cache, 70 + step)
        self.record.exchanges.append(Exchange(prompt, turn, usage))
        return turn, usage

    def serve(self, path: str, headers: Message, body: bytes) -> tuple[int, Reply]:
        try:
            request = Request(path, headers, json.loads(body))
            self.record.requests.append(request)
            self.provider.authenticate(headers, self.secret)
            require(headers.get_content_type() == "application/json", "the body is not JSON")
            for pattern, route in self.provider.routes.items():
                if re.fullmatch(pattern, path):
                    return 200, route(self, request)
            raise Refusal("no such route", 404)
        except Refusal as refusal:
            if not isinstance(refusal, Trouble):
                self.record.refusals.append(f"{refusal}\nPOST {path} {body.decode():.6000}")
            return refusal.status, self.provider.error(refusal.status, str(refusal))
        except Exception:  # noqa: BLE001 - on this thread it would otherwise fail no test
            self.record.refusals.append(traceback.format_exc())
            return 500, self.provider.error(500, "the mock failed")


def bearer(headers: Message, secret: str) -> None:
    require(headers["authorization"] == f"Bearer {secret}", "incorrect API key", 401)


def key_or_bearer(name: str, headers: Message, secret: str) -> None:
    if headers[name] != secret:
        bearer(headers, secret)


def data_event(data: Json) -> str:
    return f"data: {json.dumps(data)}\n\n"


def named_event(data: Json) -> str:
    return f"event: {data['type']}\n{data_event(data)}"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Mock

    def do_GET(self) -> None:
        """Answers the health probes of self-hosted servers."""
        self._send(200 if self.path in ("/", "/health", "/api/version") else 404, {"status": "ok"})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        self._send(*self.server.serve(self.path, self.headers, body))

    def _send(self, status: int, reply: Reply) -> None:
        whole = isinstance(reply, dict)
        chunks = [json.dumps(reply)] if isinstance(reply, dict) else reply
        if not whole and self.server.cuts_streams:
            chunks = chunks[: len(chunks) // 2]
        self.send_response(status)
        self.send_header("content-type", "application/json" if whole else "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in (*map(str.encode, chunks), b""):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, format: str, *args: Any) -> None:
        pass
