"""What runs prove: whether one can serve as the reference, and whether two that agree show anything."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from parity.base import jsontext
from parity.base.safe_text import counted
from parity.compare.expectations import expectations, missed_expectations
from parity.compare.facets.shared import Role
from parity.compare.facets.shared.captures import noun_for, why_unsettled
from parity.compare.facets.table import FACETS
from parity.compare.judgement import Reason, ReasonCode
from parity.compare.text_call_limits import acted_to_the_end, ended_on_acting, needs_native_calls
from parity.model.dialects import DIALECTS
from parity.model.script import Miss, Script
from parity.scenario.adapting import ANY_TOOL
from parity.scenario.model import Expect, Scenario
from parity.scenario.step import Step
from parity.trace.model import UNSCRIPTED, Trace
from parity.trace.page import Page


@dataclass(frozen=True)
class Evidence:
    """One run, as the judge is given it."""

    trace: Trace
    # The first request that its cassette lacked.
    miss: Miss | None = None
    # Why a live run does not count.
    void: str | None = None
    # The end of its stderr, which tells two failures apart.
    stderr: str = ""

    def repeats(self, other: "Evidence") -> bool:
        return self.trace.aside == other.trace.aside and self == other


def offered_tools(trace: Trace) -> set[str]:
    later = {each.name for each in trace.later_settings if each.facet == "tool_schemas"}
    return set(trace.tool_schemas or {}) | later


def tools_not_offered(scenario: Scenario, trace: Trace) -> list[str]:
    return sorted({call.tool for call in scenario.calls if call.offered} - offered_tools(trace))


def reached_model(trace: Trace) -> bool:
    return any(
        not request.served.is_refusal for each in trace.with_conversations for request in each.requests or []
    )


def why_unfit(scenario: Scenario | None, reference: Trace) -> Reason | None:
    """Why nothing can be measured against this run."""
    offered, is_reached = offered_tools(reference), reached_model(reference)
    # An agent that never asked has shown nothing about its tools.
    if scenario and is_reached and (lacking := sorted(set(scenario.requires) - offered)):
        return Reason(ReasonCode.TOOL_LACKING, _lack_of(lacking, scenario, offered))
    if scenario and needs_native_calls(scenario, reference):
        return Reason(
            ReasonCode.TOOL_LACKING, "it needs native tool calls, and the reference makes its calls in text"
        )
    if problem := _why_screens_unfit(reference):
        return Reason(ReasonCode.SCREEN_UNFIT, problem)
    had_to_ask = scenario.steps if scenario else reference.never_asked or reference.requests
    if had_to_ask and reference.requests is not None and not is_reached:
        refused = f" (its request was {reference.requests[0].served})" if reference.requests else ""
        return Reason(ReasonCode.MODEL_NOT_REACHED, f"the reference never reached the model{refused}")
    if scenario and is_reached and (lacking := tools_not_offered(scenario, reference)):
        return Reason(
            ReasonCode.TOOL_NOT_OFFERED,
            f"the script calls {', '.join(lacking)}, "
            f"but the reference offers {', '.join(sorted(offered)) or 'no tools'}. "
            'Map the tool in the config, list it under "requires", or mark the call "offered: false"',
        )
    requests = (request for each in reference.with_conversations for request in each.requests or [])
    if name := next(filter(None, (request.served.lacked for request in requests)), None):
        return Reason(
            ReasonCode.NOTHING_TAKEN,
            f'"take" found nothing for {name} in the reference\'s latest tool result',
        )
    if scenario and (misses := missed_expectations(scenario, reference)):
        return Reason(ReasonCode.REFERENCE_MISSES_EXPECT, f"the reference misses {misses[0]}")
    has_answers = not scenario.actions if scenario else reference.is_run and not reference.captures
    if has_answers and any(ending.final_text is None for ending in reference.endings):
        return Reason(
            ReasonCode.NOTHING_FOUND, 'the reference completed, but "final_text" in its config found nothing'
        )
    if reference.session_node_source == "store" and reference.session_node_count is None:
        return Reason(
            ReasonCode.NOTHING_FOUND, 'the reference completed, but "session" in its config found no messages'
        )
    return None


def _lack_of(lacking: list[str], scenario: Scenario, offered: set[str]) -> str:
    words = f"the reference does not offer {'any tool' if ANY_TOOL in lacking else ', '.join(lacking)}"
    if not (scenario.own_tools and offered):
        return words
    advice = 'Outside the sandbox, only the tools under "allow" in [fuzz] are'
    words += "" if ANY_TOOL in lacking else ", or another tool"
    return f"{words} that may be called. {advice}"


def _why_screens_unfit(reference: Trace) -> str | None:
    for name, screen in reference.captures.items():
        if screen.stopped_at:
            how = {"timeout": "timed out", "completed": "exited"}.get(reference.settle_phase or "")
            return f"the reference stopped at {screen.stopped_at} ({how or reference.settle_phase})"
        if screen.unsettled:
            advice = "Wait for what comes after it, or mask what moves"
            return f'the reference\'s {noun_for(screen)} "{name}" {why_unsettled(screen)}. {advice}'
        if screen.is_blank:
            return f'the reference\'s {noun_for(screen)} "{name}" is blank'
        if isinstance(screen, Page) and screen.is_loading:
            advice = 'Put a "wait" for what it shows when it is ready ahead of the capture'
            return f'the reference\'s page "{name}" was still waiting for its server. {advice}'
    return None


def why_no_evidence(traces: Sequence[Trace], compared: Collection[str]) -> Reason | None:
    """Why neither what they share nor what they differ in counts."""
    if all(any(end.settle_phase == "timeout" for end in trace.endings) for trace in traces):
        return Reason(ReasonCode.BOTH_TIMED_OUT, "both timed out")
    return None if compared else Reason(ReasonCode.NOTHING_COMPARED, "no facet could be compared")


def why_unproven(
    scenario: Scenario | None, traces: Sequence[Trace], compared: Collection[str]
) -> Reason | None:
    """Why it proves nothing that the two agree."""
    if all(t.requests == [] and not t.conversations for t in traces) and not _needs_no_model(
        scenario, traces[0]
    ):
        return Reason(ReasonCode.MODEL_NOT_REACHED, "neither agent reached the model")
    # What was read on neither side looks alike, whatever it holds.
    unread = ({why for name in compared for why in FACETS[name].unread(trace)} for trace in traces)
    if shared := set.intersection(*unread):
        return Reason(ReasonCode.UNREAD, min(shared))
    if scenario is None:
        return None
    for name in sorted(scenario.probes.keys() - scenario.expect.probes.keys()):
        if all((trace.probes or {}).get(name) is None for trace in traces):
            return Reason(ReasonCode.NOTHING_FOUND, f'the probe "{name}" found nothing on either side')
    shown = "pages" if scenario.browser else "screens"
    if scenario.actions and not scenario.steps and shown not in compared:
        return Reason(
            ReasonCode.NOTHING_COMPARED, f"its {shown} are its only evidence, and they are switched off"
        )
    if unshown := [e for trace in traces for e in expectations(scenario, trace) if not e.is_shown_by(trace)]:
        return Reason(
            ReasonCode.EXPECT_NOT_SHOWN, f"the scenario has {unshown[0].path}, which a trace does not show"
        )
    problem = None if scenario.may_fail else _why_unasked(scenario, traces)
    return Reason(ReasonCode.PERMISSIONS_UNTRIED, problem) if problem else None


def _needs_no_model(scenario: Scenario | None, trace: Trace) -> bool:
    """Whether it had no script to play, and shows something all the same."""
    if scenario and (scenario.may_fail or scenario.expect != Expect()):
        return True
    answered = (scenario is not None or trace.is_run) and (trace.final_text or trace.files or trace.probes)
    return trace.settle_phase == "completed" and bool(trace.captures or answered)


def why_stopped_short(scenario: Scenario, traces: Sequence[Trace], *, is_waived: bool) -> Reason | None:
    """A waiver may cover one side's stopping. A trace with no requests does not show how far it came."""
    seen = {role: trace for role, trace in zip(Role, traces, strict=False) if trace.requests is not None}
    for role, trace in seen.items():
        if (turns := len(trace.endings)) != len(scenario.all_turns):
            return Reason(
                ReasonCode.STOPPED_SHORT, f"the {role} played {turns} of {len(scenario.all_turns)} turns"
            )
    short = [(role, where) for role, trace in seen.items() if (where := why_incomplete(scenario, trace))]
    if len(short) == 2 and all(
        any(ended_on_acting(script, trace) for script in replayed(scenario, trace)) for trace in traces
    ):
        return Reason(ReasonCode.PREMISE_UNMET, "both end a turn on a call in text, and the script goes on")
    if len(short) == 2:
        advice = 'If they hit their own limit, raise it. Else mend the script, or add "may_fail: true"'
        return Reason(ReasonCode.STOPPED_SHORT, f"both {short[0][1]}. {advice}")
    if short and not (is_waived and len(seen) == 2):
        return Reason(ReasonCode.STOPPED_SHORT, "the {} {}".format(*short[0]))
    return None


def why_incomplete(scenario: Scenario, trace: Trace) -> str | None:
    """Where the run fell short of the script with no fault to excuse it."""
    for screen in trace.captures.values():
        if screen.stopped_at:
            return f"stopped at {screen.stopped_at}"
    if scenario.may_fail:
        return None
    for name, conversation in scenario.conversations.items() if trace.conversations is not None else ():
        script, held = (
            Script(conversation.model, scenario.max_requests),
            (trace.conversations or {}).get(name),
        )
        for _ in (held and held.requests) or []:
            script.next()
        if not (script.played_whole or (script.served and script.served[-1].is_fault)):
            played = f"{script.steps_served} of {counted(len(script.steps), 'step')}"
            return f'played {played} of the conversation "{name}"'
    for index, (script, ending) in enumerate(zip(replayed(scenario, trace), trace.endings, strict=False)):
        excused = bool(script.served) and script.served[-1].is_fault
        if excused and ending.settle_phase != "completed" and _is_first_of_repeats(script):
            excused = False
        # An agent may end its turn when it is denied or cancelled.
        excused |= any(not answer.startswith("allow") for answer in scenario.all_turns[index].permissions)
        excused |= acted_to_the_end(script, trace)
        if not excused and not (script.played_whole and ending.settle_phase == "completed"):
            where = f" of turn {index + 1}" if len(scenario.all_turns) > 1 else ""
            if script.overruns:
                return f"asked for more than the {counted(len(script.served), 'step')}{where}"
            played = f"{script.steps_served} of {counted(len(script.steps), 'step')}{where}"
            return f"{'ended' if ending.settle_phase == 'completed' else ending.settle_phase} after {played}"
    return None


def _why_unasked(scenario: Scenario, traces: Sequence[Trace]) -> str | None:
    """Answers that no agent asked for show nothing, and nor do tools that were never let run."""
    answers = [
        [entry.get("answer") for entry in t.permissions or [] if isinstance(entry, dict)] for t in traces
    ]
    if all(UNSCRIPTED in side for side in answers):
        return 'both asked for a permission that the scenario does not answer. Add it to "permissions"'
    scripted = sum(len(turn.permissions) for turn in scenario.all_turns)
    asked = max(len(trace.permissions or []) for trace in traces)
    if asked < scripted:
        return f"the scenario answers {counted(scripted, 'permission request')}, and the agents made {asked}"
    return None


def _is_first_of_repeats(script: Script) -> bool:
    """Until it has come twice, a sound step that repeats is no different from any other."""
    last = script.served[-1]
    is_sound = not last.model_copy(update={"repeat": None}).is_fault
    return is_sound and sum(step is last for step in script.served) == 1


def why_served_unalike(scenario: Scenario, reference: Trace, candidate: Trace) -> Reason | None:
    """Where only one side's dialect can carry a step's fault, a difference may be the wire's."""
    names = [(trace.request_params or {}).get("dialect") for trace in (reference, candidate)]
    spoken = [dialect for dialect in DIALECTS if dialect.name in names]
    scripts = [*replayed(scenario, reference), *replayed(scenario, candidate)]
    served = [step for script in scripts for step in script.served]
    advice = "To judge it, have both speak one dialect"
    if len(spoken) == 2 and (what := next(filter(None, map(_spelled_apart, served)), None)):
        both = " and ".join(dialect.name for dialect in spoken)
        return Reason(ReasonCode.SERVED_UNALIKE, f"the {both} dialects do not carry {what} alike. {advice}")
    if len({dialect.has_whole_calls for dialect in spoken}) < 2:
        return None
    for step in served:
        broken = any(call.raw_args and not _is_object(call.raw_args) for call in step.calls)
        if broken or (step.finish == "tool_calls" and not step.calls):
            fault = "arguments that are not a JSON object" if broken else "the finish reason tool_calls"
            lacking = next(dialect.name for dialect in spoken if dialect.has_whole_calls)
            words = f"the {lacking} dialect cannot carry {fault}, so the two were not served the same"
            return Reason(ReasonCode.SERVED_UNALIKE, f"{words}. {advice}")
    return None


def _spelled_apart(step: Step) -> str | None:
    """What each provider says in a way of its own, or not at all."""
    if step.finish in ("refusal", "content_filter", "pause_turn"):
        return f'"finish: {step.finish}"'
    return next((f'"{key}"' for key in ("redacted", "search", "citations") if getattr(step, key)), None)


def _is_object(text: str) -> bool:
    try:
        return isinstance(jsontext.loads(text), dict)
    except ValueError:
        return False


def steps_served(scenario: Scenario, trace: Trace) -> list[int]:
    """How far into each turn's script the run came."""
    return [script.steps_served for script in replayed(scenario, trace)]


def replayed(scenario: Scenario, trace: Trace) -> list[Script]:
    scripts = [Script(turn.model, scenario.max_requests) for turn in scenario.all_turns]
    for request in trace.requests or []:
        if 0 <= request.turn < len(scripts) and not request.served.is_refusal:
            scripts[request.turn].next()
    return scripts
