"""Inline images: https://sw.kovidgoyal.net/kitty/graphics-protocol/"""

import re
from collections import defaultdict

from parity.base import Json
from parity.trace.screen import UNREAD_IMAGE

_HEADER = re.compile(rb"\x1b_G([^;\x1b]{0,400})(?=[;\x1b])")
_PARTIAL_HEADER = re.compile(rb"\x1b(?:_(?:G[^;\x1b]{0,400})?)?\Z")
_LAST_ID = 2**31 - 1


class ImageIds:
    """Notes the ids of images on their way to Kitty, and makes one up where there is none.

    Kitty gives out an image only by its id.
    """

    def __init__(self) -> None:
        self._given: set[int] = set()
        self._sent = 0
        self._held_back = b""
        self._is_unfinished = False

    @property
    def possible(self) -> set[int]:
        """The ids that images may have. To an image with a number, Kitty gives the lowest free id."""
        return self._given | set(range(1, self._sent + 1))

    def passed(self, output: bytes) -> bytes:
        """Return the agent's next output as Kitty is to get it. A header that is cut short is held back."""
        data = self._held_back + output
        partial = _PARTIAL_HEADER.search(data)
        self._held_back = partial[0] if partial else b""
        data = _HEADER.sub(self._with_id, data)
        return data[: len(data) - len(self._held_back)]

    def _with_id(self, header: re.Match[bytes]) -> bytes:
        keys = dict(re.findall(rb"(\w)=(\w+)", header[1]))
        is_first = not self._is_unfinished
        self._is_unfinished = keys.get(b"m") == b"1"
        if not is_first or keys.get(b"a", b"t") not in (b"t", b"T"):
            return header[0]
        self._sent += 1
        image_id = _integer(keys.get(b"i", b""))
        image_number = _integer(keys.get(b"I", b""))
        if image_id or image_number:
            if 0 < image_id < 2**32:
                self._given.add(image_id)
            return header[0]
        made_up = _LAST_ID - self._sent
        self._given.add(made_up)
        # An image with no id gets no response, so this one must not either.
        added = b"i=%d,q=2" % made_up
        return header[0] + b"," + added if header[1] else header[0] + added


def _integer(digits: bytes) -> int:
    return int(digits) if digits.isdigit() else 0


def images_by_position(layers: list[Json]) -> dict[str, str]:
    """Describe the images that the kitten found, by where their top left corner is."""
    found = defaultdict[str, list[str]](list)
    for layer in layers:
        box = layer["dest_rect"]
        part = [round(edge, 3) for edge in layer["src_rect"].values()]
        width = round(box["right"] - box["left"], 2)
        height = round(box["top"] - box["bottom"], 2)
        details = [f"{width:g}×{height:g} cells", layer["image"] or UNREAD_IMAGE]
        if part != [0, 0, 1, 1]:
            details.append(f"only the part {part}")
        if layer["z_index"] < 0:
            details.append("under the text")
        row = round(1 - box["top"], 2)
        column = round(1 + box["left"], 2)
        found[f"row {row:g}, column {column:g}"].append(", ".join(details))
    return {position: "; ".join(images) for position, images in sorted(found.items())}
