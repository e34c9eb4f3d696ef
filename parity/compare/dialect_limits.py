"""Steps of a script that two dialects cannot carry in the same way."""

from parity.base import jsontext
from parity.compare.evidence import replay_scripts
from parity.compare.facets.shared.pair import dialect_of
from parity.compare.judgement import Reason, ReasonCode
from parity.model.dialects import DIALECTS
from parity.scenario.model import Scenario
from parity.scenario.step import Step
from parity.trace.model import Trace

_ADVICE = "To judge it, have both speak one dialect"


def why_served_differently(scenario: Scenario, reference: Trace, candidate: Trace) -> Reason | None:
    """Return a reason if the sides' dialects carried a step differently, which may explain their findings."""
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
    if step.finish in ("refusal", "content_filter", "pause_turn"):
        return f'"finish: {step.finish}"'
    for key in ("redacted", "search", "citations"):
        if getattr(step, key):
            return f'"{key}"'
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
