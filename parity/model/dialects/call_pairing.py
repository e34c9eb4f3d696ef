"""Ties tool results to their calls, in the dialects where call ids are optional."""

from typing import NamedTuple

from parity.model.conversation import Item
from parity.model.reply import nth_call_id


class _OpenCall(NamedTuple):
    """A call that awaits its result."""

    item: Item
    # False where the agent sent no id, so that the item's id is made up.
    has_id: bool

    def is_answered_by(self, call_id: str, name: str) -> bool:
        if call_id and self.has_id:
            return self.item.call_id == call_id
        return name in ("", self.item.name)


class CallPairing:
    """Makes the items for one request's calls and results, which it must be given in order."""

    def __init__(self) -> None:
        self._call_count = 0
        self._open_calls: list[_OpenCall] = []
        self._round_is_over = False

    def add_call(self, call_id: str, name: str, args: str) -> Item:
        if self._round_is_over:
            # A call that the last round left unanswered must not take the results of this round.
            self._open_calls = []
            self._round_is_over = False
        self._call_count += 1
        item = Item("call", args, call_id=call_id or nth_call_id(self._call_count), name=name)
        self._open_calls.append(_OpenCall(item, has_id=bool(call_id)))
        return item

    def end_round(self) -> None:
        """Mark a user's message. The calls before it belong to an earlier round than the calls after it."""
        self._round_is_over = True

    def add_result(self, call_id: str, name: str, text: str, is_error: bool | None = None) -> Item:
        self._round_is_over = True
        return Item("result", text, call_id=self._close_call(call_id, name), name=name, is_error=is_error)

    def _close_call(self, call_id: str, name: str) -> str:
        """Return the id of the first open call that a result answers, and mark that call as answered."""
        for index, call in enumerate(self._open_calls):
            if call.is_answered_by(call_id, name):
                del self._open_calls[index]
                return call.item.call_id
        return call_id or f"unpaired:{name}"
