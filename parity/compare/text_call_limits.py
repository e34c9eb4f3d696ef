"""What a scenario can show of an agent whose model makes its calls in text."""

from parity.model.script import Script
from parity.model.text_calls import can_be_spelled, text_tools
from parity.scenario.model import Scenario
from parity.trace.model import Trace


def needs_native_calls(scenario: Scenario, trace: Trace) -> bool:
    tools = text_tools(trace.tool_schemas)
    native = (trace.tool_schemas or {}).keys() - tools.keys()
    for step in scenario.steps if tools else ():
        stream = step.stream
        is_of_the_wire = stream.interleave or stream.same_index or stream.repeat_name or stream.omit_ids
        if any(call.tool in tools or not (call.offered or native) for call in step.calls) and (
            is_of_the_wire or not all(can_be_spelled(call, tools) for call in step.calls)
        ):
            return True
    return False


def ended_on_acting(script: Script, trace: Trace) -> bool:
    """Such an agent may take a reply with calls for the last word, and report nothing back."""
    calls, tools = script.served[-1].calls if script.served else [], text_tools(trace.tool_schemas)
    is_text = bool(calls) and all(call.tool in tools for call in calls)
    return is_text and not script.overruns and trace.settle_phase == "completed"


def acted_to_the_end(script: Script, trace: Trace) -> bool:
    """Whether a file that its last calls name has changed, and the script had only a plain answer left."""
    is_done = not any(step.calls or step.is_fault for step in script.steps[script.steps_served :])
    if not (is_done and ended_on_acting(script, trace)):
        return False
    # A log of its own shows nothing.
    named = [str(value) for call in script.served[-1].calls for value in (call.args or {}).values()]
    return any(path in value for path in trace.files or {} for value in named)
