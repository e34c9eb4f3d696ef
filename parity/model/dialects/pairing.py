"""Ties results to calls in dialects where ids are optional."""

from parity.model.conversation import Item
from parity.model.reply import nth_call_id


class Pairing:
    """Is given one request's calls and results, in order."""

    def __init__(self) -> None:
        self._calls = 0
        # Each call that awaits its result, and whether the agent sent its id.
        self._open: list[tuple[Item, bool]] = []
        self._answering = False

    def call(self, call_id: str, name: str, args: str) -> Item:
        if self._answering:
            # A new round. A call that the last one left unanswered must not take this one's results.
            self._open, self._answering = [], False
        self._calls += 1
        item = Item("call", args, call_id=call_id or nth_call_id(self._calls), name=name)
        self._open.append((item, bool(call_id)))
        return item

    def end_round(self) -> None:
        """Told of a user's message: the calls before it belong to an earlier round than those after it."""
        self._answering = True

    def result(self, call_id: str, name: str, text: str, is_error: bool | None = None) -> Item:
        self._answering = True
        return Item("result", text, call_id=self._take(call_id, name), is_error=is_error)

    def _take(self, call_id: str, name: str) -> str:
        for index, (call, has_id) in enumerate(self._open):
            if call.call_id == call_id if call_id and has_id else name in ("", call.name):
                return self._open.pop(index)[0].call_id
        return call_id or f"unpaired:{name}"
