"""Requests that start conversations of their own. Unless the scenario names those, replies go by arrival."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from parity.base import jsontext
from parity.trace.model import Message, Trace
from parity.trace.placeholders import unnumbered

_QUOTED_CHARACTERS = 40


class _Opening(NamedTuple):
    """A request that holds nothing that the model said."""

    request: int
    turn: int
    system: str
    prompt: str


def race_advice(trace: Trace) -> str | None:
    """For the first two requests in a row of which neither needed the other's reply."""
    for one, other in pairwise(_openings(trace)):
        is_next = (other.request, other.turn) == (one.request + 1, one.turn)
        if is_next and (trace.requests or [])[one.request].served.is_answer and one[2:] != other[2:]:
            key = "system" if one.system and other.system and one.system != other.system else "prompt"
            texts = getattr(one, key), getattr(other, key)
            whens = (f"{{when: {{{key}: {_telling(a, b)}}}, model: [...]}}" for a, b in (texts, texts[::-1]))
            return (
                f"requests[{one.request}] and requests[{other.request}] start separate conversations, "
                "so they may race for their replies. Name them in the scenario: "
                f"conversations: {{first: {next(whens)}, second: {next(whens)}}}"
            )
    return None


def came_in_another_order(reference: Trace, candidate: Trace) -> bool:
    """Where only their instructions tell requests apart, that is no more than a note."""
    ours, theirs = (
        [unnumbered(each.system) for each in _openings(trace)] for trace in (reference, candidate)
    )
    return ours != theirs and any(a != b and a in theirs for a, b in zip(ours, theirs, strict=False))


def _openings(trace: Trace) -> Iterator[_Opening]:
    held: dict[int, Message] = {}
    instructions, count = list(trace.instructions or []), 0
    for index, request in enumerate(trace.requests or []):
        for setting in trace.later_settings:
            if (setting.request, setting.facet) == (index, "instructions"):
                instructions = [text for text in instructions if text != setting.value]
                instructions += [str(setting.value)] if setting.name == "added" else []
        for position in request.dropped:
            held.pop(position, None)
        held |= dict(enumerate(request.added, count))
        count += len(request.added)
        if held and all(message.role == "user" for message in held.values()):
            yield _Opening(index, request.turn, "\n".join(instructions), [*held.values()][-1].text or "")


def _telling(text: str, other: str) -> str:
    """A pattern for words of `text` that `other` lacks, with no placeholder among them."""
    plain = [piece.strip() for piece in re.split(r"<[A-Z][^<>]*>|\n", text)]
    starts = (
        piece[word.start() :][:_QUOTED_CHARACTERS] for piece in plain for word in re.finditer(r"\S+", piece)
    )
    words = next((each for each in starts if each not in other), text[:_QUOTED_CHARACTERS])
    return jsontext.dumps(re.sub(r"[.^$*+?{}\[\]|()\\]", r"\\\g<0>", words.strip()))
