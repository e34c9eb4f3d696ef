"""From requests that each repeat the whole conversation to a history that holds each message once."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from parity.base.align import align
from parity.model.conversation import Item
from parity.trace.model import Message, Request, ToolCall
from parity.trace.served import Served


@dataclass(frozen=True)
class _Held:
    """A message in the conversation as it now stands."""

    item: Item
    position: int
    call: int | None


@dataclass
class History:
    """Takes each request's conversation, already masked, and notes how it differs from the last."""

    requests: list[Request] = field(default_factory=list)
    _calls: list[Item] = field(default_factory=list)
    _results: dict[int, Item] = field(default_factory=dict)
    _held: list[_Held] = field(default_factory=list)
    # Each session is a conversation of its own. These are the ones that are waiting.
    _parked: dict[str | None, list[_Held]] = field(default_factory=dict)
    _positions: int = 0

    def add(
        self,
        items: list[Item] | None,
        *,
        turn: int,
        served: Served,
        waited: bool | None,
        empty_replies: int = 0,
        session: str | None = None,
    ) -> None:
        """`items` is None for a request that could not be read."""
        if self.requests and (last := self.requests[-1].session) != session:
            self._parked[last], self._held = self._held, self._parked.pop(session, [])
        dropped, added = ([], []) if items is None else self._update(items, turn)
        self.requests.append(
            Request(
                turn=turn,
                served=served,
                waited=waited,
                dropped=dropped,
                added=added,
                empty_replies=empty_replies,
                session=session,
            )
        )

    @property
    def tool_calls(self) -> list[ToolCall]:
        calls = []
        for index, call in enumerate(self._calls):
            result = self._results.get(index)
            flag, text = (result.is_error, result.text) if result else (None, None)
            calls.append(ToolCall(name=call.name, args=call.text, is_error=flag, result=text))
        return calls

    @property
    def message_count(self) -> int:
        """Reasoning, text and calls in a row are one message, as they were one reply."""
        roles = [held.item.kind if held.item.kind in ("user", "result") else "reply" for held in self._held]
        return sum(
            role != "reply" or roles[index - 1 : index] != ["reply"] for index, role in enumerate(roles)
        )

    def _update(self, items: list[Item], turn: int) -> tuple[list[int], list[Message]]:
        old_items = [held.item for held in self._held]
        # Some agents mint new ids for old calls on resume, so a longer history is also read without ids.
        stages = (True, False) if len(items) > len(old_items) else (True,)
        pairs = align(*((_keys(old_items, with_ids=ids), _keys(items, with_ids=ids)) for ids in stages))
        gone = [self._held[old] for old, new in pairs if new is None and old is not None]
        kept = {new: self._held[old] for old, new in pairs if old is not None and new is not None}
        same_turn = bool(self.requests) and self.requests[-1].turn == turn
        rewritable = {held.call for held in gone if held.item.kind == "call" and same_turn}
        present = {held.call for held in kept.values() if held.item.kind == "call"}
        conversation: list[_Held] = []
        added = []
        # Calls by id, oldest first, until their result comes. An id can be repeated.
        unanswered: dict[str, list[int | None]] = {}
        ids: Counter[str] = Counter()
        still_to_come = len(kept)
        for index, item in enumerate(items):
            held = kept.get(index)
            call = held.call if held else None
            if item.kind == "call":
                call = call if held else self._identify(item, present, rewritable)
                present.add(call)
                unanswered.setdefault(item.call_id, []).append(call)
                ids[item.call_id] += 1
            elif item.kind == "result" and unanswered.get(item.call_id):
                call = unanswered[item.call_id].pop(0)
            if held:
                still_to_come -= 1
            else:
                added.append(self._message(item, call, ids[item.call_id] > 1, still_to_come))
                held = _Held(item, self._positions, call)
                self._positions += 1
            conversation.append(replace(held, item=item) if held.item is not item else held)
        self._held = conversation
        return sorted(held.position for held in gone), added

    def _identify(self, item: Item, present: set[int | None], rewritable: set[int | None]) -> int:
        """The index of a call that has come back, perhaps rewritten, or else of a new one."""
        if len(present) < len(self._calls):
            for index, known in enumerate(self._calls):
                if (
                    index not in present
                    and known.call_id == item.call_id
                    and (known == item or index in rewritable)
                ):
                    return index
        self._calls.append(item)
        return len(self._calls) - 1

    def _message(self, item: Item, call: int | None, repeated: bool, before: int) -> Message:
        assert item.kind != "system"
        text: str | None = item.text
        flaw: str | None = item.flaw
        if item.kind == "call" and call is not None:
            first = self._calls[call]
            text = None if (first.name, first.text) == (item.name, item.text) else f"{item.name} {item.text}"
            flaw = flaw or ("empty id" if not item.call_id else "repeated id" if repeated else None)
        elif item.kind == "result" and call is not None:
            first = self._results.setdefault(call, item)
            text = None if first.text == item.text else item.text
            flaw = "error flag changed" if first.is_error != item.is_error else None
        return Message(
            role=item.kind,
            text=text,
            call=call,
            flaw=flaw,
            before=before,
            name=item.author or None,
            phase=item.phase or None,
        )


def _keys(items: list[Item], *, with_ids: bool) -> list[Hashable]:
    owners: dict[str, Hashable] = {}
    keys: list[Hashable] = []
    for item in items:
        if item.kind == "call":
            owners[item.call_id] = item.name, item.text
        owner = owners.get(item.call_id) if item.kind == "result" else None
        keys.append(
            (item.kind, item.text, item.name, item.is_error, item.flaw, owner, with_ids and item.call_id)
        )
    return keys
