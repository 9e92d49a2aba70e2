"""Gemini's batches, with inline requests."""

from functools import partial

from google.genai import types

from mocks.batch import Batch, Outcome, keyed, page, rfc3339
from mocks.gemini_prompt import Body, parse
from mocks.model import Json, new_id, require
from mocks.server import Mock, Reply, Request, Route

_TYPE = "type.googleapis.com/google.ai.generativelanguage.v1beta.GenerateContentBatch"

# An item's error is a google.rpc.Status, whose code is not HTTP's.
_CODES = {"INVALID_ARGUMENT": 3, "NOT_FOUND": 5, "RESOURCE_EXHAUSTED": 8, "INTERNAL": 13}


class _Item(Body):
    request: Json
    metadata: dict[str, str]


class _Items(Body):
    requests: list[_Item]


class _Input(Body):
    requests: _Items


class _Batch(Body):
    display_name: str
    input_config: _Input


class _Create(Body):
    batch: _Batch


def _create(mock: Mock, request: Request) -> Reply:
    require(len(request.raw) < 20_000_000, "inline requests must be under 20 MB")
    asked, model = parse(_Create, request.body).batch, request.name
    items, tags = [], {}
    for item in asked.input_config.requests.requests:
        require(item.request.pop("model", model) == model, "not the model of the path")
        require("key" in item.metadata, "a request has no key")
        call = Request(f"/v1beta/{model}:generateContent", request.headers, item.request)
        items.append((item.metadata["key"], partial(mock.serve_item, call)))
        tags[item.metadata["key"]] = item.metadata
    fields = {"displayName": asked.display_name, "model": model, "tags": tags}
    batch = Batch(new_id("batches/"), keyed(items, 200_000), fields)
    return _show(mock.accept(batch))


def _poll(mock: Mock, request: Request) -> Reply:
    batch = mock.batch(request.name)
    batch.poll()
    return _show(batch)


def _cancel(mock: Mock, request: Request) -> Reply:
    mock.batch(request.name).cancel()
    return {}


def _delete(mock: Mock, request: Request) -> Reply:
    mock.batch(request.name).deleted = True
    return {}


def _list(mock: Mock, request: Request) -> Reply:
    query = request.query("pageSize", "pageToken")
    size = int(query.get("pageSize", 50))
    batches, more = page(mock.record.batches.values(), query.get("pageToken"), size)
    # Google's JSON leaves out an empty list.
    listed: Json = {"operations": list(map(_show, batches))} if batches else {}
    return listed | ({"nextPageToken": batches[-1].id} if more else {})


def _show(batch: Batch) -> Json:
    state = "PENDING" if batch.stage == "queued" else "RUNNING"
    if batch.stage == "ended":
        state = (batch.stopped or "succeeded").upper()
    metadata = {name: batch.fields[name] for name in ("displayName", "model")}
    metadata |= {"@type": _TYPE, "name": batch.id, "state": f"BATCH_STATE_{state}"}
    times = {"createTime": batch.created_at, "endTime": batch.ended_at}
    metadata |= {name: rfc3339(time) for name, time in times.items() if time}
    # An expired batch has no results at all, and none are promised of a cancelled one.
    if state == "SUCCEEDED":
        results = [_result(batch.fields["tags"][key], out) for key, out in batch.results() if out]
        metadata["output"] = {"inlinedResponses": {"inlinedResponses": results}}
    done = {"done": True} if batch.stage == "ended" else {}
    return {"name": batch.id, "metadata": metadata} | done


def _result(tags: Json, outcome: Outcome) -> Json:
    status, body = outcome
    result: Json = {"metadata": tags}
    if status == 200:
        result["response"] = body
    else:
        error = body["error"]
        result["error"] = {"code": _CODES[error["status"]], "message": error["message"]}
    parse(types.InlinedResponse, result)
    return result


ROUTES: dict[str, Route] = {
    r"POST /v1beta/(?P<name>models/[\w.-]+):batchGenerateContent": _create,
    r"GET /v1beta/batches(\?.+)?": _list,
    r"GET /v1beta/(?P<name>batches/\w+)": _poll,
    r"POST /v1beta/(?P<name>batches/\w+):cancel": _cancel,
    r"DELETE /v1beta/(?P<name>batches/\w+)": _delete,
}
