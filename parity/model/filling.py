"""What a step becomes in one run: with the values that it takes, and in the agent's form of answer."""

import re
from itertools import takewhile

from parity.base import Json, jsontext
from parity.base.documents import documents_in, last_match, parsed_if_json, search
from parity.base.patterns import as_texts, fill, fill_json, with_quoted
from parity.config.agent import ANSWER_SLOT, AnswerForm
from parity.model.conversation import ModelRequest
from parity.scenario.step import Call, Step, Take


def take(where: Take, request: ModelRequest) -> Json:
    """From the latest tool result, or else from another that came with it. None if it is in neither."""
    items = list(reversed(request.items))
    latest = next((at for at, item in enumerate(items) if item.kind == "result"), len(items))
    found = (
        _picked(where, item.text) for item in takewhile(lambda item: item.kind == "result", items[latest:])
    )
    return next((value for value in found if value not in (None, [], "")), None)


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
