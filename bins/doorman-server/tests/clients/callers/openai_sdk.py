"""The tool loop with the `openai` package."""

import json
from typing import Any

from openai import OpenAI

from callers.errand import EFFORT, MAX_OUTPUT, QUESTION, SYSTEM, TOOLS, Errand
from mocks.model import Usage


def client(origin: str, key: str) -> OpenAI:
    return OpenAI(
        base_url=f"{origin}/v1", api_key=key, max_retries=0, _strict_response_validation=True
    )


def chat(errand: Errand) -> str:
    completions = client(errand.origin, errand.key).chat.completions
    messages: list[Any] = [
        {"role": "system", "content": SYSTEM},
        {"role": "user", "content": QUESTION},
    ]
    request: dict[str, Any] = {
        "model": errand.model,
        "messages": messages,
        "tools": [{"type": "function", "function": tool | {"strict": True}} for tool in TOOLS],
        "reasoning_effort": EFFORT,
        "max_completion_tokens": MAX_OUTPUT,
    }
    while True:
        completion: Any
        if errand.stream:
            with completions.stream(**request, stream_options={"include_usage": True}) as stream:
                completion = stream.get_final_completion()
        else:
            completion = completions.create(**request)
        usage, choice = completion.usage, completion.choices[0]
        cached = usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0
        errand.usage.append(Usage(usage.prompt_tokens, cached, usage.completion_tokens))
        if choice.finish_reason == "stop":
            return str(choice.message.content)
        assert choice.finish_reason == "tool_calls"
        messages.append(choice.message)
        for call in choice.message.tool_calls:
            output = errand.run_tool(call.function.name, json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": output})


def responses(errand: Errand) -> str:
    api = client(errand.origin, errand.key).responses
    items: list[Any] = [{"role": "user", "content": QUESTION}]
    request: dict[str, Any] = {
        "model": errand.model,
        "instructions": SYSTEM,
        "input": items,
        "tools": [tool | {"type": "function", "strict": True} for tool in TOOLS],
        "reasoning": {"effort": EFFORT, "summary": "auto"},
        "max_output_tokens": MAX_OUTPUT,
    }
    while True:
        response: Any
        if errand.stream:
            with api.stream(**request) as stream:
                deltas = [e.delta for e in stream if e.type == "response.output_text.delta"]
                response = stream.get_final_response()
            # The last event repeats the text, so it would hide a fault in the deltas.
            assert "".join(deltas) == response.output_text
        else:
            response = api.create(**request)
        assert response.status == "completed"
        usage = response.usage
        cached = usage.input_tokens_details.cached_tokens
        errand.usage.append(Usage(usage.input_tokens, cached, usage.output_tokens))
        calls = [item for item in response.output if item.type == "function_call"]
        if not calls:
            return str(response.output_text)
        items += response.output
        for call in calls:
            output = errand.run_tool(call.name, json.loads(call.arguments))
            items.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": output}
            )
