"""The part of a scenario that led to a finding: a call, a reply of the model or a prompt."""

import math
from collections.abc import Sequence

from parity.base import jsontext
from parity.base.printable_text import shortened
from parity.base.validation import to_plain_data
from parity.compare.edits import within_conversation
from parity.compare.evidence import replay_scripts
from parity.compare.facets.shared import Finding
from parity.compare.facets.shared.pair import call_of, describe_call
from parity.compare.timeline import Timeline
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step
from parity.trace.model import Trace

_LONGEST = 160
_NO_ARGUMENTS = "with no text as its arguments"
# Only so many are ever printed.
_MOST_FINDINGS = 500


def with_inputs(findings: list[Finding], scenario: Scenario | None, traces: Sequence[Trace]) -> list[Finding]:
    """Return the findings, with the `input` of those that fail."""
    failing = [index for index, finding in enumerate(findings) if finding.edits][:_MOST_FINDINGS]
    if not failing:
        return findings
    timeline = Timeline(traces)
    served = _served_steps(scenario, traces[0]) if scenario else []
    findings = list(findings)
    for index in failing:
        finding = findings[index]
        conversation, inner, inner_traces = within_conversation(finding, traces)
        call = call_of(inner, inner_traces)
        words = describe_call(call) if call else None
        if call and not call.args.strip():
            words = f"{call.name} {_NO_ARGUMENTS}"
        if scenario and not (call or conversation):
            words = _from_script(finding, scenario, served, timeline)
        findings[index] = finding.model_copy(update={"input": words and shortened(words, _LONGEST)})
    return findings


def last_reply_before_failure(scenario: Scenario, trace: Trace) -> str | None:
    """Return the last step that was served in the first turn that did not complete, if there is one."""
    failed = [turn for turn, ending in enumerate(trace.endings) if ending.settle_phase != "completed"]
    if not failed:
        return None
    steps = [step for turn, step in _served_steps(scenario, trace) if step and turn == failed[0]]
    return _describe_step(steps[-1]) if steps else None


def _describe_step(step: Step) -> str:
    """Return a step as a scenario spells it, or only its calls if it has nothing else."""
    keys = to_plain_data(step)
    if keys.keys() == {"calls"}:
        return shortened(", ".join(map(_describe_scripted_call, step.calls)), _LONGEST)
    return shortened(jsontext.dumps(keys), _LONGEST) if keys else "an empty reply"


def _describe_scripted_call(call: Call) -> str:
    if call.raw_args is None:
        return f"{call.tool} {jsontext.dumps(call.args)}"
    return f"{call.tool} {call.raw_args if call.raw_args.strip() else _NO_ARGUMENTS}"


def _served_steps(scenario: Scenario, trace: Trace) -> list[tuple[int, Step | None]]:
    """Return the turn of each request, and the step that it was served."""
    scripts = dict(enumerate(iter(script.served) for script in replay_scripts(scenario, trace)))
    served = []
    for request in trace.requests or []:
        steps = None if request.served.is_refusal else scripts.get(request.turn)
        served.append((request.turn, next(steps, None) if steps else None))
    return served


def _from_script(
    finding: Finding, scenario: Scenario, served: list[tuple[int, Step | None]], timeline: Timeline
) -> str | None:
    """Return the last reply ahead of the finding that is more than an answer. Else the answer or prompt."""
    position, _ = timeline.position(finding)
    if (
        finding.facet in ("instructions", "tool_schemas", "request_params")
        and finding.path.parts[0] != "requests"
    ):
        position = 0
    earlier = served if math.isinf(position) else served[: max(math.ceil(position), 0)]
    turn = finding.path.item("http_replies")
    steps = [step for number, step in earlier if step and turn in (None, number)]
    if not steps:
        turns = scenario.all_turns
        prompt = turns[turn if isinstance(turn, int) and turn < len(turns) else 0].prompt
        return f"the prompt {jsontext.dumps(prompt)}" if prompt else None
    telling = [step for step in steps if to_plain_data(step).keys() - {"text", "fit"}]
    file = finding.edits[0].exact.get("file")
    naming = [step for step in telling if file and file in jsontext.dumps(to_plain_data(step))]
    return _describe_step((naming or telling or steps)[-1])
