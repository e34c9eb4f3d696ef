"""A kitten: a script that runs inside Kitty, in Kitty's own Python, and imports nothing of `parity`.

It reports what `get-text` does not: the cells that were erased in colour, and the images.
"""

import hashlib
import json
from importlib import import_module
from typing import Any

_FLAGS = {"bold": 1, "dim": 2, "italic": 3, "reverse": 7, "strikethrough": 9}
_COLOURS = {"fg": 38, "bg": 48, "decoration_fg": 58}


def main(args: list[str]) -> None:
    """Kitty requires this function, but does not call it."""


def handle_result(args: list[str], answer: None, window_id: int, boss: Any) -> str:
    """Return the window's rows and images as JSON. The arguments are the ids that images may have."""
    window = boss.window_id_map[window_id]
    screen = window.screen
    cell = import_module("kitty.fast_data_types").cell_size_for_window(window.os_window_id)
    digests = {}
    for image_id in args[1:]:
        image = screen.grman.image_for_client_id(int(image_id))
        if image:
            digests[image["internal_id"]] = _describe_image(image)
    # With these steps the corners come out in cells. Kitty works them out anew only after a scroll.
    for scrolled in (1, 0):
        layers = screen.grman.update_layers(scrolled, 0, 0, 1, 1, screen.columns, screen.lines, *cell)
    images = [layer | {"image": digests.get(layer["image_id"])} for layer in layers]
    return json.dumps({"rows": [_styled_text(screen.line(y)) for y in range(screen.lines)], "images": images})


handle_result.no_ui = True  # type: ignore[attr-defined]


def _describe_image(image: dict[str, Any]) -> str:
    """Describe an image by its pixels, so that its format and how it was cut into pieces do not matter."""
    pixels = bytearray(image["data"])
    count = image["width"] * image["height"]
    is_opaque_rgba = len(pixels) == 4 * count and pixels[3::4].count(255) == count
    if is_opaque_rgba:
        del pixels[3::4]
    for frame in image.get("extra_frames", ()):
        pixels += frame["data"]
    return f"{image['width']}×{image['height']} pixels, sha256:{hashlib.sha256(pixels).hexdigest()[:16]}"


def _styled_text(line: Any) -> str:
    pieces = []
    last_sequence = ""
    x = 0
    while x < len(line):
        style = line.cursor_from(x)
        codes = ["0", f"4:{style.decoration}"]
        codes += [str(code) for name, code in _FLAGS.items() if getattr(style, name)]
        codes += [_colour(code, getattr(style, name)) for name, code in _COLOURS.items()]
        sequence = f"\x1b[{';'.join(codes)}m"
        if sequence != last_sequence:
            pieces.append(sequence)
            last_sequence = sequence
        # An empty cell holds NUL, and the first cell of a tab holds the tab.
        pieces.append(line[x] if line[x] >= " " else " ")
        x += max(line.width(x), 1)
    return "".join(pieces)


def _colour(code: int, packed: int) -> str:
    """Return the SGR code for a colour of Kitty's, whose lowest byte says if the rest is an index or RGB."""
    kind = packed & 255
    value = packed >> 8
    if kind == 1:
        return f"{code};5;{value}"
    if kind == 2:
        return f"{code};2;{value >> 16};{value >> 8 & 255};{value & 255}"
    return str(code + 1)
