"""From each scenario's result to the results of a suite, whether one run or several shards made them."""

from datetime import UTC, datetime

from parity.compare.causes import group_into_causes
from parity.compare.facets.shared import Role
from parity.compare.gaps import with_skip_allowed
from parity.compare.judgement import PASSING
from parity.compare.waivers import WaiverState, WaiverUse, covered, places_named, reopen_ambiguous
from parity.config.policy import Gate, Waiver, matches
from parity.config.profiles import profile_masks, profile_names
from parity.coverage.summary import MAX_BLOCKS_IN_RESULTS, Agents, Coverage, Tools, summarize
from parity.coverage.suspects import Suspect, SuspectRanker
from parity.coverage.table import LineTable
from parity.store.baselines import Baselines
from parity.suite.plan import Plan
from parity.suite.results import Result, Results, Usage

_MAX_CAUSES_WITH_SUSPECTS = 200


def tally(results: Results, plan: Plan, usage: Usage, lines: LineTable | None) -> Results:
    """Return the results, with all that can be said of them only as a whole."""
    config = plan.project.config
    # A mask may be there for a scenario that was left out, or for a reference that did not run.
    judges_masks = not plan.not_run and not results.from_baseline
    unused = [mask for mask in config.masks if judges_masks and mask not in usage.masks]
    # The user cannot delete those of a profile.
    shipped = profile_masks(*profile_names()) if unused else []
    outcomes = reopen_ambiguous({each.scenario: each for each in results.results}, config.waivers)
    results = results.model_copy(
        update={
            "results": [with_skip_allowed(each, name, config.gate) for name, each in outcomes.items()],
            "not_run": plan.not_run,
            "milestones": plan.milestones,
            "waivers": [_use_of(waiver, list(outcomes.values()), plan) for waiver in config.waivers],
            "unused_masks": [mask for mask in unused if mask not in shipped],
            "orphan_baselines": Baselines(plan.project).orphans(set(plan.suite)),
            "tools_never_called": _tools(usage).never_called,
        }
    )
    return with_coverage(results, lines, usage, config.gate)


def with_coverage(results: Results, lines: LineTable | None, usage: Usage, policy: Gate) -> Results:
    """Return the results with their coverage and suspects. Those of an earlier release have no `lines`."""
    tools = _tools(usage)
    lines = lines or LineTable(untraced=dict.fromkeys(Role, "its stored runs have no lines"))
    more = {"agents": _agents(usage), "min_coverage": policy.min_coverage}
    coverage = coverage_of(results, lines, tools).model_copy(update=more)
    return results.model_copy(update={"coverage": coverage, "suspects": _suspects(results, lines)})


def _tools(usage: Usage) -> Tools:
    offered = set(usage.offered)
    return Tools(called=sorted(offered & set(usage.called)), never_called=sorted(offered - set(usage.called)))


def _agents(usage: Usage) -> Agents | None:
    if not usage.agents:
        return None
    never_reached = sorted(set(usage.agents) - set(usage.reached))
    return Agents(reached=usage.reached, never_reached=never_reached, is_partial=usage.has_partial_map)


def _suspects(results: Results, lines: LineTable) -> dict[str, list[Suspect]]:
    """Return the suspects of each cause that has any, by its id."""
    causes = results.causes[:_MAX_CAUSES_WITH_SUSPECTS]
    if not causes or not lines.files:
        return {}
    matching = {each.scenario for each in results.results if each.verdict in PASSING}
    ranker = SuspectRanker(lines, matching, results.compared - matching)
    suspects = {}
    for cause in causes:
        example = results.by_name[cause.example.scenario]
        runs = zip(Role, (example.reference_run, example.candidate_run), strict=True)
        stderr = {role: run.stderr_tail for role, run in runs if run}
        ranked = ranker.suspects(cause, stderr)
        if ranked:
            suspects[cause.id] = ranked
    return suspects


def coverage_of(results: Results, lines: LineTable, tools: Tools, *, is_whole: bool = False) -> Coverage:
    """With `is_whole`, the coverage lists every block that did not run."""
    milestones = {
        milestone.id: [each.scenario for each in results.results if each.milestone == milestone.id]
        for milestone in results.milestones
    }
    names = results.reference.name, results.candidate.name
    table = lines.only(results.compared)
    return summarize(table, tools, names, milestones, None if is_whole else MAX_BLOCKS_IN_RESULTS)


def _use_of(waiver: Waiver, results: list[Result], plan: Plan) -> WaiverUse:
    in_scope = [result for result in results if matches(waiver.scenario, result.scenario)]
    occurrences = [each for result in in_scope for each in covered(waiver, result.scenario, result.findings)]
    was_compared = any(result.verdict not in ("skipped", "inconclusive") for result in in_scope)
    if waiver.is_exact and not plan.is_whole:
        # Its edits may show in any scenario.
        was_compared = False
    names_no_scenario = not in_scope and not any(matches(waiver.scenario, name) for name in plan.suite)
    state: WaiverState = "not run"
    if occurrences:
        state = "used" if waiver.in_force(datetime.now(UTC).date()) else "expired"
    elif was_compared or names_no_scenario:
        state = "unused"
    return WaiverUse(
        scenario=waiver.scenario,
        path=waiver.path,
        cause=waiver.cause,
        places=places_named(waiver),
        reason=waiver.reason,
        owner=waiver.owner,
        expires=waiver.expires.isoformat() if waiver.expires else None,
        state=state,
        covered=list(dict.fromkeys(each.scenario for each in occurrences)),
        causes=[cause.id for cause in group_into_causes(occurrences)],
    )
