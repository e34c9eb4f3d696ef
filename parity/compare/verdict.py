"""The one judge. Every front end's verdict comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property, partial
from typing import get_args

from parity.compare.blame import with_bearings
from parity.compare.cassette_miss import judge_miss
from parity.compare.diff import Diff, diff
from parity.compare.edits import EditContext, with_edits
from parity.compare.evidence import (
    Evidence,
    why_no_evidence,
    why_served_unalike,
    why_stopped_short,
    why_unfit,
    why_unproven,
)
from parity.compare.expectations import missed_expectations
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.tracebacks import error_line
from parity.compare.judgement import Judgement, Reason, ReasonCode, Repeats, Verdict
from parity.compare.live_verdict import judge_live
from parity.compare.migrations.waivers import with_listings
from parity.compare.noise import mark_flaky, propose_masks
from parity.compare.normalize import is_known, normalize_alike, with_constant_ids
from parity.compare.root_cause import with_root_causes
from parity.compare.run_checks import check_both
from parity.compare.sandbox_refusals import why_refused, with_refusal
from parity.compare.text_call_limits import needs_native_calls
from parity.compare.vacuous_match import why_hollow
from parity.compare.waivers import apply_waivers
from parity.config.agent import Traits
from parity.config.project import Rules
from parity.scenario.model import Scenario
from parity.trace.masking import scalars
from parity.trace.model import Trace


@dataclass(frozen=True)
class Judge:
    rules: Rules
    # Where the scenario is known: its name, which waivers go by, and the agents that played it.
    name: str = ""
    scenario: Scenario | None = None
    agents: Sequence[Traits] = ()
    today: date = field(default_factory=lambda: datetime.now(UTC).date())

    def judge(
        self, reference: Sequence[Evidence], candidate: Sequence[Evidence], unplayed: Sequence[str] = ()
    ) -> Judgement:
        """Each run of the candidate is held against the reference's first. Its others tell noise.

        The candidate need not have run where `judge_reference` gives a verdict.
        """
        if self.scenario and self.scenario.tier == "live":
            return judge_live(
                self.scenario, (reference, candidate), unplayed, self.rules.live.margin, self._waived
            )
        ours, theirs = self._alike(reference, candidate)
        if early := self._misread(ours, theirs) or self._unfit(ours[0].trace, theirs):
            return early
        # A run that is the first over again shows nothing new.
        steady = [ours[0], *(run for run in ours[1:] if not run.repeats(ours[0]))]
        first = self._compare(steady, theirs[0])
        judgements = [
            first,
            *(first if run.repeats(theirs[0]) else self._compare(steady, run) for run in theirs[1:]),
        ]
        worst = max(judgements, key=lambda judgement: get_args(Verdict).index(judgement.verdict))
        if len(judgements) == 1:
            return worst
        outcomes = [(each.verdict, [f.path for f in each.findings if f.blocks]) for each in judgements]
        at = judgements.index(worst)
        repeats = Repeats(runs=len(judgements), shown=at + 1, alike=outcomes.count(outcomes[at]))
        return worst.model_copy(update={"repeats": repeats})

    def hinges_on_ids(self, reference: Evidence, candidate: Evidence) -> bool:
        """Whether two runs that agree would not if their ids were constants. Only more runs can tell."""
        if set(reference.trace.aside.ids.values()) == set(candidate.trace.aside.ids.values()):
            return False
        [ours], [theirs] = self._alike([reference], [candidate], all_ids_constant=True)
        # Only a waiver needs the edits, which take long to find where there are many ids.
        if self.rules.waivers:
            difference = self._differences(ours, theirs)[0]
        else:
            difference = diff(ours.trace, theirs.trace, self.rules.compare)
        return any(finding.blocks for finding in difference.findings)

    def judge_reference(self, reference: Sequence[Evidence]) -> Judgement | None:
        """The verdict where the reference alone decides it."""
        [runs] = self._alike(reference)
        return self._misread(runs, []) or self._unfit(runs[0].trace)

    def why_no_baseline(self, reference: Sequence[Evidence]) -> Judgement | None:
        """With no reference to run again later, what is stored must be whole and steady."""
        early, (first, *others) = self.judge_reference(reference), [run.trace for run in reference]
        # A run that shows why the scenario is skipped is worth keeping: --baseline then skips it too.
        if early and early.verdict != "skipped":
            return early
        if not early and (refused := why_refused([first], self.rules)):
            return Judgement.of(refused)
        if (
            not early
            and self.scenario
            and (short := why_stopped_short(self.scenario, [first], is_waived=False))
        ):
            return Judgement.of(with_refusal(short, first))
        if noise := [
            f for other in others for f in diff(first, other, self.rules.compare).findings if f.blocks
        ]:
            reason = Reason(
                ReasonCode.REFERENCE_UNSTEADY, f"the reference differs between two runs, at {noise[0].path}"
            )
            return Judgement.of(reason, proposed_masks=propose_masks(noise))
        return None

    def _alike(self, *sides: Sequence[Evidence], all_ids_constant: bool = False) -> list[list[Evidence]]:
        supplied = self.scenario.behaviour() if self.scenario else None
        alike = iter(
            normalize_alike([run.trace for side in sides for run in side], self.rules.masks, supplied)
        )
        traces = with_constant_ids(
            *([next(alike) for _ in side] for side in sides), assume_all=all_ids_constant
        )
        return [
            [replace(run, trace=self._in_view(trace)) for run, trace in zip(*side, strict=True)]
            for side in zip(sides, traces, strict=True)
        ]

    def _in_view(self, trace: Trace) -> Trace:
        """What one agent's config ignores, its trace cannot show, so the other's must not count either."""
        files = {
            path: file
            for path, file in (trace.files or {}).items()
            if not any(agent.ignores(path) for agent in self.agents)
            or (self.scenario and self.scenario.supplies(path))
        }
        return trace if len(files) == len(trace.files or {}) else trace.model_copy(update={"files": files})

    def _misread(self, *sides: Sequence[Evidence]) -> Judgement | None:
        """The verdict where a trace does not mean what it seems to."""
        for role, runs in zip(Role, sides, strict=True):
            for run in runs:
                if run.miss:
                    return judge_miss(run.miss, role, self.name)
                if not is_known(run.trace):
                    words = f"the {role} was normalized by different rules (version {run.trace.normalized})"
                    return Judgement.of(
                        Reason(ReasonCode.UNKNOWN_RULES, f"{words} than this parity knows. Upgrade it")
                    )
        return None

    def _unfit(self, reference: Trace, candidate: Sequence[Evidence] = ()) -> Judgement | None:
        if not (reason := why_unfit(self.scenario, reference)):
            return None
        scenario = self.scenario if reason.code == ReasonCode.REFERENCE_MISSES_EXPECT else None
        if scenario and candidate and not any(missed_expectations(scenario, run.trace) for run in candidate):
            reason = reason._replace(text=f"{reason.text}. The candidate mends that")
        return Judgement.of(with_refusal(reason, reference))

    def _differences(
        self, reference: Evidence, candidate: Evidence, failed_checks: Sequence[Finding] = ()
    ) -> tuple[Diff, set[str]]:
        """Diff again until no waived finding hides another. Also return the facets with a waived finding."""
        waived: set[str] = set()
        while True:
            difference = diff(reference.trace, candidate.trace, self.rules.compare, waived)
            context = self._edit_context(difference, reference, candidate)
            findings = self._waived(with_edits([*failed_checks, *difference.findings], context), context)
            facets = {finding.facet for finding in findings[len(failed_checks) :] if finding.waived}
            if facets <= waived:
                return replace(difference, findings=findings), waived
            waived |= facets

    def _edit_context(self, difference: Diff, reference: Evidence, candidate: Evidence) -> EditContext:
        steps = self.scenario.steps if self.scenario else []
        return EditContext(
            difference.same,
            difference.traces,
            self.name,
            self._script,
            reasoning={step.reasoning.strip() for step in steps if step.reasoning},
            errors=(_last_error(reference), _last_error(candidate)),
        )

    def _compare(self, reference: Sequence[Evidence], candidate: Evidence) -> Judgement:
        ours, theirs = traces = reference[0].trace, candidate.trace
        failed_checks, warnings = check_both(self.scenario, ours, theirs, self.rules)
        difference, waived = self._differences(reference[0], candidate, failed_checks)
        checks, findings = (
            difference.findings[: len(failed_checks)],
            difference.findings[len(failed_checks) :],
        )
        masks, misses = [], missed_expectations(self.scenario, theirs) if self.scenario else []
        for rerun in reference[1:]:
            compare = partial(diff, named=self.rules.compare, waived=waived)
            findings, proposed = mark_flaky(findings, ours, rerun.trace, theirs, compare)
            masks += proposed
        findings = checks + findings
        reason = why_no_evidence(traces, difference.compared)
        if not reason and misses:
            reason = Reason(ReasonCode.CANDIDATE_MISSES_EXPECT, f"the candidate misses {misses[0]}")
            # A miss needs a finding of its own only where no other already shows it.
            shown = {finding.facet for finding in findings if finding.blocks and not finding.flaky}
            own = [miss.as_finding() for miss in misses if miss.facet not in shown]
            findings += with_edits(own, EditContext(scenario=self.name))
        findings = with_root_causes(findings, self._edit_context(difference, reference[0], candidate))
        findings = with_bearings(findings, warnings, misses)
        ignored = {
            f'files["{each}"]': "ignored in the config" for agent in self.agents for each in agent.ignore
        }
        reason = reason or self._doubt(findings, traces, difference.compared)
        if reason and reason.code == ReasonCode.SANDBOX_REFUSED:
            # The reason says it already.
            warnings = [each for each in warnings if each.check not in ("sandbox_refused", "tool_failed")]
        return Judgement.of(
            reason,
            sorted(findings, key=lambda finding: finding.level != "fail"),
            both_failed=all(trace.settle_phase in ("failed", "crashed", "runaway") for trace in traces),
            not_compared=difference.not_compared | ignored,
            warnings=warnings,
            proposed_masks=list(dict.fromkeys(masks)),
        )

    def _doubt(self, findings: list[Finding], traces: Sequence[Trace], compared: list[str]) -> Reason | None:
        """Why the findings, or the lack of any, are not the last word."""
        if self.scenario and needs_native_calls(self.scenario, traces[1]):
            words = "it needs native tool calls, and the candidate makes its calls in text"
            return Reason(ReasonCode.SERVED_UNALIKE, words)
        blocking = [finding for finding in findings if finding.blocks]
        if not blocking:
            if refused := why_refused(traces, self.rules):
                return refused
            is_waived = any(finding.waived for finding in findings)
            short = self.scenario and why_stopped_short(self.scenario, traces, is_waived=is_waived)
            if unproven := short or why_unproven(self.scenario, traces, compared):
                return with_refusal(unproven, traces[0])
            return why_hollow(self.scenario, traces[0], traces[1], self.rules)
        if not all(finding.flaky for finding in blocking):
            return why_served_unalike(self.scenario, *traces) if self.scenario else None
        words = "the reference, run again, disagrees with itself here. Mask what is noise, or mend its race"
        if any(finding.facet == "files" for finding in blocking):
            words += '. A file that is only noise can go under "ignore"'
        if any("<SECRET " in str(finding.reference) for finding in blocking):
            words += ". A token that is new in each run needs a mask for its own form, such as 'eyJ[\\w.-]+'"
        return Reason(ReasonCode.REFERENCE_UNSTEADY, words)

    @cached_property
    def _script(self) -> str:
        """All the texts of the scenario, joined."""
        return "\n".join(scalars(self.scenario.behaviour(), "")) if self.scenario else ""

    def _waived(self, findings: list[Finding], context: EditContext | None = None) -> list[Finding]:
        findings = with_listings(findings, self.rules.waivers, context or EditContext())
        return apply_waivers(findings, self.rules.waivers, self.name, self.today)


def _last_error(run: Evidence) -> str:
    """Empty where each turn ended well."""
    if all(ending.settle_phase == "completed" for ending in run.trace.endings):
        return ""
    return error_line(run.stderr)


def judge_traces(reference: Trace, candidate: Trace, rules: Rules | None = None) -> Judgement:
    """For two traces of which nothing else is known."""
    return Judge(rules or Rules()).judge([Evidence(reference)], [Evidence(candidate)])
