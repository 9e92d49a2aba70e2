"""Runs the real Doorman in a scratch home, in front of the mocks."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mocks.model import Json
from mocks.server import Mock
from outbounds import OUTBOUNDS

PATIENCE = 60  # seconds; only a broken test waits this long

_POLICY = """
listen = "127.0.0.1:0"
external = { enabled = true, monthly_budget_usd = "500" }
workflows.reply = { external = true, allow_unscanned = ["image"], max_attempts = 1 }
jobs = { gather = "10ms", poll = "10ms" }
"""


@dataclass
class Door:
    origin: str
    key: str
    ledger: Path
    _mark: int = 0

    def forget_calls(self) -> None:
        self._mark = len(self._lines())

    def entries(self, entry_type: str) -> list[Json]:
        entries = map(json.loads, self._lines()[self._mark :])
        return [entry for entry in entries if entry["entry_type"] == entry_type]

    def calls(self) -> list[Json]:
        """The `call` entry of each request dispatched since, which may trail its reply."""

        def closed() -> list[Json] | None:
            sent = {entry["request_id"]: None for entry in self.entries("dispatch")}
            calls = {entry["request_id"]: entry for entry in self.entries("call")}
            return [calls[request] for request in sent] if sent.keys() <= calls.keys() else None

        return eventually("a call entry for each dispatch", closed)

    def _lines(self) -> list[bytes]:
        whole = b"".join(day.read_bytes() for day in sorted(self.ledger.glob("*.jsonl")))
        return whole.split(b"\n")[:-1]


def tool(variable: str, name: str) -> Path:
    assert variable in os.environ, f"{variable} is not set; run the tests with `cargo xtask test`"
    return Path(os.environ[variable], name).absolute()


@contextmanager
def running(
    home: Path, mocks: dict[str, Mock], aliases: dict[str, str], hook: Mock | None = None
) -> Iterator[Door]:
    """Each mock is served under its own name, and under any of `aliases` that names it."""
    environment = {"HOME": str(home)}

    def admin(*arguments: str, stdin: str = "") -> str:
        command = [str(tool("DOORMAN_TEST_BINARIES", "doorman-admin")), *arguments]
        done = subprocess.run(
            command, input=stdin, env=environment, text=True, stdout=subprocess.PIPE, check=True
        )
        return done.stdout.strip()

    admin("init")
    (home / ".service-slm/doorman.toml").write_text("".join(_configuration(mocks, aliases, hook)))
    for name, mock in (mocks | ({"hook": hook} if hook else {})).items():
        admin("rotate-key", name, "--no-verify", stdin=mock.secret)
    key = admin("key", "create", "--module", "support", "--workflow", "reply")
    log = home / "server.log"
    with log.open("w") as stderr:
        program = tool("DOORMAN_TEST_BINARIES", "doorman-server")
        server = subprocess.Popen([program], env=environment, stderr=stderr)

    def listening() -> re.Match[str] | None:
        assert server.poll() is None, log.read_text()
        return re.search(r"listening on (http://[\d.:]+)\s", log.read_text())

    try:
        yield Door(eventually("the server listen", listening)[1], key, home / ".service-slm/audit")
    finally:
        server.kill()
        server.wait()


def _configuration(
    mocks: dict[str, Mock], aliases: dict[str, str], hook: Mock | None
) -> Iterator[str]:
    yield _POLICY
    if hook:
        yield f'webhooks.app = {{ url = "{hook.origin}/hook", credential = "hook" }}\n'
    yield 'modules.support = { webhook = "app" }' if hook else "modules.support = {}"
    for name, mock in mocks.items():
        outbound = OUTBOUNDS[name]
        yield f"""
            [upstreams.{name}]
            compute = "{"external" if outbound.external else "local"}"
            api = "{outbound.api}"
            url = "{mock.origin}{outbound.path}"
            credential = "{name}"
            breaker.failures = 1000000 # One failing test must not fail the next.
            {outbound.upstream_settings}
        """
        yield _deployment(name, name, outbound.model, outbound.external)
        yield outbound.deployment_settings
        yield _alias(name, name, outbound.external)
        if outbound.embedding_model:
            embed, batch = f"{name}-embed", outbound.batches_embeddings
            yield _deployment(embed, name, outbound.embedding_model, batch)
            yield _alias(embed, embed, batch)
    yield from (_alias(alias, name) for alias, name in aliases.items())


def _deployment(name: str, upstream: str, model: str, batch: bool) -> str:
    return f"""
        [deployments.{name}]
        upstream = "{upstream}"
        model = "{model}"
        price = {{ input = "2", output = "10" }}
        {'capacity.batch = { batch = true, price_factor = "0.5" }' if batch else ""}
    """


def _alias(alias: str, deployment: str, batch: bool = False) -> str:
    return f"""
        [models."{alias}"]
        interactive_standard = ["{deployment}"]
        {f'background_discount = ["{deployment}/batch"]' if batch else ""}
    """


def eventually[T](what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE
    while (found := look()) is None:
        assert time.monotonic() < deadline, f"never saw {what}"
        time.sleep(0.01)
    return found
