"""Smaller versions of a scenario, the boldest first.

Hypothesis's shrinker is not used: it needs hundreds of tries, and here each try starts two agents.
Paths and commands are never altered, only left out with their call, so what was safe stays safe.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress

from pydantic import ValidationError

from parity.base import Json, jsontext
from parity.base.userfile import plain
from parity.compare.facets.shared import Finding
from parity.generate.draft import ANSWER, PROMPT, scenario_of, stage_of, turns_of
from parity.scenario.model import Scenario

_Turns = list[dict[str, Json]]
_OPTIONAL = (
    "stream",
    "redacted",
    "reasoning",
    "usage",
    "delay",
    "search",
    "citations",
    "finish",
    "cut",
    "repeat",
    "headers",
    "text_after",
    "text",
)
_PLAIN_TEXT = "a"
_SHORT = 12


def size(scenario: Scenario) -> tuple[int, int, int]:
    return len(scenario.steps), len(scenario.calls), len(jsontext.dumps(scenario.behaviour()))


def smaller(scenario: Scenario, finding: Finding, served: list[int]) -> Iterator[Scenario]:
    """`served` is how many steps of each turn both agents were served."""
    turns, files = turns_of(scenario), plain(scenario.files)
    for attempt in _by_steps(turns, finding, served):
        if scenario.conversations:
            # One that is no longer played would make the run inconclusive.
            yield from _built(scenario.model_copy(update={"conversations": {}}), attempt, files)
        yield from _built(scenario, attempt, files)
    for attempt in _within_steps(turns):
        yield from _built(scenario, attempt, files)
    # A setup may need any of the files as it is, and one that fails is an error.
    if scenario.setup:
        return
    for name, file in files.items():
        if "mode" in file:
            yield from _built(scenario, turns, files | {name: {k: v for k, v in file.items() if k != "mode"}})
        for text in _shorter(file.get("text", ""), _PLAIN_TEXT):
            yield from _built(scenario, turns, files | {name: file | {"text": text}})


def _built(original: Scenario, turns: _Turns, files: dict[str, Json]) -> Iterator[Scenario]:
    script = jsontext.dumps(turns)
    # A link's target and a program's input are named only inside a command.
    named = {
        name: file for name, file in files.items() if jsontext.dumps(name)[1:-1].rpartition("/")[2] in script
    }
    settings = stage_of(original) | {"files": files if original.setup else named}
    if '"forever"' in script:
        settings["max_requests"] = original.max_requests
    # A turn that overlaps may have lost the one before it.
    with suppress(ValidationError):
        yield scenario_of(turns, settings)


def _alone(steps: list[Json]) -> _Turns:
    last = steps[-1]
    is_final = (
        last.get("repeat") == "forever"
        or "interrupt" in last
        or (last.get("text") and not last.keys() & {"calls", "cut", "finish"})
    )
    return [{"prompt": PROMPT, "model": steps if is_final else [*steps, {"text": ANSWER}]}]


def _by_steps(turns: _Turns, finding: Finding, served: list[int]) -> Iterator[_Turns]:
    suspects = list(_suspects(turns, finding, served))
    for step, call in suspects:
        if call:
            yield _alone([{"calls": [call]}])
        yield _alone([step])
    if not suspects:
        yield _alone([{"text": ANSWER}])
    if len(turns) > 1:
        yield from (turns[:index] + turns[index + 1 :] for index in range(len(turns)))
    for index, turn in enumerate(turns):
        # Halves, then quarters, down to single steps. The last step stays, since it ends the turn.
        removable, width = len(turn["model"]) - 1, len(turn["model"]) - 1
        while width > 0:
            for start in range(0, removable, width):
                rest = turn["model"][:start] + turn["model"][min(start + width, removable) :]
                yield [*turns[:index], turn | {"model": rest}, *turns[index + 1 :]]
            width //= 2


def _suspects(turns: _Turns, finding: Finding, served: list[int]) -> Iterator[tuple[Json, Json]]:
    """The step that the finding points at, with the call if it points at one."""
    calls = [
        (step, call)
        for turn in turns
        for step in turn["model"]
        if "cut" not in step
        for call in step.get("calls", [])
    ]
    if (at := finding.path.item("tool_calls")) is not None:
        yield from calls[at.start if isinstance(at, range) else int(at) :][:1]
    elif (name := finding.path.item("files")) is not None:
        yield from [
            (step, call) for step, call in calls if jsontext.dumps(name)[1:-1] in jsontext.dumps(call)
        ][-2:]
    elif isinstance(at := finding.path.item("requests"), int):
        steps = [step for turn, count in zip(turns, served, strict=True) for step in turn["model"][:count]]
        if steps := steps[max(at - 1, 0) :]:
            yield steps[0], None
    if finding.facet not in ("tool_results", "files"):
        short = (index for index, each in enumerate(turns) if served[index] < len(each["model"]))
        turn = at if isinstance(at := finding.path.item("turns"), int) else next(short, len(turns) - 1)
        if steps := turns[turn]["model"][: served[turn]]:
            own = steps[-1].get("calls", [])
            yield steps[-1], own[0] if len(own) == 1 else None


def _within_steps(turns: _Turns) -> Iterator[_Turns]:
    for t, turn in enumerate(turns):
        for index, step in enumerate(turn["model"]):
            for simpler in _simpler_steps(step, is_last=index == len(turn["model"]) - 1):
                attempt = copy.deepcopy(turns)
                attempt[t]["model"][index] = simpler
                yield attempt
        for key in sorted(turn.keys() & {"stdin", "permissions"}):
            yield [*turns[:t], {name: value for name, value in turn.items() if name != key}, *turns[t + 1 :]]
        if len(turn["prompt"]) > _SHORT:
            yield [*turns[:t], turn | {"prompt": PROMPT}, *turns[t + 1 :]]


def _simpler_steps(step: Json, *, is_last: bool) -> Iterator[Json]:
    if is_last and step != {"text": ANSWER}:
        yield {"text": ANSWER}
    calls = step.get("calls", [])
    if len(calls) > 1:
        for index in range(len(calls)):
            yield step | {"calls": [calls[index]]}
            yield step | {"calls": calls[:index] + calls[index + 1 :]}
    for key in _OPTIONAL:
        if key in step and (key != "text" or calls):
            yield {name: value for name, value in step.items() if name != key}
    if len(stream := step.get("stream", {})) > 1:
        yield from (step | {"stream": {key: value}} for key, value in stream.items())
    for text in _shorter(step.get("text", ""), ANSWER):
        yield step | {"text": text}
    for index, call in enumerate(calls):
        for key in call.get("args", {}).keys() & {"content", "new"}:
            for text in _shorter(call["args"][key], _PLAIN_TEXT):
                simpler = call | {"args": call["args"] | {key: text}}
                yield step | {"calls": [*calls[:index], simpler, *calls[index + 1 :]]}


def _shorter(text: Json, simplest: str) -> Iterator[str]:
    if isinstance(text, str) and len(text) > len(simplest) and (len(text) > _SHORT or not text.isascii()):
        yield simplest
    if isinstance(text, str) and len(text) > _SHORT:
        yield text[: len(text) // 2]
        yield text[len(text) // 2 :]
