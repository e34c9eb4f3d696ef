"""Putting a scenario's plain answers into the form that an agent's output schema asks for."""

import math
import re
from dataclasses import dataclass
from typing import Self

from parity.base import jsontext
from parity.base.json_schema import Schema, object_at
from parity.base.value_extraction import parsed_if_json
from parity.compare.facets.shared.chat_settings import as_chat
from parity.generate.schema_values import ModelValues
from parity.scenario.step import Call, Step
from parity.trace.model import Trace

_ANSWER_TOOL = re.compile(r"(?i)final_?(result|answer)\w*|structured_?output|json")


@dataclass(frozen=True)
class OutputSchema:
    schema: Schema
    # The tool that carries the answer, for an agent that lets its model do nothing but call.
    tool: str | None = None

    @classmethod
    def of(cls, trace: Trace) -> Self | None:
        """Return the schema that a run's first request asks answers to fit, if it asks for one."""
        settings = as_chat(trace.request_params or {})
        schema = settings.get("response_format")
        if isinstance(schema, dict) and schema.keys() & {"properties", "items", "$ref", "anyOf", "oneOf"}:
            return cls(schema)
        if settings.get("tool_choice") in (None, "auto", "none"):
            return None
        tools = trace.tool_schemas or {}
        name = min(filter(_ANSWER_TOOL.fullmatch, tools), default=None)
        if name is None:
            return None
        return cls(object_at(tools[name], "parameters"), name)

    def fit(self, step: Step) -> Step:
        """Return `step` with its answer in this form. A step that is no plain answer stays as it is."""
        text = step.said
        if not text or step.calls or step.finish == "refusal" or isinstance(parsed_if_json(text), dict):
            return step
        # The text goes into every free string, since any of them may be the one that the agent shows.
        value = ModelValues(self.schema, text).make(self.schema)
        answer = jsontext.dumps(value)
        is_cut_off = step.finish == "length"
        if is_cut_off:
            answer = answer[:-2]

        if self.tool:
            if isinstance(value, dict) and not is_cut_off:
                call = Call(tool=self.tool, args=value)
            else:
                call = Call(tool=self.tool, raw_args=answer)
            return step.with_answer(call)
        if isinstance(step.text, list):
            return step.with_answer(_split_evenly(answer, len(step.text)))
        return step.with_answer(answer)


def _split_evenly(text: str, parts: int) -> list[str]:
    size = max(math.ceil(len(text) / parts), 1)
    return [text[start : start + size] for start in range(0, len(text), size)]
