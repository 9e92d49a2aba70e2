"""The life of a batch at a provider, in no provider's format. Polls move it on, not time."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal

from mocks.model import Json, Trouble, require

Outcome = tuple[int, Json]  # the status and body that a direct call would have had
Items = dict[str, Callable[[], Outcome]]

_UNFINISHED = 102


class Unfinished(Trouble):
    """A script raises this to leave an item waiting until its batch is cancelled or expires."""

    def __init__(self) -> None:
        super().__init__("not yet", _UNFINISHED)


@dataclass
class Batch:
    id: str
    items: Items
    fields: Json = field(default_factory=dict)  # what its provider has to remember besides
    stage: Literal["queued", "running", "worked", "ended"] = "queued"
    stopped: Literal["cancelled", "expired"] | None = None
    deleted: bool = False
    outcomes: dict[str, Outcome] = field(default_factory=dict)
    created_at: datetime = field(default_factory=lambda: datetime.now(UTC))
    ended_at: datetime | None = None

    @property
    def unfinished(self) -> int:
        return len(self.items) - len(self.outcomes)

    def poll(self) -> None:
        if self.stage == "queued":
            self.stage = "running"
        elif self.stage == "running":
            outcomes = {} if self.stopped else {key: run() for key, run in self.items.items()}
            self.outcomes = {key: out for key, out in outcomes.items() if out[0] != _UNFINISHED}
            self.stage = "worked"
        elif self.stage == "worked" and (self.stopped or not self.unfinished):
            self.stage, self.ended_at = "ended", datetime.now(UTC)

    def cancel(self) -> None:
        if self.stage != "ended":
            self.stopped = self.stopped or "cancelled"

    def results(self) -> Iterator[tuple[str, Outcome | None]]:
        """Backwards, so that matching them by position fails."""
        return ((key, self.outcomes.get(key)) for key in reversed(self.items))


def keyed(pairs: Sequence[tuple[str, Callable[[], Outcome]]], most: int) -> Items:
    require(0 < len(pairs) <= most, f"a batch holds 1 to {most} requests")
    require(len(dict(pairs)) == len(pairs), "the ids of a batch must be unique")
    return dict(pairs)


def page(batches: Iterable[Batch], after: str | None, limit: int) -> tuple[list[Batch], bool]:
    """The newest first, and whether there are more."""
    kept = [batch for batch in batches if not batch.deleted][::-1]
    ids = [batch.id for batch in kept]
    require(after is None or after in ids, "no such batch to page from")
    rest = kept[ids.index(after) + 1 :] if after else kept
    return rest[:limit], len(rest) > limit


def rfc3339(time: datetime | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ") if time else None


def json_lines(lines: Iterable[Json]) -> bytes:
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()
