"""Comparing two agents on a scenario."""

import asyncio
from collections.abc import Sequence

from parity.api.agent import Agent
from parity.api.arguments import UNNAMED, Levels, Masks, ScenarioLike, make_rules, named_scenario
from parity.api.comparison import Comparison, comparison_of
from parity.base.event_loops import Background
from parity.compare.facets.shared import Role
from parity.config.project import Config, Rules
from parity.report.explanation import explanation
from parity.report.failures import stderr_lines, troubled_runs
from parity.run.drivers.function import FunctionAgent
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import Cassettes
from parity.suite.execute import result_of
from parity.suite.pool import Pool
from parity.suite.trial import Sides, Trial


def compare_agents(
    reference: Agent,
    candidate: Agent,
    scenario: ScenarioLike,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> Comparison:
    """Run both and judge them, as `parity run` does. It blocks, and may be called in an event loop."""
    rules = make_rules(ignore, masks, levels)
    return start(reference, candidate, *named_scenario(scenario), rules, None).result()


async def compare_agents_async(
    reference: Agent,
    candidate: Agent,
    scenario: ScenarioLike,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> Comparison:
    """Like `compare_agents`. An async function runs on the caller's loop."""
    rules, loop = make_rules(ignore, masks, levels), asyncio.get_running_loop()
    return await start(reference, candidate, *named_scenario(scenario), rules, loop).result_async()


def start(
    reference: Agent | Baselines,
    candidate: Agent,
    name: str,
    scenario: Scenario,
    rules: Rules,
    loop: asyncio.AbstractEventLoop | None,
    cassettes: Cassettes | None = None,
) -> Background[Comparison]:
    for side in (reference, candidate):
        if not isinstance(side, Agent | Baselines):
            raise TypeError(f"Expected an Agent, not a {type(side).__name__}. Wrap it: Agent(...).")
    agents = [side for side in (reference, candidate) if isinstance(side, Agent)]
    # A mask on one side only would make a difference of its own.
    masks = list(dict.fromkeys([*(mask for agent in agents for mask in agent._runner.masks), *rules.masks]))
    # Two functions share this process, and perhaps its globals, so they take turns.
    jobs = 1 if all(isinstance(agent._runner.agent, FunctionAgent) for agent in agents) else 2
    ours = reference._ready(masks, loop) if isinstance(reference, Agent) else reference
    sides = Sides(
        Pool(jobs, is_suite=isinstance(rules, Config)), rules, ours, candidate._ready(masks, loop), cassettes
    )
    return Background(_play(sides, name, scenario, (reference.name, candidate.name)))


async def _play(sides: Sides, name: str, scenario: Scenario, names: tuple[str, str]) -> Comparison:
    trial = Trial(sides, name, scenario)
    result = result_of(trial, await trial.play())
    names = names if names[0] != names[1] and "agent" not in names else ("reference", "candidate")
    errors = [line for side in troubled_runs(result, names) for line in stderr_lines(*side)]
    lines = explanation(result, "" if name == UNNAMED else name, names, errors)
    return comparison_of(result, [run.trace if run else None for run in map(trial.shown, Role)], lines)
