"""The sound test agent, however it spells its requests, sends none that a provider would refuse."""

import asyncio
import sys
from pathlib import Path

import pytest

from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.loading import ScenarioFile
from tests.planted.catalogue import RESPELLINGS
from tests.planted.project import SCENARIOS
from tests.planted.test_planted_faults import SPREAD

pytestmark = pytest.mark.slow
REPO = Path(__file__).parents[3]


def broken_rules(switches, scenarios):
    command = [sys.executable, "-S", "-P", "-m", "tests.planted.agent"]
    command += [word for switch in switches for word in ("--with", switch)]
    agent = AgentConfig(
        command=[*command, "{prompt}"],
        resume=[*command, "--resume", "{prompt}"],
        env={"PYTHONPATH": str(REPO)},
    )
    found = set()
    for name in scenarios:
        scenario = ScenarioFile(name, REPO / "parity" / "packs" / f"{name}.yaml").load()
        exchanges = asyncio.run(Runner("planted", agent, REPO).run(scenario)).exchanges
        assert exchanges, name
        found |= {(name, rule) for exchange in exchanges for rule in exchange.objections}
    return found


def test_the_agent_breaks_no_rule_of_anthropic_s_on_the_whole_pack():
    """For Chat, that shows where it is compared with itself."""
    assert broken_rules(["anthropic"], SCENARIOS) == set()


@pytest.mark.parametrize("respelling", RESPELLINGS, ids=lambda switch: switch.name)
def test_a_respelling_breaks_no_rule(respelling):
    assert broken_rules([*respelling.base, respelling.name], SPREAD) == set()


@pytest.mark.parametrize(
    ("switches", "scenario", "rule"),
    [
        (["batch-stops-at-failure"], "core/order/failure-in-a-batch", "call_without_result"),
        (["anthropic", "signature-dropped"], "core/reasoning/before-a-call", "signature_missing"),
    ],
)
def test_a_fault_that_a_provider_would_refuse_breaks_its_rule(switches, scenario, rule):
    assert broken_rules(switches, [scenario]) == {(scenario, rule)}
