"""The fixtures. A test names its mock with the parameter `outbound`."""

import os
import re
from collections.abc import Iterator

import pytest

import rig
from mocks.server import Mock
from outbounds import OUTBOUNDS


@pytest.fixture(scope="session", autouse=True)
def _plain_environment() -> Iterator[None]:
    """A developer's own keys, proxies and tracing must not steer the SDKs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if re.match(r"(?i)(openai|azure|anthropic|google|gemini|lang\w+)_|\w+_proxy$", name):
                patch.delenv(name)
        yield


@pytest.fixture(scope="session")
def mocks() -> Iterator[dict[str, Mock]]:
    started = {name: Mock(outbound.provider) for name, outbound in OUTBOUNDS.items()}
    yield started
    for mock in started.values():
        mock.shutdown()
        mock.server_close()


@pytest.fixture
def mock(mocks: dict[str, Mock], outbound: str) -> Iterator[Mock]:
    """Fails the test on any refusal, even one that Doorman got past by sending again."""
    mock = mocks[outbound]
    mock.reset()
    yield mock
    if mock.record.refusals:
        pytest.fail("the mock refused: " + "\n\n".join(mock.record.refusals), pytrace=False)


@pytest.fixture(scope="session")
def shared_door(
    tmp_path_factory: pytest.TempPathFactory, mocks: dict[str, Mock]
) -> Iterator[rig.Door]:
    with rig.running(tmp_path_factory.mktemp("doorman"), mocks, {}) as door:
        yield door


@pytest.fixture
def own_door(
    tmp_path_factory: pytest.TempPathFactory, mock: Mock, outbound: str
) -> Iterator[rig.Door]:
    """For a test that upsets its upstream's health, or needs it under a model's real name."""
    aliases = dict.fromkeys(["claude-opus-5-6", "gpt-6.2-sol"], outbound)
    with rig.running(tmp_path_factory.mktemp("doorman"), {outbound: mock}, aliases) as door:
        yield door


@pytest.fixture
def door(shared_door: rig.Door) -> rig.Door:
    shared_door.forget_calls()
    return shared_door
