"""What a scenario can show of an agent whose model makes its calls in text."""

from parity.model.script import Script
from parity.model.text_calls import fits_text_template, text_tools
from parity.scenario.model import Scenario
from parity.trace.model import Trace


def needs_native_calls(scenario: Scenario, trace: Trace) -> bool:
    """Return whether the script has a call that cannot be served as text, to an agent that needs it so."""
    tools = text_tools(trace.tool_schemas)
    if not tools:
        return False
    native_tools = (trace.tool_schemas or {}).keys() - tools.keys()
    for step in scenario.steps:
        has_text_call = any(call.tool in tools or not (call.offered or native_tools) for call in step.calls)
        if not has_text_call:
            continue
        stream = step.stream
        tests_wire_format = stream.interleave or stream.same_index or stream.repeat_name or stream.omit_ids
        if tests_wire_format or not all(fits_text_template(call, tools) for call in step.calls):
            return True
    return False


def ended_on_text_call(script: Script, trace: Trace) -> bool:
    """Return whether the run completed right after a reply with calls in text.

    Such an agent may take that reply for the last word, and report nothing back.
    """
    if not script.served or script.overruns or trace.settle_phase != "completed":
        return False
    calls = script.served[-1].calls
    tools = text_tools(trace.tool_schemas)
    return bool(calls) and all(call.tool in tools for call in calls)


def acted_to_the_end(script: Script, trace: Trace) -> bool:
    """Return whether the run ended on text calls that took effect, with only a plain answer left to play."""
    steps_left = script.steps[script.steps_served :]
    if any(step.calls or step.is_fault for step in steps_left) or not ended_on_text_call(script, trace):
        return False
    # Only a file that the calls name counts. The agent's own log shows nothing.
    arguments: list[str] = []
    for call in script.served[-1].calls:
        arguments += map(str, (call.args or {}).values())
    return any(path in argument for path in trace.files or {} for argument in arguments)
