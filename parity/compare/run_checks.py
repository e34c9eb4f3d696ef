"""Faults that one run shows by itself. When both sides have one, no diff can."""

import re
from collections.abc import Iterator

from parity.base import jsontext
from parity.compare.evidence import reached_model, tools_not_offered
from parity.compare.facets.pages import first_errors
from parity.compare.facets.service_calls import label_of
from parity.compare.facets.shared import Finding, FindingPath, Role
from parity.compare.facets.shared.findings import failure
from parity.compare.judgement import CheckWarning
from parity.compare.races import race_advice
from parity.config.policy import Check
from parity.config.project import Rules
from parity.scenario.model import Scenario
from parity.trace.model import Trace
from parity.trace.served import CUT, Served

# For a dialect with no error flag.
READS_AS_ERROR = re.compile(
    r"(?i)\A\W*(?:error|exception|traceback|failed)\b|(?:execution|tool|command) failed|command not found"
)


def check_both(
    scenario: Scenario | None, reference: Trace, candidate: Trace, rules: Rules
) -> tuple[list[Finding], list[CheckWarning]]:
    ours, theirs = sides = [_failed(scenario, run) for run in (reference, candidate)]
    # An update check or the like comes and goes, so it counts only where both sides agree on it.
    for refusal in (each for each in reference.aside.refusals if each in candidate.aside.refusals):
        for failed in sides:
            failed.setdefault("sandbox_refused", f"{refusal}. {refusal.way_out}")
    # On one side only, these are differences.
    lone = {"tool_failed", "runaway", "page_error", "unanswered_call"} & (ours.keys() ^ theirs.keys())
    findings, warnings = _provider_rules(reference, candidate, rules.checks.get("provider_refuses"))
    for check, message in (ours | theirs).items():
        level = "off" if check in lone else rules.checks.get(check, "warn")
        if level == "fail" and check in theirs:
            path, values = FindingPath.of("checks", check), (ours.get(check), message)
            findings.append(failure("requests", path, *values, "a check failed"))
        elif level != "off":
            agents = [role for role, failed in zip(Role, sides, strict=True) if check in failed]
            warnings.append(CheckWarning(check=check, agents=agents, message=message))
    return findings, warnings


def _provider_rules(
    reference: Trace, candidate: Trace, level: str | None
) -> tuple[list[Finding], list[CheckWarning]]:
    """By default a rule fails where only the candidate breaks it. An old baseline cannot show that."""
    ours, theirs = sides = reference.provider_refuses or {}, candidate.provider_refuses or {}
    findings, warnings = [], []
    for rule, objection in (ours | theirs).items():
        is_new = reference.provider_refuses is not None and rule not in ours
        if rule in theirs and (level == "fail" or (level is None and is_new)):
            path = FindingPath.of("checks", "provider_refuses", rule)
            findings.append(
                failure("requests", path, ours.get(rule), objection, "the real provider would refuse it")
            )
        elif level != "off":
            agents = [role for role, broken in zip(Role, sides, strict=True) if rule in broken]
            warnings.append(CheckWarning(check="provider_refuses", agents=agents, message=objection))
    return findings, warnings


def unmeant_failures(scenario: Scenario, trace: Trace) -> list[int]:
    """The calls that failed although nothing in the scenario says that they are to."""
    is_refused = any(turn.permissions or turn.stdin for turn in scenario.all_turns)
    is_spoilt = any(call.raw_args is not None or not call.offered for call in scenario.calls)
    is_cut = any(step.interrupt or step.cut or step.finish for step in scenario.steps)
    if scenario.may_fail or "failure" in scenario.tags or is_refused or is_spoilt or is_cut:
        return []
    told = scenario.expect.tool_results or (scenario.only_if and scenario.only_if.tool_results) or []
    return [
        index
        for index, call in enumerate(trace.tool_calls or [])
        if (call.is_error or (call.is_error is None and READS_AS_ERROR.search((call.result or "")[:200])))
        and not any(part in (call.result or "") for part in told[index : index + 1])
    ]


def _failed(scenario: Scenario | None, trace: Trace) -> dict[Check, str]:
    """What each check that failed saw first."""
    failed: dict[Check, str] = {}
    # A trace with no requests does not show what was sent.
    if trace.requests is not None:
        for check, message in _faults(scenario, trace):
            failed.setdefault(check, message)
    if paths := trace.aside.unknown_paths[:5]:
        failed["unknown_path"] = f"it asked for {', '.join(paths)}, which parity does not serve"
    if call := next((call for call in trace.service_calls or [] if not call.is_answered), None):
        what = f"{label_of(call)[:200]} of {call.service}"
        failed["unanswered_call"] = f"it called {what}, which no route answers"
    for refusal in trace.sandbox_refusals[:1]:
        failed["sandbox_refused"] = f"{refusal}. {refusal.way_out}"
    if errors := first_errors(trace):
        failed["page_error"] = f"its page threw an uncaught error: {next(iter(errors))[:200]}"
    return failed


def _faults(scenario: Scenario | None, trace: Trace) -> Iterator[tuple[Check, str]]:
    calls, requests = trace.tool_calls or [], trace.requests or []
    for index, call in enumerate(calls):
        if call.result is None:
            yield "call_without_result", f"tool_calls[{index}] ({call.name}) was sent back with no result"
    for index, request in enumerate(requests):
        for message in request.added:
            if message.role == "result" and message.call is None:
                yield "result_without_call", f"requests[{index}] holds a result that answers no call"
            if message.flaw == "repeated id":
                yield "repeated_id", f"tool_calls[{message.call}] has the id of an earlier call"
            texts = [message.text or ""]
            if message.call is not None:
                call = calls[message.call]
                texts.append(call.result or "" if message.role == "result" else _decoded(call.args))
            if any(map(jsontext.SURROGATE.search, texts)):
                what = "a lone surrogate or bytes that are not UTF-8"
                yield "invalid_unicode", f"requests[{index}] holds {what}"
    if race := race_advice(trace):
        yield "racing_requests", race
    if any(ending.settle_phase == "runaway" for ending in trace.endings):
        yield (
            "runaway",
            "it ran away: it asked for replies until it was refused, so its own limit is untested",
        )
    if scenario is None:
        return
    for index in unmeant_failures(scenario, trace):
        told = jsontext.dumps((calls[index].result or "")[:200])
        yield (
            "tool_failed",
            f'{calls[index].name} failed: {told}. If it is meant to, give the scenario the tag "failure"',
        )
    for index, (turn, ending) in enumerate(zip(scenario.all_turns, trace.endings, strict=False)):
        served = [request.served for request in requests if request.turn == index]
        last = served[-1] if served else Served()
        # A reply that lacks only its closing event has said all that it had to say.
        whole = last == CUT and any(s.cut and s.cut.at == "end" and s.cut.how != "error" for s in turn.model)
        # A terminal or page that was closed completes too, but its agent never claimed success.
        exited_well = ending.settle_phase == "completed" and not (
            scenario.browser or (scenario.terminal and ending.exit_code)
        )
        if turn.model and exited_well and not last.is_answer and not whole:
            yield "silent_failure", "it exited 0 although the model never finished answering its last request"
    if reached_model(trace) and (lacking := tools_not_offered(scenario, trace)):
        yield "tool_not_offered", f"it never offered {', '.join(lacking)}, so a real model would not call it"


def _decoded(args: str) -> str:
    """Canonical text writes lone surrogates, and only those, as `\\ud…` escapes."""
    return "\ud800" if "\\ud" in args.replace("\\\\", "") else args
