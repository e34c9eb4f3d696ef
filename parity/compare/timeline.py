"""Placing findings in a run: in which request each shows, and what the model had served by then."""

import math
from collections.abc import Sequence
from functools import cached_property

from parity.compare.edits import REASONING_AS_TEXT
from parity.compare.facets.shared import Finding
from parity.compare.value_edits import fault_class
from parity.trace.model import Request, Trace

# In the order in which a value passes through them.
_SERVICE_FACETS = ("service_calls", "databases", "http_replies")


class Timeline:
    """Says in which request of the run a finding shows."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self.traces = traces
        self._requests: list[list[Request]] = [trace.requests or [] for trace in traces]
        self.request_counts = [len(requests) for requests in self._requests]
        self._request_of_call: list[dict[int | None, int]] = []
        for requests in self._requests:
            firsts: dict[int | None, int] = {}
            for index, request in enumerate(requests):
                for message in request.added:
                    firsts.setdefault(message.call, index)
            self._request_of_call.append(firsts)

    def position(self, finding: Finding) -> tuple[float, int]:
        """Return the request, and a rank within it. What shows only after the run comes last."""
        parts = finding.path.parts
        if finding.facet == "settle_phase" and parts[0] != "expect":
            return min(self._requests_through(finding.path.item("turns"))) - 0.5, 0
        if finding.facet in ("final_text", "exit_code") and parts[0] != "expect":
            return max(self._requests_through(finding.path.item("turns"))) - 0.5, len(_SERVICE_FACETS) + 1
        if parts == ("requests",):
            return self._first_unpaired_request(), 2
        if parts[0] == "requests" and isinstance(parts[1], int):
            # These say why the request's messages differ, so they come ahead of those.
            is_reason = (
                parts[-1] in ("dropped", "served", "flaw") or finding.edits[0].words == REASONING_AS_TEXT
            )
            return parts[1], 0 if is_reason else 3
        call = finding.path.item("tool_calls")
        if isinstance(call, int | range):
            is_candidates = finding.kind == "extra" and len(parts) == 2
            index = call.start if isinstance(call, range) else call
            return self._request_of_call[is_candidates].get(index, 0), 1
        if parts[0] == "conversations":
            return 0, 0
        if finding.facet in _SERVICE_FACETS:
            return max(self.request_counts) - 0.5, _SERVICE_FACETS.index(finding.facet) + 1
        return math.inf, 0 if finding.kind == "changed" else 1

    @cached_property
    def has_parallel_calls(self) -> bool:
        return any(sum(each.role == "call" for each in request.added) > 1 for request in self._requests[0])

    def begins_a_later_turn(self, finding: Finding) -> bool:
        index = int(self.position(finding)[0])
        requests = self._requests[0]
        return 0 < index < len(requests) and requests[index].turn != requests[index - 1].turn

    def fault_before(self, finding: Finding) -> str:
        """Return the class of the fault that the model served last before a finding, if it served one."""
        requests = self._requests[0][: math.ceil(self.position(finding)[0])]
        return fault_class(requests[-1].served) if requests else ""

    def _requests_through(self, turn: object) -> list[int]:
        """Return how many requests each side sent up to the end of a turn, or with no turn, of the run."""
        if not isinstance(turn, int):
            return self.request_counts
        return [sum(request.turn <= turn for request in requests) for requests in self._requests]

    def _first_unpaired_request(self) -> int:
        for index, (ours, theirs) in enumerate(zip(*self._requests, strict=False)):
            if ours.turn != theirs.turn:
                return index
        return min(self.request_counts)
