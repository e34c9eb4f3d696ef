"""The judge, which turns both sides' runs into a verdict. Every front end's verdict comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from functools import cached_property, partial
from itertools import islice
from typing import get_args

from parity.base.validation import to_plain_data
from parity.compare.blame import with_blame
from parity.compare.cassette_miss import judge_miss
from parity.compare.common_rules import normalize_together
from parity.compare.dialect_limits import why_not_served, why_served_differently
from parity.compare.diff import Diff, diff
from parity.compare.edits import MOST_EXPLAINED, EditContext, with_edits
from parity.compare.evidence import Evidence
from parity.compare.expectations import missed_expectations
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.shared.event_order import with_pooled_event_races
from parity.compare.facets.shared.readings import hinges_on_readings, with_pooled_readings
from parity.compare.facets.tracebacks import error_line
from parity.compare.inputs import with_inputs
from parity.compare.judgement import PASSING, Judgement, Reason, ReasonCode, Repeats, Verdict
from parity.compare.live_verdict import judge_live
from parity.compare.migrations.traces import has_known_rules
from parity.compare.migrations.waivers import with_listings
from parity.compare.missing_evidence import unplayed_rest, why_no_evidence, why_stopped_short, why_unproven
from parity.compare.noise import mark_flaky, propose_masks
from parity.compare.normalize import with_constant_ids
from parity.compare.played_scenario import common_scenario, played_scenario
from parity.compare.reference_checks import why_reference_unfit
from parity.compare.root_cause import with_root_causes
from parity.compare.run_checks import run_checks, tool_outcome
from parity.compare.sandbox_refusals import why_sandbox_refused, with_refusal_hint
from parity.compare.text_call_limits import needs_native_calls
from parity.compare.vacuous_match import why_vacuous_match
from parity.compare.waivers import apply_waivers
from parity.config.agent import AgentConfig, AgentTraits
from parity.config.project import Rules
from parity.scenario.model import Scenario
from parity.trace.masking import scalars
from parity.trace.model import Trace

_FAILED_PHASES = ("failed", "crashed", "runaway")


@dataclass(frozen=True)
class Judge:
    """Judges the runs of one scenario under a project's rules."""

    rules: Rules
    # Where the scenario is known: its name, which waivers go by, and the agents that played it.
    name: str = ""
    scenario: Scenario | None = None
    agents: Sequence[AgentTraits] = ()
    today: date = field(default_factory=lambda: datetime.now(UTC).date())
    # The judgement is only shown to a person, and so needs the edits of its first findings alone.
    is_for_reading: bool = False

    def judge(
        self, reference: Sequence[Evidence], candidate: Sequence[Evidence], unplayed: Sequence[str] = ()
    ) -> Judgement:
        """Compare each run of the candidate with the reference's first, and return the worst judgement.

        The reference's other runs tell what is noise. The candidate need not have run where
        `judge_reference` gives a verdict. `unplayed` says why each live trial was not started.
        """
        if self.scenario and self.scenario.tier == "live":
            margin = self.rules.live.margin
            return judge_live(self.scenario, (reference, candidate), unplayed, margin, self._apply_waivers)
        ours, theirs = self._normalize(reference, candidate)
        early = self._judge_unusable(ours, theirs) or self._judge_unfit(ours[0].trace, theirs)
        if early:
            return early

        # A run that is the first over again shows nothing new.
        reruns = [run for run in ours[1:] if not run.repeats(ours[0])]
        first = self._judge_run(ours[0], reruns, theirs[0])
        judgements = [first]
        for run in theirs[1:]:
            if run.repeats(theirs[0]):
                judgements.append(first)
            else:
                judgements.append(self._judge_run(ours[0], reruns, run))
        return _worst(judgements)

    def hinges_on_ids(self, reference: Evidence, candidate: Evidence) -> bool:
        """Return whether two runs that agree would not if their ids or durations were constants."""
        if hinges_on_readings(reference.trace, candidate.trace):
            return True
        if reference.has_ids_of(candidate):
            return False
        [ours], [theirs] = self._normalize([reference], [candidate], all_ids_constant=True)
        # Only a waiver needs the edits, which take long to find where there are many ids.
        if self.rules.waivers:
            difference, _ = self._diff_with_waivers(ours, theirs)
        else:
            difference = diff(ours.trace, theirs.trace, self.rules.compare)
        return any(finding.blocks for finding in difference.findings)

    def judge_reference(self, reference: Sequence[Evidence]) -> Judgement | None:
        """Return the judgement if the reference's runs alone decide it, or else None."""
        [runs] = self._normalize(reference)
        return self._judge_unusable(runs, []) or self._judge_unfit(runs[0].trace)

    def why_no_baseline(self, reference: Sequence[Evidence]) -> Judgement | None:
        """Return why these runs cannot be stored as a baseline, or None if they can.

        There will be no reference to run again, so what is stored must be whole and steady.
        """
        first, *reruns = pooled([run.trace for run in reference])
        early = self.judge_reference(reference)
        # A run that shows why the scenario is skipped is worth keeping: --baseline then skips it too.
        if early and early.verdict != "skipped":
            return early
        if not early:
            reason = self._why_cut_short(first)
            if reason:
                return Judgement.of(reason)

        noise = []
        for rerun in reruns:
            findings = diff(first, rerun, self.rules.compare).findings
            noise += [finding for finding in findings if finding.blocks]
        if not noise:
            return None
        text = f"the reference differs between two runs, at {noise[0].path}{_advice_on_events(noise)}"
        return Judgement.of(Reason(ReasonCode.REFERENCE_UNSTEADY, text), proposed_masks=propose_masks(noise))

    def _why_cut_short(self, reference: Trace) -> Reason | None:
        refused = why_sandbox_refused([reference], self.rules)
        if refused or not self.scenario:
            return refused
        stopped = why_stopped_short(self.scenario, [reference], is_waived=False)
        return with_refusal_hint(stopped, reference) if stopped else None

    def _normalize(self, *sides: Sequence[Evidence], all_ids_constant: bool = False) -> list[list[Evidence]]:
        """Return each side's runs with their traces ready to be compared with each other."""
        supplied = self.scenario.behaviour() if self.scenario else None
        all_traces = [run.trace for side in sides for run in side]
        expected = to_plain_data([self.scenario.expect, self.scenario.only_if]) if self.scenario else None
        normalized = iter(normalize_together(all_traces, self.rules.masks, supplied, expected))
        traces_by_side = [list(islice(normalized, len(side))) for side in sides]
        traces_by_side = with_constant_ids(*traces_by_side, assume_all=all_ids_constant)
        ready = []
        for runs, traces in zip(sides, traces_by_side, strict=True):
            traces = [self._without_ignored_files(trace) for trace in pooled(traces)]
            ready.append([replace(run, trace=trace) for run, trace in zip(runs, traces, strict=True)])
        return ready

    def _without_ignored_files(self, trace: Trace) -> Trace:
        """Drop the files that either agent's config ignores. Its own trace cannot show them."""
        files = trace.files or {}
        kept = {path: file for path, file in files.items() if not self._is_ignored(path)}
        if len(kept) == len(files):
            return trace
        return trace.model_copy(update={"files": kept})

    def _is_ignored(self, path: str) -> bool:
        if not any(agent.ignores(path) for agent in self.agents):
            return False
        return not (self.scenario and self.scenario.supplies(path))

    def _judge_unusable(self, *sides: Sequence[Evidence]) -> Judgement | None:
        """Return the judgement if a run left its cassette, or its trace is from unknown rules."""
        for role, runs in zip(Role, sides, strict=True):
            for run in runs:
                if run.miss:
                    return judge_miss(run.miss, role, self.name)
                if not has_known_rules(run.trace):
                    text = (
                        f"the {role} was normalized by different rules (version {run.trace.normalized}) "
                        "than this parity knows. Upgrade it"
                    )
                    return Judgement.of(Reason(ReasonCode.UNKNOWN_RULES, text))
        return None

    def _judge_unfit(self, reference: Trace, candidate: Sequence[Evidence] = ()) -> Judgement | None:
        """Return the judgement if nothing can be measured against the reference."""
        reason = why_reference_unfit(self.scenario, reference)
        if not reason:
            return None
        if reason.code == ReasonCode.REFERENCE_MISSES_EXPECT and self.scenario and candidate:
            candidate_misses = any(missed_expectations(self.scenario, run.trace) for run in candidate)
            if not candidate_misses:
                reason = reason._replace(text=f"{reason.text}. The candidate fixes that")
        return Judgement.of(with_refusal_hint(reason, reference))

    def _diff_with_waivers(
        self, reference: Evidence, candidate: Evidence, failed_checks: Sequence[Finding] = ()
    ) -> tuple[Diff, set[str]]:
        """Diff again until no waived finding hides another. Also return the facets with a waived finding.

        The diff's findings start with the `failed_checks`.
        """
        most = MOST_EXPLAINED if self.is_for_reading and not self.rules.waivers else None
        waived: set[str] = set()
        while True:
            difference = diff(reference.trace, candidate.trace, self.rules.compare, waived)
            context = self._edit_context(difference, reference, candidate)
            findings = with_edits([*failed_checks, *difference.findings], context, most)
            findings = self._apply_waivers(findings, context)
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
            reasoning={thought.strip() for step in steps for thought in step.thoughts if thought},
            errors=(_last_error(reference), _last_error(candidate)),
        )

    def _judge_run(self, reference: Evidence, reruns: Sequence[Evidence], candidate: Evidence) -> Judgement:
        """Judge one run of the candidate. `reruns` are the reference's other runs."""
        ours = reference.trace
        theirs = candidate.trace
        traces = (ours, theirs)
        failed_checks, warnings = run_checks(self.scenario, ours, theirs, self.rules)
        difference, waived = self._diff_with_waivers(reference, candidate, failed_checks)
        check_findings = difference.findings[: len(failed_checks)]
        findings = difference.findings[len(failed_checks) :]

        masks = []
        compare = partial(diff, named=self.rules.compare, waived=waived)
        for rerun in reruns:
            findings, proposed = mark_flaky(findings, ours, rerun.trace, theirs, compare)
            masks += proposed
        findings = check_findings + findings

        misses = missed_expectations(self.scenario, theirs) if self.scenario else []
        reason = why_no_evidence(traces, difference.compared)
        if not reason and misses:
            reason = Reason(ReasonCode.CANDIDATE_MISSES_EXPECT, f"the candidate misses {misses[0]}")
            # A miss needs a finding of its own only where no other already shows it.
            failing_facets = {finding.facet for finding in findings if finding.blocks and not finding.flaky}
            miss_findings = [miss.as_finding() for miss in misses if miss.facet not in failing_facets]
            findings += with_edits(miss_findings, EditContext(scenario=self.name))

        findings = with_root_causes(findings, self._edit_context(difference, reference, candidate))
        findings = with_blame(findings, warnings, misses)
        findings = with_inputs(findings, self.scenario, difference.traces)
        reason = reason or self._why_undecided(findings, traces, difference.compared)
        if reason and reason.code == ReasonCode.SANDBOX_REFUSED:
            # The reason already says what these warnings would.
            warnings = [each for each in warnings if each.check not in ("sandbox_refused", "tool_failed")]
        not_compared = difference.not_compared | self._ignored_paths()
        if self.scenario and (not reason or reason.verdict == "skipped"):
            not_compared |= unplayed_rest(self.scenario, traces)
        return Judgement.of(
            reason,
            sorted(findings, key=lambda finding: finding.level != "fail"),
            both_failed=all(trace.settle_phase in _FAILED_PHASES for trace in traces),
            tools=tool_outcome(self.scenario, traces, self.rules),
            not_compared=not_compared,
            warnings=warnings,
            proposed_masks=list(dict.fromkeys(masks)),
        )

    def _why_undecided(
        self, findings: list[Finding], traces: tuple[Trace, Trace], compared: list[str]
    ) -> Reason | None:
        """Return why the findings, or the lack of any, do not decide the verdict, or None if they do."""
        reference, candidate = traces
        if self.scenario and needs_native_calls(self.scenario, candidate):
            text = "it needs native tool calls, and the candidate makes its calls in text"
            return Reason(ReasonCode.SERVED_UNALIKE, text)
        blocking = [finding for finding in findings if finding.blocks]
        if not blocking:
            return self._why_no_match(traces, compared, is_waived=any(each.waived for each in findings))
        if all(finding.flaky for finding in blocking):
            return _flaky_reason(blocking)
        if self.scenario:
            return why_served_differently(self.scenario, reference, candidate)
        return None

    def _why_no_match(
        self, traces: tuple[Trace, Trace], compared: list[str], *, is_waived: bool
    ) -> Reason | None:
        """Return why two runs with no blocking finding are still no match, or None if they are one."""
        reference, candidate = traces
        refused = why_sandbox_refused(traces, self.rules)
        if refused:
            return refused
        unserved = why_not_served(self.scenario, reference, candidate)
        if unserved:
            return unserved
        stopped = why_stopped_short(self.scenario, traces, is_waived=is_waived) if self.scenario else None
        unproven = stopped or why_unproven(self.scenario, traces, compared)
        if unproven:
            return with_refusal_hint(unproven, reference)
        return why_vacuous_match(self.scenario, reference, candidate, self.rules)

    def _ignored_paths(self) -> dict[str, str]:
        """Return the entries of `not_compared` for the files and events that the agents' configs ignore."""
        ignored = {}
        for agent in self.agents:
            for pattern in agent.ignore:
                ignored[f'files["{pattern}"]'] = "ignored in the config"
            for pattern in agent.ignore_events if isinstance(agent, AgentConfig) else []:
                ignored[f'http_replies.events["{pattern}"]'] = "ignored in the config"
        return ignored

    @cached_property
    def _script(self) -> str:
        """All the texts of the scenario, joined."""
        return "\n".join(scalars(self.scenario.behaviour(), "")) if self.scenario else ""

    def _apply_waivers(self, findings: list[Finding], context: EditContext | None = None) -> list[Finding]:
        findings = with_listings(findings, self.rules.waivers, context or EditContext())
        return apply_waivers(findings, self.rules.waivers, self.name, self.today)


def pooled(runs: Sequence[Trace]) -> list[Trace]:
    """Return one agent's runs, each with what all of them together show of its clocks and its races."""
    return with_pooled_event_races(with_pooled_readings(runs))


def _worst(judgements: list[Judgement]) -> Judgement:
    """Return the worst of the judgements of a candidate's runs, with how many runs came out the same."""
    worst = max(judgements, key=lambda judgement: get_args(Verdict).index(judgement.verdict))
    if len(judgements) == 1:
        return worst
    same_outcome = [each for each in judgements if _outcome(each) == _outcome(worst)]
    repeats = Repeats(runs=len(judgements), shown=judgements.index(worst) + 1, alike=len(same_outcome))
    return worst.model_copy(update={"repeats": repeats})


def _outcome(judgement: Judgement) -> tuple[Verdict, list[str]]:
    return judgement.verdict, [finding.path for finding in judgement.findings if finding.blocks]


def _flaky_reason(blocking: list[Finding]) -> Reason:
    text = "the reference, run again, disagrees with itself here. Mask what is noise, or fix its race"
    if any(finding.facet == "files" for finding in blocking):
        text += '. A file that is only noise can go under "ignore"'
    text += _advice_on_events(blocking)
    if any("<SECRET " in str(finding.reference) for finding in blocking):
        text += ". A token that is new in each run needs a mask for its own form, such as 'eyJ[\\w.-]+'"
    return Reason(ReasonCode.REFERENCE_UNSTEADY, text)


def _advice_on_events(noise: list[Finding]) -> str:
    is_in_events = any(each.facet == "http_replies" and "events" in each.path.parts for each in noise)
    return '. A kind of event that comes and goes can go under "ignore_events"' if is_in_events else ""


def _last_error(run: Evidence) -> str:
    """Return the last error on a run's stderr, or "" if each turn completed."""
    if all(ending.settle_phase == "completed" for ending in run.trace.endings):
        return ""
    return error_line(run.stderr)


def judge_traces(
    reference: Trace,
    candidate: Trace,
    rules: Rules | None = None,
    name: str = "",
    *,
    is_for_reading: bool = False,
) -> Judgement:
    """Judge two traces by the scenario that they carry, if they carry one. Waivers go by its `name`."""
    rules = rules or Rules()
    traces = (reference, candidate)
    agents = [AgentTraits(ignore=trace.played.ignore) for trace in traces if trace.played]
    scenario = common_scenario(reference, candidate)
    judge = Judge(rules, name, scenario, agents, is_for_reading=is_for_reading)
    judgement = judge.judge([Evidence(reference)], [Evidence(candidate)])
    if scenario or judgement.verdict not in PASSING:
        return judgement
    # Runs of two scenarios, or a run and a trace from elsewhere, agree. Each run must still prove something.
    for trace in traces:
        own_scenario = played_scenario(trace)
        if own_scenario:
            alone = Judge(rules, name, own_scenario, agents).judge([Evidence(trace)], [Evidence(trace)])
            if alone.verdict not in PASSING:
                return alone
    return judgement
