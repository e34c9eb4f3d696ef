"""Which tools could be called at each step of a run, in an app whose agents offer different ones."""

from parity.generate.pair import Pair
from parity.generate.seen_requests import SeenRequest, seen_turns
from parity.generate.toolbox import Toolbox
from parity.trace.model import Trace


class Toolboxes:
    """Gives one and the same toolbox for all requests that offer the same tools."""

    def __init__(self, pair: Pair, main: Toolbox, main_tools: frozenset[str]) -> None:
        self._pair = pair
        self._by_tools = {main_tools: main}

    def in_run(self, trace: Trace) -> list[list[Toolbox]]:
        """Return one for each turn and step, or none if the tools never changed."""
        if not any(setting.facet == "tool_schemas" for setting in trace.later_settings):
            return []
        return [[self._of(request) for request in turn.main] for turn in seen_turns(trace)]

    def _of(self, request: SeenRequest) -> Toolbox:
        names = frozenset(request.tools)
        if names not in self._by_tools:
            self._by_tools[names] = self._pair.toolbox(self._pair.offers(request.tools), request.output)
        return self._by_tools[names]
