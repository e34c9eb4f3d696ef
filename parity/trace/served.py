"""How the model answered a request."""

import re
from typing import Self

from parity.base.userfile import Text

_LACKING = "nothing to take for "


class Served(Text):
    @classmethod
    def status(cls, code: int) -> Self:
        return cls(f"status {code}")

    @classmethod
    def refused(cls, why: str) -> Self:
        return cls(f"refused: {why[:1000]}")

    @classmethod
    def lacking(cls, name: str) -> Self:
        """The step's `take` found no value."""
        return cls(f"{_LACKING}{name}")

    @property
    def lacked(self) -> str | None:
        return self.removeprefix(_LACKING) if self.startswith(_LACKING) else None

    @property
    def is_refusal(self) -> bool:
        return self.startswith("refused")

    @property
    def is_answer(self) -> bool:
        return self in (REPLY, RAW)

    @property
    def in_words(self) -> str:
        words = {REPLY: "a reply", CUT: "a cut reply", RAW: "a raw reply", OVERRUN: "the end of the script"}
        return words.get(self) or re.sub("^status ", "HTTP ", self)


REPLY, CUT, RAW, INTERRUPT, OVERRUN = map(Served, ("reply", "cut", "raw", "interrupt", "overrun"))
# The one request of a trace that holds a whole logged conversation.
LOGGED = Served("logged")
