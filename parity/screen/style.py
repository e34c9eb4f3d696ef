"""The style of a cell, which has one spelling for all the escape codes that give the same look."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

_BASIC_COLOURS = ("black", "red", "green", "yellow", "blue", "magenta", "cyan", "white")
_BRIGHT_COLOURS = tuple(f"bright-{name}" for name in _BASIC_COLOURS)
# A theme decides what these look like, so none of them equals an RGB value.
NAMED_COLOURS = (*_BASIC_COLOURS, *_BRIGHT_COLOURS)
_UNDERLINES = ("", "single", "double", "curly", "dotted", "dashed")
_COLOUR_CODES = {38: "fg", 48: "bg", 58: "underline_colour"}
_COLOUR = re.compile("|".join(["#[0-9a-f]{6}", *NAMED_COLOURS]))


def _colour_changes(field: str, first_code: int, colours: Sequence[str]) -> dict[int, dict[str, Any]]:
    return {code: {field: colour} for code, colour in enumerate(colours, first_code)}


# For each code of the sequence `ESC [ ... m`, the fields of the style that it sets.
_CHANGES: dict[int, dict[str, Any]] = {
    1: {"bold": True},
    2: {"dim": True},
    3: {"italic": True},
    4: {"underline": "single"},
    5: {"blink": True},
    6: {"blink": True},
    7: {"reverse": True},
    8: {"hidden": True},
    9: {"strike": True},
    21: {"underline": "double"},
    22: {"bold": False, "dim": False},
    23: {"italic": False},
    24: {"underline": ""},
    25: {"blink": False},
    27: {"reverse": False},
    28: {"hidden": False},
    29: {"strike": False},
    **_colour_changes("fg", 30, _BASIC_COLOURS),
    39: {"fg": ""},
    **_colour_changes("bg", 40, _BASIC_COLOURS),
    49: {"bg": ""},
    53: {"overline": True},
    55: {"overline": False},
    59: {"underline_colour": ""},
    **_colour_changes("fg", 90, _BRIGHT_COLOURS),
    **_colour_changes("bg", 100, _BRIGHT_COLOURS),
}


class Style(NamedTuple):
    """How a cell is painted. A colour is a name, `#rrggbb`, or empty for the terminal's default."""

    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: str = ""
    strike: bool = False
    overline: bool = False
    blink: bool = False
    reverse: bool = False
    hidden: bool = False
    fg: str = ""
    bg: str = ""
    underline_colour: str = ""

    def __str__(self) -> str:
        words = []
        for name, value in self._asdict().items():
            if value is True:
                words.append(name)
            elif value:
                words.append(f"{name}={value}")
        return " ".join(words) or "plain"


PLAIN = Style()


@lru_cache(maxsize=4096)
def read_style(words: str) -> Style:
    """Parse the text that `str(style)` gives, or raise ValueError."""
    if words == "plain":
        return PLAIN
    fields: dict[str, Any] = {}
    for word in words.split():
        name, _, value = word.partition("=")
        if name in _COLOUR_CODES.values():
            is_valid = bool(_COLOUR.fullmatch(value))
        elif name == "underline":
            is_valid = value in _UNDERLINES[1:]
        else:
            is_valid = name in Style._fields and not value
        if not is_valid:
            raise ValueError(f'"{word}" is not a style')
        fields[name] = value or True
    return Style(**fields)


@lru_cache(maxsize=4096)
def as_drawn(style: Style, *, blank: bool) -> Style:
    """Return `style` without what cannot be seen in the cell. A `blank` cell shows no glyph."""
    if not style.underline:
        style = style._replace(underline_colour="")
    if style.reverse and style.fg and style.bg:
        style = style._replace(reverse=False, fg=style.bg, bg=style.fg)
    if not blank:
        return style
    if style.underline or style.strike or style.overline:
        return style._replace(bold=False, italic=False, hidden=False)
    if style.reverse:
        return Style(bg=style.fg) if style.fg else Style(reverse=True)
    return Style(bg=style.bg)


@lru_cache(maxsize=4096)
def restyled(style: Style, parameters: str) -> Style:
    """Return what `style` becomes after the sequence `ESC [ parameters m`."""
    groups = map(_read_group, parameters.split(";"))
    for code, *arguments in groups:
        if code == 0:
            style = PLAIN
        elif code == 4 and arguments and arguments[0] < len(_UNDERLINES):
            style = style._replace(underline=_UNDERLINES[arguments[0]])
        elif code in _COLOUR_CODES:
            colour = _read_colour(_colour_values(arguments, groups))
            if colour:
                change: dict[str, Any] = {_COLOUR_CODES[code]: colour}
                style = style._replace(**change)
        elif code in _CHANGES:
            style = style._replace(**_CHANGES[code])
    return style


def _read_group(group: str) -> list[int]:
    """Return a code and its arguments, which follow it after colons."""
    # tmux writes the code for an overline, 53, as if it were a kind of blinking.
    if group == "5:3":
        return [53]
    return [int(part[:9] or 0) for part in group.split(":")]


def _colour_values(arguments: list[int], later_groups: Iterator[list[int]]) -> Iterator[int]:
    """Return the numbers that follow a colour code: its own arguments, or else the groups after it."""
    if not arguments:
        return (group[0] for group in later_groups)
    if len(arguments) > 4:
        # With colons, a colour space may stand ahead of the three values.
        return iter([arguments[0], *arguments[2:]])
    return iter(arguments)


def _read_colour(values: Iterator[int]) -> str | None:
    """Consume a colour: 5 and a palette index, or 2 and its red, green and blue. None if invalid."""
    mode = next(values, None)
    if mode == 5:
        index = next(values, None)
        if index is None or index > 255:
            return None
        if index < len(NAMED_COLOURS):
            return NAMED_COLOURS[index]
        return "#" + bytes(_palette_rgb(index)).hex()
    if mode == 2:
        rgb = list(islice(values, 3))
        if len(rgb) == 3 and max(rgb) <= 255:
            return "#" + bytes(rgb).hex()
    return None


def _palette_rgb(index: int) -> list[int]:
    """Return the colour of an entry in the palette's colour cube or its greys, which terminals agree on."""
    if index >= 232:
        grey = 8 + 10 * (index - 232)
        return [grey, grey, grey]
    steps = [(index - 16) // unit % 6 for unit in (36, 6, 1)]
    return [55 + 40 * step if step else 0 for step in steps]
