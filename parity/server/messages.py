"""The bodies of requests and responses.

The names, docstrings and descriptions of these classes are published in the OpenAPI document.
"""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, StrictBool, WithJsonSchema

from parity.base.validation import StrictModel
from parity.scenario.model import InputLine
from parity.suite.results import Results
from parity.trace.model import WholeNumber

# A stand-in for `$ref`, which `openapi.py` rewrites. pydantic refuses a `$ref` to a schema it did not make.
COMPONENT_REF = "x-component"
_SCENARIO_NAME_SCHEMA = {"type": "string", "description": "The name of one of the project's scenarios."}
_SCENARIO_SCHEMAS = [_SCENARIO_NAME_SCHEMA, {COMPONENT_REF: "Scenario"}]
_SIDE_SCHEMAS = [{COMPONENT_REF: "ClosedRun"}, {COMPONENT_REF: "Trace"}]

# These fields are not validated here. The loader of each format reads them later, and gives better errors.
GivenScenario = Annotated[Any, WithJsonSchema({"anyOf": _SCENARIO_SCHEMAS})]
OptionalScenario = Annotated[Any, WithJsonSchema({"anyOf": [*_SCENARIO_SCHEMAS, {"type": "null"}]})]
GivenTrace = Annotated[Any, WithJsonSchema({COMPONENT_REF: "Trace"})]
GivenSide = Annotated[Any, WithJsonSchema({"anyOf": _SIDE_SCHEMAS})]


class NewRun(StrictModel):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"scenario": {"prompt": "Say hi.", "model": [{"text": "Hello."}]}}]}
    )

    scenario: GivenScenario
    agent: str | None = Field(default=None, description="An agent of the project, for its tool mapping.")
    workspace: StrictBool = Field(
        default=False, description="The agent will work in the run's folders, so files are compared."
    )


class TurnEnding(StrictModel):
    """How a turn ended."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"settle_phase": "completed", "final_text": "Hello."}]}
    )

    settle_phase: Literal["completed", "failed", "crashed", "timeout", "runaway", "interrupted"]
    final_text: str
    exit_code: WholeNumber | None = Field(default=None, description="Left out, it is not compared.")


class RunState(StrictModel):
    """An open run, and the turn that it is in."""

    id: str
    base_url: str = Field(description="The scripted model, without /v1. It needs no token.")
    env: dict[str, str] = Field(description="The variables that point each provider's SDK at base_url.")
    workspace: str | None
    home: str | None
    temp: str | None
    turn: int = Field(description="Counted from 1.")
    turns: int
    prompt: str
    stdin: list[InputLine]


class ClosedRun(StrictModel):
    """A run's trace, with what a comparison needs to know of the run."""

    scenario: OptionalScenario = None
    agent: str | None = None
    unknown_paths: list[str] = Field(default=[], description="What the agent asked for and was not served.")
    trace: GivenTrace


class BaselineComparison(StrictModel):
    candidate: GivenSide
    scenario: OptionalScenario = Field(default=None, description="By default, that of the closed run.")


class PairComparison(BaselineComparison):
    reference: GivenSide


class Compared(Results):
    """What `parity run --json` prints, and two keys for a test."""

    listed_causes: list[dict[str, Any]] = Field(alias="causes", description="The most harmful first.")
    passed: bool = Field(description="Whether the verdict is match or waived.")
    text: str = Field(description="The verdict and its findings, for a person to read.")


class ScenarioInfo(StrictModel):
    name: str
    description: str
    tags: list[str]
    unplayable: str | None = Field(description="Why no run can be opened from it.")


class ScenarioList(StrictModel):
    scenarios: list[ScenarioInfo]


class Health(StrictModel):
    version: str
    open_runs: int
