"""Mutators that add, repeat, move and drop the rounds and turns of a scenario."""

import copy

from parity.base import Json
from parity.generate import dictionary
from parity.generate.material import Material, NoPlace
from parity.generate.mutant import RETRY_SOON, Mutant, PlainStep, calls_of, parts_of
from parity.generate.new_calls import NewCalls
from parity.generate.value_mutators import change_argument_in

_STATUSES = (400, 401, 403, 404, 408, 409, 413, 422, 429, 500, 502, 503, 504, 529)
# An agent's own back-off is about a second at first. A cold run really waits, so none is much longer.
_LONGEST_RETRY_AFTER = 10
_WAITS = (1, 8)
_MOST_REPEATS = 30
# The largest is enough to fill a window of 40 messages.
_REPEATS = (1, 1, 1, 1, 2, 2, 3, 24)
_MOST_CALLS_AT_ONCE = 10


def add_round(mutant: Mutant, material: Material) -> None:
    # At the end, a call that leads to another agent spoils no later one.
    step = material.pick([material.pick(mutant.open_steps), mutant.open_steps[-1]])
    calls = NewCalls(mutant, material, step)
    rounds = calls.awkward_rounds(calls.any_tool())
    mutant.insert_before(step, rounds)
    if material.words is not None and material.chance.random() < 0.5:
        change_argument_in(rounds, material)


def add_near_miss(mutant: Mutant, material: Material) -> None:
    """A call that the scenario has may be the user's, and could do harm with other arguments."""
    step = material.pick(mutant.open_steps)
    calls = NewCalls(mutant, material, step)
    _add_call(calls.near_miss(calls.any_tool()), step, mutant, material)


def add_unknown_tool(mutant: Mutant, material: Material) -> None:
    call = {"tool": dictionary.UNKNOWN_TOOL, "offered": False}
    _add_call(call, material.pick(mutant.open_steps), mutant, material)


def _add_call(call: Json, step: PlainStep, mutant: Mutant, material: Material) -> None:
    """Put the call into a round ahead of the step, or now and then beside the step's own."""
    has_room = any(each is step for each in _with_room_for_a_call(mutant))
    if has_room and material.allows("parallel") and material.chance.random() < 0.3:
        parts = parts_of(step)
        parts.insert(material.chance.randint(0, len(parts)), {"call": call})
    elif material.allows("chains") or not any(map(calls_of, mutant.open_steps)):
        mutant.insert_before(step, [{"calls": [call]}])
    elif has_room:
        step.clear()
        step["calls"] = [call]


def widen_round(mutant: Mutant, material: Material) -> None:
    """Put copies of the scenario's calls, or new ones, beside those of one reply."""
    step = material.pick(_with_room_for_a_call(mutant))
    present = [call for each in mutant.replies for call in calls_of(each)]
    calls = NewCalls(mutant, material, step)
    room = _MOST_CALLS_AT_ONCE - len(calls_of(step))
    for _ in range(min(material.pick([1, 1, 1, 1, 2, room]), room)):
        is_copy = material.chance.random() < 0.5
        call = copy.deepcopy(material.pick(present)) if is_copy else calls.valid(calls.any_tool())
        parts_of(step).append({"call": call})


def _with_room_for_a_call(mutant: Mutant) -> list[PlainStep]:
    return [step for step in mutant.replies if 0 < len(calls_of(step)) < _MOST_CALLS_AT_ONCE]


def repeat_round(mutant: Mutant, material: Material) -> None:
    step = material.pick(mutant.rounds)
    count = material.whole_number(2, _MOST_REPEATS, _REPEATS)
    mutant.insert_before(step, [copy.deepcopy(step) for _ in range(count)])


def repeat_for_ever(mutant: Mutant, material: Material) -> None:
    step = material.pick(mutant.rounds)
    steps, index = mutant.place_of(step)
    del steps[index + 1 :]
    step["repeat"] = "forever"
    if "status" in step:
        step["headers"] = RETRY_SOON


def swap_rounds(mutant: Mutant, material: Material) -> None:
    one, other = (material.pick(mutant.rounds) for _ in range(2))
    (steps, index), (other_steps, other_index) = mutant.place_of(one), mutant.place_of(other)
    steps[index], other_steps[other_index] = other, one


def drop_rounds(mutant: Mutant, material: Material) -> None:
    start = material.pick(range(len(mutant.rounds)))
    for step in mutant.rounds[start : start + material.chance.randint(1, 3)]:
        steps, index = mutant.place_of(step)
        del steps[index]


def errors() -> list[PlainStep]:
    """Return a step for each usual way in which a provider refuses a request."""
    return [
        *({"status": status, "headers": RETRY_SOON} for status in _STATUSES),
        *(
            {"status": status, "headers": {"retry-after": str(wait)}}
            for status in (429, 503)
            for wait in _WAITS
        ),
        {"status": 400, "error": "context_length"},
    ]


def add_error(mutant: Mutant, material: Material) -> None:
    error = copy.deepcopy(material.deal("errors", errors))
    if "error" not in error:
        if "retry-after" in error["headers"]:
            usual = [int(error["headers"]["retry-after"])]
            error["headers"] = {"retry-after": str(material.whole_number(1, _LONGEST_RETRY_AFTER, usual))}
        else:
            error["status"] = material.whole_number(400, 599, [error["status"]])
        if material.words and material.dialect and material.chance.random() < 0.5:
            error["body"] = {"error": {key: material.text() for key in ("type", "code", "message")}}
    mutant.insert_before(material.pick(mutant.open_steps), [error])


def end_turn(mutant: Mutant, material: Material) -> None:
    """Many a fault shows only in the history that the next turn sends."""
    mutant.end_turn_after(material.pick(mutant.replies))


def repeat_turn(mutant: Mutant, material: Material) -> None:
    movable = {id(step) for step in (*mutant.replies, *mutant.rounds)}
    turn = material.pick([turn for turn in mutant.turns if movable.issuperset(map(id, turn["model"]))])
    mutant.turns.insert(material.chance.randint(0, len(mutant.turns)), copy.deepcopy(turn))


def interrupt(mutant: Mutant, material: Material) -> None:
    """Send a signal while the agent waits for a reply, or for a command."""
    step: PlainStep = {"interrupt": "sigint"}
    # The file tells that the command is under way, so it must not be there from an earlier one.
    can_run_job = material.toolbox.with_role("bash") and dictionary.JOB_FILE not in str(mutant.turns)
    if can_run_job and material.chance.random() < 0.7:
        signal = {"signal": material.pick(["sigint", "kill"]), "once_exists": dictionary.JOB_FILE}
        step = NewCalls(mutant, material).command(dictionary.LONG_JOB) | {"interrupt": signal}
    mutant.insert_before(material.pick(mutant.open_steps), [step])
    mutant.end_turn_after(step)


def add_deletions(mutant: Mutant, material: Material) -> None:
    """Add commands that agents ask about, and answers on stdin."""
    if dictionary.DELETIONS.keys() & mutant.files.keys():
        raise NoPlace
    rounds = [NewCalls(mutant, material).command(command) for command in dictionary.DELETIONS.values()]
    mutant.files |= {name: {"text": "alpha\n"} for name in dictionary.DELETIONS}
    mutant.insert_before(material.pick(mutant.open_steps), rounds)
    mutant.turn_of(rounds[0]).setdefault("stdin", []).extend(material.pick(["yn", "ny"]))


def refuse_permission(mutant: Mutant, material: Material) -> None:
    step = material.pick([step for step in mutant.replies if calls_of(step)])
    mutant.turn_of(step).setdefault("permissions", []).append("deny")
