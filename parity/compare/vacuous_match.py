"""Runs that agree because neither did what the scenario is about."""

import re
from collections.abc import Sequence

from parity.base import jsontext
from parity.base.printable_text import short_list
from parity.base.validation import to_plain_data
from parity.base.value_extraction import parsed_if_json
from parity.compare.evidence import reached_model, replay_scripts, steps_served
from parity.compare.expectations import meets_premise
from parity.compare.facets.tracebacks import tracebacks
from parity.compare.judgement import Reason, ReasonCode
from parity.compare.races import came_in_another_order, race_advice
from parity.compare.text_call_limits import acted_to_the_end
from parity.config.project import Rules
from parity.scenario.model import Expect, Scenario
from parity.trace.model import Trace

_USAGE = re.compile(r"(?:.*\n){0,4}?\s*usage:", re.IGNORECASE)

_LEAVE_OUT = 'To leave this scenario out, list its name after a "!" under scenarios'


def why_vacuous_match(
    scenario: Scenario | None, reference: Trace, candidate: Trace, rules: Rules
) -> Reason | None:
    """Return why two runs with no failing finding are still no match, or None if they are one."""
    if reached_model(reference) and candidate.requests is not None and not reached_model(candidate):
        text = "the candidate never reached the model, which no waiver covers"
        return Reason(ReasonCode.MODEL_NOT_REACHED, text)
    unserved = _why_both_unserved(reference, candidate)
    if unserved and "unknown_path" not in rules.checks:
        return unserved
    # With the same requests in the same order, each got the same reply on both sides.
    race = race_advice(reference)
    if race and came_in_another_order(reference, candidate):
        if scenario and scenario.origin == "built-in":
            race = (
                f"the two began separate conversations in another order, and got other replies. {_LEAVE_OUT}"
            )
        return Reason(ReasonCode.REQUESTS_RACE, race)
    if scenario is None:
        return None
    idle = _why_both_idle(scenario, (reference, candidate))
    if idle:
        return idle
    if scenario.only_if and not meets_premise(_with_premise_for(reference, scenario), reference):
        return Reason(ReasonCode.PREMISE_UNMET, f"the reference does not {scenario.only_if.does}")
    return None


def _why_both_unserved(reference: Trace, candidate: Trace) -> Reason | None:
    paths = sorted(set(reference.aside.unknown_paths) & set(candidate.aside.unknown_paths))
    if paths:
        text = f"both asked for {short_list(paths)}, and were answered 404"
        advice = 'If they do their work without it, set unknown_path = "warn" under [checks]'
        return Reason(ReasonCode.PATH_NOT_SERVED, f"{text}. {advice}")
    hosts = sorted(set(reference.refused_hosts or []) & set(candidate.refused_hosts or []))
    if hosts:
        text = f"both tried to reach {short_list(hosts)}, and were refused"
        advice = (
            'Give a service that "host", or if they do without it, set unknown_path = "warn" under [checks]'
        )
        return Reason(ReasonCode.HOST_NOT_SERVED, f"{text}. {advice}")
    return None


def _why_both_idle(scenario: Scenario, traces: Sequence[Trace]) -> Reason | None:
    """Return a reason if both ignored the model's answer or only printed usage, unless that is meant."""
    if scenario.expect != Expect() or scenario.may_fail:
        return None
    if all(_ignores_reply(scenario, trace) for trace in traces):
        text = "both showed nothing of the model's answer"
        has_crashed = all(map(_has_traceback, traces))
        if has_crashed:
            text += " and printed a traceback"
        if scenario.origin != "built-in":
            advice = 'Fix them, or say under "expect" what they make of it'
            return Reason(ReasonCode.REPLY_IGNORED, f"{text}. {advice}")
        if has_crashed:
            return Reason(ReasonCode.REPLY_IGNORED, f"{text}. To see why: parity doctor")
    if _only_show_usage(scenario, traces):
        return Reason(ReasonCode.ONLY_USAGE, "both only printed their usage. Fix the command in the config")
    return None


def _with_premise_for(trace: Trace, scenario: Scenario) -> Scenario:
    """Return the scenario with the `only_if` that this run must meet.

    `only_if` asks for tool results as proof that calls ran. Without tool results, changed files satisfy it.
    """
    last_script = replay_scripts(scenario, trace)[-1]
    if scenario.only_if is None or not acted_to_the_end(last_script, trace):
        return scenario
    premise = scenario.only_if.model_copy(update={"tool_results": None})
    return scenario.model_copy(update={"only_if": premise})


def _has_traceback(trace: Trace) -> bool:
    return bool(trace.tracebacks or tracebacks((trace.final_text or "") + "\n"))


def _ignores_reply(scenario: Scenario, trace: Trace) -> bool:
    """Return whether a run completed without showing the last answer, and crashed or did nothing else."""
    steps = scenario.all_turns[-1].model
    if not steps or steps[-1].is_fault or trace.final_text is None or trace.settle_phase != "completed":
        return False
    if trace.requests is None or steps_served(scenario, trace)[-1] < len(steps):
        return False
    answer = steps[-1].said or ""
    words = set(re.findall(r"[A-Za-z0-9]+", answer))
    if not words or answer.strip() in trace.final_text:
        return False
    if _has_traceback(trace):
        return True
    # An agent may wrap or escape the answer, or pick a part out of it.
    if _shows_json_field(trace.final_text, answer) or _shows_any_word(trace.final_text, words):
        return False
    return not (trace.tool_calls or trace.files or trace.probes)


def _shows_json_field(final_text: str, answer: str) -> bool:
    document = parsed_if_json(answer)
    if not isinstance(document, dict):
        return False
    texts = [value.strip() for value in document.values() if isinstance(value, str)]
    return any(len(text) > 2 and text in final_text for text in texts)


def _shows_any_word(final_text: str, words: set[str]) -> bool:
    # A short word may be there by chance, so it counts only in an answer that has hardly any other.
    if len(words) >= 3:
        words = {word for word in words if len(word) > 2}
    lowered = final_text.lower()
    return any(word.lower() in lowered for word in words)


def _only_show_usage(scenario: Scenario, traces: Sequence[Trace]) -> bool:
    if not scenario.terminal or any(map(reached_model, traces)):
        return False
    asks_for_usage = re.search("(?i)usage|help", jsontext.dumps(to_plain_data(scenario.terminal)))
    if asks_for_usage:
        return False
    screens = [screen for trace in traces for screen in (trace.screens or {}).values()]
    return bool(screens) and all(_USAGE.match(screen.text) for screen in screens)
