"""`compare_agents`: runs two agents through a scenario and compares what they did."""

import asyncio
from collections.abc import Sequence

from parity.api.agent import DEFAULT_AGENT_NAME, Agent
from parity.api.arguments import (
    DEFAULT_SCENARIO_NAME,
    Levels,
    Masks,
    ScenarioLike,
    make_rules,
    resolve_scenario,
)
from parity.api.comparison import Comparison, make_comparison
from parity.base.event_loops import BackgroundTask
from parity.compare.facets.shared import Role
from parity.config.project import Config, Rules
from parity.report.explanation import explanation
from parity.report.failures import failed_runs, stderr_lines
from parity.run.drivers.function import FunctionAgent
from parity.scenario.model import Scenario
from parity.store.baselines import Baselines
from parity.store.cassettes.folder import CassetteFolder
from parity.suite.execute import result_of
from parity.suite.lines import watching_the_change
from parity.suite.pool import Pool
from parity.suite.sides import Sides
from parity.suite.trial import Trial
from parity.trace.masking import Mask
from parity.trace.model import Trace


def compare_agents(
    reference: Agent,
    candidate: Agent,
    scenario: ScenarioLike,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> Comparison:
    """Run two agents through a scenario and compare their traces, as `parity run` does.

    After a difference both are run again, to tell it from noise. The call blocks, and also works inside a
    running event loop. A difference raises nothing: call `check()` on the result to fail a test.

    Args:
        reference: The agent that shows the right behaviour.
        candidate: The agent to check against the reference.
        scenario: A `Scenario`, a dict of its keys, or the path of a scenario file.
        ignore: Paths of findings to waive, each with all that is below it. `*` matches anything. A facet's
            name, such as `"exit_code"`, switches that facet off.
        masks: Regexes or `Mask`s for text to replace with a placeholder on both sides.
        levels: `"fail"`, `"note"` or `"off"` for each facet that should not have its default level.

    Raises:
        ParityError: The scenario or an option is invalid, or an agent cannot be started.
    """
    rules = make_rules(ignore, masks, levels)
    name, scenario = resolve_scenario(scenario)
    return start_comparison(reference, candidate, name, scenario, rules, loop=None).result()


async def compare_agents_async(
    reference: Agent,
    candidate: Agent,
    scenario: ScenarioLike,
    *,
    ignore: Sequence[str] = (),
    masks: Masks = (),
    levels: Levels | None = None,
) -> Comparison:
    """Do the same as `compare_agents` without blocking. An async function runs on the caller's event loop."""
    rules = make_rules(ignore, masks, levels)
    name, scenario = resolve_scenario(scenario)
    loop = asyncio.get_running_loop()
    return await start_comparison(reference, candidate, name, scenario, rules, loop).result_async()


def start_comparison(
    reference: Agent | Baselines,
    candidate: Agent,
    name: str,
    scenario: Scenario,
    rules: Rules,
    loop: asyncio.AbstractEventLoop | None,
    cassettes: CassetteFolder | None = None,
) -> BackgroundTask[Comparison]:
    """Start the comparison in the background. Agents that are async functions run on `loop`, if given."""
    for side in (reference, candidate):
        if not isinstance(side, Agent | Baselines):
            raise TypeError(f"Expected an Agent, not a {type(side).__name__}. Wrap it: Agent(...).")
    agents = [side for side in (reference, candidate) if isinstance(side, Agent)]
    masks = _combined_masks(agents, rules)
    # Two functions share this process, and perhaps its globals, so they take turns.
    are_all_functions = all(isinstance(agent._runner.agent, FunctionAgent) for agent in agents)
    pool = Pool(1 if are_all_functions else 2, is_suite=isinstance(rules, Config))
    reference_side = reference._prepare_runner(masks, loop) if isinstance(reference, Agent) else reference
    candidate_side = candidate._prepare_runner(masks, loop)
    if isinstance(rules, Config) and not isinstance(reference_side, Baselines):
        reference_side, candidate_side = watching_the_change(reference_side, candidate_side)
    sides = Sides(pool, rules, reference_side, candidate_side, cassettes)
    agent_names = _display_names(reference.name, candidate.name)
    return BackgroundTask(_compare(sides, name, scenario, agent_names))


def _combined_masks(agents: list[Agent], rules: Rules) -> list[Mask]:
    """Return the masks of both agents and of the rules. A mask on one side only would cause a difference."""
    masks: list[Mask] = []
    for agent in agents:
        masks += agent._runner.masks
    masks += rules.masks
    return list(dict.fromkeys(masks))


def _display_names(reference: str, candidate: str) -> tuple[str, str]:
    """Return the agents' names, or their roles if the names do not tell them apart."""
    if reference == candidate or DEFAULT_AGENT_NAME in (reference, candidate):
        return "reference", "candidate"
    return reference, candidate


async def _compare(sides: Sides, name: str, scenario: Scenario, agent_names: tuple[str, str]) -> Comparison:
    trial = Trial(sides, name, scenario)
    judgement = await trial.play()
    result = result_of(trial, judgement)
    error_lines: list[str] = []
    for troubled_run in failed_runs(result, agent_names):
        error_lines += stderr_lines(*troubled_run)
    title = "" if name == DEFAULT_SCENARIO_NAME else name
    lines = explanation(result, title, agent_names, error_lines)
    traces = [_trace_of(trial, role) for role in Role]
    hits = [(role, run.hits) for role, runs in trial.runs.items() for run in runs if run.hits]
    return make_comparison(result, traces[0], traces[1], lines, hits)


def _trace_of(trial: Trial, role: Role) -> Trace | None:
    run = trial.shown(role)
    return run.trace if run else None
