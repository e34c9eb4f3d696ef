"""A step's `edits`: changes to the events and fields of its reply, as they go on the wire."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from parity.base import jsontext, yamltext
from parity.base.validation import StrictModel, to_plain_data

Spelling = Literal["byte_order_mark", "multiline_data", "name_last"]
_ACTIONS = ("omit", "set_null", "delay", "drop", "insert", "attach", "spell")
_DATA_LINE = re.compile(r"data(?::(.*))?")
# Data that cannot hold a call, which would escape the checks on what an agent is made to run.
_EMPTY_DATA = re.compile(r'[^{]*|\s*\{\s*("type"\s*:\s*"[\w.-]*"\s*)?\}\s*')


def _check_place(value: Any) -> Any:
    """Refuse a wrong value with one error, where pydantic would report one for each type."""
    value = yamltext.typed(value)
    is_number = type(value) is int and value != 0
    is_name = isinstance(value, str) and bool(value)
    if not (is_number or is_name):
        raise ValueError("expected an event's name, or its number, counted from 1 or back from -1")
    return value


def _check_field(path: str) -> str:
    if not re.fullmatch(r"\w+(\.\w+)*", path, re.ASCII):
        raise ValueError(f'{path!a} names no field. Join keys with dots, and skip lists, as in "delta.role"')
    return path


EventPlace = Annotated[int | str, BeforeValidator(_check_place)]
FieldPath = Annotated[str, AfterValidator(_check_field)]


def sse_lines(text: str) -> list[str]:
    """Split text at the line ends of SSE, which are fewer than those of `str.splitlines`."""
    return re.split(r"\r\n|\r|\n", text.removesuffix("\n"))


class Edit(StrictModel):
    """One change to a reply. It has one of the keys before `at`."""

    omit: FieldPath | None = None
    """Leaves this field out, at any depth. Keys are joined with dots, as in `delta.role`."""
    set_null: FieldPath | None = None
    """Sends this field as null."""
    delay: FieldPath | None = None
    """Moves this field from the first event that has it to the next that has a place for it."""
    drop: EventPlace | None = None
    """Leaves out the event with this number, or all with this name."""
    insert: str | None = None
    """Sends these lines of SSE as a block of their own before the event, as in `event: ping`."""
    attach: str | None = None
    """Adds these lines of SSE to the event's own block, as in `id: 7`."""
    spell: Spelling | None = None
    """`byte_order_mark` starts the stream with one. `multiline_data` spreads an event's JSON over several
    `data` lines, and `name_last` puts its `event` line after them."""
    at: EventPlace | None = None
    """Picks the events: a number, counted from 1 or back from -1, a name, or `start`, `middle` or `end`, as
    for a cut. Without it, `insert` goes into the middle, and any other edit applies throughout."""

    @model_validator(mode="after")
    def _check_action(self) -> Self:
        given = [key for key in _ACTIONS if getattr(self, key) is not None]
        if len(given) != 1:
            raise ValueError(f"give exactly one of: {', '.join(_ACTIONS)}")
        if self.at is not None and (self.drop is not None or self.spell == "byte_order_mark"):
            raise ValueError('"drop" and "spell: byte_order_mark" have their place. Leave "at" out')
        return self

    @model_validator(mode="after")
    def _check_lines(self) -> Self:
        text = self.insert or self.attach or ""
        if jsontext.SURROGATE.search(text):
            raise ValueError("SSE is UTF-8, which cannot hold a lone surrogate. Take it out")
        lines = sse_lines(text)
        matches = [_DATA_LINE.fullmatch(line.removeprefix("\ufeff")) for line in lines]
        data = [match[1] or "" for match in matches if match]
        if self.attach is not None and (data or "" in lines):
            raise ValueError('"attach" takes no data line and no empty line. Use "insert" for a new block')
        # Some clients read bare JSON between the blocks, so every line is checked.
        contents = [line.removeprefix("data:") for line in lines]
        if not all(map(_EMPTY_DATA.fullmatch, contents)):
            raise ValueError('added JSON may have only a "type". Say the rest with "parts", or use "raw"')
        return self

    def __str__(self) -> str:
        keys = [f"{key}: {jsontext.dumps(value)}" for key, value in to_plain_data(self).items()]
        return "{" + ", ".join(keys) + "}"
