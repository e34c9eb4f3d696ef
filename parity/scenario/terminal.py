"""What a person does at an agent's terminal."""

import re
from collections.abc import Sequence
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from parity.base import jsontext
from parity.base.errors import suggestion
from parity.base.userfile import Strict
from parity.screen.cells import MAX_COLUMNS, MAX_ROWS

_MOVES = ["Up", "Down", "Left", "Right", "Home", "End", "PageUp", "PageDown", "Insert", "Delete"]
_MOVES += [f"F{number}" for number in range(1, 13)]
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
# What every terminal can send. There is no classic code for C-Enter, say, and tmux would type that name.
KEYS = frozenset(
    [
        *("Enter", "Escape", "Tab", "S-Tab", "Space", "Backspace"),
        *(modifier + key for modifier in ("", "C-", "M-", "S-") for key in _MOVES),
        *(f"C-{key}" for key in [*_LETTERS, *"\\]^_", "Space"]),
        *(f"M-{key}" for key in [*_LETTERS, *"0123456789", "Enter", "Backspace"]),
    ]
)
# A real keyboard has these too, so they serve in Kitty and on a page.
ALL_KEYS = KEYS | {
    modifiers + key
    for modifiers in ("C-", "M-", "S-", "C-M-", "C-S-", "M-S-")
    for key in [*_MOVES, *_LETTERS, *"0123456789", "Enter", "Escape", "Tab", "Space", "Backspace"]
    # The system keeps these for itself.
    if not re.fullmatch(r"C-M-(F\d+|Backspace)", modifiers + key)
}
_OTHER_NAMES = {"esc": "Escape", "return": "Enter", "btab": "S-Tab", "bspace": "Backspace"}
_MIN_COLUMNS, _MIN_ROWS = 10, 2


class Action(Strict):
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
    def _text(cls, value: Any) -> Any:
        if isinstance(value, str) and jsontext.SURROGATE.search(value):
            raise ValueError("it holds a lone surrogate, which cannot be typed or shown")
        return str(value) if isinstance(value, int) and not isinstance(value, bool) else value

    @field_validator("wait")
    @classmethod
    def _can_be_seen(cls, text: str | None) -> str | None:
        if text is not None and not text.strip():
            raise ValueError("give the text to wait for")
        return text

    @field_validator("press")
    @classmethod
    def _known_key(cls, key: str | None) -> str | None:
        if key is None or key in ALL_KEYS or len(key) == 1:
            return key
        raise ValueError(f'unknown key "{key}". {_nearest_key(key)}')

    @field_validator("resize")
    @classmethod
    def _within_bounds(cls, size: list[int] | None) -> list[int] | None:
        if size is None or (
            len(size) == 2 and _MIN_COLUMNS <= size[0] <= MAX_COLUMNS and _MIN_ROWS <= size[1] <= MAX_ROWS
        ):
            return size
        raise ValueError(
            f"expected [COLUMNS, ROWS], from [{_MIN_COLUMNS}, {_MIN_ROWS}] to [{MAX_COLUMNS}, {MAX_ROWS}]"
        )

    @field_validator("capture")
    @classmethod
    def _fits_in_a_path(cls, name: str | None) -> str | None:
        if name is not None and not re.fullmatch(r"\w[\w-]{0,63}", name):
            raise ValueError('a name is up to 64 letters, digits, "-" and "_"')
        return name

    @model_validator(mode="after")
    def _one_thing(self) -> Self:
        if sum(value is not None for value in vars(self).values()) != 1:
            *most, last = (f'"{name}"' for name in type(self).model_fields)
            raise ValueError(f"give exactly one of {', '.join(most)} and {last}, with a value")
        return self

    def __str__(self) -> str:
        return next(
            f"{key} {jsontext.dumps(value)}" for key, value in vars(self).items() if value is not None
        )


def check_actions(actions: Sequence[Action]) -> Sequence[Action]:
    names = [action.capture for action in actions if action.capture]
    if not names:
        raise ValueError("no screen is captured, so none could be compared. Add {capture: NAME}")
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f'two captures are named "{repeated[0]}"')
    return actions


def typed_lines(actions: Sequence[Action]) -> list[str]:
    """What is typed between two keys or clicks. Some of it will be prompts, and some answers to menus."""
    lines = [""]
    for action in actions:
        if action.press == "S-Enter":
            lines[-1] += "\n"
        elif not (action.type or action.wait or action.capture or action.resize):
            lines.append("")
        lines[-1] += action.type or ""
    return [line.strip() for line in lines if line.strip()]


def key_parts(key: str) -> list[str]:
    """`C-S-Enter` as C, S and Enter."""
    return re.split(r"(?<=[CMS])-", key)


def _nearest_key(key: str) -> str:
    spelled = key.lower()
    for word, short in (("ctrl|control", "c"), ("alt|meta", "m"), ("shift", "s")):
        spelled = re.sub(rf"\b(?:{word})[-+]", f"{short}-", spelled)
    if name := ({each.lower(): each for each in ALL_KEYS} | _OTHER_NAMES).get(spelled):
        return f'Did you mean "{name}"?'
    return suggestion(key.title(), (each for each in KEYS if not re.match(r".-|F\d", each)))
