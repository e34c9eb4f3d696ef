"""A scenario's plain answers, in the form that an agent's output schema asks for."""

import re
from dataclasses import dataclass
from typing import Self

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.compare.facets.request_params import as_chat
from parity.generate.callable_tools import parameters
from parity.generate.schema_values import Sampler
from parity.scenario.step import Call, Step
from parity.trace.model import Trace

_ANSWER_TOOL = re.compile(r"(?i)final_?(result|answer)\w*|structured_?output|json")


@dataclass(frozen=True)
class OutputSchema:
    schema: dict[str, Json]
    # The tool that carries the answer, for an agent that lets its model do nothing but call.
    tool: str | None = None

    @classmethod
    def of(cls, trace: Trace) -> Self | None:
        settings = as_chat(trace.request_params or {})
        schema = settings.get("response_format")
        if isinstance(schema, dict) and schema.keys() & {"properties", "items", "$ref", "anyOf", "oneOf"}:
            return cls(schema)
        if settings.get("tool_choice") in (None, "auto", "none"):
            return None
        tools = trace.tool_schemas or {}
        name = min(filter(_ANSWER_TOOL.fullmatch, tools), default=None)
        return None if name is None else cls(parameters(tools[name]), name)

    def fitted(self, step: Step) -> Step:
        """The text goes into every free string, since any of them may be the one that the agent shows."""
        text = step.said
        if not text or step.calls or step.finish == "refusal" or isinstance(parsed_if_json(text), dict):
            return step
        value = Sampler(self.schema, text).sample(self.schema)
        written = jsontext.dumps(value)[: -2 if step.finish == "length" else None]
        if self.tool:
            is_whole = isinstance(value, dict) and step.finish != "length"
            call = Call(tool=self.tool, args=value) if is_whole else Call(tool=self.tool, raw_args=written)
            return step.model_copy(update={"text": None, "citations": [], "calls": [call]})
        if isinstance(step.text, str):
            return step.model_copy(update={"text": written})
        size = -(-len(written) // len(step.text or ""))
        parts = [written[at : at + size] for at in range(0, len(written), size)]
        return step.model_copy(update={"text": parts})
