"""The results format: what `--json` prints, and what reports and the gate are made from."""

import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

from pydantic import Field

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, display_path, read_text
from parity.base.validation import JsonValue, StrictModel, parse_json, to_plain_data, validate
from parity.compare.causes import Cause, find_causes
from parity.compare.facets.shared import Finding
from parity.compare.gaps import exit_status, gaps
from parity.compare.judgement import PASSING, Judgement, ReasonCode, Verdict
from parity.compare.waivers import WaiverUse
from parity.coverage.summary import Coverage
from parity.coverage.suspects import Suspect
from parity.coverage.table import LineTable
from parity.scenario.model import Scenario
from parity.store.fingerprint import Fingerprint
from parity.trace.masking import Mask

if TYPE_CHECKING:
    # The store loads the whole runner, which `parity diff` does not need.
    from parity.store.runs import ScenarioRecord

MAX_SHARDS = 10_000
# Earlier results tell a built-in scenario only by its name, and a skip for the driver only by its words.
_FIRST_PACKS = ("core/", "quick/")
_OTHER_DRIVER = re.compile(r'driver = "|cannot be given "stdin"')


class AgentInfo(StrictModel):
    name: str
    version: str | None = None


class RunInfo(StrictModel):
    """What helps to explain one side's run, and is not compared."""

    settle_phase: str | None = None
    exit_code: int | None = None
    reached_model: bool = True
    stderr_tail: str = ""
    # The last step that the model served in the first turn that did not complete.
    last_reply: str | None = None
    side_calls: dict[str, int] = {}
    # How many of this side's runs were stored ones.
    reused: int = 0


class Result(Judgement):
    scenario: str
    description: str = ""
    milestone: str | None = None
    tags: list[str] = []
    # What to give `parity run` for it, where that is not its name.
    file: str | None = None
    reference_run: RunInfo | None = None
    candidate_run: RunInfo | None = None

    @classmethod
    def judged(cls, judgement: Judgement, name: str, scenario: Scenario | None = None, **more: Any) -> Self:
        labels = {"description": scenario.description, "tags": scenario.tags} if scenario else {}
        fields = vars(judgement) | labels | more
        return cls(**fields, scenario=name)


class Outcome(NamedTuple):
    """What came of importing a scenario, recording its baseline or cassette, or checking its cassette."""

    scenario: str
    state: str
    remarks: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    masks: Sequence[Mask] = ()
    run: RunInfo | None = None


class MilestoneInfo(StrictModel):
    id: str
    title: str = ""
    # How many scenarios the project has in it, whether or not they ran.
    scenarios: int = 0


class Usage(StrictModel):
    """What the runs made use of."""

    masks: list[Mask] = []
    offered: list[str] = []
    called: list[str] = []
    agents: list[str] = []
    reached: list[str] = []
    has_partial_map: bool = False

    @classmethod
    def of(cls, parts: Sequence["Usage"]) -> Self:
        """Return all that any of the parts used."""
        return cls(
            masks=sorted({mask for part in parts for mask in part.masks}, key=repr),
            offered=sorted({tool for part in parts for tool in part.offered}),
            called=sorted({tool for part in parts for tool in part.called}),
            agents=sorted({agent for part in parts for agent in part.agents}),
            reached=sorted({agent for part in parts for agent in part.reached}),
            has_partial_map=any(part.has_partial_map for part in parts),
        )

    @classmethod
    def in_scenario(cls, record: "ScenarioRecord") -> Self:
        """Return what the runs that a scenario was judged on used."""
        judged = {name for names in record.judged.values() for name in names}
        masks = []
        for run in record.runs:
            if run.name in judged:
                masks += run.used_masks
        return cls(
            masks=masks,
            offered=record.offered_tools,
            called=record.called_tools,
            agents=record.agents,
            reached=record.reached_agents,
            has_partial_map=record.has_partial_map,
        )


class Shard(StrictModel):
    index: int = Field(ge=1)
    total: int = Field(ge=1, le=MAX_SHARDS)
    # A digest of the config and the scenarios of all the shards together.
    inputs: str
    usage: Usage = Usage()
    # The line table.
    lines: JsonValue = None
    # Results that lack it cannot show that they are up to date.
    fingerprint: Fingerprint | None = None

    def with_runs(self, usage: Usage, lines: LineTable, fingerprint: Fingerprint) -> Self:
        """Return the shard with what its runs used, and what they were made from."""
        suite = self.fingerprint.suite if self.fingerprint else {}
        whole = fingerprint.portable().model_copy(update={"suite": suite})
        plain_lines = lines.model_dump(mode="json", exclude_defaults=True)
        return self.model_copy(update={"usage": usage, "lines": plain_lines, "fingerprint": whole})


class Judged(StrictModel):
    """What `parity judge` made results from."""

    # A digest of the config and the scenarios.
    inputs: str
    # By scenario, the id of the stored run.
    runs: dict[str, str]
    # A digest of each agent, as it was when the runs were judged.
    builds: dict[str, str]
    # Why the runs may not all be of those builds.
    doubts: list[str] = []
    # Whether the runs are of more than one build.
    is_mixed: bool = False
    # What the newest run was made from. Results that lack it cannot show that they are up to date.
    fingerprint: Fingerprint | None = None


class Results(StrictModel):
    format: Literal[1] = Field(default=1, alias="schema")
    results: list[Result]
    reference: AgentInfo = AgentInfo(name="reference")
    candidate: AgentInfo = AgentInfo(name="candidate")
    from_baseline: bool = False
    # The version of the reference on this machine, where a baseline is from another.
    installed_reference: str | None = None
    # The options that a rerun needs.
    options: list[str] = []
    # The project's scenarios that were left out of the run.
    not_run: list[str] = []
    milestones: list[MilestoneInfo] = []
    waivers: list[WaiverUse] = []
    unused_masks: list[Mask] = []
    orphan_baselines: list[str] = []
    tools_never_called: list[str] = []
    # None in the results of an earlier release, and for traces that were only compared.
    coverage: Coverage | None = None
    # By the id of a cause. In JSON they stand with their causes.
    suspects: dict[str, list[Suspect]] = {}
    shard: Shard | None = None
    judged: Judged | None = None

    advice = "Make these results again with: parity run --json"

    @property
    def counts(self) -> dict[Verdict, int]:
        return count_verdicts(self.results)

    @property
    def exit_status(self) -> int:
        return exit_status(self.by_name, is_part=self._is_part) or (3 if self.coverage_gap else 0)

    @property
    def coverage_gap(self) -> str | None:
        # Another shard may run the lines.
        return self.coverage.gap if self.coverage and not self._is_part else None

    @property
    def gaps(self) -> list[str]:
        """What keeps parity from holding, although no verdict speaks against it."""
        found = gaps(self.by_name, is_part=self._is_part)
        return [*found, self.coverage_gap] if self.coverage_gap else found

    @property
    def _is_part(self) -> bool:
        return self.shard is not None and self.shard.total > 1

    @property
    def by_name(self) -> dict[str, Result]:
        return {result.scenario: result for result in self.results}

    @property
    def compared(self) -> set[str]:
        """The scenarios with a verdict on the two agents. What ran in any other is not covered."""
        return {each.scenario for each in self.results if each.verdict in (*PASSING, "diverged")}

    @property
    def causes(self) -> list[Cause]:
        """What still fails, the most harmful first."""
        return find_causes(
            {each.scenario: each.findings for each in self.results if each.verdict == "diverged"}
        )

    @property
    def sides(self) -> tuple[str, str, bool]:
        """The two agents, and whether baselines stood in. Results with other sides cannot be mixed."""
        return self.reference.name, self.candidate.name, self.from_baseline

    @property
    def names(self) -> tuple[str, str]:
        """What to call the two sides. An agent compared with itself needs two names."""
        names = self.reference.name, self.candidate.name
        return names if names[0] != names[1] else ("reference", "candidate")

    def rerun(self, result: Result, *more: str) -> str:
        """Return the command that runs this one scenario again."""
        word = result.file or result.scenario
        last = ["--", word] if word.startswith("-") else [word]
        return shlex.join(["parity", "run", *more, *self.options, *last])

    def to_json(self, **more: Json) -> str:
        document = to_plain_data(self, defaults=True)
        document["results"] = [{"scenario": each["scenario"]} | each for each in document["results"]]
        suspects = document.pop("suspects")
        causes = [cause.as_json() | {"suspects": suspects.get(cause.id, [])} for cause in self.causes]
        head = {"schema": document.pop("format"), "causes": causes}
        return jsontext.dumps(head | document | more, indent=True) + "\n"


def count_verdicts(results: list[Result]) -> dict[Verdict, int]:
    counts = Counter(result.verdict for result in results)
    return {verdict: counts[verdict] for verdict in get_args(Verdict) if counts[verdict]}


def load_results(path: Path) -> Results:
    document: Json = parse_json(read_text(path, max_bytes=1024 * MB), display_path(path))
    if not isinstance(document, dict) or "results" not in document:
        raise ParityError(f"{display_path(path)}: these are not results. Make them with: parity run --json")
    # All else of the causes is worked out from the findings.
    causes = document.pop("causes", None)
    with suppress(TypeError, KeyError):
        document["suspects"] = {cause["id"]: cause["suspects"] for cause in causes if cause["suspects"]}
    results = validate(Results, document, display_path(path))
    return results.model_copy(update={"results": list(map(_with_skip_explained, results.results))})


def _with_skip_explained(result: Result) -> Result:
    """Say of a skip in the results of an earlier release whether its scenario does not apply."""
    if "skip" in result.model_fields_set:
        return result
    is_built_in = result.scenario.startswith(_FIRST_PACKS)
    lacks_tool = result.reason_code == ReasonCode.TOOL_LACKING
    needs_other_driver = result.reason_code == ReasonCode.CANNOT_DRIVE and _OTHER_DRIVER.search(
        result.reason or ""
    )
    if result.reason_code == ReasonCode.PREMISE_UNMET or (is_built_in and (lacks_tool or needs_other_driver)):
        return result.model_copy(update={"skip": "does not apply"})
    return result
