"""Models of Harbor's Agent Trajectory Interchange Format (ATIF), versions 1.0 to 1.8.

A field of the type `Json` says nothing of the agent's behaviour. It is accepted, and never read.
"""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from parity.base import Json, jsontext
from parity.base.validation import StrictModel


class Media(StrictModel):
    media_type: str
    path: str
    duration_sec: Json = None


class Part(StrictModel):
    type: Literal["text", "image", "audio"] = "text"
    text: str | None = None
    source: Media | None = None

    short_form = "text"

    @model_validator(mode="after")
    def _check_content(self) -> Self:
        needed = "text" if self.type == "text" else "source"
        other = "source" if self.type == "text" else "text"
        if getattr(self, needed) is None or getattr(self, other) is not None:
            raise ValueError(f'a part of type "{self.type}" has "{needed}" and no "{other}"')
        return self


def _as_parts(content: Any) -> Any:
    if not isinstance(content, str | list):
        raise ValueError("expected text or a list of parts")
    return [content] if isinstance(content, str) else content


def _object_as_text(arguments: Any) -> Any:
    return jsontext.dumps(arguments) if isinstance(arguments, dict) else arguments


Content = Annotated[list[Part], BeforeValidator(_as_parts)]


class AtifCall(StrictModel):
    tool_call_id: str
    function_name: str
    # The format asks for an object. Text is what a writer has when the model's JSON was broken.
    arguments: Annotated[str, BeforeValidator(_object_as_text)]
    extra: Json = None


class SubagentRef(StrictModel):
    trajectory_id: str | None = None
    trajectory_path: str | None = None
    session_id: Json = None
    extra: Json = None


class AtifResult(StrictModel):
    source_call_id: str | None = None
    content: Content | None = None
    subagent_trajectory_ref: list[SubagentRef] | None = None
    extra: Json = None


class Observation(StrictModel):
    results: list[AtifResult]


class AtifStep(StrictModel):
    source: Literal["system", "user", "agent"]
    message: Content
    reasoning_content: str | None = None
    tool_calls: list[AtifCall] | None = None
    observation: Observation | None = None
    is_copied_context: bool | None = None
    model_name: str | None = None
    reasoning_effort: str | float | None = None
    extra: dict[str, Any] | None = None
    step_id: Json = None
    timestamp: Json = None
    metrics: Json = None
    llm_call_count: Json = None


class AtifAgent(StrictModel):
    name: str
    model_name: str | None = None
    tool_definitions: list[dict[str, Any]] | None = None
    version: Json = None
    extra: Json = None


class Trajectory(StrictModel):
    schema_version: str
    agent: AtifAgent
    steps: list[AtifStep] = Field(min_length=1)
    trajectory_id: str | None = None
    subagent_trajectories: list["Trajectory"] | None = None
    continued_trajectory_ref: str | None = None
    session_id: Json = None
    notes: Json = None
    final_metrics: Json = None
    extra: Json = None

    @model_validator(mode="before")
    @classmethod
    def _check_version(cls, data: Any) -> Any:
        """Check the version before the keys, since each new key of another version would be an error."""
        version = data.get("schema_version") if isinstance(data, dict) else None
        if version is not None and not re.fullmatch(r"ATIF-v1(\.\d+)*", str(version)):
            found = jsontext.dumps(version)[:60]
            raise ValueError(f'schema_version: this parity reads "ATIF-v1.x", and not {found}')
        return data
