"""Finding requests that start separate conversations, and so may race for their replies.

Unless the scenario names those conversations, the script answers requests in the order they arrive.
"""

import re
from collections import defaultdict
from typing import NamedTuple

from parity.base import jsontext
from parity.base.word_diff import literal_regex
from parity.trace.model import Message, Trace
from parity.trace.placeholders import unnumbered

_QUOTED_CHARACTERS = 40
_MAX_PROPOSED = 5


class _Opening(NamedTuple):
    """A request that holds nothing that the model said, and so opens a conversation."""

    request: int
    turn: int
    system: str
    prompt: str
    # Whether the turn's last request goes on with this conversation.
    is_main: bool = False


def race_advice(trace: Trace) -> str | None:
    """Return advice on the first run of requests of which none needed another's reply, if there is one."""
    for run in _consecutive_openings(trace):
        distinct = {(opening.system, opening.prompt): opening for opening in run}
        side_openings = [opening for opening in distinct.values() if not opening.is_main]
        if len(distinct) < 2 or not side_openings:
            continue
        proposals = ", ".join(
            f"aside{number}: {{when: {{{_propose_when(opening, run)}}}, model: [...]}}"
            for number, opening in enumerate(side_openings[:_MAX_PROPOSED], 1)
        )
        return (
            f"requests[{run[0].request}] to requests[{run[-1].request}] start separate conversations, "
            f"so they may race for their replies. Name them in the scenario: conversations: {{{proposals}}}"
        )
    return None


def came_in_another_order(reference: Trace, candidate: Trace) -> bool:
    """Return whether the sides opened their conversations in another order, going by their instructions.

    The diff does not fail on this: where only instructions tell requests apart, it makes only a note.
    """
    ours = [unnumbered(opening.system) for opening in _openings(reference)]
    theirs = [unnumbered(opening.system) for opening in _openings(candidate)]
    return any(old != new and old in theirs for old, new in zip(ours, theirs, strict=False))


def _consecutive_openings(trace: Trace) -> list[list[_Opening]]:
    """Split the openings into runs, in which each comes right after the one before was answered."""
    requests = trace.requests or []
    runs: list[list[_Opening]] = []
    for opening in _openings(trace):
        if runs:
            previous = runs[-1][-1]
            is_next = previous.request == opening.request - 1 and previous.turn == opening.turn
            if is_next and requests[previous.request].served.is_answer:
                runs[-1].append(opening)
                continue
        runs.append([opening])
    return runs


def _openings(trace: Trace) -> list[_Opening]:
    # By session, the messages that its latest request held, by their positions in the trace.
    histories = defaultdict[str | None, dict[int, Message]](dict)
    instructions = list(trace.instructions or [])
    message_count = 0
    openings = []
    # By turn, the system prompt and the user's messages of its last request.
    last_in_turn = {}
    for index, request in enumerate(trace.requests or []):
        instructions = instructions_at(index, instructions, trace)
        history = histories[request.session]
        for position in request.dropped:
            history.pop(position, None)
        history.update(enumerate(request.added, message_count))
        message_count += len(request.added)

        system = "\n".join(instructions)
        prompts = [message.text or "" for message in history.values() if message.role == "user"]
        last_in_turn[request.turn] = (system, prompts)
        if prompts and len(prompts) == len(history):
            openings.append(_Opening(index, request.turn, system, prompts[-1]))

    marked = []
    for opening in openings:
        system, prompts = last_in_turn[opening.turn]
        marked.append(opening._replace(is_main=opening.system == system and opening.prompt in prompts))
    return marked


def instructions_at(request: int, instructions: list[str], trace: Trace) -> list[str]:
    """Return the instructions of a request, given those of the request before."""
    for setting in trace.later_settings:
        if setting.request == request and setting.facet == "instructions":
            instructions = [text for text in instructions if text != setting.value]
            if setting.name == "added":
                instructions.append(str(setting.value))
    return instructions


def _propose_when(opening: _Opening, run: list[_Opening]) -> str:
    """Return a line for `when` that tells an opening from the others in its run."""
    others = [other for other in run if other.system != opening.system or other.prompt != opening.prompt]
    other_systems = [other.system for other in others]
    if opening.system and opening.system not in other_systems:
        key = "system"
        words = distinguishing_words(opening.system, other_systems)
    else:
        key = "prompt"
        words = distinguishing_words(opening.prompt, [other.prompt for other in others])
    return f"{key}: {jsontext.dumps(literal_regex(words.strip()))}"


def distinguishing_words(text: str, others: list[str]) -> str:
    """Return words of `text` that the others lack, with no placeholder among them, or else its start."""
    for piece in re.split(r"<[A-Z][^<>]*>|\n", text):
        piece = piece.strip()
        for word in re.finditer(r"\S+", piece):
            quote = piece[word.start() : word.start() + _QUOTED_CHARACTERS]
            if not any(quote in other for other in others):
                return quote
    return text[:_QUOTED_CHARACTERS]
