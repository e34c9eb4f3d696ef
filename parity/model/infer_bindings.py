"""Finds the values that a real model copied from tool results, and rewrites its steps to use `take`.

An id that a tool makes up differs in every run, so a replay must read the id from that run's results.
"""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.base.validation import to_plain_data
from parity.base.value_extraction import json_documents_in
from parity.base.word_diff import literal_regex
from parity.model.bindings import take_value, value_as_text
from parity.scenario.step import Call, Step, Take
from parity.trace.masking import scalars
from parity.trace.volatile_values import DASHED_UUID

_ID_KEY = re.compile(r"(?i:(?:^|[_-])(?:id|uuid|ref|number|handle|cursor|token)s?$)|[a-z]I[dD]s?$")
_SINGLE_TOKEN = re.compile(r"[A-Za-z0-9][\w.:=+/-]{0,200}", re.ASCII)
_WORD = re.compile("[A-Za-z0-9]+")
# In free text only what looks generated counts. A file's name is the same in any run.
_GENERATED_ID = re.compile(
    rf"{DASHED_UUID}"
    # Letters and digits with at least two digits, such as ord_8f3a2c91.
    r"|(?<![\w.-])(?:[A-Za-z]{1,12}[_-])?(?=(?:[A-Za-z]*+\d){2})[A-Za-z0-9]{5,64}(?![\w-]|\.\w)"
    # A ticket, such as T-17.
    r"|(?<![\w.-])[A-Z]{1,6}-\d++(?![\w-]|\.\w)"
    # A number after "id" or "#".
    r"|(?:(?<=[Ii][Dd] )|(?<=[Ii][Dd]: )|(?<=[Ii][Dd]=)|(?<=#))\d++(?![\w-]|\.\w)",
    re.ASCII,
)
# A shorter value turns up by chance, so it is bound only where its label stands beside it.
_MIN_DISTINCTIVE_LENGTH = 3
# A value of this length is recognized even inside another word.
_UNMISTAKABLE_LENGTH = 12
# How many steps are searched for a value that is too short to be distinctive.
_SHORT_VALUE_STEPS = 5


class ObservedStep(NamedTuple):
    """A step of a real model, with the tool results and the prompt that were new to the model then."""

    step: Step
    results: Sequence[str] = ()
    prompt: str = ""


class _Candidate(NamedTuple):
    """A value in a tool result that a step may have copied."""

    # The key or word before the value, from which its placeholder is named.
    label: str
    value: Json
    # The fields of a `Take` that finds the value.
    take_fields: dict[str, Json]

    @property
    def text(self) -> str:
        return value_as_text(self.value)


def standalone_pattern(text: str) -> str:
    """Return a regex that finds `text` where it is not part of a longer word or number."""
    if len(text) >= _UNMISTAKABLE_LENGTH:
        return re.escape(text)
    return rf"(?:(?<=\\[nrt])|(?<![\w-])(?<!\w[.,])){re.escape(text)}(?![\w-]|[.,]\d)"


class BindingInferrer:
    """Infers the bindings of one scenario. All of its conversations share one set of names."""

    def __init__(self, scenario_text: str, left_alone: Collection[str] = ()) -> None:
        """Values that occur in `scenario_text`, or are listed in `left_alone`, are never bound."""
        self._scenario_text = scenario_text
        self._left_alone = left_alone
        # The value that each name had in the real run.
        self.values: dict[str, Json] = {}

    def steps(self, observed: Sequence[ObservedStep]) -> list[Step]:
        """Return the steps with a `take` and placeholders for each value that came from a tool result."""
        steps = [each.step for each in observed]
        outputs = [_output_text(step) for step in steps]
        # What the model could have known without any tool result.
        known_texts = [self._scenario_text]
        # Text in braces that the model wrote must not become the name of a placeholder.
        self._scenario_text += "".join(re.findall(r"\{[\w-]+\}", "".join(outputs)))
        last_use = _last_use_by_word(outputs)
        for index, current in enumerate(observed):
            known_texts.append(current.prompt)
            may_be_used = partial(_may_be_used, last_use, index)
            for candidate in _candidates(current.results, may_be_used):
                text = candidate.text
                if text in self._left_alone or _occurs_in_any(text, known_texts):
                    continue
                positions = _steps_to_rewrite(text, index, outputs)
                bound = self._bind(candidate, current.results, [steps[position] for position in positions])
                for position, step in zip(positions, bound, strict=True):
                    steps[position] = step
            known_texts.append(outputs[index])
        return steps

    def _unused_name(self, label: str) -> str:
        stem = re.sub(r"^[^A-Za-z]+|\W", "", label.replace("-", "_"), flags=re.ASCII)[:30] or "value"
        name = stem
        number = 1
        while name in self.values or f"{{{name}}}" in self._scenario_text:
            number += 1
            name = f"{stem}_{number}"
        return name

    def _bind(self, candidate: _Candidate, results: Sequence[str], steps: list[Step]) -> list[Step]:
        """Return the steps with a placeholder for the candidate, and its `take` on the first of them.

        The steps are unchanged if they do not use the value, or if no `take` finds the value again.
        """
        name = self._unused_name(candidate.label)
        inserter = _PlaceholderInserter(candidate, f"{{{name}}}")
        rewritten = [inserter.rewrite_step(step) for step in steps]
        if rewritten == steps:
            return steps
        with_call = dict(candidate.take_fields)
        if inserter.argument_type not in (None, _type_name(candidate.value)):
            with_call["as"] = inserter.argument_type
        without_call = {key: value for key, value in with_call.items() if key != "call"}
        # The call is named only where another result would be mistaken for its result.
        for fields in (without_call, with_call):
            take = Take.model_validate(fields)
            found = take_value(take, results)
            if found is not None and value_as_text(found) == candidate.text:
                self.values[name] = found
                first = rewritten[0].model_copy(update={"take": rewritten[0].take | {name: take}})
                return [first, *rewritten[1:]]
        return steps


class _PlaceholderInserter:
    """Replaces one value by its placeholder, in the text and the arguments of steps."""

    def __init__(self, candidate: _Candidate, placeholder: str) -> None:
        self._text = candidate.text
        self._placeholder = placeholder
        self._label = candidate.label.lower().removesuffix("id").strip("_-") or "id"
        self._pattern = re.compile(standalone_pattern(self._text))
        self._is_distinctive = len(self._text) >= _MIN_DISTINCTIVE_LENGTH
        # The type of the arguments that consist of only this value. A take can give only one type.
        self.argument_type: str | None = None

    def rewrite_step(self, step: Step) -> Step:
        step = step.with_calls(lambda call: [self._rewrite_call(call)])
        if isinstance(step.text, str):
            step = step.model_copy(update={"text": self._rewrite_text(step.text)})
        return step

    def _rewrite_call(self, call: Call) -> Call:
        args = self._rewrite_value(call.args, "")
        raw_args = self._rewrite_value(call.raw_args, "")
        return call.model_copy(update={"args": args, "raw_args": raw_args})

    def _rewrite_value(self, value: Json, key: str) -> Json:
        if isinstance(value, dict):
            return {name: self._rewrite_value(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self._rewrite_value(each, key) for each in value]
        if value is None or isinstance(value, bool):
            return value
        if value_as_text(value) != self._text:
            return self._rewrite_text(value) if isinstance(value, str) else value
        is_same_value = self._is_distinctive or self._label in key.lower() or _ID_KEY.search(key)
        if not is_same_value or self.argument_type not in (None, _type_name(value)):
            return value
        self.argument_type = _type_name(value)
        return self._placeholder

    def _rewrite_text(self, text: str) -> str:
        def replacement(match: re.Match[str]) -> str:
            before = text[max(0, match.start() - 24) : match.start()].lower()
            is_same_value = self._is_distinctive or self._label in before or before.endswith("#")
            return self._placeholder if is_same_value else match[0]

        return self._pattern.sub(replacement, text) if self._text in text else text


def _type_name(value: Json) -> str:
    return "text" if isinstance(value, str) else "number"


def _output_text(step: Step) -> str:
    """Return all that the model wrote in a step, apart from the names of tools."""
    calls = [to_plain_data(call) | {"tool": None} for call in step.calls]
    return "\n".join(scalars([step.text, calls], ""))


def _last_use_by_word(outputs: list[str]) -> dict[str, int]:
    last_use = {}
    for index, output in enumerate(outputs):
        for word in _WORD.findall(output):
            last_use[word] = index
    return last_use


def _may_be_used(last_use: dict[str, int], first_step: int, text: str) -> bool:
    """Return whether each word of `text` occurs from that step on. This quickly rules out most values."""
    return all(last_use.get(word, -1) >= first_step for word in _WORD.findall(text))


def _occurs_in_any(text: str, others: list[str]) -> bool:
    return any(text in other and re.search(standalone_pattern(text), other) for other in others)


def _steps_to_rewrite(text: str, first: int, outputs: list[str]) -> list[int]:
    """Return the index of the step that gets the `take`, and of each later step that holds `text`."""
    end = len(outputs)
    if len(text) < _MIN_DISTINCTIVE_LENGTH:
        end = min(end, first + _SHORT_VALUE_STEPS)
    later = [index for index in range(first + 1, end) if text in outputs[index]]
    return [first, *later]


def _candidates(results: Sequence[str], may_be_used: Callable[[str], bool]) -> list[_Candidate]:
    """Return each value of the results once. The longest comes first, since it may contain another."""
    by_text: dict[str, _Candidate] = {}
    for call_index, result in enumerate(results):
        documents = [each for each in json_documents_in(result) if isinstance(each, dict | list)]
        found = [each for each in _json_candidates(documents, "", "value") if may_be_used(each.text)]
        for match in _GENERATED_ID.finditer(result):
            if may_be_used(match[0]):
                found.append(_text_candidate(result, match))
        for label, value, take_fields in found:
            candidate = _Candidate(label, value, take_fields | {"call": call_index})
            by_text.setdefault(candidate.text, candidate)
    return sorted(by_text.values(), key=lambda candidate: -len(candidate.text))


def _json_candidates(value: Json, path: str, key: str) -> Iterator[_Candidate]:
    """Yield each number, and each string that looks like an id, with the JMESPath that leads to it."""
    if isinstance(value, dict):
        for name, each in value.items():
            if name:
                is_identifier = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
                segment = name if is_identifier else jsontext.dumps(name)
                yield from _json_candidates(each, f"{path}.{segment}", name)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            yield from _json_candidates(each, f"{path}[{index}]", key)
    elif isinstance(value, str):
        if _SINGLE_TOKEN.fullmatch(value) and (_ID_KEY.search(key) or re.search(r"\d", value)):
            yield _Candidate(key, value, {"jmespath": path})
    elif type(value) in (int, float, Decimal):
        yield _Candidate(key, value, {"jmespath": path})


def _text_candidate(result: str, match: re.Match[str]) -> _Candidate:
    """Return an id in free text, with a regex that finds another id after the same words."""
    value = match[0]
    line = result[max(0, match.start() - 40) : match.start()].rpartition("\n")[2]
    # The words that lead up to the id, as far back as they hold no number of their own.
    lead = re.split(r"\S*\d\S*", line)[-1][-24:].lstrip()
    prefix_match = re.match(r"[A-Za-z]{1,12}[_-](?!\w{4}-)", value)
    prefix = prefix_match[0] if prefix_match else ""
    if not lead and not prefix:
        value_pattern = rf"\b[\w-]{{{len(value)}}}\b"
    elif value.isdigit():
        value_pattern = r"\d+"
    else:
        value_pattern = prefix + r"[\w-]+"
    words = [word for word in re.findall("[A-Za-z]+", lead) if word.lower() not in ("is", "id", "as")]
    label = words[-1].lower() if words else "id"
    return _Candidate(label, value, {"regex": f"{literal_regex(lead)}({value_pattern})"})
