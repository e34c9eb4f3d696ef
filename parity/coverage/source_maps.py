"""Source maps: the files that a script was made from, and where their code lies in it."""

import base64
import binascii
import json
import os
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate, chain, repeat
from urllib.parse import unquote

_DIGITS = {
    character: value
    for value, character in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
}
_MARKER = b"//# sourceMappingURL="
# A place in a source as its line from 1 and its column, and the offset of its code in the script.
Place = tuple[int, int, int]


@dataclass
class SourceMap:
    mappings: str
    # In UTF-16 units, which V8 and source maps count in, and with the line breaks.
    line_lengths: Sequence[int]
    # By its index, the path of each source and its text, where that can be had.
    sources: Sequence[tuple[str, bytes | None]] = ()
    # By line. Some tools map a statement to the start of its line, which lies outside V8's range for it.
    indents: Sequence[int] = ()

    @cached_property
    def places(self) -> dict[int, list[Place]]:
        """By a source's index, its places in order."""
        places: dict[int, list[Place]] = {}
        source = line = column = 0
        starts = accumulate(self.line_lengths, initial=0)
        indents = chain(self.indents, repeat(0))
        for offset, indent, segments in zip(starts, indents, self.mappings.split(";"), strict=False):
            code_start = offset + indent
            for numbers in map(_decode, segments.split(",")):
                offset += numbers[0] if numbers else 0
                if len(numbers) >= 4:
                    source += numbers[1]
                    line += numbers[2]
                    column += numbers[3]
                    places.setdefault(source, []).append((line + 1, column, max(offset, code_start)))
        return {index: sorted(own) for index, own in places.items()}


def utf16_length(text: bytes) -> int:
    return len(text) if text.isascii() else len(text.decode(errors="replace").encode("utf-16-le")) // 2


def map_path(path: str, script: bytes) -> str | None:
    """Return the path of the script's source map, if that is a file of its own."""
    url = _map_url(script)
    return _joined(os.path.dirname(path), url) if url and not url.startswith("data:") else None  # noqa: PTH120


def read_source_map(path: str, script: bytes, read: Callable[[str], bytes | None]) -> SourceMap | None:
    """Return the script's source map, if it has a sound one that leads to the text of a source."""
    with suppress(ValueError, KeyError, TypeError, AttributeError, binascii.Error):
        own_file = map_path(path, script)
        text = read(own_file) if own_file else base64.b64decode(_map_url(script).partition(",")[2])
        document = json.loads(text or b"")
        folder = _joined(os.path.dirname(own_file or path), document.get("sourceRoot") or "")  # noqa: PTH120
        sources = list(_sources(document, folder, read))
        if isinstance(document["mappings"], str) and any(text for _, text in sources):
            lines = script.split(b"\n")
            lengths = [utf16_length(line) + 1 for line in lines]
            indents = [len(line) - len(line.lstrip()) for line in lines]
            return SourceMap(document["mappings"], lengths, sources, indents)
    return None


def _sources(
    document: dict[str, list[str]], folder: str, read: Callable[[str], bytes | None]
) -> Iterator[tuple[str, bytes | None]]:
    texts = dict(enumerate(document.get("sourcesContent") or []))
    for index, source in enumerate(document["sources"]):
        # Webpack names a source from the folder above its output.
        path = _joined(folder, re.sub(r"^webpack://[^/]*/", "../", source or ""))
        text = texts.get(index)
        yield path, read(path) if text is None else text.encode(errors="replace")


def _map_url(script: bytes) -> str:
    last_line = script.rstrip().rpartition(b"\n")[2]
    return last_line.partition(_MARKER)[2].decode(errors="replace")


def _joined(folder: str, url: str) -> str:
    return os.path.normpath(os.path.join(folder, unquote(url).removeprefix("file://")))  # noqa: PTH118


@lru_cache(maxsize=65_536)
def _decode(segment: str) -> tuple[int, ...]:
    """Return the numbers in one segment of the mappings."""
    numbers = []
    value = shift = 0
    for character in segment:
        digit = _DIGITS.get(character, 0)
        value |= (digit & 31) << shift
        shift += 5
        if not digit & 32:
            numbers.append(-(value >> 1) if value & 1 else value >> 1)
            value = shift = 0
    return tuple(numbers)
