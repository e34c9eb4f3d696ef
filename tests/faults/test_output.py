import asyncio
import time

import pytest

from parity.base import patterns
from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.trace.masking import Mask
from tests.faults.confined import by_prompt, results, verdicts
from tests.projects import ECHO, HELLO, SOUND, agent_command, record

pytestmark = pytest.mark.slow

ENDLESS = "(a|aa)+b"


def test_a_gigabyte_and_binary_output_are_compared_in_little_memory(project):
    faults = {
        "gigabyte": "for _ in range(1024 * (side == 'new')): os.write(1, b' ' * 2**20)",
        "middle": "sys.stdout.buffer.write(b' ' * 2**22 + side.encode() + b' ' * 2**22)",
        "same bytes": "sys.stdout.buffer.write(bytes(range(256)) * 1000)",
        "other bytes": "sys.stdout.buffer.write(b'\\xfe' if side == 'old' else b'\\xff')",
    }
    assert verdicts(results(by_prompt(project, faults, HELLO))) == {
        "gigabyte": "diverged",
        "middle": "diverged",
        "same bytes": "match",
        "other bytes": "diverged",
    }


def test_the_time_in_which_parity_is_busy_is_not_held_against_an_agent(tmp_path):
    code = "open(os.environ['STARTED'], 'w'); import time; time.sleep(0.2); print(loop())"
    command, started = agent_command(tmp_path / "agent.py", code), tmp_path / "started"
    runner = Runner(
        "agent",
        AgentConfig(command=command, timeout=3, env={"STARTED": str(started)}, writable=[str(tmp_path)]),
        tmp_path,
    )

    async def held_up():
        run = asyncio.create_task(runner.run(Scenario.model_validate(HELLO)))
        while not started.exists():
            await asyncio.sleep(0.01)
        time.sleep(3.1)
        return await run

    assert asyncio.run(held_up()).trace.settle_phase == "completed"


@pytest.mark.parametrize(
    "settings",
    [
        {"masks": [Mask(pattern=ENDLESS)]},
        {"final_text": {"regex": ENDLESS}},
        {"tool_error": ENDLESS},
        {"side_calls": [{"name": "title", "prompt": ENDLESS}]},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_a_pattern_that_backtracks_for_ever_is_an_error(tmp_path, monkeypatch, settings):
    monkeypatch.setattr(patterns, "_SECONDS", 0.1)
    code = f"tools['echo'] = lambda args: prompt; print(prompt); {SOUND}"
    with pytest.raises(ValueError, match=r"The pattern '\(a\|aa\)\+b' takes too long"):
        record(tmp_path, code, ECHO | {"prompt": "a" * 60}, **settings)
