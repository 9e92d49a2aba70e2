"""Files and batches at OpenAI and Azure."""

import json
from dataclasses import dataclass
from functools import partial

from openai import types

from mocks.batch import Batch, Outcome, json_lines, keyed, page
from mocks.model import Json, new_id, require
from mocks.server import Mock, Reply, Request, Route
from mocks.shapes import check_request, checked

_DAY = 86_400


@dataclass
class Batches:
    root: str
    azure: bool = False
    api_version: str = ""

    def routes(self) -> dict[str, Route]:
        version = rf"\?api-version={self.api_version}" if self.api_version else ""
        query = rf"\?(.+&)?api-version={self.api_version}(&.+)?" if version else r"(\?.+)?"
        files, batches, name = f"{self.root}/files", f"{self.root}/batches", r"(?P<name>[\w-]+)"
        return {
            f"POST {files}{version}": self._upload,
            f"GET {files}/{name}{version}": lambda mock, request: _file(mock, request.name),
            f"GET {files}/{name}/content{version}": lambda mock, r: _content(mock, r.name),
            f"DELETE {files}/{name}{version}": _delete,
            f"POST {batches}{version}": self._create,
            f"GET {batches}{query}": self._list,
            f"GET {batches}/{name}{version}": self._poll,
            f"POST {batches}/{name}/cancel{version}": self._cancel,
        }

    def _upload(self, mock: Mock, request: Request) -> Reply:
        form = dict(request.body)
        require(form.pop("purpose", None) == "batch", "purpose must be batch")
        file = form.pop("file", None)
        require(isinstance(file, tuple) and file[0].endswith(".jsonl"), "file must be a .jsonl")
        require(file[1].startswith(b"{"), "the file must start with a request, not a mark")
        if form:
            require(set(form) == {"expires_after[anchor]", "expires_after[seconds]"}, "bad field")
            require(form["expires_after[anchor]"] == "created_at", "invalid anchor")
            self._check_expiry(int(form["expires_after[seconds]"]))
        return _file(mock, _keep(mock, file[1]))

    def _check_expiry(self, seconds: int) -> None:
        least = 14 * _DAY if self.azure else 3600
        require(least <= seconds <= 30 * _DAY, f"a file cannot expire after {seconds} s")

    def _create(self, mock: Mock, request: Request) -> Reply:
        body = request.body
        check_request(body | {"endpoint": self._url(body["endpoint"])}, types.BatchCreateParams)
        if "output_expires_after" in body:
            self._check_expiry(body["output_expires_after"]["seconds"])
        tags = body.get("metadata") or {}
        fits = len(tags) <= 16 and all(len(k) <= 64 and len(v) <= 512 for k, v in tags.items())
        require(fits, "metadata is too large")
        lines = [json.loads(line) for line in _content(mock, body["input_file_id"]).splitlines()]
        items = [self._item(request, line) for line in lines]
        require(len({item.body.get("model") for item in items}) == 1, "a file has one model")
        runs = [(item.name, partial(mock.serve_item, item)) for item in items]
        batch = Batch(new_id("batch_"), keyed(runs, 100_000 if self.azure else 50_000), body)
        return self._show(mock.accept(batch))

    def _url(self, url: str) -> str:
        """Azure writes an endpoint with or without its /v1."""
        return "/v1" + url.removeprefix("/v1") if self.azure else url

    def _item(self, request: Request, line: Json) -> Request:
        require(set(line) == {"custom_id", "method", "url", "body"}, f"a line has {list(line)}")
        require(isinstance(line["custom_id"], str) and line["method"] == "POST", "invalid line")
        url = self._url(line["url"])
        require(url == self._url(request.body["endpoint"]), "url is not the batch's endpoint")
        require("model" in line["body"], "every line must name its model")
        path = url.removeprefix("/v1")
        if self.api_version:
            path = f"/deployments/{line['body']['model']}{path}?api-version={self.api_version}"
        return Request(self.root + path, request.headers, line["body"], name=line["custom_id"])

    def _poll(self, mock: Mock, request: Request) -> Reply:
        batch = mock.batch(request.name)
        ended_before = batch.stage == "ended"
        batch.poll()
        if batch.stage == "ended" and not ended_before:
            for field, good in (("output_file_id", True), ("error_file_id", False)):
                results = [(key, out) for key, out in batch.results() if _good(out) == good]
                if results or (self.azure and not good):  # Azure has an error file, even if empty.
                    content = json_lines(_line(batch, *result) for result in results)
                    batch.fields = batch.fields | {field: _keep(mock, content)}
        return self._show(batch)

    def _cancel(self, mock: Mock, request: Request) -> Reply:
        batch = mock.batch(request.name)
        require(batch.stage != "ended", "cannot cancel a batch that has ended", 409)
        batch.cancel()
        return self._show(batch)

    def _list(self, mock: Mock, request: Request) -> Reply:
        query = request.query("after", "limit", "api-version")
        limit = int(query.get("limit", 20))
        require(1 <= limit <= 100, "limit must be 1 to 100")
        batches, more = page(mock.record.batches.values(), query.get("after"), limit)
        ids = [batch.id for batch in batches] or [""]
        ends = {"first_id": ids[0] or None, "last_id": ids[-1] or None}
        return {"object": "list", "data": list(map(self._show, batches)), "has_more": more} | ends

    def _show(self, batch: Batch) -> Json:
        good = sum(map(_good, batch.outcomes.values()))
        counts = {"total": len(batch.items), "completed": good}
        counts["failed"] = len(batch.outcomes) - good
        shown: Json = {"id": batch.id, "object": "batch", "errors": None, "status": _status(batch)}
        shown |= {"created_at": int(batch.created_at.timestamp()), "request_counts": counts}
        shown |= {"output_file_id": None, "error_file_id": None, "metadata": None} | batch.fields
        shown.pop("output_expires_after", None)
        if batch.ended_at:
            shown[f"{shown['status']}_at"] = int(batch.ended_at.timestamp())
        checked(shown, types.Batch)
        if self.azure:  # Its null counts do not fit the SDK's type.
            shown["request_counts"] = dict.fromkeys(counts)
            shown["endpoint"] = shown["endpoint"].removeprefix("/v1")
        return shown


def _status(batch: Batch) -> str:
    if batch.stage == "ended":
        return batch.stopped or "completed"
    if batch.stopped == "cancelled":
        return "cancelling"
    if batch.stage == "queued":
        return "validating"
    return "in_progress" if batch.unfinished else "finalizing"


def _good(outcome: Outcome | None) -> bool:
    return outcome is not None and outcome[0] == 200


def _line(batch: Batch, key: str, outcome: Outcome | None) -> Json:
    line: Json = {"id": new_id("batch_req_"), "custom_id": key, "response": None, "error": None}
    if outcome is None:
        return line | {"error": {"code": f"batch_{batch.stopped}", "message": "It was not run."}}
    status, body = outcome
    if body.get("object") in ("chat.completion", "response"):
        body = body | {"service_tier": "default"}  # Nothing in a result says that it costs half.
    return line | {"response": {"status_code": status, "request_id": new_id(""), "body": body}}


def _keep(mock: Mock, content: bytes) -> str:
    mock.record.files[name := new_id("file-")] = content
    return name


def _content(mock: Mock, name: str) -> bytes:
    require(name in mock.record.files, f"no such file: {name}", 404)
    return mock.record.files[name]


def _file(mock: Mock, name: str) -> Json:
    content = _content(mock, name)
    purpose = "batch" if b'"method"' in content.partition(b"\n")[0] else "batch_output"
    file = {"id": name, "object": "file", "bytes": len(content), "created_at": 1}
    rest = {"filename": f"{name}.jsonl", "purpose": purpose, "status": "processed"}
    return checked(file | rest, types.FileObject)


def _delete(mock: Mock, request: Request) -> Reply:
    _content(mock, request.name)
    del mock.record.files[request.name]
    return checked({"id": request.name, "object": "file", "deleted": True}, types.FileDeleted)
