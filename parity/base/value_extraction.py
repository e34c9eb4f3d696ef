"""Extracting values from an agent's output: as JSON, by JMESPath, or by regex."""

from contextlib import suppress

from parity.base import Json, jsontext
from parity.base.patterns import find_all


def json_documents_in(text: str) -> list[Json]:
    """Return the one JSON document that `text` is, or else a document for each of its lines that is JSON."""
    with suppress(ValueError):
        return [jsontext.loads(text)]
    documents = []
    # Not splitlines(), which also splits at U+2028 inside a string.
    for line in text.split("\n"):
        with suppress(ValueError):
            documents.append(jsontext.loads(line))
    return documents


def search_jmespath(expression: str, document: Json) -> Json:
    """Return what the JMESPath `expression` finds in `document`, or None."""
    import jmespath

    try:
        return jmespath.search(expression, document)
    except (ValueError, TypeError):
        return None  # The agent wrote another shape than the expression expects.


def last_match(pattern: str, text: str) -> str | None:
    """Return the last match of `pattern` in `text`, or that match's first group if the pattern has one."""
    matches = list(find_all(pattern, text))
    if not matches:
        return None
    last = matches[-1]
    return last[1] if last.re.groups else last[0]


def parsed_if_json(text: str) -> Json:
    """Parse `text` if it is a JSON object or array, and return any other text as it is.

    Each language spaces JSON its own way, so only the parsed values can be compared.
    """
    with suppress(ValueError):
        if text.lstrip()[:1] in ("{", "["):
            return jsontext.loads(text)
    return text
