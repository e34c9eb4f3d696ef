"""Requests that start conversations of their own. Unless the scenario names those, replies go by arrival."""

import re
from collections import defaultdict
from typing import NamedTuple

from parity.base import jsontext
from parity.base.words import literal
from parity.trace.model import Message, Trace
from parity.trace.placeholders import unnumbered

_QUOTED_CHARACTERS = 40
_MAX_PROPOSED = 5


class _Opening(NamedTuple):
    """A request that holds nothing that the model said."""

    request: int
    turn: int
    system: str
    prompt: str
    # Whether the turn's last request goes on with it.
    is_main: bool = False


def race_advice(trace: Trace) -> str | None:
    """For the first requests in a row of which none needed another's reply."""
    for row in _rows(trace):
        texts = {(each.system, each.prompt): each for each in row}
        if len(texts) > 1 and (asides := [each for each in texts.values() if not each.is_main]):
            named = ", ".join(
                f"aside{number}: {{when: {{{_when(each, row)}}}, model: [...]}}"
                for number, each in enumerate(asides[:_MAX_PROPOSED], 1)
            )
            return (
                f"requests[{row[0].request}] to requests[{row[-1].request}] start separate conversations, "
                f"so they may race for their replies. Name them in the scenario: conversations: {{{named}}}"
            )
    return None


def came_in_another_order(reference: Trace, candidate: Trace) -> bool:
    """Where only their instructions tell requests apart, that is no more than a note."""
    ours, theirs = (
        [unnumbered(each.system) for each in _openings(trace)] for trace in (reference, candidate)
    )
    return ours != theirs and any(a != b and a in theirs for a, b in zip(ours, theirs, strict=False))


def _rows(trace: Trace) -> list[list[_Opening]]:
    rows: list[list[_Opening]] = []
    for each in _openings(trace):
        before = (trace.requests or [])[each.request - 1]
        follows = rows and (rows[-1][-1].request, rows[-1][-1].turn) == (each.request - 1, each.turn)
        if follows and before.served.is_answer:
            rows[-1].append(each)
        else:
            rows.append([each])
    return rows


def _openings(trace: Trace) -> list[_Opening]:
    sessions = defaultdict[str | None, dict[int, Message]](dict)
    instructions, count = list(trace.instructions or []), 0
    openings, last = [], {}
    for index, request in enumerate(trace.requests or []):
        for setting in trace.later_settings:
            if (setting.request, setting.facet) == (index, "instructions"):
                instructions = [text for text in instructions if text != setting.value]
                instructions += [str(setting.value)] if setting.name == "added" else []
        held = sessions[request.session]
        for position in request.dropped:
            held.pop(position, None)
        held |= dict(enumerate(request.added, count))
        count += len(request.added)
        system = "\n".join(instructions)
        said = [message.text or "" for message in held.values() if message.role == "user"]
        last[request.turn] = system, said
        if said and len(said) == len(held):
            openings.append(_Opening(index, request.turn, system, said[-1]))
    return [
        each._replace(is_main=each.system == last[each.turn][0] and each.prompt in last[each.turn][1])
        for each in openings
    ]


def _when(opening: _Opening, row: list[_Opening]) -> str:
    others = [each for each in row if (each.system, each.prompt) != (opening.system, opening.prompt)]
    if opening.system and all(each.system != opening.system for each in others):
        return f"system: {_telling(opening.system, [each.system for each in others])}"
    return f"prompt: {_telling(opening.prompt, [each.prompt for each in others])}"


def _telling(text: str, others: list[str]) -> str:
    """A pattern for words of `text` that the others lack, with no placeholder among them."""
    plain = [piece.strip() for piece in re.split(r"<[A-Z][^<>]*>|\n", text)]
    starts = (
        piece[word.start() :][:_QUOTED_CHARACTERS] for piece in plain for word in re.finditer(r"\S+", piece)
    )
    telling = (each for each in starts if not any(each in other for other in others))
    words = next(telling, text[:_QUOTED_CHARACTERS])
    return jsontext.dumps(literal(words.strip()))
