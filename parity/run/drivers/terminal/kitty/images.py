"""Inline images: https://sw.kovidgoyal.net/kitty/graphics-protocol/"""

import re
from collections import defaultdict

from parity.base import Json
from parity.trace.screen import UNREAD_IMAGE

_HEAD = re.compile(rb"\x1b_G([^;\x1b]{0,400})(?=[;\x1b])")
_HEAD_BEGUN = re.compile(rb"\x1b(?:_(?:G[^;\x1b]{0,400})?)?\Z")
_LAST_ID = 2**31 - 1


class ImageIds:
    """Kitty gives out an image only by its id. So ids are noted on the way in, and made up where none is."""

    def __init__(self) -> None:
        self._given: set[int] = set()
        self._sent = 0
        self._held = b""
        self._is_unfinished = False

    @property
    def possible(self) -> set[int]:
        """To an image with a number, Kitty gives the lowest id that is free."""
        return self._given | set(range(1, self._sent + 1))

    def passed(self, output: bytes) -> bytes:
        """What to give Kitty for the agent's next output."""
        data = self._held + output
        self._held = begun[0] if (begun := _HEAD_BEGUN.search(data)) else b""
        data = _HEAD.sub(self._with_id, data)
        return data[: len(data) - len(self._held)]

    def _with_id(self, head: re.Match[bytes]) -> bytes:
        keys = dict(re.findall(rb"(\w)=(\w+)", head[1]))
        is_first, self._is_unfinished = not self._is_unfinished, keys.get(b"m") == b"1"
        if not is_first or keys.get(b"a", b"t") not in (b"t", b"T"):
            return head[0]
        self._sent += 1
        own, number = (int(each) if (each := keys.get(key, b"")).isdigit() else 0 for key in (b"i", b"I"))
        if own or number:
            self._given |= {own} if 0 < own < 2**32 else set()
            return head[0]
        self._given.add(made_up := _LAST_ID - self._sent)
        # An image with no id gets no response, so this one must not either.
        return b"\x1b_G" + b",".join(filter(None, [head[1], b"i=%d,q=2" % made_up]))


def placed(layers: list[Json]) -> dict[str, str]:
    """The images by where their top left corner is, from what the kitten found."""
    found = defaultdict[str, list[str]](list)
    for layer in layers:
        box, part = layer["dest_rect"], [round(edge, 3) for edge in layer["src_rect"].values()]
        width, height = round(box["right"] - box["left"], 2), round(box["top"] - box["bottom"], 2)
        words = [f"{width:g}×{height:g} cells", layer["image"] or UNREAD_IMAGE]
        words += [f"only the part {part}"] if part != [0, 0, 1, 1] else []
        words += ["under the text"] if layer["z_index"] < 0 else []
        row, column = round(1 - box["top"], 2), round(1 + box["left"], 2)
        found[f"row {row:g}, column {column:g}"].append(", ".join(words))
    return {place: "; ".join(images) for place, images in sorted(found.items())}
