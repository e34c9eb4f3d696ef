"""Check that a ported, rewritten or upgraded AI agent still behaves the same.

The names in `__all__`, `parity.testkit` and `parity.strategies` are the public Python API. All else is
internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = [
    "Agent",
    "BehaviorTrace",
    "Call",
    "Comparison",
    "Finding",
    "Mask",
    "ParityError",
    "Project",
    "Scenario",
    "Step",
    "ToolCall",
    "assert_eq",
    "compare_agents",
    "compare_agents_async",
    "compare_traces",
    "load_project",
    "load_trace",
]

# Loaded on first use, so that neither `parity --help` nor pytest waits for pydantic.
_HOMES = {
    "api.agent": ["Agent"],
    "api.comparison": ["Comparison", "assert_eq", "compare_traces"],
    "api.agent_comparison": ["compare_agents", "compare_agents_async"],
    "api.project": ["Project", "load_project"],
    "api.trace": ["BehaviorTrace", "load_trace"],
    "base.errors": ["ParityError"],
    "compare.facets.shared": ["Finding"],
    "scenario.model": ["Scenario"],
    "scenario.step": ["Call", "Step"],
    "trace.masking": ["Mask"],
    "trace.model": ["ToolCall"],
}

if TYPE_CHECKING:
    from parity.api.agent import Agent
    from parity.api.agent_comparison import compare_agents, compare_agents_async
    from parity.api.comparison import Comparison, assert_eq, compare_traces
    from parity.api.project import Project, load_project
    from parity.api.trace import BehaviorTrace, load_trace
    from parity.base.errors import ParityError
    from parity.compare.facets.shared import Finding
    from parity.scenario.model import Scenario
    from parity.scenario.step import Call, Step
    from parity.trace.masking import Mask
    from parity.trace.model import ToolCall
else:
    # Hidden from type checkers, which would otherwise accept any misspelt name.
    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"parity.{module}"), name)
        raise AttributeError(f"module 'parity' has no attribute {name!r}")
