"""Smaller versions of a scenario, the smallest first.

Hypothesis's shrinker is not used: it needs hundreds of tries, and here each try starts two agents.
Paths and commands are never altered, only left out with their call, so what was safe stays safe.
"""

import copy
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from parity.base import Json, jsontext
from parity.base.validation import to_plain_data
from parity.compare.facets.shared import Finding
from parity.generate.argument_purposes import purpose_of
from parity.generate.mutant import ANSWER, PROMPT, build_scenario, calls_of, settings_of, turns_of
from parity.scenario.model import Scenario

_Turns = list[dict[str, Json]]
# The keys of a step that are left out, one at a time and in this order.
_OPTIONAL_KEYS = (
    "stream",
    "edits",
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
    "body",
    "text_after",
    "text",
)
_PLAIN_TEXT = "a"
_SHORT_LENGTH = 12


class _Suspect(NamedTuple):
    """A step that a finding points at, with the call if the finding points at one."""

    step: Json
    call: Json = None


def size(scenario: Scenario) -> tuple[int, int, int]:
    """Return a key that sorts simpler scenarios first."""
    return len(scenario.steps), len(scenario.calls), len(jsontext.dumps(scenario.behaviour()))


def smaller(scenario: Scenario, finding: Finding, served: list[int]) -> Iterator[Scenario]:
    """Yield scenarios that may still show `finding`.

    `served` says how many steps of each turn both agents were served.
    """
    turns = turns_of(scenario)
    files = to_plain_data(scenario.files)
    for fewer in _with_fewer_steps(turns, finding, served):
        yield from _rebuild(scenario, fewer, files)
    if scenario.conversations:
        yield from _rebuild(scenario.model_copy(update={"conversations": {}}), turns, files)
    for simpler in _with_simpler_steps(turns):
        yield from _rebuild(scenario, simpler, files)
    # Elsewhere, a call with other values could do harm.
    for plainer in _with_plainer_arguments(turns) if scenario.needs_sandbox else ():
        yield from _rebuild(scenario, plainer, files)
    # A setup may need any of the files as it is, and a setup that fails is an error.
    if scenario.setup:
        return
    for name, file in files.items():
        if "mode" in file:
            yield from _rebuild(scenario, turns, files | {name: _without_key(file, "mode")})
        for text in _shorter_texts(file.get("text", ""), _PLAIN_TEXT):
            yield from _rebuild(scenario, turns, files | {name: file | {"text": text}})


def _rebuild(original: Scenario, turns: _Turns, files: dict[str, Json]) -> Iterator[Scenario]:
    """Yield `original` with these turns and the files that they name, unless that is no valid scenario."""
    script = jsontext.dumps(turns)
    if not original.setup:
        # A link's target and a program's input are named only inside a command, so the text is searched.
        files = {name: file for name, file in files.items() if _escaped(name).rpartition("/")[2] in script}
    settings = settings_of(original) | {"files": files}
    if '"forever"' in script:
        settings["max_requests"] = original.max_requests
    # A turn that overlaps may have lost the turn before it.
    with suppress(ValidationError):
        yield build_scenario(turns, settings)


def _with_fewer_steps(turns: _Turns, finding: Finding, served: list[int]) -> Iterator[_Turns]:
    suspects = _named_suspects(turns, finding, served)
    if finding.facet not in ("tool_results", "files"):
        suspects += _last_served(turns, finding, served)
    for suspect in suspects:
        if suspect.call:
            yield _only_step({"calls": [suspect.call]})
        yield _only_step(suspect.step)
    if not suspects:
        yield _only_step({"text": ANSWER})

    if len(turns) > 1:
        for index in range(len(turns)):
            yield _without_item(turns, index)
    for index, turn in enumerate(turns):
        for steps in _without_stretches(turn["model"]):
            yield _with_item(turns, index, turn | {"model": steps})


def _without_stretches(steps: list[Json]) -> Iterator[list[Json]]:
    """Leave out all, then halves, down to single steps. The last step stays, since it ends the turn."""
    removable = len(steps) - 1
    width = removable
    while width > 0:
        for start in range(0, removable, width):
            end = min(start + width, removable)
            yield steps[:start] + steps[end:]
        width //= 2


def _only_step(step: Json) -> _Turns:
    """Return one turn of `step`, with an answer after it unless `step` ends the turn."""
    is_plain_answer = step.get("text") and not step.keys() & {"calls", "cut", "finish"}
    if is_plain_answer or step.get("repeat") == "forever" or "interrupt" in step:
        return [{"prompt": PROMPT, "model": [step]}]
    return [{"prompt": PROMPT, "model": [step, {"text": ANSWER}]}]


def _named_suspects(turns: _Turns, finding: Finding, served: list[int]) -> list[_Suspect]:
    """Return the steps behind the call, the file or the request that the finding's path names."""
    call_index = finding.path.item("tool_calls")
    if call_index is not None:
        first = call_index.start if isinstance(call_index, range) else int(call_index)
        return _whole_calls(turns)[first:][:1]

    file_name = finding.path.item("files")
    if file_name is not None:
        naming = [each for each in _whole_calls(turns) if _escaped(file_name) in jsontext.dumps(each.call)]
        return naming[-2:]

    request_index = finding.path.item("requests")
    if isinstance(request_index, int):
        steps = []
        for turn, count in zip(turns, served, strict=True):
            steps += turn["model"][:count]
        # A request follows from the reply to the request before it.
        previous = max(request_index - 1, 0)
        if previous < len(steps):
            return [_Suspect(steps[previous])]
    return []


def _whole_calls(turns: _Turns) -> list[_Suspect]:
    """Return each call with its step, except those in a reply that is cut."""
    calls = []
    for turn in turns:
        for step in turn["model"]:
            if "cut" not in step:
                calls += [_Suspect(step, call) for call in calls_of(step)]
    return calls


def _last_served(turns: _Turns, finding: Finding, served: list[int]) -> list[_Suspect]:
    """Return the last step served in the finding's turn, or else in the first turn that stopped early."""
    turn = finding.path.item("turns")
    if not isinstance(turn, int):
        stopped_early = [index for index, each in enumerate(turns) if served[index] < len(each["model"])]
        turn = stopped_early[0] if stopped_early else len(turns) - 1
    steps = turns[turn]["model"][: served[turn]]
    if not steps:
        return []
    calls = calls_of(steps[-1])
    return [_Suspect(steps[-1], calls[0] if len(calls) == 1 else None)]


def _with_simpler_steps(turns: _Turns) -> Iterator[_Turns]:
    for turn_index, turn in enumerate(turns):
        for step_index, step in enumerate(turn["model"]):
            for simpler in _simpler_steps(step, is_last=step_index == len(turn["model"]) - 1):
                changed = copy.deepcopy(turns)
                changed[turn_index]["model"][step_index] = simpler
                yield changed
        for key in ("permissions", "stdin"):
            if key in turn:
                yield _with_item(turns, turn_index, _without_key(turn, key))
        if len(turn["prompt"]) > _SHORT_LENGTH:
            yield _with_item(turns, turn_index, turn | {"prompt": PROMPT})


def _with_plainer_arguments(turns: _Turns) -> Iterator[_Turns]:
    """Put a plain word in the place of each awkward text, which a reader would take for the trigger."""

    def arguments_of(turns: _Turns) -> list[dict[str, Json]]:
        calls = [call for turn in turns for step in turn["model"] for call in calls_of(step)]
        return [call["args"] for call in calls if isinstance(call.get("args"), dict)]

    for index, args in enumerate(arguments_of(turns)):
        for key, value in args.items():
            is_awkward = isinstance(value, str) and not (value.isascii() and value.isprintable())
            if is_awkward and purpose_of(key) == "text":
                changed = copy.deepcopy(turns)
                arguments_of(changed)[index][key] = _PLAIN_TEXT
                yield changed


def _simpler_steps(step: Json, *, is_last: bool) -> Iterator[Json]:
    if is_last and step != {"text": ANSWER}:
        yield {"text": ANSWER}
    calls = step.get("calls", [])
    if len(calls) > 1:
        for index, call in enumerate(calls):
            yield step | {"calls": [call]}
            yield step | {"calls": _without_item(calls, index)}
    for key in ("parts", "edits"):
        entries = step.get(key, [])
        if len(entries) > 1:
            for index in range(len(entries)):
                yield step | {key: _without_item(entries, index)}
    for key in _OPTIONAL_KEYS:
        if key in step and (key != "text" or calls):
            yield _without_key(step, key)
    stream = step.get("stream", {})
    if len(stream) > 1:
        for key, value in stream.items():
            yield step | {"stream": {key: value}}
    for text in _shorter_texts(step.get("text", ""), ANSWER):
        yield step | {"text": text}
    for index, call in enumerate(calls):
        for simpler in _simpler_calls(call):
            yield step | {"calls": _with_item(calls, index, simpler)}


def _simpler_calls(call: Json) -> Iterator[Json]:
    args = call.get("args", {})
    for key in ("content", "new"):
        for text in _shorter_texts(args.get(key), _PLAIN_TEXT):
            yield call | {"args": args | {key: text}}


def _shorter_texts(text: Json, simplest: str) -> Iterator[str]:
    if not isinstance(text, str):
        return
    is_long = len(text) > _SHORT_LENGTH
    if len(text) > len(simplest) and (is_long or not text.isascii()):
        yield simplest
    if is_long:
        middle = len(text) // 2
        # Half of a line end would show as another difference.
        middle += text[middle - 1] == "\r"
        yield text[:middle]
        yield text[middle:]


def _escaped(name: Json) -> str:
    """Return a name as it stands inside a JSON string."""
    return jsontext.dumps(name)[1:-1]


def _without_key(table: dict[str, Json], key: str) -> dict[str, Json]:
    return {name: value for name, value in table.items() if name != key}


def _without_item(items: list[Json], index: int) -> list[Json]:
    return items[:index] + items[index + 1 :]


def _with_item(items: list[Json], index: int, item: Json) -> list[Json]:
    return [*items[:index], item, *items[index + 1 :]]
