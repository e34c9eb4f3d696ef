"""Steps of a script that a side was not served, or that two dialects cannot carry in the same way."""

from parity.base import jsontext
from parity.compare.evidence import all_requests, replay_scripts
from parity.compare.facets.shared import Role
from parity.compare.facets.shared.pair import dialect_of
from parity.compare.judgement import Reason, ReasonCode
from parity.model.dialects import DIALECTS
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.trace.model import Trace

_ADVICE = "To judge it, have both speak one dialect"


def why_not_served(scenario: Scenario | None, reference: Trace, candidate: Trace) -> Reason | None:
    """Return a reason if a side never got something that a step said, so that agreeing proves nothing.

    A scenario that the user did not write simply does not apply to such an agent.
    """
    for role, trace in zip(Role, (reference, candidate), strict=True):
        if not trace.aside.unserved:
            continue
        text = _lacked(role, trace, next(iter(trace.aside.unserved)))
        if scenario and scenario.origin != "user":
            return Reason(ReasonCode.PREMISE_UNMET, text)
        advice = "Check it against the dialect's own names, and whether the agent asks for a stream"
        return Reason(ReasonCode.STEP_NOT_SERVED, f"{text}. {advice}")
    return None


def why_served_differently(scenario: Scenario, reference: Trace, candidate: Trace) -> Reason | None:
    """Return a reason if the sides' dialects carried a step differently, which may explain their findings."""
    for role, trace, other in zip(Role, (reference, candidate), (candidate, reference), strict=True):
        for what, request in trace.aside.unserved.items():
            if what not in other.aside.unserved and request < len(all_requests(other)):
                text = f"{_lacked(role, trace, what)}, so the two were not served the same"
                return Reason(ReasonCode.SERVED_UNALIKE, f"{text}. {_ADVICE}, and both stream or neither")
    return _why_dialects_differ(scenario, reference, candidate)


def _lacked(role: Role, trace: Trace, what: str) -> str:
    return f"the {role}'s {dialect_of(trace)} reply had no place for {what}"


def _why_dialects_differ(scenario: Scenario, reference: Trace, candidate: Trace) -> Reason | None:
    names = [dialect_of(reference), dialect_of(candidate)]
    dialects = [dialect for dialect in DIALECTS if dialect.name in names]
    if len(dialects) < 2:
        return None
    scripts = replay_scripts(scenario, reference) + replay_scripts(scenario, candidate)
    served = [step for script in scripts for step in script.served]

    for step in served:
        feature = _provider_specific_feature(step)
        if feature:
            both = " and ".join(dialect.name for dialect in dialects)
            text = f"the {both} dialects do not carry {feature} alike"
            return Reason(ReasonCode.SERVED_UNALIKE, f"{text}. {_ADVICE}")

    with_whole_calls = [dialect.name for dialect in dialects if dialect.has_whole_calls]
    if len(with_whole_calls) != 1:
        return None
    for step in served:
        fault = _call_fault(step)
        if fault:
            text = (
                f"the {with_whole_calls[0]} dialect cannot carry {fault}, so the two were not served the same"
            )
            return Reason(ReasonCode.SERVED_UNALIKE, f"{text}. {_ADVICE}")
    return None


def _provider_specific_feature(step: Step) -> str | None:
    """Name what a step has that each provider says in its own way, or not at all."""
    if step.finish not in (None, "stop", "tool_calls", "length"):
        return f'"finish: {step.finish}"'
    if step.edits:
        return '"edits"'
    parts = step.all_parts
    for key in ("redacted", "search", "citations", "compaction", "item"):
        if any(getattr(part, key) for part in parts):
            return f'"{key}"'
    # Some dialects send a message's reasoning first, and all its text in one place.
    has_late_reasoning = any(part.reasoning is not None for part in parts[1:])
    if has_late_reasoning or sum(part.text is not None for part in parts) > 1:
        return "the order of these parts"
    return None


def _call_fault(step: Step) -> str | None:
    """Name the fault of a step that a dialect cannot carry if it sends calls whole, as parsed objects."""
    if any(call.raw_args and not _is_json_object(call.raw_args) for call in step.calls):
        return "arguments that are not a JSON object"
    if step.finish == "tool_calls" and not step.calls:
        return "the finish reason tool_calls"
    return None


def _is_json_object(text: str) -> bool:
    try:
        return isinstance(jsontext.loads(text), dict)
    except ValueError:
        return False
