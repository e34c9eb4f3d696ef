"""The label with which a trace says how the model answered a request."""

import re
from typing import Self

from parity.base.validation import StrSubclass

_NOTHING_TO_TAKE = "nothing to take for "


class ReplyLabel(StrSubclass):
    """One of the constants below, or a label that a class method builds, such as `status 429`."""

    @classmethod
    def status(cls, code: int) -> Self:
        return cls(f"status {code}")

    @classmethod
    def refused(cls, why: str) -> Self:
        return cls(f"refused: {why[:1000]}")

    @classmethod
    def lacking(cls, name: str) -> Self:
        """Return the label for a step whose `take` found no value for `name`."""
        return cls(f"{_NOTHING_TO_TAKE}{name}")

    @property
    def lacked(self) -> str | None:
        """The name for which the step's `take` found no value, if that is what the label says."""
        return self.removeprefix(_NOTHING_TO_TAKE) if self.startswith(_NOTHING_TO_TAKE) else None

    @property
    def is_refusal(self) -> bool:
        return self.startswith("refused")

    @property
    def is_answer(self) -> bool:
        return self in (REPLY, RAW)

    @property
    def in_words(self) -> str:
        """The label as a report words it."""
        words = {
            REPLY: "a reply",
            CUT: "a cut reply",
            RAW: "a raw reply",
            INTERRUPT: "an interrupt",
            OVERRUN: "the end of the script",
        }
        if self in words:
            return words[self]
        return re.sub("^status ", "HTTP ", self)


REPLY = ReplyLabel("reply")
CUT = ReplyLabel("cut")
RAW = ReplyLabel("raw")
INTERRUPT = ReplyLabel("interrupt")
# The request came after the script had ended.
OVERRUN = ReplyLabel("overrun")
# The one request of a trace that holds a whole logged conversation.
LOGGED = ReplyLabel("logged")
