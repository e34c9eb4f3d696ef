"""The words of code and of findings, in a form in which the two can be matched."""

import re
import zlib
from collections.abc import Iterable
from functools import lru_cache

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{2,40}")
_PART = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])")
# Short enough for many words to share one, so that it gives no secret away.
_CHECKSUM_MASK = (1 << 20) - 1


def checksums(texts: Iterable[str]) -> set[int]:
    """Return a checksum for each name in the texts and for each of its parts, in any case and spelling."""
    return {each for text in texts for name in _NAME.findall(text) for each in _checksums_of(name)}


@lru_cache(maxsize=65_536)
def _checksums_of(name: str) -> list[int]:
    words = [name.replace("_", ""), *_PART.findall(name)]
    return [zlib.crc32(word.lower().removesuffix("s").encode()) & _CHECKSUM_MASK for word in words]
