"""What it means for a verdict that the sandbox kept an agent from doing something."""

from collections.abc import Sequence

from parity.compare.facets.shared import Role
from parity.compare.judgement import Reason, ReasonCode
from parity.config.project import Rules
from parity.trace.model import Trace


def why_refused(traces: Sequence[Trace], rules: Rules) -> Reason | None:
    """A tool that was kept from its work has not been tried, even if it hid the failure."""
    sides = {role: trace.sandbox_refusals for role, trace in zip(Role, traces, strict=False)}
    roles = [role for role, refusals in sides.items() if refusals]
    if not roles or "sandbox_refused" in rules.checks:
        return None
    first = sides[roles[0]][0]
    where = "on both sides" if roles[1:] else f"in the {roles[0]}"
    advice = 'If the tool does its work without it, set sandbox_refused = "warn" under [checks]'
    return Reason(ReasonCode.SANDBOX_REFUSED, f"{where}, {first}. {first.way_out}. {advice}")


def with_refusal(reason: Reason, trace: Trace) -> Reason:
    """For a run that did not get far, of which a refusal may be the cause."""
    refusals = [*trace.sandbox_refusals, *trace.aside.refusals]
    if not refusals or reason.verdict == "skipped":
        return reason
    return reason._replace(
        text=f"{reason.text}. Perhaps that is because {refusals[0]}. {refusals[0].way_out}"
    )
