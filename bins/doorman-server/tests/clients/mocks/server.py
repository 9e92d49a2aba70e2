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
from urllib.parse import parse_qsl

from mocks.batch import Batch, Outcome
from mocks.forms import read_form
from mocks.model import Call, Json, Prompt, Refusal, Script, Trouble, Turn, Usage, new_id, require

Reply = Json | list[str] | bytes  # a whole body, a stream's events, or a file
Route = Callable[["Mock", "Request"], Reply]


@dataclass
class Request:
    path: str
    headers: Message
    body: Json
    raw: bytes = b""
    name: str = ""  # what the route's pattern captured

    def query(self, *known: str) -> dict[str, str]:
        query = dict(parse_qsl(self.path.partition("?")[2]))
        require(set(query) <= set(known), f"unknown parameter in {list(query)}")
        return query


@dataclass
class Provider:
    routes: dict[str, Route]  # by a pattern for the path and query
    authenticate: Callable[[Message, str], None]
    error: Callable[[int, str], Json]
    reports_cache: bool = True
    batch_routes: dict[str, Route] = field(default_factory=dict)  # with the method first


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
    files: dict[str, bytes] = field(default_factory=dict)  # until they are deleted
    batches: dict[str, Batch] = field(default_factory=dict)  # deleted ones too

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
        self._batch_lock = threading.Lock()
        self.reset()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def reset(self) -> None:
        self.script: Script = lambda _: Turn("Hello.")
        self.cuts_streams = False
        self.fumbles_a_batch = False
        self.record = Record()

    def answer(self, prompt: Prompt) -> tuple[Turn, Usage]:
        turn = self.script(prompt)
        step = len(self.record.exchanges)
        usage = Usage(1000 + 100 * step, 200 * self.provider.reports_cache, 70 + step)
        self.record.exchanges.append(Exchange(prompt, turn, usage))
        return turn, usage

    def serve(
        self, path: str, headers: Message, body: bytes, method: str = "POST"
    ) -> tuple[int, Reply]:
        def reply() -> Reply:
            form = path.partition("?")[0].endswith("/files") and method == "POST"
            fields = read_form(headers, body) if form else json.loads(body or b"{}")
            request = Request(path, headers, fields, body)
            self.record.requests.append(request)
            self.provider.authenticate(headers, self.secret)
            typed = headers.get_content_type() == "application/json"
            require(typed or form or not body, "the body is not JSON")
            for pattern, route in self.provider.batch_routes.items():
                if found := re.fullmatch(pattern, f"{method} {path}"):
                    request.name = found.groupdict().get("name", "")
                    with self._batch_lock:
                        return route(self, request)
            require(method == "POST", "no such route", 404)
            return self._call(request)

        return self._judge(f"{method} {path} {body.decode():.6000}", reply)

    def serve_item(self, request: Request) -> Outcome:
        """An item of a batch meets the checks of a direct call, and gets the same answer."""

        def reply() -> Reply:
            require(not request.body.get("stream"), "an item of a batch cannot stream")
            return self._call(request)

        status, body = self._judge(f"item {request.path} {request.body}", reply)
        assert isinstance(body, dict)
        return status, body

    def accept(self, batch: Batch) -> Batch:
        self.record.batches[batch.id] = batch
        if self.fumbles_a_batch:
            self.fumbles_a_batch = False
            raise Trouble("the batch was made, but its caller is not told", 500)
        return batch

    def batch(self, name: str) -> Batch:
        batch = self.record.batches.get(name)
        if batch is None or batch.deleted:
            raise Refusal("no such batch", 404)
        return batch

    def _call(self, request: Request) -> Reply:
        for pattern, route in self.provider.routes.items():
            if re.fullmatch(pattern, request.path):
                return route(self, request)
        raise Refusal("no such route", 404)

    def _judge(self, what: str, reply: Callable[[], Reply]) -> tuple[int, Reply]:
        try:
            return 200, reply()
        except Refusal as refusal:
            if not isinstance(refusal, Trouble):
                self.record.refusals.append(f"{refusal}\n{what}")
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
        """Also answers the health probes of self-hosted servers."""
        if self.server.provider.batch_routes:
            return self.do_POST()
        self._send(200 if self.path in ("/", "/health", "/api/version") else 404, {"status": "ok"})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self._send(*self.server.serve(self.path, self.headers, body, self.command))

    do_DELETE = do_POST

    def _send(self, status: int, reply: Reply) -> None:
        if isinstance(reply, dict):
            kind, chunks = "application/json", [json.dumps(reply).encode()]
        elif isinstance(reply, bytes):
            # In pieces, so that its lines are cut across reads.
            kind = "application/octet-stream"
            chunks = [reply[start : start + 500] for start in range(0, len(reply), 500)]
        else:
            sent = reply[: len(reply) // 2] if self.server.cuts_streams else reply
            kind, chunks = "text/event-stream", [event.encode() for event in sent]
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        for chunk in (*chunks, b""):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))

    def log_message(self, format: str, *args: Any) -> None:
        pass
