"""Picking a value out of what an agent wrote."""

from contextlib import suppress

from parity.base import Json, jsontext
from parity.base.patterns import find_all


def documents_in(text: str) -> list[Json]:
    """The one JSON document in `text`, or else those of its lines that are JSON."""
    with suppress(ValueError):
        return [jsontext.loads(text)]
    documents = []
    # Not splitlines(), which also splits at U+2028 inside a string.
    for line in text.split("\n"):
        with suppress(ValueError):
            documents.append(jsontext.loads(line))
    return documents


def search(expression: str, document: Json) -> Json:
    import jmespath

    try:
        return jmespath.search(expression, document)
    except (ValueError, TypeError):
        return None  # The agent wrote another shape than the expression expects.


def last_match(pattern: str, text: str) -> str | None:
    """Its first group, if it has one."""
    last = [None, *find_all(pattern, text)][-1]
    return None if last is None else last[1 if last.re.groups else 0]


def parsed_if_json(text: str) -> Json:
    """An object or array that is held as text, which each language spaces its own way. Other text stays."""
    with suppress(ValueError):
        if text.lstrip()[:1] in ("{", "["):
            return jsontext.loads(text)
    return text
