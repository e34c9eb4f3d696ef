"""Runs inside Kitty, in its own Python, and imports nothing of `parity`.

It tells what `get-text` does not: the cells that were erased in colour, and the images.
"""

import hashlib
import json
from importlib import import_module
from typing import Any

_FLAGS = {"bold": 1, "dim": 2, "italic": 3, "reverse": 7, "strikethrough": 9}
_COLOURS = {"fg": 38, "bg": 48, "decoration_fg": 58}


def main(args: list[str]) -> None:
    """Kitty wants one, and does not call it."""


def handle_result(args: list[str], answer: None, window_id: int, boss: Any) -> str:
    """The arguments are the ids that images may have."""
    window = boss.window_id_map[window_id]
    screen = window.screen
    cell = import_module("kitty.fast_data_types").cell_size_for_window(window.os_window_id)
    digests = {
        image["internal_id"]: _described(image)
        for image in filter(None, map(screen.grman.image_for_client_id, map(int, args[1:])))
    }
    # With these steps the corners come out in cells. Kitty works them out anew only after a scroll.
    for scrolled in (1, 0):
        layers = screen.grman.update_layers(scrolled, 0, 0, 1, 1, screen.columns, screen.lines, *cell)
    images = [layer | {"image": digests.get(layer["image_id"])} for layer in layers]
    return json.dumps({"rows": [_styled(screen.line(y)) for y in range(screen.lines)], "images": images})


handle_result.no_ui = True  # type: ignore[attr-defined]


def _described(image: dict[str, Any]) -> str:
    """By its pixels, so that it does not matter in which format or how many pieces it came."""
    pixels, count = bytearray(image["data"]), image["width"] * image["height"]
    if len(pixels) == 4 * count and pixels[3::4].count(255) == count:
        del pixels[3::4]
    for frame in image.get("extra_frames", ()):
        pixels += frame["data"]
    return f"{image['width']}×{image['height']} pixels, sha256:{hashlib.sha256(pixels).hexdigest()[:16]}"


def _styled(line: Any) -> str:
    pieces, before, x = [], "", 0
    while x < len(line):
        style = line.cursor_from(x)
        codes = [
            "0",
            f"4:{style.decoration}",
            *(str(code) for name, code in _FLAGS.items() if getattr(style, name)),
        ]
        codes += [_colour(code, getattr(style, name)) for name, code in _COLOURS.items()]
        if before != (before := ";".join(codes)):
            pieces.append(f"\x1b[{before}m")
        # An empty cell holds NUL, and the first cell of a tab holds the tab.
        pieces.append(line[x] if line[x] >= " " else " ")
        x += max(line.width(x), 1)
    return "".join(pieces)


def _colour(code: int, packed: int) -> str:
    """The lowest byte says whether the rest is an index or RGB."""
    kind, value = packed & 255, packed >> 8
    if kind == 1:
        return f"{code};5;{value}"
    return f"{code};2;{value >> 16};{value >> 8 & 255};{value & 255}" if kind == 2 else str(code + 1)
