"""Each failure raises the exception that an SDK's users already catch."""

import anthropic
import openai
import pytest

from callers import anthropic_sdk, errand, openai_sdk
from mocks.model import Trouble
from outbounds import ONE_OF_EACH_FORMAT

pytestmark = pytest.mark.parametrize(
    ("sdk", "caller"),
    [
        (openai, openai_sdk.chat),
        (openai, openai_sdk.responses),
        (anthropic, anthropic_sdk.messages),
    ],
    ids=["chat", "responses", "messages"],
)


def test_a_wrong_key_is_an_authentication_error(door, sdk, caller):
    with pytest.raises(sdk.AuthenticationError) as raised:
        caller(errand.Errand(door.origin, "not-a-key", "anthropic"))

    assert "invalid_api_key" in raised.value.response.text


def test_an_unknown_model_is_not_found(door, sdk, caller):
    with pytest.raises(sdk.NotFoundError) as raised:
        caller(errand.Errand(door.origin, door.key, "no-such-model"))

    assert "model_not_found" in raised.value.response.text


@pytest.mark.parametrize("outbound", ONE_OF_EACH_FORMAT)
@pytest.mark.parametrize(
    ("status", "exception"),
    [
        (400, "BadRequestError"),
        (401, "InternalServerError"),  # It is Doorman's key that is wrong, not the caller's.
        (429, "RateLimitError"),
        (500, "InternalServerError"),
    ],
)
def test_a_providers_error_keeps_its_meaning(
    own_door, mock, sdk, caller, outbound, status, exception
):
    def fail(_):
        raise Trouble("the provider objects", status)

    mock.script = fail
    with pytest.raises(getattr(sdk, exception)) as raised:
        caller(errand.Errand(own_door.origin, own_door.key, outbound))

    body = raised.value.response.json()
    assert body["error"]["message"]
    if sdk is anthropic:
        anthropic.types.ErrorResponse.model_validate(body)
    assert mock.record.requests


@pytest.mark.parametrize("outbound", ONE_OF_EACH_FORMAT)
def test_a_stream_that_is_cut_raises_and_runs_no_tool(door, mock, sdk, caller, outbound):
    mock.script, mock.cuts_streams = errand.script, True
    seen = errand.Errand(door.origin, door.key, outbound, stream=True)
    with pytest.raises(sdk.APIError) as raised:
        caller(seen)

    assert not isinstance(raised.value, sdk.APIResponseValidationError)
    assert not seen.calls
    assert [call["completion_status"] for call in door.calls()] == ["truncated"]
