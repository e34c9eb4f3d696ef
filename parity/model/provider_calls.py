"""The record of what an agent asks of its model's provider beside replies, which is compared as a service.

It holds what the agent writes or deletes there, and its requests that `parity` cannot read or serve.
"""

from collections.abc import Collection
from dataclasses import fields

from parity.base import Json
from parity.model.conversation import Item
from parity.model.http_request import HttpRequest
from parity.model.request_bodies import body_as_fields, group_by_name

PROVIDER = "provider"
_MAX_PATH_LENGTH = 1000

# The turn, and what was sent.
_Call = tuple[int, dict[str, Json]]


class ProviderCalls:
    def __init__(self) -> None:
        self._calls: list[_Call] = []
        # By turn and path. A turn's changes to one object are one call, because their order counts and
        # their batching does not.
        self._changes: dict[tuple[int, str], list[Json]] = {}
        self._change_count = 0
        # The turn and the items of each request that asked for no output.
        self.warm_ups: list[tuple[int, list[Item]]] = []

    def __len__(self) -> int:
        return len(self._calls) + self._change_count + len(self.warm_ups)

    def add_request(self, turn: int, method: str, request: HttpRequest) -> None:
        """Record a request as it was sent."""
        sent: dict[str, Json] = {"method": method, "path": request.path[:_MAX_PATH_LENGTH]}
        if request.query_pairs:
            sent["query"] = group_by_name(request.query_pairs)
        if request.data:
            sent |= body_as_fields(request.headers.get("content-type", ""), request.data)
        self._calls.append((turn, sent))

    def add_change(self, turn: int, path: str, change: Json) -> None:
        """Record a change to the stored object at `path`."""
        if (turn, path) not in self._changes:
            self._changes[turn, path] = []
            self._calls.append((turn, {"path": path, "changes": self._changes[turn, path]}))
        self._changes[turn, path].append(change)
        self._change_count += 1

    def listed(self, compared: Collection[Item]) -> list[_Call]:
        """Return the calls. A warm-up is one only if it holds items that are not `compared` elsewhere."""
        calls = list(self._calls)
        for turn, items in self.warm_ups:
            unused = [item_as_fields(item) for item in items if item not in compared]
            if unused:
                calls.append((turn, {"path": "/responses", "warm_up": unused}))
        return calls


def item_as_fields(item: Item) -> dict[str, Json]:
    """Return what an item says, without how it was spelled and without the fields that are empty."""
    names = [each.name for each in fields(item) if each.name not in ("parts", "spelling")]
    values = {name: getattr(item, name) for name in names}
    return {name: value for name, value in values.items() if value}
