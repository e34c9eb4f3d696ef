"""A step's `take`: reads values from the latest tool results, and fills them into the step's placeholders."""

import re
from collections.abc import Sequence

from parity.base import Json, jsontext
from parity.base.patterns import as_texts, fill, fill_json
from parity.base.value_extraction import json_documents_in, last_match, search_jmespath
from parity.model.conversation import Item
from parity.scenario.step import Call, Part, Step, Take


def latest_results(items: Sequence[Item]) -> list[str]:
    """Return the texts of the last unbroken run of tool results, in the order of their calls."""
    results: list[Item] = []
    for item in reversed(items):
        if item.kind == "result":
            results.append(item)
        elif results:
            break
    results.reverse()
    call_positions = {item.call_id: index for index, item in enumerate(items) if item.kind == "call"}
    results.sort(key=lambda result: call_positions.get(result.call_id, 0))
    return [result.text for result in results]


def take_value(take: Take, results: Sequence[str]) -> Json:
    """Return what `take` finds in the last of the results that has it, or None if no result has."""
    if take.call is not None:
        results = results[take.call : take.call + 1]
    for result in reversed(results):
        value = _search_result(take, result)
        if value not in (None, [], ""):
            return _convert(value, take.as_)
    return None


def value_as_text(value: Json) -> str:
    return value if isinstance(value, str) else jsontext.dumps(value)


def fill_step(step: Step, values: dict[str, Json]) -> Step:
    """Return the step with each `{name}` in its texts and calls replaced by the value of that name."""
    texts = as_texts(values)
    if step.raw:
        return step.model_copy(update={"raw": fill(step.raw, texts)})
    if step.parts:
        step = step.model_copy(update={"parts": [_fill_part(part, values, texts) for part in step.parts]})
    else:
        step = step.model_copy(update=_filled_texts(step, texts))
    return step.with_calls(lambda call: [_fill_call(call, values, texts)])


def _search_result(take: Take, result: str) -> Json:
    value = search_jmespath(take.jmespath, json_documents_in(result)) if take.jmespath else result
    if take.regex and value is not None:
        return last_match(take.regex, value_as_text(value))
    return value


def _convert(value: Json, wanted_type: str | None) -> Json:
    if wanted_type is None:
        return value
    text = value_as_text(value)
    if wanted_type == "text":
        return text
    is_number = re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text)
    return jsontext.number(text) if is_number else None


def _filled_texts(holder: Step | Part, texts: dict[str, str]) -> dict[str, Json]:
    changes: dict[str, Json] = {}
    if holder.reasoning:
        changes["reasoning"] = fill(holder.reasoning, texts)
    if isinstance(holder.text, list):
        changes["text"] = [fill(piece, texts) for piece in holder.text]
    elif holder.text:
        changes["text"] = fill(holder.text, texts)
    return changes


def _fill_part(part: Part, values: dict[str, Json], texts: dict[str, str]) -> Part:
    changes = _filled_texts(part, texts)
    if part.compaction:
        changes["compaction"] = fill(part.compaction, texts)
    if part.fields:
        changes["fields"] = fill_json(part.fields, values)
    return part.model_copy(update=changes)


def _fill_call(call: Call, values: dict[str, Json], texts: dict[str, str]) -> Call:
    raw_args = None if call.raw_args is None else fill(call.raw_args, texts)
    return call.model_copy(update={"args": fill_json(call.args, values), "raw_args": raw_args})
