"""Every SDK runs a tool loop through Doorman to every provider."""

import pytest

from callers import anthropic_sdk, errand, langchain_models, openai_sdk
from outbounds import OUTBOUNDS

CALLERS = {
    "openai.chat": openai_sdk.chat,
    "openai.responses": openai_sdk.responses,
    "anthropic.messages": anthropic_sdk.messages,
    "langchain.chat": langchain_models.chat,
    "langchain.responses": langchain_models.responses,
    "langchain.messages": langchain_models.messages,
}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize("outbound", OUTBOUNDS)
@pytest.mark.parametrize("caller", CALLERS)
def test_a_tool_loop_runs_to_its_answer(door, mock, caller, outbound, stream):
    mock.script = errand.script
    seen = errand.Errand(door.origin, door.key, outbound, stream)

    assert CALLERS[caller](seen) == errand.EXPECTED_ANSWER
    assert seen.calls == errand.EXPECTED_CALLS

    exchanges = mock.record.exchanges
    assert len(exchanges) == 3
    for step, exchange in enumerate(exchanges):
        prompt, earlier = exchange.prompt, [before.turn for before in exchanges[:step]]
        assert prompt.system == errand.SYSTEM
        assert prompt.tools == {tool["name"]: tool["parameters"] for tool in errand.TOOLS}
        assert (prompt.effort, prompt.max_output) == (errand.EFFORT, errand.MAX_OUTPUT)
        assert prompt.calls == [call for turn in earlier for call in turn.calls]
        if OUTBOUNDS[outbound].signs_reasoning:
            assert prompt.signatures == [turn.signature for turn in earlier]

    for personal in (*errand.NAME.split(), errand.EMAIL):
        assert mock.record.saw(personal) != OUTBOUNDS[outbound].external
    assert not mock.record.saw(door.key)

    assert seen.usage == [exchange.usage for exchange in exchanges]
    assert [
        (call["completion_status"], call["input_tokens"], call["output_tokens"])
        for call in door.calls()
    ] == [("ok", usage.input, usage.output) for usage in seen.usage]
