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
# A placeholder whose name may have dots, such as `{services.orders}`.
_DOTTED_PLACEHOLDER = re.compile(r"\{([A-Za-z_][\w.-]*)\}")
# A placeholder in a model's text: `{name}`, `{name.json}` or `{name.shell}`. `${HOME}` is the shell's.
SLOT = re.compile(r"(?<!\$)\{([A-Za-z_][\w-]*)(?:\.json|\.shell)?\}")
# The time limit of a search, to which each MB of text adds a second. A sound pattern needs 0.1 s per MB.
_SECONDS = 5
# Patterns are in the syntax of `re`, where `a{e}` is plain text. To `regex` it asks for a fuzzy match.
_BRACE = re.compile(r"(\\N\{|\\.)|\{(?!\d*,?\d*\})")


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace known placeholders in one pass, so that braces inside a value stay text."""
    return _DOTTED_PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def fill_json(template: Json, values: Mapping[str, Json]) -> Json:
    """Fill the placeholders in every string. A string that is only a placeholder takes the value's type."""
    if isinstance(template, dict):
        return {key: fill_json(item, values) for key, item in template.items()}
    if isinstance(template, list):
        return [fill_json(item, values) for item in template]
    if not isinstance(template, str):
        return template
    whole = _DOTTED_PLACEHOLDER.fullmatch(template)
    if whole and whole[1] in values:
        return values[whole[1]]
    return fill(template, as_texts(values))


def as_texts(values: Mapping[str, Json]) -> dict[str, str]:
    """Return `values` with each one that is not a string written as JSON."""
    return {
        name: value if isinstance(value, str) else jsontext.dumps(value) for name, value in values.items()
    }


def with_quoted_forms(values: Mapping[str, Json]) -> dict[str, str]:
    """Return each value as text under `name`, and quoted under `name.json` and `name.shell`.

    The quoted forms stay data when they are put into code or into a command.
    """
    texts = as_texts(values)
    for_json = {f"{name}.json": jsontext.dumps(value) for name, value in values.items()}
    for_shell = {f"{name}.shell": shlex.quote(text) for name, text in texts.items()}
    return texts | for_json | for_shell


def find_all(pattern: str, text: str) -> Iterator["regex.Match[str]"]:
    """Yield the matches under a time limit, since a user's pattern may backtrack for ever on some text."""
    import regex

    braces_escaped = _BRACE.sub(lambda match: match[1] or r"\{", pattern)
    try:
        yield from regex.finditer(braces_escaped, text, timeout=_SECONDS + len(text) / MB)
    except TimeoutError:
        raise ParityError(
            f"The pattern '{pattern[:200]}' takes too long on a text of {len(text):,} characters. "
            "Rewrite it so that it backtracks less: no repeat inside a repeat, and no leading .*"
        ) from None


def has_match(pattern: str, text: str) -> bool:
    """Return whether `pattern` matches anywhere in `text`, under the same time limit."""
    return any(find_all(pattern, text))
