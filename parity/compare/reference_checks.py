"""Whether a run of the reference is fit to measure a candidate against."""

from collections.abc import Collection

from parity.compare.evidence import (
    all_requests,
    offered_tools,
    reached_model,
    replay_scripts,
    tools_not_offered,
)
from parity.compare.expectations import missed_expectations
from parity.compare.facets.shared.captures import noun_for, why_unsettled
from parity.compare.judgement import Reason, ReasonCode
from parity.compare.text_call_limits import needs_native_calls
from parity.scenario.adaptation import ANY_TOOL
from parity.scenario.model import Scenario
from parity.trace.model import Trace
from parity.trace.page import Page
from parity.trace.screen import Screen


def why_reference_unfit(scenario: Scenario | None, reference: Trace) -> Reason | None:
    """Return the first reason that nothing can be measured against this run, or None if it is fit."""
    return (
        _lacks_required_tool(scenario, reference)
        or _has_unfit_capture(reference)
        or _never_reached_model(scenario, reference)
        or _lacks_scripted_tool(scenario, reference)
        or _lacks_taken_value(reference)
        or _lacks_kept_value(scenario, reference)
        or _misses_expectation(scenario, reference)
        or _lacks_output(scenario, reference)
    )


def _lacks_required_tool(scenario: Scenario | None, reference: Trace) -> Reason | None:
    if scenario is None:
        return None
    offered = offered_tools(reference)
    lacking = sorted(set(scenario.requires) - offered)
    is_built_in = scenario.origin == "built-in"
    # An agent that never asked has shown nothing about its tools.
    if lacking and reached_model(reference):
        return Reason(ReasonCode.TOOL_LACKING, _describe_lacking(lacking, scenario, offered), is_built_in)
    if needs_native_calls(scenario, reference):
        text = "it needs native tool calls, and the reference makes its calls in text"
        return Reason(ReasonCode.TOOL_LACKING, text, is_built_in)
    return None


def _describe_lacking(lacking: list[str], scenario: Scenario, offered: set[str]) -> str:
    names = "any tool" if ANY_TOOL in lacking else ", ".join(lacking)
    text = f"the reference does not offer {names}"
    if not (scenario.own_tools and offered):
        return text
    if ANY_TOOL not in lacking:
        text += ", or another tool"
    return f'{text} that may be called. Outside the sandbox, only the tools under "allow" in [fuzz] are'


def _has_unfit_capture(reference: Trace) -> Reason | None:
    for name, capture in reference.captures.items():
        problem = _capture_problem(name, capture, reference.settle_phase)
        if problem:
            return Reason(ReasonCode.SCREEN_UNFIT, problem)
    return None


def _capture_problem(name: str, capture: Screen | Page, settle_phase: str | None) -> str | None:
    if capture.stopped_at:
        how = {"timeout": "timed out", "completed": "exited"}.get(settle_phase or "", settle_phase)
        return f"the reference stopped at {capture.stopped_at} ({how})"
    subject = f'the reference\'s {noun_for(capture)} "{name}"'
    if capture.unsettled:
        return f"{subject} {why_unsettled(capture)}. Wait for what comes after it, or mask what moves"
    if capture.is_blank:
        return f"{subject} is blank"
    if isinstance(capture, Page) and capture.is_loading:
        advice = 'Put a "wait" for what it shows when it is ready ahead of the capture'
        return f"{subject} was still waiting for its server. {advice}"
    return None


def _never_reached_model(scenario: Scenario | None, reference: Trace) -> Reason | None:
    if reference.requests is None or reached_model(reference):
        return None
    had_to_ask = bool(scenario.steps) if scenario else bool(reference.never_asked or reference.requests)
    if not had_to_ask:
        return None
    text = "the reference never reached the model"
    if reference.requests:
        text += f" (its request was {reference.requests[0].served})"
    return Reason(ReasonCode.MODEL_NOT_REACHED, text)


def _lacks_scripted_tool(scenario: Scenario | None, reference: Trace) -> Reason | None:
    # A built-in scenario's calls may be for an agent that this run did not get to.
    if scenario is None or scenario.origin == "built-in" or not reached_model(reference):
        return None
    lacking = tools_not_offered(scenario, reference)
    if not lacking:
        return None
    offered = ", ".join(sorted(offered_tools(reference))) or "no tools"
    return Reason(
        ReasonCode.TOOL_NOT_OFFERED,
        f"the script calls {', '.join(lacking)}, but the reference offers {offered}. "
        'Map the tool in the config, list it under "requires", or mark the call "offered: false"',
    )


def _lacks_taken_value(reference: Trace) -> Reason | None:
    for request in all_requests(reference):
        name = request.served.lacked
        if name:
            text = f'"take" found nothing for {name} in the reference\'s latest tool result'
            return Reason(ReasonCode.NOTHING_TAKEN, text)
    return None


def _lacks_kept_value(scenario: Scenario | None, reference: Trace) -> Reason | None:
    replies = enumerate(reference.http_replies or [])
    lacked = {index: each["lacks"] for index, each in replies if isinstance(each, dict) and "lacks" in each}
    unsent = lacked.keys() - _guessed_turns(scenario, lacked)
    if not unsent:
        return None
    text = f'"keep" found no {lacked[min(unsent)]} in the reference\'s responses, so a request was not sent'
    return Reason(ReasonCode.NOTHING_FOUND, text)


def _guessed_turns(scenario: Scenario | None, unsent: Collection[int]) -> set[int]:
    """Return the turns for which a built-in scenario only guesses that there is an approval or a thread."""
    if scenario is None or scenario.origin != "built-in":
        return set()
    turns = scenario.all_turns
    answers = {index for index, turn in enumerate(turns) if turn.send}
    later = {index for index in range(1, len(turns)) if turns[index].session == turns[index - 1].session}
    # A way through the app may end in a refusal, with no thread. If none gives one, `keep` is wrong.
    has_some_thread = bool(later.difference(answers, unsent))
    return answers | later if scenario.tour and has_some_thread else answers


def _misses_expectation(scenario: Scenario | None, reference: Trace) -> Reason | None:
    misses = missed_expectations(scenario, reference) if scenario else []
    if misses:
        return Reason(ReasonCode.REFERENCE_MISSES_EXPECT, f"the reference misses {misses[0]}")
    return None


def _lacks_answer(scenario: Scenario | None, reference: Trace) -> bool:
    """Return whether a turn has no final text. A built-in scenario asks for one only after a plain answer."""
    is_lacking = [ending.final_text is None for ending in reference.endings]
    if scenario is None or scenario.origin != "built-in":
        return any(is_lacking)
    if not all(is_lacking):
        return False
    last_steps = [script.served[-1] for script in replay_scripts(scenario, reference) if script.served]
    return any(
        not step.calls and not step.model_copy(update={"repeat": None}).is_fault for step in last_steps
    )


def _lacks_output(scenario: Scenario | None, reference: Trace) -> Reason | None:
    """Return a reason if the config's way to read the final text or the session found nothing."""
    shows_captures = bool(scenario.actions) if scenario else bool(reference.captures)
    needs_final_text = not shows_captures and (scenario is not None or reference.is_run)
    if needs_final_text and _lacks_answer(scenario, reference):
        text = 'the reference completed, but "final_text" in its config found nothing'
        return Reason(ReasonCode.NOTHING_FOUND, text)
    if reference.session_node_source == "store" and reference.session_node_count is None:
        text = 'the reference completed, but "session" in its config found no messages'
        return Reason(ReasonCode.NOTHING_FOUND, text)
    return None
