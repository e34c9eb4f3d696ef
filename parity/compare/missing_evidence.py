"""Reasons that two runs prove nothing: they stopped early, or what matters was not seen."""

from collections.abc import Collection, Sequence

from parity.base.printable_text import counted
from parity.compare.evidence import replay_scripts, why_incomplete
from parity.compare.expectations import expectations
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Role
from parity.compare.judgement import UNPLAYED_REST, Reason, ReasonCode
from parity.compare.text_call_limits import ended_on_text_call
from parity.scenario.model import Expect, Scenario
from parity.trace.model import UNSCRIPTED, Trace


def why_no_evidence(traces: Sequence[Trace], compared: Collection[str]) -> Reason | None:
    """Return why neither the runs' agreement nor their differences count, or None if they do."""
    if all(map(_timed_out, traces)):
        return Reason(ReasonCode.BOTH_TIMED_OUT, "both timed out")
    if not compared:
        return Reason(ReasonCode.NOTHING_COMPARED, "no facet could be compared")
    return None


def _timed_out(trace: Trace) -> bool:
    return any(ending.settle_phase == "timeout" for ending in trace.endings)


def why_unproven(
    scenario: Scenario | None, traces: Sequence[Trace], compared: Collection[str]
) -> Reason | None:
    """Return why it proves nothing that the two runs agree, or None if it does prove something."""
    neither_asked = all(trace.requests == [] and not trace.conversations for trace in traces)
    if neither_asked and not _needs_no_model(scenario, traces[0]):
        return Reason(ReasonCode.MODEL_NOT_REACHED, "neither agent reached the model")
    # What was read on neither side looks the same, whatever it holds.
    # No config can have a route for every call that a built-in scenario makes up.
    is_built_in = scenario is not None and scenario.origin == "built-in"
    read = [name for name in compared if not (is_built_in and name == "service_calls")]
    unreadable = set.intersection(*(_unreadable_parts(trace, read) for trace in traces))
    if unreadable:
        return Reason(ReasonCode.UNREAD, min(unreadable))
    if scenario is None:
        return _why_crashes_prove_nothing(traces, compared)

    for name in sorted(scenario.probes.keys() - scenario.expect.probes.keys()):
        if all((trace.probes or {}).get(name) is None for trace in traces):
            return Reason(ReasonCode.NOTHING_FOUND, f'the probe "{name}" found nothing on either side')
    captures = "pages" if scenario.browser else "screens"
    if scenario.actions and not scenario.steps and captures not in compared:
        text = f"its {captures} are its only evidence, and they are switched off"
        return Reason(ReasonCode.NOTHING_COMPARED, text)
    for trace in traces:
        for expectation in expectations(scenario, trace):
            if not expectation.is_shown_by(trace):
                text = f"the scenario has {expectation.path}, which a trace does not show"
                return Reason(ReasonCode.EXPECT_NOT_SHOWN, text)
    if scenario.may_fail:
        return None
    return _why_permissions_untried(scenario, traces)


def _why_crashes_prove_nothing(traces: Sequence[Trace], compared: Collection[str]) -> Reason | None:
    """Return a reason if both crashed, and nothing says that they were meant to."""
    # A run that is a baseline, or that carries its scenario, is held to that scenario.
    if "settle_phase" not in compared or any(map(_is_held_to_a_scenario, traces)):
        return None
    if not all(any(ending.settle_phase == "crashed" for ending in trace.endings) for trace in traces):
        return None
    text = "both crashed, and neither trace shows how far it was meant to come"
    return Reason(ReasonCode.STOPPED_SHORT, f"{text}. If they are meant to crash, switch settle_phase off")


def _is_held_to_a_scenario(trace: Trace) -> bool:
    return trace.played is not None or "scenario" in (trace.recorded_from or {})


def _unreadable_parts(trace: Trace, compared: Collection[str]) -> set[str]:
    parts: set[str] = set()
    for name in compared:
        parts.update(FACETS[name].unreadable_parts(trace))
    return parts


def _needs_no_model(scenario: Scenario | None, trace: Trace) -> bool:
    """Return whether a run that never asked the model shows something all the same."""
    if scenario and (scenario.may_fail or scenario.expect != Expect()):
        return True
    if trace.settle_phase != "completed":
        return False
    if trace.captures:
        return True
    was_watched = scenario is not None or trace.is_run
    return was_watched and bool(trace.final_text or trace.files or trace.probes)


def _why_permissions_untried(scenario: Scenario, traces: Sequence[Trace]) -> Reason | None:
    """Return a reason if neither agent's tool was let run, or if neither asked for a scripted answer."""
    if all(map(_asked_unscripted_permission, traces)):
        text = 'both asked for a permission that the scenario does not answer. Add it to "permissions"'
        return Reason(ReasonCode.PERMISSIONS_UNTRIED, text)
    scripted = sum(len(turn.permissions) for turn in scenario.all_turns)
    asked = max(len(trace.permissions or []) for trace in traces)
    if asked < scripted:
        text = f"the scenario answers {counted(scripted, 'permission request')}, and the agents made {asked}"
        return Reason(ReasonCode.PERMISSIONS_UNTRIED, text)
    return None


def _asked_unscripted_permission(trace: Trace) -> bool:
    entries = trace.permissions or []
    return any(isinstance(entry, dict) and entry.get("answer") == UNSCRIPTED for entry in entries)


def why_stopped_short(scenario: Scenario, traces: Sequence[Trace], *, is_waived: bool) -> Reason | None:
    """Return a reason if a run did not play the whole script. A waiver may cover one side's stopping."""
    # A trace with no requests does not show how far its run came.
    runs = {role: trace for role, trace in zip(Role, traces, strict=False) if trace.requests is not None}
    total_turns = len(scenario.all_turns)
    for role, trace in runs.items():
        turns = len(trace.endings)
        if turns != total_turns:
            return Reason(ReasonCode.STOPPED_SHORT, f"the {role} played {turns} of {total_turns} turns")

    stops = []
    for role, trace in runs.items():
        problem = why_incomplete(scenario, trace)
        if problem:
            stops.append((role, problem))
    if not stops:
        return None
    role, problem = stops[0]
    if len(stops) == 2 and all(_ends_turn_on_text_call(scenario, trace) for trace in traces):
        text = "both end a turn on a call in text, and the script goes on"
        return Reason(ReasonCode.PREMISE_UNMET, text)
    # A built-in scenario cannot know an agent's limits, so the runs are compared as far as they went.
    if scenario.origin == "built-in" and len(stops) == len(traces):
        return None
    if len(stops) == 2:
        advice = 'If they hit their own limit, raise it. Else fix the script, or add "may_fail: true"'
        return Reason(ReasonCode.STOPPED_SHORT, f"both {problem}. {advice}")
    if is_waived and len(runs) == 2:
        return None
    return Reason(ReasonCode.STOPPED_SHORT, f"the {role} {problem}")


def unplayed_rest(scenario: Scenario, traces: Sequence[Trace]) -> dict[str, str]:
    """Return the entry of `not_compared` for a built-in scenario in which both runs stopped early."""
    if scenario.origin != "built-in" or any(trace.requests is None for trace in traces):
        return {}
    problems = [why_incomplete(scenario, trace) for trace in traces]
    return {UNPLAYED_REST: f"both {problems[0]}"} if all(problems) else {}


def _ends_turn_on_text_call(scenario: Scenario, trace: Trace) -> bool:
    return any(ended_on_text_call(script, trace) for script in replay_scripts(scenario, trace))
