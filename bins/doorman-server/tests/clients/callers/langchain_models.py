"""The tool loop with LangChain's chat models."""

from functools import reduce
from operator import add
from typing import Any

from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_openai import ChatOpenAI

from callers.errand import EFFORT, MAX_OUTPUT, QUESTION, SYSTEM, TOOLS, Errand
from mocks.model import Json, Usage


def chat(errand: Errand) -> str:
    settings = _settings(errand, "/v1")
    return _loop(errand, ChatOpenAI(**settings, reasoning_effort=EFFORT, use_responses_api=False))


def responses(errand: Errand) -> str:
    settings, reasoning = _settings(errand, "/v1"), {"effort": EFFORT, "summary": "auto"}
    return _loop(errand, ChatOpenAI(**settings, reasoning=reasoning, use_responses_api=True))


def messages(errand: Errand) -> str:
    settings: Json = _settings(errand, "") | {"thinking": {"type": "adaptive"}, "effort": EFFORT}
    return _loop(errand, ChatAnthropic(**settings))


def _settings(errand: Errand, path: str) -> Json:
    return {
        "base_url": errand.origin + path,
        "api_key": errand.key,
        "model": errand.model,
        "max_tokens": MAX_OUTPUT,
        "max_retries": 0,
        "stream_usage": True,
    }


def _loop(errand: Errand, model: BaseChatModel) -> str:
    bound = model.bind_tools(TOOLS)
    history: list[BaseMessage] = [SystemMessage(SYSTEM), HumanMessage(QUESTION)]
    while True:
        reply: Any = reduce(add, bound.stream(history)) if errand.stream else bound.invoke(history)
        usage = reply.usage_metadata
        cached = usage.get("input_token_details", {}).get("cache_read", 0)
        errand.usage.append(Usage(usage["input_tokens"], cached, usage["output_tokens"]))
        if not reply.tool_calls:
            return str(reply.text)
        history.append(reply)
        for call in reply.tool_calls:
            output = errand.run_tool(call["name"], call["args"])
            history.append(ToolMessage(output, tool_call_id=call["id"]))
