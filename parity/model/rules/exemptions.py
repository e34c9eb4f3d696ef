"""Tracks what the script served that no real provider would, such as an empty reply or a repeated call id.

An agent that sends such a thing back in its history is not at fault, so the rule against it is lifted.
"""

from collections import Counter

from parity.base import jsontext
from parity.model.reply import Compaction, ProviderItem, Reply
from parity.scenario.reply_edits import Edit


class Exemptions:
    def __init__(self) -> None:
        # A body that parity did not write itself may have held anything, so it lifts every such rule.
        self.raw_was_served = False
        self._call_ids: Counter[str] = Counter()
        self._served_empty_reply = False
        self._served_blank_text_beside_calls = False
        self._served_non_object_arguments = False
        self._served_pause = False
        self._served_provider_item = False

    def add_reply(self, reply: Reply) -> None:
        if reply.finish in ("pause_turn", "compaction") or reply.parts_of(Compaction):
            self._served_pause = True
        if reply.parts_of(ProviderItem):
            self._served_provider_item = True
        for call in reply.calls:
            call_id = "" if reply.stream.omit_ids else call.id
            self._call_ids[call_id] += 1
            if not _is_json_object(call.args):
                self._served_non_object_arguments = True
        if not _has_blank_text(reply):
            return
        if not reply.calls:
            self._served_empty_reply = True
        elif reply.text is not None:
            self._served_blank_text_beside_calls = True

    def add_edits(self, edits: list[Edit]) -> None:
        """Count a reply that lost a field or an event as a raw one, since an agent cannot send those back."""
        if any(edit.omit or edit.set_null or edit.drop is not None for edit in edits):
            self.raw_was_served = True

    def allow_call_id(self, call_id: str, times: int = 1) -> bool:
        """Return whether the script served this id at least that many times."""
        return self.raw_was_served or self._call_ids[call_id] >= times

    def allow_blank_text(self, *, beside_calls: bool = False) -> bool:
        if self.raw_was_served:
            return True
        return self._served_blank_text_beside_calls if beside_calls else self._served_empty_reply

    def allow_any_reply(self) -> bool:
        """Return whether the model's own entries in a history may be anything, whatever the schema says."""
        return self.raw_was_served or self._served_provider_item

    def allow_continuing_reply(self) -> bool:
        """Return whether a reply was paused, so that a request may end with that reply."""
        return self.raw_was_served or self._served_pause

    def allow_non_object_arguments(self) -> bool:
        return self.raw_was_served or self._served_non_object_arguments


def _has_blank_text(reply: Reply) -> bool:
    if reply.text is None or reply.finish == "refusal":
        return True
    return any(not text.strip() for text in (reply.text, *reply.texts))


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(jsontext.loads(text), dict)
    except ValueError:
        return False
