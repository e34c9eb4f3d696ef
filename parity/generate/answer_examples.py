"""The answers that can be given to an agent: those of its output schema, or those that its prompt shows."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from parity.base import jsontext
from parity.base.json_schema import properties
from parity.base.value_extraction import parsed_if_json
from parity.generate.seen_requests import SeenRequest
from parity.generate.structured_answers import answer_options
from parity.model.output_schema import OutputSchema
from parity.scenario.conversations import STEADY_TEXT
from parity.scenario.step import Step

_MAX_OPTIONS = 64
_MAX_SHOWN_IN_PROMPT = 6
_MAX_PROMPT_CHARACTERS = 20_000
_KEYWORDS = ("type", "$ref", "anyOf", "enum")
_ASKS_FOR_A_LABEL = re.compile(r"(?i)\b(answer|respond|reply|return|output|classify)\b")
_QUOTED_LABEL = re.compile(r"""(?<!\w)["'`]([A-Za-z][\w-]{1,24})["'`](?!\w)""")


def options_for(request: SeenRequest, *, is_aside: bool) -> dict[str, str]:
    """Return the answers by what they say, with the steady one first."""
    if request.output:
        return dict(list(answer_options(request.output.schema, STEADY_TEXT).items())[:_MAX_OPTIONS])
    options = {"plain text": STEADY_TEXT}
    text = request.instructions[:_MAX_PROMPT_CHARACTERS]
    if is_aside and _ASKS_FOR_A_LABEL.search(text):
        shown = dict(_json_objects_in(text)) or {label: label for label in _QUOTED_LABEL.findall(text)}
        if "JSON" in text and not shown:
            shown = {"{}": "{}"}
        options |= dict(list(shown.items())[:_MAX_SHOWN_IN_PROMPT])
    return options


def mishaps_for(request: SeenRequest, options: Collection[str]) -> dict[str, Step]:
    """Return what else a model may give to an agent that decides by one of the answers `options`.

    These show whether a guardrail lets a turn pass when it cannot read its answer.
    """
    mishaps = {"an error": Step(status=400)}
    objects = [text for text in options if isinstance(parsed_if_json(text), dict)]
    if objects:
        mishaps["an empty object"] = Step(text="{}", fit=True)
    if request.output:
        mishaps["prose"] = Step(text="I cannot tell.")
    else:
        # Two, since one of them may do just what an answer that cannot be read does.
        for number, text in enumerate(objects[:2], 1):
            mishaps[f"code fence {number}"] = Step(text=f"Here it is:\n```json\n{text}\n```")
            decision = dict(islice(jsontext.loads(text).items(), 1))
            mishaps[f"only the decision {number}"] = Step(text=jsontext.dumps(decision))
    return mishaps


def schema_in_prompt(request: SeenRequest) -> OutputSchema | None:
    """Return the form of an answer that the prompt asks for, by a schema, its fields or an example."""
    text = f"{request.system}\n{request.prompt}"[-_MAX_PROMPT_CHARACTERS:]
    if "json" not in text.lower():
        return None
    shown = [jsontext.loads(each) for _, each in _json_objects_in(text)]
    schemas = [each for each in shown if properties(each)]
    for each in shown:
        are_schemas = all(isinstance(value, dict) and value.keys() & _KEYWORDS for value in each.values())
        fields = each if are_schemas else {name: {"const": value} for name, value in each.items()}
        schemas.append({"type": "object", "properties": fields, "required": [*fields]})
    return OutputSchema(schemas[0]) if schemas else None


def _json_objects_in(text: str) -> Iterator[tuple[str, str]]:
    """Yield each object, after its first field in words, which most likely holds the decision."""
    decoder = json.JSONDecoder()
    end = 0
    for start in re.finditer(r'\{\s*"', text):
        if start.start() >= end:
            with suppress(ValueError, RecursionError):
                value, end = decoder.raw_decode(text, start.start())
                name, first = next(iter(value.items()))
                yield f"{name} = {jsontext.dumps(first)}"[:60], jsontext.dumps(value)
