"""Tools that never do the same twice, such as a search that picks its engines at random.

Each example that calls one would differ in many places by chance, and take the whole campaign to confirm.
"""

from collections.abc import Collection

from parity.compare.facets.shared import Finding
from parity.generate.argument_purposes import split_name
from parity.generate.mutant import Mutant, calls_of, parts_of
from parity.generate.pack_tools import PACK_TOOLS
from parity.scenario.model import Scenario

# Noise in fewer kinds of place is an id or a time, which a mask hides.
_FEWEST_PLACES = 5
# A call to a service does not say which tool made it, so the tool's name must.
_REACHING_OUT = {
    "web",
    "search",
    "fetch",
    "browse",
    "browser",
    "http",
    "url",
    "spawn",
    "delegate",
    "subagent",
}


def erratic_tools(scenario: Scenario, noise: list[Finding]) -> set[str]:
    """Return the tools to blame, if the reference differs from itself in many places."""
    if len({finding.path.general for finding in noise}) < _FEWEST_PLACES:
        return set()
    called = {call.tool for call in scenario.calls} - PACK_TOOLS.keys()
    on_calls = [finding for finding in noise if finding.facet in ("tool_calls", "tool_results")]
    named = called & {edit.exact.get("tool") for finding in on_calls for edit in finding.edits}
    return {tool for tool in called if _REACHING_OUT.intersection(split_name(tool))} or named


def without_tools(scenario: Scenario, tools: Collection[str]) -> Scenario | None:
    """Return the scenario less its calls to these tools, or None if the rest is no scenario."""
    if not any(call.tool in tools for call in scenario.calls):
        return scenario
    mutant = Mutant(scenario)
    for step in [step for step in mutant.steps if calls_of(step)]:
        parts = parts_of(step)
        parts[:] = [part for part in parts if part.get("call", {}).get("tool") not in tools]
        if not calls_of(step):
            steps, index = mutant.place_of(step)
            del steps[index]
    return mutant.scenario()
