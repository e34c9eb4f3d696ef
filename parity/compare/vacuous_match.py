"""Runs that agree because neither did what the scenario is about."""

import re
from collections.abc import Sequence

from parity.base import jsontext
from parity.base.documents import parsed_if_json
from parity.base.safe_text import some
from parity.base.userfile import plain
from parity.compare.evidence import reached_model, replayed, steps_served
from parity.compare.expectations import meets_premise
from parity.compare.facets.tracebacks import tracebacks
from parity.compare.judgement import Reason, ReasonCode
from parity.compare.races import came_in_another_order, race_advice
from parity.compare.text_call_limits import acted_to_the_end
from parity.config.project import Rules
from parity.scenario.model import Expect, Scenario
from parity.trace.model import Trace

_USAGE = re.compile(r"(?:.*\n){0,4}?\s*usage:", re.IGNORECASE)


def why_hollow(scenario: Scenario | None, reference: Trace, candidate: Trace, rules: Rules) -> Reason | None:
    traces = reference, candidate
    if reached_model(reference) and candidate.requests is not None and not reached_model(candidate):
        return Reason(
            ReasonCode.MODEL_NOT_REACHED, "the candidate never reached the model, which no waiver covers"
        )
    paths = sorted(set(reference.aside.unknown_paths) & set(candidate.aside.unknown_paths))
    if paths and "unknown_path" not in rules.checks:
        advice = 'If they do their work without it, set unknown_path = "warn" under [checks]'
        return Reason(
            ReasonCode.PATH_NOT_SERVED, f"both asked for {some(paths)}, and were answered 404. {advice}"
        )
    hosts = sorted(set(reference.refused_hosts or []) & set(candidate.refused_hosts or []))
    if hosts and "unknown_path" not in rules.checks:
        advice = (
            'Give a service that "host", or if they do without it, set unknown_path = "warn" under [checks]'
        )
        return Reason(
            ReasonCode.HOST_NOT_SERVED, f"both tried to reach {some(hosts)}, and were refused. {advice}"
        )
    # With the same requests in the same order, each got the same reply on both sides.
    if (race := race_advice(reference)) and came_in_another_order(reference, candidate):
        return Reason(ReasonCode.REQUESTS_RACE, race)
    if scenario is None:
        return None
    if scenario.expect == Expect() and not scenario.may_fail:
        if all(ignores_reply(scenario, trace) for trace in traces):
            crashed = " and printed a traceback" if all(map(has_traceback, traces)) else ""
            advice = 'Mend them, or say under "expect" what they make of it'
            return Reason(
                ReasonCode.REPLY_IGNORED, f"both showed nothing of the model's answer{crashed}. {advice}"
            )
        if _only_show_usage(scenario, traces):
            return Reason(
                ReasonCode.ONLY_USAGE, "both only printed their usage. Mend the command in the config"
            )
    if scenario.only_if and not meets_premise(_as_asked_of(reference, scenario), reference):
        return Reason(ReasonCode.PREMISE_UNMET, f"the reference does not {scenario.only_if.does}")
    return None


def _as_asked_of(trace: Trace, scenario: Scenario) -> Scenario:
    """A premise asks for results as proof that calls ran. Of an agent that sends none, files are that."""
    if not (scenario.only_if and acted_to_the_end(replayed(scenario, trace)[-1], trace)):
        return scenario
    return scenario.model_copy(update={"only_if": scenario.only_if.model_copy(update={"tool_results": None})})


def has_traceback(trace: Trace) -> bool:
    return bool(trace.tracebacks or tracebacks((trace.final_text or "") + "\n"))


def ignores_reply(scenario: Scenario, trace: Trace) -> bool:
    """Whether it completed without a word of the last answer, and either crashed or did nothing else."""
    steps = scenario.all_turns[-1].model
    if not steps or steps[-1].is_fault or trace.final_text is None or trace.settle_phase != "completed":
        return False
    if trace.requests is None or steps_served(scenario, trace)[-1] < len(steps):
        return False
    answer = steps[-1].said or ""
    words = set(re.findall(r"[A-Za-z0-9]+", answer))
    if not words or answer.strip() in trace.final_text:
        return False
    if has_traceback(trace):
        return True
    # An agent may wrap or escape the answer, or pick a part out of it.
    document = parsed_if_json(answer)
    fields = document.values() if isinstance(document, dict) else ()
    if any(
        isinstance(each, str) and len(each.strip()) > 2 and each.strip() in trace.final_text
        for each in fields
    ):
        return False
    shows_some = any(
        word.lower() in trace.final_text.lower() for word in words if len(word) > 2 or len(words) < 3
    )
    return not (shows_some or trace.tool_calls or trace.files or trace.probes)


def _only_show_usage(scenario: Scenario, traces: Sequence[Trace]) -> bool:
    if not scenario.terminal or re.search("(?i)usage|help", jsontext.dumps(plain(scenario.terminal))):
        return False
    screens = [screen for trace in traces for screen in (trace.screens or {}).values()]
    return (
        bool(screens)
        and all(_USAGE.match(each.text) for each in screens)
        and not any(map(reached_model, traces))
    )
