"""Holds JSON to the types of the OpenAI and Anthropic SDKs."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, NotRequired, Required, Union, get_args, get_origin

from pydantic import TypeAdapter
from typing_extensions import get_type_hints, is_typeddict

from mocks.model import Json, Refusal, require

Fault = tuple[tuple[str | int, ...], str]


def check_request(body: Json, shape: Any, *, unknown_fields: bool = False) -> None:
    """Walks the types by hand: pydantic skips unknown fields, and checks an `Iterable` lazily."""
    for path, problem in _faults(body, shape, (), unknown_fields):
        raise Refusal(f"{'.'.join(map(str, path))}: {problem}")


def checked(reply: Json, shape: Any) -> Json:
    _adapter(shape).validate_python(reply)
    return reply


def strict_subschemas(schema: Json) -> Iterator[Json]:
    """Walks a strict JSON schema, in which both providers want every object closed."""
    closed = schema.get("type") != "object" or schema.get("additionalProperties") is False
    require(closed, "a strict object needs additionalProperties: false")
    yield schema
    named = (*schema.get("properties", {}).values(), *schema.get("$defs", {}).values())
    for inner in (*named, *schema.get("anyOf", ()), schema.get("items")):
        if inner:
            yield from strict_subschemas(inner)


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@cache
def _fields(shape: Any) -> dict[str, Any]:
    return get_type_hints(shape, include_extras=True)


def _faults(value: Any, shape: Any, path: tuple[str | int, ...], lax: bool) -> Iterator[Fault]:
    origin, args = get_origin(shape), get_args(shape)
    if shape in (object, Any):
        return
    if hasattr(shape, "__value__"):
        yield from _faults(value, shape.__value__, path, lax)
    elif origin in (Annotated, Required, NotRequired):
        yield from _faults(value, args[0], path, lax)
    elif origin in (Union, UnionType):
        tries = [list(_faults(value, variant, path, lax)) for variant in args]
        if all(tries):
            yield from min(tries, key=lambda faults: _distance(faults, path))
    elif origin is Literal:
        if value not in args:
            yield path, f"{value!r} is not one of {args}"
    elif is_typeddict(shape) and isinstance(value, dict):
        fields = _fields(shape)
        for name, field in fields.items():
            if name in value:
                yield from _faults(value[name], field, (*path, name), lax)
            elif get_origin(field) is Required:
                yield (*path, name), "is required"
        if not lax:
            yield from (((*path, name), "unknown field") for name in value if name not in fields)
    elif origin and issubclass(origin, Mapping):
        if not isinstance(value, dict):
            yield path, "is not an object"
            return
        for name, member in value.items():
            yield from _faults(member, args[1], (*path, name), lax)
    elif origin and issubclass(origin, Iterable) and isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, args[0], (*path, index), lax)
    elif type(value) is not shape and (type(value), shape) != (int, float):
        yield path, f"{value!r:.80} has the wrong type"


def _distance(faults: list[Fault], path: tuple[str | int, ...]) -> tuple[bool, int]:
    """Ranks a union's variants, so that the complaint is about the one that was meant."""
    tags = (path, (*path, "type"), (*path, "role"))
    return any(at in tags for at, _ in faults), len(faults)
