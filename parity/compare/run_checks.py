"""The checks for faults that one run shows by itself. A diff cannot find a fault that both sides have."""

from collections.abc import Container, Iterator, Sequence

from parity.base import jsontext
from parity.compare.evidence import reached_model, tools_not_offered
from parity.compare.expectations import results_in_replies
from parity.compare.facets.pages import first_errors
from parity.compare.facets.service_calls import call_label
from parity.compare.facets.shared import Finding, FindingPath, Role
from parity.compare.facets.shared.findings import failing_finding
from parity.compare.failed_calls import has_failed
from parity.compare.judgement import CheckWarning, ToolOutcome
from parity.compare.migrations.provider_rules import predates_rule
from parity.compare.races import race_advice
from parity.config.policy import Check
from parity.config.project import Rules
from parity.scenario.model import Scenario
from parity.trace.model import Message, ToolCall, Trace
from parity.trace.reply_labels import CUT, ReplyLabel

# If only one side fails one of these checks, the diff already has that as a finding.
_SHOWN_BY_DIFF = ("tool_failed", "runaway", "page_error", "unanswered_call")
# What two agents both send although the schema lacks it is likely newer than that, or another provider's.
_RULES_OF_UNKNOWNS = ("unknown_field", "unknown_value")


def run_checks(
    scenario: Scenario | None, reference: Trace, candidate: Trace, rules: Rules
) -> tuple[list[Finding], list[CheckWarning]]:
    """Check both runs. Return findings for the checks that are set to fail, and warnings for the others."""
    ours = _failed_checks(scenario, reference)
    theirs = _failed_checks(scenario, candidate)
    # A refused update check or the like comes and goes, so it counts only where both sides have it.
    for refusal in reference.aside.refusals:
        if refusal in candidate.aside.refusals and not refusal.is_of_telemetry:
            message = f"{refusal}. {refusal.remedy}"
            ours.setdefault("sandbox_refused", message)
            theirs.setdefault("sandbox_refused", message)

    findings, warnings = _check_provider_rules(reference, candidate, rules.checks.get("provider_refuses"))
    for check, message in (ours | theirs).items():
        roles = _roles_with(check, ours, theirs)
        level = rules.checks.get(check, "warn")
        if level == "off" or (check in _SHOWN_BY_DIFF and len(roles) == 1):
            continue
        if level == "fail" and check in theirs:
            path = FindingPath.of("checks", check)
            findings.append(failing_finding("requests", path, ours.get(check), message, "a check failed"))
        else:
            warnings.append(CheckWarning(check=check, agents=roles, message=message))
    return findings, warnings


def _check_provider_rules(
    reference: Trace, candidate: Trace, level: str | None
) -> tuple[list[Finding], list[CheckWarning]]:
    """Report the provider's rules that a side broke. By default, one fails if only the candidate broke it."""
    ours = reference.provider_refuses or {}
    theirs = candidate.provider_refuses or {}
    findings = []
    warnings = []
    for rule, objection in (ours | theirs).items():
        name, _, place = rule.partition(":")
        is_shared_unknown = name in _RULES_OF_UNKNOWNS and rule in ours and rule in theirs
        if is_shared_unknown and level is None:
            continue
        # An old baseline does not say whether the reference broke a rule that came later, or any rule.
        is_later_rule = predates_rule(reference, rule, objection)
        may_fail = not is_shared_unknown and not is_later_rule
        is_new = reference.provider_refuses is not None and rule not in ours
        must_hold = may_fail and (level == "fail" or (level is None and is_new))
        if must_hold and rule in theirs:
            path = FindingPath.of("checks", "provider_refuses", *filter(None, (name, place)))
            summary = "the real provider would refuse it"
            findings.append(failing_finding("requests", path, ours.get(rule), objection, summary))
        elif level != "off":
            roles = _roles_with(rule, ours, theirs)
            if is_later_rule:
                objection += " The baseline is older than this rule, so the reference may do the same."
            warnings.append(CheckWarning(check="provider_refuses", agents=roles, message=objection))
    return findings, warnings


def _roles_with(name: str, ours: Container[str], theirs: Container[str]) -> list[Role]:
    return [role for role, names in zip(Role, (ours, theirs), strict=True) if name in names]


def tool_outcome(scenario: Scenario | None, traces: Sequence[Trace], rules: Rules) -> ToolOutcome | None:
    """Return what came of the calls that were meant to work, or None if there were none."""
    if scenario is None or _may_make_calls_fail(scenario):
        return None
    calls = [call for trace in traces for call in trace.tool_calls or []]
    if any(call.result is not None and not has_failed(call) for call in calls):
        return "worked"
    # A level for the check says that the user knows of these failures.
    if "tool_failed" in rules.checks or not all(unexpected_failures(scenario, trace) for trace in traces):
        return None
    return "failed" if scenario.origin in ("user", "imported") else "failed on made-up calls"


def unexpected_failures(scenario: Scenario, trace: Trace) -> list[int]:
    """Return the indexes of the calls that failed although nothing in the scenario says that they should."""
    if _may_make_calls_fail(scenario):
        return []
    expected_results = scenario.expect.tool_results or []
    if not expected_results and scenario.only_if:
        expected_results = scenario.only_if.tool_results or []
    failures = []
    for index, call in enumerate(trace.tool_calls or []):
        # An empty text asks only that there is a result.
        words = expected_results[index] if index < len(expected_results) else ""
        is_expected = bool(words) and words in (call.result or "")
        if has_failed(call) and not is_expected:
            failures.append(index)
    return failures


def _may_make_calls_fail(scenario: Scenario) -> bool:
    may_deny = any(turn.permissions or turn.stdin for turn in scenario.all_turns)
    has_bad_call = any(call.raw_args is not None or not call.offered for call in scenario.calls)
    cuts_reply = any(step.interrupt or step.cut or step.finish for step in scenario.steps)
    return scenario.may_fail or "failure" in scenario.tags or may_deny or has_bad_call or cuts_reply


def _failed_checks(scenario: Scenario | None, trace: Trace) -> dict[Check, str]:
    """Map each check that a run failed to the first fault that it found."""
    failed: dict[Check, str] = {}
    for check, message in _faults(scenario, trace):
        if not (scenario and scenario.origin == "built-in" and _is_up_to_the_script(check, scenario)):
            failed.setdefault(check, message)
    return failed


def _is_up_to_the_script(check: Check, scenario: Scenario) -> bool:
    """Return whether only a change to the scenario would satisfy the check."""
    if check == "runaway":
        return not any(step.calls and step.repeat == "forever" for step in scenario.steps)
    ids = [call.id for call in scenario.calls if call.id is not None]
    return check == "racing_requests" or (check == "repeated_id" and len(set(ids)) < len(ids))


def _faults(scenario: Scenario | None, trace: Trace) -> Iterator[tuple[Check, str]]:
    # A trace with no requests does not show what was sent.
    if trace.requests is not None:
        yield from _history_faults(trace)
        if scenario is not None:
            yield from _scenario_faults(scenario, trace)
    yield from _environment_faults(trace)


def _history_faults(trace: Trace) -> Iterator[tuple[Check, str]]:
    """Yield the faults in what the agent sent to the model."""
    calls = trace.tool_calls or []
    for index, call in enumerate(calls):
        if call.result is None and not results_in_replies(trace):
            yield "call_without_result", f"tool_calls[{index}] ({call.name}) was sent back with no result"
    for index, request in enumerate(trace.requests or []):
        for message in request.added:
            if message.role == "result" and message.call is None:
                yield "result_without_call", f"requests[{index}] holds a result that answers no call"
            if message.flaw == "repeated id":
                yield "repeated_id", f"tool_calls[{message.call}] has the id of an earlier call"
            if _has_invalid_unicode(message, calls):
                what = "a lone surrogate or bytes that are not UTF-8"
                yield "invalid_unicode", f"requests[{index}] holds {what}"
    race = race_advice(trace)
    if race:
        yield "racing_requests", race
    if any(ending.settle_phase == "runaway" for ending in trace.endings):
        text = "it ran away: it asked for replies until it was refused, so its own limit is untested"
        yield "runaway", text


def _has_invalid_unicode(message: Message, calls: list[ToolCall]) -> bool:
    if jsontext.SURROGATE.search(message.text or ""):
        return True
    if message.call is None:
        return False
    call = calls[message.call]
    if message.role == "result":
        return bool(jsontext.SURROGATE.search(call.result or ""))
    # Canonical JSON writes lone surrogates, and only those, as `\ud…` escapes.
    has_escaped_surrogate = "\\ud" in call.args.replace("\\\\", "")
    return has_escaped_surrogate or bool(jsontext.SURROGATE.search(call.args))


def _scenario_faults(scenario: Scenario, trace: Trace) -> Iterator[tuple[Check, str]]:
    """Yield the faults that show only against the scenario."""
    calls = trace.tool_calls or []
    for index in unexpected_failures(scenario, trace):
        call = calls[index]
        result = jsontext.dumps((call.result or "")[:200])
        advice = '. If it is meant to, give the scenario the tag "failure"'
        yield "tool_failed", f"{call.name} failed: {result}{'' if scenario.origin == 'built-in' else advice}"
    if _failed_silently(scenario, trace):
        yield "silent_failure", "it exited 0 although the model never finished answering its last request"
    lacking = tools_not_offered(scenario, trace)
    if lacking and reached_model(trace):
        yield "tool_not_offered", f"it never offered {', '.join(lacking)}, so a real model would not call it"


def _failed_silently(scenario: Scenario, trace: Trace) -> bool:
    """Return whether the agent claimed success in a turn whose last request got no whole answer."""
    for index, (turn, ending) in enumerate(zip(scenario.all_turns, trace.endings, strict=False)):
        # A terminal or page that was closed completes too, but its agent never claimed success.
        was_closed = scenario.browser or (scenario.terminal and ending.exit_code)
        if not turn.model or ending.settle_phase != "completed" or was_closed:
            continue
        served = [request.served for request in trace.requests or [] if request.turn == index]
        if not served and scenario.conversations:
            # A guardrail has ended the turn.
            continue
        last = served[-1] if served else ReplyLabel()
        # A reply that lacks only its closing event has said all that it had to say.
        cuts = [step.cut for step in turn.model if step.cut]
        lacks_only_end = last == CUT and any(cut.at == "end" and cut.how != "error" for cut in cuts)
        if not last.is_answer and not lacks_only_end:
            return True
    return False


def _environment_faults(trace: Trace) -> Iterator[tuple[Check, str]]:
    """Yield what the agent asked for and did not get, and the errors of its page."""
    paths = trace.aside.unknown_paths[:5]
    if paths:
        yield "unknown_path", f"it asked for {', '.join(paths)}, which parity does not serve"
    for call in trace.service_calls or []:
        if not call.is_answered:
            what = f"{call_label(call)[:200]} of {call.service}"
            yield "unanswered_call", f"it called {what}, which no route answers"
        elif "host" in call.sent:
            what = f"{call_label(call)[:200]} of {call.sent['host']}"
            advice = "For its [services] block: parity doctor"
            yield (
                "unanswered_call",
                f"it called {what}, which no service has, and got an empty reply. {advice}",
            )
    for refusal in trace.sandbox_refusals:
        yield "sandbox_refused", f"{refusal}. {refusal.remedy}"
    for error in first_errors(trace):
        yield "page_error", f"its page threw an uncaught error: {error[:200]}"
