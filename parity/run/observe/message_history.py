"""From requests that each repeat the whole conversation to a history that holds each message once."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace

from parity.base import Json
from parity.base.align import align
from parity.model.conversation import Item
from parity.trace.model import Message, Request, ToolCall
from parity.trace.reply_labels import ReplyLabel


@dataclass(frozen=True)
class _Entry:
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
    _conversation: list[_Entry] = field(default_factory=list)
    # Each session is a conversation of its own. These are the sessions other than the latest.
    _other_sessions: dict[str | None, list[_Entry]] = field(default_factory=dict)
    _next_position: int = 0

    def add(
        self,
        items: list[Item] | None,
        *,
        turn: int,
        served: ReplyLabel,
        waited: bool | None,
        empty_replies: int = 0,
        session: str | None = None,
        instruction_layout: list[dict[str, Json]] | None = None,
    ) -> None:
        """`items` is None for a request that could not be read."""
        if self.requests and self.requests[-1].session != session:
            self._other_sessions[self.requests[-1].session] = self._conversation
            self._conversation = self._other_sessions.pop(session, [])
        dropped: list[int] = []
        added: list[Message] = []
        before = self._conversation
        if items is not None:
            dropped, added = self._update(items, turn)
        self.requests.append(
            Request(
                turn=turn,
                served=served,
                waited=waited,
                dropped=dropped,
                added=added,
                empty_replies=empty_replies,
                session=session,
                instruction_layout=instruction_layout,
                relabelled=_relabelled(before, self._conversation),
            )
        )

    @property
    def tool_calls(self) -> list[ToolCall]:
        calls = []
        for index, call in enumerate(self._calls):
            result = self._results.get(index)
            is_error = result.is_error if result else None
            text = result.text if result else None
            calls.append(ToolCall(name=call.name, args=call.text, is_error=is_error, result=text))
        return calls

    @property
    def message_count(self) -> int:
        """The number of messages. Reasoning, text and calls in a row count once, as they were one reply."""
        count = 0
        follows_reply = False
        for entry in self._conversation:
            is_reply = entry.item.kind not in ("user", "result")
            if not (is_reply and follows_reply):
                count += 1
            follows_reply = is_reply
        return count

    def _update(self, items: list[Item], turn: int) -> tuple[list[int], list[Message]]:
        """Make `items` the conversation. Return the positions that it dropped, and the messages it added."""
        old_items = [entry.item for entry in self._conversation]
        passes = [(_alignment_keys(old_items, with_ids=True), _alignment_keys(items, with_ids=True))]
        if len(items) > len(old_items):
            # Some agents mint new ids for old calls on resume, so a longer history is also read without ids.
            passes.append(
                (_alignment_keys(old_items, with_ids=False), _alignment_keys(items, with_ids=False))
            )
        pairs = align(*passes)
        gone = [self._conversation[old] for old, new in pairs if new is None and old is not None]
        kept = {new: self._conversation[old] for old, new in pairs if old is not None and new is not None}
        same_turn = bool(self.requests) and self.requests[-1].turn == turn
        rewritable = {entry.call for entry in gone if entry.item.kind == "call" and same_turn}
        present = {entry.call for entry in kept.values() if entry.item.kind == "call"}
        conversation: list[_Entry] = []
        added = []
        # Calls by id, oldest first, until their result comes. An id can be repeated.
        unanswered: dict[str, list[int | None]] = {}
        id_counts: Counter[str] = Counter()
        still_to_come = len(kept)
        for index, item in enumerate(items):
            entry = kept.get(index)
            call = entry.call if entry else None
            if item.kind == "call":
                if not entry:
                    call = self._call_index(item, present, rewritable)
                present.add(call)
                unanswered.setdefault(item.call_id, []).append(call)
                id_counts[item.call_id] += 1
            elif item.kind == "result" and unanswered.get(item.call_id):
                call = unanswered[item.call_id].pop(0)
            if entry:
                still_to_come -= 1
            else:
                added.append(self._message(item, call, id_counts[item.call_id] > 1, still_to_come))
                entry = _Entry(item, self._next_position, call)
                self._next_position += 1
            conversation.append(replace(entry, item=item) if entry.item is not item else entry)
        self._conversation = conversation
        return sorted(entry.position for entry in gone), added

    def _call_index(self, item: Item, present: set[int | None], rewritable: set[int | None]) -> int:
        """Return the index of the call that has come back, perhaps rewritten, or else add a new one."""
        if len(present) < len(self._calls):
            for index, known in enumerate(self._calls):
                is_same_call = known.call_id == item.call_id and (known == item or index in rewritable)
                if index not in present and is_same_call:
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
            if not flaw and not item.call_id:
                flaw = "empty id"
            elif not flaw:
                flaw = "repeated id" if repeated else None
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
            extra=item.labels.get("extra", {}),
        )


def _relabelled(before: list[_Entry], after: list[_Entry]) -> dict[str, Json]:
    """Return, by position, the labels of each message that was kept and whose labels have changed."""
    old_items = {entry.position: entry.item for entry in before}
    changed = {}
    for entry in after:
        old = old_items.get(entry.position, entry.item)
        if old is not entry.item and old.labels != entry.item.labels:
            changed[str(entry.position)] = entry.item.labels
    return changed


def _alignment_keys(items: list[Item], *, with_ids: bool) -> list[Hashable]:
    """Return what identifies each item across requests. A result's key includes its call."""
    owners: dict[str, Hashable] = {}
    keys: list[Hashable] = []
    for item in items:
        if item.kind == "call":
            owners[item.call_id] = item.name, item.text
        owner = owners.get(item.call_id) if item.kind == "result" else None
        call_id = item.call_id if with_ids else None
        keys.append((item.kind, item.text, item.name, item.is_error, item.flaw, owner, call_id))
    return keys
