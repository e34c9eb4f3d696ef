"""Patterns that users write: regular expressions, and `{name}` placeholders."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB

if TYPE_CHECKING:
    import regex

PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w-]*)\}")
# As in `{services.orders}`.
_DOTTED = re.compile(r"\{([A-Za-z_][\w.-]*)\}")
# A value in a model's text, bare or as `with_quoted` gives it. `${HOME}` is the shell's.
SLOT = re.compile(r"(?<!\$)\{([A-Za-z_][\w-]*)(?:\.json|\.shell)?\}")
# With a second more for each MB. A sound pattern needs about a tenth of that second.
_SECONDS = 5
# Patterns are in the syntax of `re`, where `a{e}` is plain text. To `regex` it asks for a fuzzy match.
_BRACE = re.compile(r"(\\N\{|\\.)|\{(?!\d*,?\d*\})")


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace known placeholders in one pass, so that braces inside a value stay text."""
    return _DOTTED.sub(lambda match: values.get(match[1], match[0]), template)


def fill_json(template: Json, values: Mapping[str, Json]) -> Json:
    """In every text. A text that is only a placeholder takes the value's type."""
    if isinstance(template, dict):
        return {key: fill_json(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_json(item, values) for item in template]
    if not isinstance(template, str):
        return template
    if (only := _DOTTED.fullmatch(template)) and only[1] in values:
        return values[only[1]]
    return fill(template, as_texts(values))


def as_texts(values: Mapping[str, Json]) -> dict[str, str]:
    return {name: each if isinstance(each, str) else jsontext.dumps(each) for name, each in values.items()}


def with_quoted(values: Mapping[str, Json]) -> dict[str, str]:
    """Each as text, and also as `name.json` and `name.shell`, which stay data in code and in a command."""
    texts = as_texts(values)
    quoted = {f"{name}.json": jsontext.dumps(value) for name, value in values.items()}
    return texts | quoted | {f"{name}.shell": shlex.quote(text) for name, text in texts.items()}


def find_all(pattern: str, text: str) -> Iterator["regex.Match[str]"]:
    """Under a time limit, since a user's pattern may backtrack for ever on what an agent wrote."""
    import regex

    spelled = _BRACE.sub(lambda match: match[1] or r"\{", pattern)
    try:
        yield from regex.finditer(spelled, text, timeout=_SECONDS + len(text) / MB)
    except TimeoutError:
        raise ParityError(
            f"The pattern '{pattern[:200]}' takes too long on a text of {len(text):,} characters. "
            "Rewrite it so that it backtracks less: no repeat inside a repeat, and no leading .*"
        ) from None


def finds(pattern: str, text: str) -> bool:
    return any(find_all(pattern, text))
