"""What a step becomes in one run: with the values that it takes, and in the agent's form of answer."""

import re
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from parity.base import Json, jsontext
from parity.base.documents import documents_in, last_match, parsed_if_json, search
from parity.base.patterns import as_texts, fill, fill_json, with_quoted
from parity.config.agent import ANSWER_SLOT, AnswerForm
from parity.model.conversation import Item
from parity.scenario.step import Call, Step, Take


def latest_results(items: Sequence[Item]) -> list[str]:
    """Those that came together last, in the order of their calls."""
    earlier = dropwhile(lambda item: item.kind != "result", reversed(items))
    results = [*takewhile(lambda item: item.kind == "result", earlier)][::-1]
    places = {item.call_id: at for at, item in enumerate(items) if item.kind == "call"}
    return [item.text for item in sorted(results, key=lambda item: places.get(item.call_id, 0))]


def take(where: Take, results: Sequence[str]) -> Json:
    """From the last of the results that has it. None if none has."""
    searched = results if where.call is None else results[where.call : where.call + 1]
    found = (_picked(where, result) for result in reversed(searched))
    value = next((value for value in found if value not in (None, [], "")), None)
    if value is None or where.as_ is None:
        return value
    text = value if isinstance(value, str) else jsontext.dumps(value)
    if where.as_ == "text":
        return text
    return jsontext.number(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) else None


def _picked(where: Take, result: str) -> Json:
    value = search(where.jmespath, documents_in(result)) if where.jmespath else result
    if where.regex and value is not None:
        return last_match(where.regex, value if isinstance(value, str) else jsontext.dumps(value))
    return value


def filled(step: Step, values: dict[str, Json]) -> Step:
    texts = as_texts(values)
    calls = [
        call.model_copy(
            update={
                "args": fill_json(call.args, values),
                "raw_args": call.raw_args and fill(call.raw_args, texts),
            }
        )
        for call in step.calls
    ]
    said: dict[str, Json] = {
        key: fill(text, texts) for key in ("reasoning", "raw") if (text := getattr(step, key))
    }
    said |= {"text": _filled_text(step.text, texts)} if step.text else {}
    return step.model_copy(update=said | ({"calls": calls} if calls else {}))


def _filled_text(text: str | list[str], texts: dict[str, str]) -> str | list[str]:
    return fill(text, texts) if isinstance(text, str) else [fill(part, texts) for part in text]


def as_answer(step: Step, form: AnswerForm) -> Step:
    """A step that already has the form, or that is no plain answer, stays as it is."""
    if (text := step.said) is None or step.calls or step.finish == "refusal":
        return step
    values = with_quoted({"text": text})
    if form.text is not None:
        has_form = re.fullmatch(".*".join(map(re.escape, ANSWER_SLOT.split(form.text))), text, re.DOTALL)
        return step if has_form else step.model_copy(update={"text": fill(form.text, values)})
    written = parsed_if_json(text)
    if form.call:
        args = written if isinstance(written, dict) else fill_json(form.call.args, values)
        return step.model_copy(update={"text": None, "calls": [Call(tool=form.call.name, args=args)]})
    if not isinstance(written, str):
        return step
    return step.model_copy(update={"text": jsontext.dumps(fill_json(form.json_, values))})
