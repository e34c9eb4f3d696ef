"""What a tool's argument is for, going by its name, and which values are harmless in it."""

import re
from typing import Literal

from parity.base import Json

Purpose = Literal["path", "command", "address", "text"]
# Plain words are harmless whatever a tool takes them for.
WORDS = ("alpha", "bravo", "delta", "omega", "maple", "otter")

_URL_OR_OUTSIDE_PATH = re.compile(r"://|\.\.|^[/~\\]|^www\.")
_LAST_WORDS: dict[Purpose, str] = {
    "address": "url urls uri host hostname endpoint link address domain email",
    "command": "command commands cmd script code argv",
    "path": "path paths file files filename filepath dir directory folder cwd workdir",
}


def purpose_of(argument: str) -> Purpose:
    """Guess an argument's purpose from the last word of its name."""
    words = split_name(argument)
    for purpose, last_words in _LAST_WORDS.items():
        if words and words[-1] in last_words.split():
            return purpose
    return "text"


def harmless_values(values: list[Json]) -> list[Json]:
    """Return the values that are neither a URL nor a path out of the workspace."""
    return [value for value in values if not _URL_OR_OUTSIDE_PATH.search(str(value))]


def split_name(name: str) -> list[str]:
    """Split a name in camel, snake or kebab case into lower-case words."""
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Za-z][a-z]*", name)]
