"""The error for wrong usage or input, and its hints. A difference between agents is a finding instead."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class ParityError(ValueError):
    """Wrong usage or input. The message ends with what to do. Commands print it and exit with status 2."""


def require_known(noun: str, words: Iterable[str], choices: Collection[str]) -> None:
    """Raise a ParityError, with a suggestion, for the first of `words` that is not among `choices`."""
    for word in words:
        if word not in choices:
            raise ParityError(f'There is no {noun} "{word}". {suggestion(word, choices)}')


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that names the nearest valid spelling, or lists the choices when none is near."""
    known = sorted(choices)
    if word.upper() in known:
        return f'Did you mean "{word.upper()}"?'
    for spelling in (word.lower(), word.upper()):
        nearest = get_close_matches(spelling, known, n=1)
        if nearest:
            return f'Did you mean "{nearest[0]}"?'
    if not known:
        return "There are none yet, so add one first."
    listed = ", ".join(known[:20])
    if len(known) > 20:
        listed += ", ..."
    return f"Choose from: {listed}."
