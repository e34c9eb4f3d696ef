"""Wraps a script's final text in the form that the agent expects: a text template, a tool call or JSON."""

import re

from parity.base import jsontext
from parity.base.patterns import fill, fill_json, with_quoted_forms
from parity.base.value_extraction import parsed_if_json
from parity.config.agent import ANSWER_SLOT, AnswerForm
from parity.scenario.step import Call, Step


def apply_answer_form(step: Step, form: AnswerForm) -> Step:
    """Return the step in that form. A step that has the form already, or is no plain answer, is unchanged."""
    text = step.said
    if text is None or step.calls or step.finish == "refusal":
        return step
    values = with_quoted_forms({"text": text})
    if form.text is not None:
        if _matches_template(text, form.text):
            return step
        return step.with_answer(fill(form.text, values))
    parsed = parsed_if_json(text)
    if form.call:
        args = parsed if isinstance(parsed, dict) else fill_json(form.call.args, values)
        return step.with_answer(Call(tool=form.call.name, args=args))
    if not isinstance(parsed, str):
        return step
    return step.with_answer(jsontext.dumps(fill_json(form.json_, values)))


def _matches_template(text: str, template: str) -> bool:
    pattern = ".*".join(re.escape(fixed) for fixed in ANSWER_SLOT.split(template))
    return re.fullmatch(pattern, text, re.DOTALL) is not None
