"""Anthropic's Message Batches."""

import re
from collections import Counter
from datetime import timedelta
from functools import partial

from anthropic.types import messages as types

from mocks.batch import Batch, Outcome, json_lines, keyed, page, rfc3339
from mocks.model import Json, new_id, require
from mocks.server import Mock, Reply, Request, Route
from mocks.shapes import checked

_ROOT = "/v1/messages/batches"


def _create(mock: Mock, request: Request) -> Reply:
    require(set(request.body) == {"requests"}, "a batch has requests, and no other field")
    items = []
    for item in request.body["requests"]:
        require(set(item) == {"custom_id", "params"}, f"a request has {list(item)}")
        key, params = item["custom_id"], item["params"]
        require(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", key), f"invalid custom_id {key!r}")
        require("speed" not in params and params.get("max_tokens") != 0, "not allowed in a batch")
        # The other faults of `params` show only in the results.
        call = Request("/v1/messages", request.headers, params)
        items.append((key, partial(mock.serve_item, call)))
    batch = Batch(new_id("msgbatch_"), keyed(items, 100_000))
    return _show(mock, mock.accept(batch))


def _poll(mock: Mock, request: Request) -> Reply:
    batch = mock.batch(request.name)
    batch.poll()
    return _show(mock, batch)


def _cancel(mock: Mock, request: Request) -> Reply:
    batch = mock.batch(request.name)
    batch.cancel()
    return _show(mock, batch)


def _results(mock: Mock, request: Request) -> Reply:
    batch = _ended(mock, request)
    lines = ({"custom_id": key, "result": _result(batch, out)} for key, out in batch.results())
    return json_lines(checked(line, types.MessageBatchIndividualResponse) for line in lines)


def _delete(mock: Mock, request: Request) -> Reply:
    _ended(mock, request).deleted = True
    ids = dict.fromkeys(["id", "message_batch_id"], request.name)
    return checked(ids | {"type": "message_batch_deleted"}, types.DeletedMessageBatch)


def _list(mock: Mock, request: Request) -> Reply:
    query = request.query("after_id", "limit")
    limit = int(query.get("limit", 20))
    require(1 <= limit <= 1000, "limit must be 1 to 1,000")
    batches, more = page(mock.record.batches.values(), query.get("after_id"), limit)
    ids = [batch.id for batch in batches] or [""]
    ends = {"first_id": ids[0] or None, "last_id": ids[-1] or None}
    return {"data": [_show(mock, batch) for batch in batches], "has_more": more} | ends


def _ended(mock: Mock, request: Request) -> Batch:
    batch = mock.batch(request.name)
    require(batch.stage == "ended", "the batch has not ended")
    return batch


def _result(batch: Batch, outcome: Outcome | None) -> Json:
    if outcome is None:
        return {"type": "canceled" if batch.stopped == "cancelled" else "expired"}
    status, body = outcome
    if status != 200:
        return {"type": "errored", "error": body}
    usage = body["usage"] | {"service_tier": "batch"}
    return {"type": "succeeded", "message": body | {"usage": usage}}


def _show(mock: Mock, batch: Batch) -> Json:
    ended, cancelled = batch.stage == "ended", batch.stopped == "cancelled"
    # The counts show no progress until the end.
    kinds = Counter(
        _result(batch, o)["type"] if ended else "processing" for _, o in batch.results()
    )
    shown = {
        "id": batch.id,
        "type": "message_batch",
        "processing_status": "ended" if ended else "canceling" if cancelled else "in_progress",
        "request_counts": {
            kind: kinds[kind] for kind in types.MessageBatchRequestCounts.model_fields
        },
        "created_at": rfc3339(batch.created_at),
        "expires_at": rfc3339(batch.created_at + timedelta(days=1)),
        "ended_at": rfc3339(batch.ended_at),
        "cancel_initiated_at": rfc3339(batch.created_at) if cancelled else None,
        "archived_at": None,
        "results_url": f"{mock.origin}{_ROOT}/{batch.id}/results" if ended else None,
    }
    return checked(shown, types.MessageBatch)


ROUTES: dict[str, Route] = {
    f"POST {_ROOT}": _create,
    rf"GET {_ROOT}(\?.+)?": _list,
    rf"GET {_ROOT}/(?P<name>\w+)": _poll,
    rf"GET {_ROOT}/(?P<name>\w+)/results": _results,
    rf"POST {_ROOT}/(?P<name>\w+)/cancel": _cancel,
    rf"DELETE {_ROOT}/(?P<name>\w+)": _delete,
}
