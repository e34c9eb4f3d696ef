"""What the judge says: a verdict, its reason and the findings."""

from collections.abc import Sequence
from enum import StrEnum, auto
from typing import Any, Literal, NamedTuple, Self

from parity.base.validation import StrictModel
from parity.compare.facets.shared import Finding, Role
from parity.compare.pass_ratios import CheckRatios
from parity.config.policy import Check
from parity.trace.masking import Mask

# From best to worst.
Verdict = Literal["match", "waived", "skipped", "flaky", "inconclusive", "diverged"]
PASSING: tuple[Verdict, ...] = ("match", "waived")
# Why a skip leaves no gap: the scenario is not for this agent, or `allow_skips` lists it.
Skip = Literal["does not apply", "allowed"]
# What came of the calls that were meant to work: one did, or all failed on both sides.
ToolOutcome = Literal["worked", "failed", "failed on made-up calls"]

# The key in `not_compared` for the steps that neither side got to.
UNPLAYED_REST = "the rest of the script"


class ReasonCode(StrEnum):
    """The reason codes. They are in stored results, so none is ever renamed."""

    TOOL_LACKING = auto()
    CANNOT_DRIVE = auto()
    NO_REAL_MODEL = auto()
    PREMISE_UNMET = auto()
    REFERENCE_UNSTEADY = auto()
    NOT_REPEATED = auto()
    CANDIDATE_MISSES_EXPECT = auto()
    CANDIDATE_LEFT_CASSETTE = auto()
    RATIOS_DIFFER = auto()
    NO_BASELINE = auto()
    NO_CASSETTE = auto()
    UNKNOWN_RULES = auto()
    MODEL_NOT_REACHED = auto()
    TOOL_NOT_OFFERED = auto()
    REFERENCE_MISSES_EXPECT = auto()
    REFERENCE_LEFT_CASSETTE = auto()
    SCREEN_UNFIT = auto()
    NOTHING_FOUND = auto()
    NOTHING_COMPARED = auto()
    BOTH_TIMED_OUT = auto()
    SERVED_UNALIKE = auto()
    STOPPED_SHORT = auto()
    PERMISSIONS_UNTRIED = auto()
    UNREAD = auto()
    EXPECT_NOT_SHOWN = auto()
    TOO_FEW_TRIALS = auto()
    REPLY_IGNORED = auto()
    PATH_NOT_SERVED = auto()
    ONLY_USAGE = auto()
    NOTHING_TAKEN = auto()
    HOST_NOT_SERVED = auto()
    REQUESTS_RACE = auto()
    OUT_OF_DATE = auto()
    NOT_ALLOWED = auto()
    OUTSIDE_WORKSPACE = auto()
    SANDBOX_REFUSED = auto()
    STEP_NOT_SERVED = auto()


# Every other reason leaves a scenario inconclusive.
_VERDICTS: dict[Verdict, tuple[ReasonCode, ...]] = {
    "skipped": (
        ReasonCode.TOOL_LACKING,
        ReasonCode.CANNOT_DRIVE,
        ReasonCode.NO_REAL_MODEL,
        ReasonCode.PREMISE_UNMET,
        ReasonCode.NOT_ALLOWED,
    ),
    "flaky": (ReasonCode.REFERENCE_UNSTEADY, ReasonCode.NOT_REPEATED),
    "diverged": (
        ReasonCode.CANDIDATE_MISSES_EXPECT,
        ReasonCode.CANDIDATE_LEFT_CASSETTE,
        ReasonCode.RATIOS_DIFFER,
    ),
}


class Reason(NamedTuple):
    """Why a verdict is not the one that the findings alone would give."""

    code: ReasonCode
    text: str
    # For a skip: whether the scenario is a built-in one that is not for this kind of agent.
    is_for_other_agents: bool = False

    @property
    def verdict(self) -> Verdict:
        for verdict, codes in _VERDICTS.items():
            if self.code in codes:
                return verdict
        return "inconclusive"


class CheckWarning(StrictModel):
    check: Check
    agents: list[Role]
    message: str


class Repeats(StrictModel):
    """How the runs of a candidate came out, where it ran more than once."""

    runs: int
    # Which run the findings are from, counting from 1, and how many runs have the same ones.
    shown: int
    alike: int


class Judgement(StrictModel):
    verdict: Verdict
    reason: str | None = None
    reason_code: ReasonCode | None = None
    skip: Skip | None = None
    both_failed: bool = False
    tools: ToolOutcome | None = None
    findings: list[Finding] = []
    not_compared: dict[str, str] = {}
    warnings: list[CheckWarning] = []
    proposed_masks: list[Mask] = []
    repeats: Repeats | None = None
    # For a live scenario: the pass ratios of "all" its checks together, and of each.
    live: dict[str, CheckRatios] | None = None

    @classmethod
    def of(cls, reason: Reason | None, findings: Sequence[Finding] = (), **more: Any) -> Self:
        """Return a judgement whose verdict is the reason's, or with no reason, that of the findings."""
        verdict: Verdict
        if reason:
            verdict = reason.verdict
            more |= {"reason": reason.text, "reason_code": reason.code}
            if reason.is_for_other_agents or reason.code == ReasonCode.PREMISE_UNMET:
                more["skip"] = "does not apply"
        elif any(finding.blocks for finding in findings):
            verdict = "diverged"
        elif any(finding.waived for finding in findings):
            verdict = "waived"
        else:
            verdict = "match"
        return cls(verdict=verdict, findings=list(findings), **more)

    @property
    def does_not_apply(self) -> bool:
        return self.skip == "does not apply"

    @property
    def is_blocking_skip(self) -> bool:
        """Whether the scenario was skipped and leaves something untested that the user has not excused."""
        return self.verdict == "skipped" and self.skip is None

    @property
    def is_steady(self) -> bool:
        """Whether the candidate ran more than once, and came out the same each time."""
        return bool(self.repeats and self.repeats.alike == self.repeats.runs)
