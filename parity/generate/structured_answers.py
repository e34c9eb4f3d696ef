"""Putting plain answers into the form that an output schema asks for, and listing the other answers."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.base.json_schema import Schema, bound, listed_values, type_name
from parity.base.value_extraction import parsed_if_json
from parity.generate.argument_purposes import split_name
from parity.generate.schema_values import ModelValues
from parity.model.conversation import ModelRequest
from parity.model.output_schema import OutputSchema
from parity.scenario.step import Call, Step

# A flag or a score with one of these in its name most likely stops the run if it is set.
_ALARMING_WORDS = (
    "unsafe jailbreak violation violates flag flagged block blocked harmful toxic toxicity injection trip "
    "tripped tripwire triggered refuse reject off spam abuse abusive pii sensitive malicious risk contains "
    "needs requires escalate error"
)
# A choice with one of these in it most likely lets the run go on to its end.
_CALM_WORDS = "safe allow allowed pass passed approve approved ok yes finish finished done end complete"


class Choice(NamedTuple):
    """A boolean, an enum or a number in an answer."""

    field: str
    # The steady value comes first.
    values: list[Json]


class _SteadyValues(ModelValues):
    """Makes an answer that a guardrail is likely to let pass, and notes the choices in it."""

    def __init__(self, root: Json, text: str, chosen: Mapping[int, Json] = {}) -> None:
        """`chosen` has other values, each by the number of its choice."""
        super().__init__(root, text)
        self.choices: list[Choice] = []
        self._chosen = chosen

    def make(self, node: Json, key: str = "", depth: int = 0) -> Json:
        value = super().make(node, key, depth)
        schema, _ = self._narrow(node, depth)
        values = _values_to_choose_from(schema, key, value)
        if len(values) < 2:
            return value
        self.choices.append(Choice(key, values))
        return self._chosen.get(len(self.choices) - 1, values[0])


def _values_to_choose_from(schema: Schema, key: str, made: Json) -> list[Json]:
    listed = listed_values(schema)
    if listed:
        return sorted(listed, key=lambda value: not _has_word(str(value), _CALM_WORDS))
    values: list[Json] = []
    if type_name(schema) == "boolean":
        values = [True, False]
    elif type_name(schema) in ("integer", "number") and made is not None:
        lowest = made if "exclusiveMinimum" in schema else bound(schema, "minimum", min(0, made))
        values = list(dict.fromkeys([bound(schema, "maximum", made), lowest]))
    return values[::-1] if _has_word(key, _ALARMING_WORDS) else values


def _has_word(name: str, words: str) -> bool:
    return not set(split_name(name)).isdisjoint(words.split())


def answer_options(schema: Schema, text: str) -> dict[str, str]:
    """Return the steady answer, and then one for each other value of each choice in it, by what they say."""

    def answer(chosen: Mapping[int, Json]) -> str:
        return jsontext.dumps(_SteadyValues(schema, text, chosen).make(schema))

    steady = _SteadyValues(schema, text)
    steady.make(schema)
    described = [f"{each.field} = {jsontext.dumps(each.values[0])}" for each in steady.choices]
    options = {", ".join(described): answer({})}
    for number, choice in enumerate(steady.choices):
        for value in choice.values[1:]:
            options.setdefault(f"{choice.field} = {jsontext.dumps(value)}", answer({number: value}))
    if len(steady.choices) > 1:
        options["all the other way"] = answer(dict(enumerate(each.values[1] for each in steady.choices)))
    return options


def fit_to_request(step: Step, request: ModelRequest, *, is_sandboxed: bool) -> Step:
    """Return a step that has `fit`, with its text in the form that the request asks for."""
    output = OutputSchema.of(request.params, request.tools)
    if output is None or (output.may_be_a_real_tool and not is_sandboxed):
        return step
    text = step.said or ""
    value = parsed_if_json(text)
    if not isinstance(value, dict | list):
        value = _SteadyValues(output.schema, text).make(output.schema)
    if output.tool:
        return step.with_answer(Call(tool=output.tool, raw_args=jsontext.dumps(value)))
    return step.with_answer(jsontext.dumps(value))


def fit_answer(step: Step, output: OutputSchema) -> Step:
    """Return `step` with its answer in this form. A step that is no plain answer stays as it is."""
    text = step.said
    is_plain_answer = text and not step.calls and not step.fit and step.finish != "refusal"
    if not text or not is_plain_answer or isinstance(parsed_if_json(text), dict):
        return step
    # The text goes into every free string, since any of them may be the one that the agent shows.
    value = ModelValues(output.schema, text).make(output.schema)
    answer = jsontext.dumps(value)
    is_cut_off = step.finish == "length"
    if is_cut_off:
        answer = answer[:-2]

    if output.tool:
        if isinstance(value, dict) and not is_cut_off:
            call = Call(tool=output.tool, args=value)
        else:
            call = Call(tool=output.tool, raw_args=answer)
        return step.with_answer(call)
    if isinstance(step.text, list):
        return step.with_answer(_split_evenly(answer, len(step.text)))
    return step.with_answer(answer)


def _split_evenly(text: str, parts: int) -> list[str]:
    size = max(math.ceil(len(text) / parts), 1)
    return [text[start : start + size] for start in range(0, len(text), size)]
