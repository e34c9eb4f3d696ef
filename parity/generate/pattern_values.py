"""One plain text that matches a regular expression.

This module alone uses `re._parser`, which is private. Python has no public parser of patterns, and
Hypothesis's `from_regex` gives other texts from one version to the next, while these texts are in users'
baselines. `test_pattern_values.py` pins the text for each kind of node, so it fails if the parser changes.
"""

import re
import warnings
from typing import Any


def matching_text(pattern: str, min_length: int, max_length: int, *, limit: int) -> str | None:
    """Return a text for `pattern` that has an allowed length, or None if none is found.

    Nothing is repeated more than `limit` times.
    """
    # Imported here, so that a Python without it could still run every scenario that needs no pattern.
    from re import _parser

    try:
        # Python warns of sets that a later release may read otherwise, as JavaScript's often are.
        with warnings.catch_warnings(action="ignore"):
            nodes = _parser.parse(pattern)
    except re.error:
        # The patterns of JSON Schema are in JavaScript's syntax, of which Python lacks a little.
        return None
    for repeats in (1, min_length, 0):
        text = _text_of(nodes, repeats, limit)
        if min_length <= len(text) <= max_length:
            return text
    return None


def _text_of(nodes: Any, repeats: int, limit: int) -> str:
    """Take the first of each choice. Anchors, lookarounds and backreferences add nothing."""
    text = ""
    for kind, value in nodes:
        match str(kind):
            case "LITERAL":
                text += chr(value)
            case "ANY" | "NOT_LITERAL":
                text += "b" if value == ord("a") else "a"
            case "IN":
                text += _first_in_set(value)
            case "BRANCH":
                _, branches = value
                text += _text_of(branches[0], repeats, limit)
            case "SUBPATTERN":
                text += _text_of(value[-1], repeats, limit)
            case "MAX_REPEAT" | "MIN_REPEAT":
                fewest, most, repeated = value
                count = min(max(fewest, repeats), most, limit)
                text += _text_of(repeated, repeats, limit) * count
        if len(text) > limit:
            # One character is kept beyond the limit, which shows that the text is too long.
            return text[: limit + 1]
    return text


def _first_in_set(members: Any) -> str:
    kind, value = members[0]
    if str(kind) == "LITERAL":
        return chr(value)
    if str(kind) == "RANGE":
        return chr(value[0])
    return {"CATEGORY_DIGIT": "1", "CATEGORY_SPACE": " "}.get(str(value), "a")
