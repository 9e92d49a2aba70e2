"""Reads a request to Gemini's generateContent, refusing what Gemini 4 refuses."""

import base64
import json
import re
import warnings

from google.genai import types
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from mocks.model import Call, Json, Prompt, Refusal, require
from mocks.server import Record

_FOREIGN_HISTORY = base64.urlsafe_b64decode("skip_thought_signature_validator")


class Body(BaseModel):
    """The SDK has types for the members of a request, but none for the request itself."""

    model_config = ConfigDict(alias_generator=to_camel, extra="forbid")


class _Generate(Body):
    contents: list[types.Content]
    system_instruction: types.Content | None = None
    tools: list[types.Tool] = []
    tool_config: types.ToolConfig | None = None
    generation_config: types.GenerationConfig = types.GenerationConfig()
    safety_settings: list[types.SafetySetting] = []
    service_tier: types.ServiceTier | None = None


def parse[T: BaseModel](shape: type[T], body: Json) -> T:
    try:
        # The SDK only warns of a value that is not in its enum.
        with warnings.catch_warnings(action="error", category=UserWarning):
            return shape.model_validate_json(json.dumps(body))
    except (ValidationError, UserWarning) as fault:
        raise Refusal(str(fault)) from fault


def read(body: Json, record: Record) -> Prompt:
    request = parse(_Generate, body)
    prompt = _read_settings(request.generation_config)
    if request.system_instruction:
        for part in request.system_instruction.parts or ():
            require(part.text, "systemInstruction takes only text")
            prompt.hear("system", part.text or "")
    for function in (f for tool in request.tools for f in tool.function_declarations or ()):
        name = function.name or ""
        require(re.fullmatch(r"[a-zA-Z_][\w.:-]{0,63}", name), f"invalid function name {name!r}")
        require(name not in prompt.tools, f"{name} is declared twice")
        prompt.tools[name] = function.parameters_json_schema or {}
    require(request.contents and request.contents[-1].role != "model", "no final user turn")
    waiting: list[types.FunctionCall] = []
    for content in request.contents:
        require(content.role in ("user", "model") and content.parts, "a turn needs role and parts")
        parts = content.parts or []
        answers = [part.function_response for part in parts if part.function_response]
        in_order = [(a.id, a.name) for a in answers] == [(c.id, c.name) for c in waiting]
        require(in_order, "the turn after calls must hold all their responses, in their order")
        waiting = [part.function_call for part in parts if part.function_call]
        calling = [part for part in parts if part.function_call]
        require(not calling or calling[0].thought_signature, "the first call has no signature")
        for part in parts:
            _read_part(content.role or "", part, prompt, record)
    return prompt


def _read_settings(config: types.GenerationConfig) -> Prompt:
    for name in ("temperature", "top_p", "top_k", "candidate_count"):
        require(getattr(config, name) is None, f"{name} is not supported")
    require(config.presence_penalty is config.frequency_penalty is None, "no penalties")
    thinking = config.thinking_config or types.ThinkingConfig()
    require(thinking.thinking_budget is None, "this model takes thinkingLevel, not a budget")
    if config.response_json_schema:
        require(config.response_mime_type == "application/json", "a schema needs the JSON type")
    return Prompt(
        schema=config.response_json_schema,
        effort=thinking.thinking_level.value.lower() if thinking.thinking_level else None,
        max_output=config.max_output_tokens,
    )


def _read_part(role: str, part: types.Part, prompt: Prompt, record: Record) -> None:
    call, answer, blob = part.function_call, part.function_response, part.inline_data
    require(call or answer or blob or part.text or part.thought_signature, "a part is empty")
    if part.thought_signature not in (None, _FOREIGN_HISTORY):
        signature = base64.b64encode(part.thought_signature or b"").decode()
        place = call.name if call else "text"
        require(record.signed.get(signature) == place, "corrupted thought signature")
        prompt.signatures.append(signature)
    if call:
        # A caller may invent an id where Gemini gave none.
        issued = call.id if any(call.id == known.id for known in record.calls) else None
        prompt.calls.append(Call(call.name or "", call.args or {}, issued))
    elif answer:
        require(answer.response is not None, "a function response needs its object")
        output = "".join(map(str, (answer.response or {}).values()))
        prompt.results.append((answer.name or "", output))
    elif blob:
        data = base64.b64encode(blob.data or b"").decode()
        prompt.images.append(f"data:{blob.mime_type};base64,{data}")
    else:
        prompt.hear(role, part.text or "")
