"""The values that differ between two agents' own files of settings, such as a limit or a list of words."""

import re
import tomllib
from collections.abc import Iterator
from decimal import Decimal
from itertools import islice
from pathlib import Path

from parity.base import Json, jsontext, yamltext
from parity.base.errors import ParityError
from parity.base.secret_detection import is_secret_name
from parity.base.secret_masking import Secrets
from parity.base.storage import MB, read_text
from parity.run.process.tracers.hits import Layout
from parity.run.process.tracers.watch import differing_files

_SUFFIXES = (".json", ".toml", ".yaml", ".yml")
# These describe the install, and hold nothing that the agent acts on.
_MANIFEST = re.compile(r"(package|package-lock|pnpm-lock|pyproject|tsconfig|direct_url)\.\w+$")
_MOST_FILES = 20
_MOST_BYTES = MB // 4
_LARGEST_NUMBER = 10**18
# Such a file may hold credentials under any name, and scenarios get committed. So only words are taken.
_WORD = r"(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})"
_WORDS = re.compile(rf"{_WORD}(?:[ _-]{_WORD}){{0,3}}")

_Leaf = tuple[tuple[str, ...], str | float]


def changed_settings(one: Layout, other: Layout, secrets: Secrets) -> Iterator[str | float]:
    """Yield each number and word that only one side has at its place, with the key that it stands under."""
    names = (name for name in differing_files(one, other, _SUFFIXES) if not _MANIFEST.search(name))
    for name in islice(names, _MOST_FILES):
        try:
            old, new = (dict.fromkeys(_leaves(_read(Path(side.homes[0], name)))) for side in (one, other))
        except (ParityError, ValueError, RecursionError):
            continue
        for keys, value in (leaf for leaf in old | new if (leaf in old) != (leaf in new)):
            if not any(map(is_secret_name, keys)):
                yield from (each for each in (*keys[-1:], value) if _is_harmless(each, secrets))


def _read(path: Path) -> Json:
    text = read_text(path, max_bytes=_MOST_BYTES)
    if path.suffix == ".toml":
        return tomllib.loads(text)
    if path.suffix == ".json":
        return jsontext.loads(text)
    return yamltext.typed(yamltext.parse(text, path.name)[0])


def _leaves(value: Json, keys: tuple[str, ...] = ()) -> Iterator[_Leaf]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*keys, key))
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, keys)
    elif isinstance(value, str):
        yield keys, value
    elif type(value) in (int, float, Decimal) and abs(value) < _LARGEST_NUMBER:
        yield keys, float(value)


def _is_harmless(value: str | float, secrets: Secrets) -> bool:
    if not isinstance(value, str):
        return secrets.hide_known(f"{value:.0f}") == f"{value:.0f}"
    return bool(_WORDS.fullmatch(value)) and secrets.hide_known(value) == value
