"""What it means for a verdict that the sandbox kept an agent from doing something."""

from collections.abc import Sequence

from parity.compare.facets.shared import Role
from parity.compare.judgement import Reason, ReasonCode
from parity.config.project import Rules
from parity.trace.model import Trace


def why_sandbox_refused(traces: Sequence[Trace], rules: Rules) -> Reason | None:
    """Return a reason if the sandbox stopped a tool. That tool is untested, even if it hid the failure."""
    refused = [(role, trace) for role, trace in zip(Role, traces, strict=False) if trace.sandbox_refusals]
    if not refused or "sandbox_refused" in rules.checks:
        return None
    role, trace = refused[0]
    refusal = trace.sandbox_refusals[0]
    where = "on both sides" if len(refused) > 1 else f"in the {role}"
    advice = 'If the tool does its work without it, set sandbox_refused = "warn" under [checks]'
    return Reason(ReasonCode.SANDBOX_REFUSED, f"{where}, {refusal}. {refusal.remedy}. {advice}")


def with_refusal_hint(reason: Reason, trace: Trace) -> Reason:
    """Add the sandbox's first refusal to the reason that a run did not get far, as a likely cause."""
    refusals = [*trace.sandbox_refusals, *trace.aside.refusals]
    if not refusals or reason.verdict == "skipped":
        return reason
    refusal = refusals[0]
    return reason._replace(text=f"{reason.text}. Perhaps that is because {refusal}. {refusal.remedy}")
