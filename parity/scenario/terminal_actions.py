"""The actions of a terminal scenario, and the names of the keys that they can press."""

import re
from collections.abc import Sequence
from itertools import product
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from parity.base import jsontext
from parity.base.errors import suggestion
from parity.base.validation import StrictModel
from parity.screen.cells import MAX_COLUMNS, MAX_ROWS

_FUNCTION_KEYS = [f"F{number}" for number in range(1, 13)]
_SPECIAL_KEYS = ["Up", "Down", "Left", "Right", "Home", "End", "PageUp", "PageDown", "Insert", "Delete"]
_SPECIAL_KEYS += _FUNCTION_KEYS
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_DIGITS = "0123456789"
_TYPING_KEYS = ["Enter", "Escape", "Tab", "Space", "Backspace"]


def _combine(modifiers: Sequence[str], keys: Sequence[str]) -> set[str]:
    return {modifier + key for modifier, key in product(modifiers, keys)}


# The keys that every terminal can send. C-Enter, say, has no classic code, and tmux would type that name.
KEYS = frozenset(
    {*_TYPING_KEYS, "S-Tab"}
    | _combine(["", "C-", "M-", "S-"], _SPECIAL_KEYS)
    | _combine(["C-"], [*_LETTERS, *"\\]^_", "Space"])
    | _combine(["M-"], [*_LETTERS, *_DIGITS, "Enter", "Backspace"])
)
_KEYBOARD_COMBINATIONS = _combine(
    ["C-", "M-", "S-", "C-M-", "C-S-", "M-S-"], [*_SPECIAL_KEYS, *_LETTERS, *_DIGITS, *_TYPING_KEYS]
)
# The operating system keeps these for itself.
_RESERVED_COMBINATIONS = _combine(["C-M-"], [*_FUNCTION_KEYS, "Backspace"])
# The keys that a real keyboard can send, which serve in Kitty and on a page.
ALL_KEYS = KEYS | (_KEYBOARD_COMBINATIONS - _RESERVED_COMBINATIONS)
_KEY_ALIASES = {"esc": "Escape", "return": "Enter", "btab": "S-Tab", "bspace": "Backspace"}
_MIN_COLUMNS = 10
_MIN_ROWS = 2


class Action(StrictModel):
    wait: str | None = None
    """Waits until this text shows."""
    type: str | None = Field(default=None, min_length=1)
    """Types this text."""
    press: str | None = None
    """Presses one character or a named key, such as `Enter` or `C-c`."""
    resize: list[int] | None = None
    """Sets the columns and rows of a terminal, or the width and height of a page in pixels."""
    capture: str | None = None
    """Keeps what shows under this name, once it is still."""

    @field_validator("wait", "type", "press", "capture", mode="before")
    @classmethod
    def _coerce_text(cls, value: Any) -> Any:
        if isinstance(value, str) and jsontext.SURROGATE.search(value):
            raise ValueError("it holds a lone surrogate, which cannot be typed or shown")
        if isinstance(value, int) and not isinstance(value, bool):
            return str(value)
        return value

    @field_validator("wait")
    @classmethod
    def _check_wait(cls, text: str | None) -> str | None:
        if text is not None and not text.strip():
            raise ValueError("give the text to wait for")
        return text

    @field_validator("press")
    @classmethod
    def _check_key(cls, key: str | None) -> str | None:
        if key is None or key in ALL_KEYS or len(key) == 1:
            return key
        raise ValueError(f'unknown key "{key}". {_suggest_key(key)}')

    @field_validator("resize")
    @classmethod
    def _check_size(cls, size: list[int] | None) -> list[int] | None:
        match size:
            case None:
                return size
            case [columns, rows] if _MIN_COLUMNS <= columns <= MAX_COLUMNS and _MIN_ROWS <= rows <= MAX_ROWS:
                return size
        raise ValueError(
            f"expected [COLUMNS, ROWS], from [{_MIN_COLUMNS}, {_MIN_ROWS}] to [{MAX_COLUMNS}, {MAX_ROWS}]"
        )

    @field_validator("capture")
    @classmethod
    def _check_capture_name(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise ValueError('a name is up to 64 letters, digits, "-" and "_"')
        return name

    @model_validator(mode="after")
    def _check_exactly_one_key(self) -> Self:
        if len(self._given_keys()) != 1:
            *others, last = [f'"{name}"' for name in type(self).model_fields]
            raise ValueError(f"give exactly one of {', '.join(others)} and {last}, with a value")
        return self

    def _given_keys(self) -> list[str]:
        return [key for key, value in vars(self).items() if value is not None]

    def __str__(self) -> str:
        key = self._given_keys()[0]
        return f"{key} {jsontext.dumps(getattr(self, key))}"


def check_actions(actions: Sequence[Action]) -> Sequence[Action]:
    names = [action.capture for action in actions if action.capture]
    if not names:
        raise ValueError("no screen is captured, so none could be compared. Add {capture: NAME}")
    for name in names:
        if names.count(name) > 1:
            raise ValueError(f'two captures are named "{name}"')
    return actions


def typed_lines(actions: Sequence[Action]) -> list[str]:
    """Return the texts that are typed between key presses or clicks: prompts, and answers to menus."""
    lines = [""]
    for action in actions:
        if action.type:
            lines[-1] += action.type
        elif action.press == "S-Enter":
            lines[-1] += "\n"
        elif not (action.wait or action.capture or action.resize):
            lines.append("")
    return [line.strip() for line in lines if line.strip()]


def key_parts(key: str) -> list[str]:
    """Split a key into its modifiers and its name: `C-S-Enter` gives C, S and Enter."""
    return re.split(r"(?<=[CMS])-", key)


def _suggest_key(key: str) -> str:
    spelled = key.lower()
    for word, short in (("ctrl|control", "c"), ("alt|meta", "m"), ("shift", "s")):
        spelled = re.sub(rf"\b(?:{word})[-+]", f"{short}-", spelled)
    by_spelling = {name.lower(): name for name in ALL_KEYS} | _KEY_ALIASES
    if spelled in by_spelling:
        return f'Did you mean "{by_spelling[spelled]}"?'
    # Keys with a modifier and function keys would crowd out the rest.
    simple_keys = [name for name in KEYS if not re.match(r".-|F\d", name)]
    return suggestion(key.title(), simple_keys)
