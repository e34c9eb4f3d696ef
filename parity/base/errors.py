"""Errors in what the user gave us. A difference between agents is a finding, never one of these."""

from collections.abc import Collection, Iterable
from difflib import get_close_matches


class ParityError(ValueError):
    """Wrong usage or input. The message ends with what to do. Commands print it and exit with status 2."""


def require_known(noun: str, words: Iterable[str], choices: Collection[str]) -> None:
    for word in words:
        if word not in choices:
            raise ParityError(f'There is no {noun} "{word}". {suggestion(word, choices)}')


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence naming the nearest valid spelling, or the choices when none is near."""
    known = sorted(choices)
    if near := get_close_matches(word.lower(), known, n=1) or get_close_matches(word.upper(), known, n=1):
        return f'Did you mean "{near[0]}"?'
    if not known:
        return "There are none yet, so add one first."
    return f"Choose from: {', '.join(known[:20])}{', ...' if len(known) > 20 else ''}."
