"""How many agents run at once, and in what order. The processor's load is given, and the agents are real."""

import asyncio
import re
import time
from types import SimpleNamespace

import psutil
import pytest

from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from parity.suite import throttle
from parity.suite.pool import Pool
from tests.projects import HELLO, SOUND, agent_command

pytestmark = pytest.mark.slow


@pytest.fixture
def load(monkeypatch):
    """Set `busy` to a function that gives how many of two cores work."""
    state = SimpleNamespace(busy=lambda: 0, worked=0, at=time.monotonic())

    def cpu_times():
        state.worked += (time.monotonic() - state.at) * state.busy()
        state.at = time.monotonic()
        return SimpleNamespace(user=state.worked, nice=0, system=0)

    monkeypatch.setattr(psutil, "cpu_times", cpu_times)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=2**40))
    monkeypatch.setattr(throttle, "usable_cores", lambda: 2)
    return state


def run_four(folder, pool, code, timeout=60):
    """Each agent has a file in `here` while it runs."""
    (here := folder / "here").mkdir()
    start = f"import time\nhere = {str(here)!r}\nown = f'{{here}}/{{os.getpid()}}'\nopen(own, 'w').close()\n"
    agent = AgentConfig(
        command=agent_command(folder / "agent.py", start + code), timeout=timeout, sandbox=False
    )
    runner, scenario = Runner("agent", agent, folder), Scenario.model_validate(HELLO)
    return asyncio.run(pool.map(lambda _: pool.run(runner, scenario), range(4)))


def test_more_start_while_the_processor_is_idle(tmp_path, load):
    code = "while len(os.listdir(here)) < 4: time.sleep(0.05)\n" + SOUND
    runs = run_four(tmp_path, Pool(None, adapts=True, is_suite=False), code)
    assert [run.trace.final_text for run in runs] == ["Hello."] * 4


@pytest.mark.parametrize(("jobs", "busy"), [(None, 2), (2, 0)])
def test_no_more_start_on_a_busy_processor_or_than_were_asked_for(tmp_path, load, jobs, busy):
    load.busy = lambda: busy
    code = "time.sleep(1)\nloop()\nprint(len(os.listdir(here)))\nos.remove(own)"
    runs = run_four(tmp_path, Pool(jobs, adapts=True), code)
    assert {run.trace.final_text for run in runs} <= {"1", "2"}


def test_a_run_that_timed_out_in_a_crowd_is_made_again(tmp_path, load):
    load.busy = lambda: 2 * (len([*tmp_path.glob("here/*")]) > 2)
    code = "if len(os.listdir(here)) <= 3: time.sleep(60)\n" + SOUND
    runs = run_four(tmp_path, Pool(None, adapts=True, is_suite=False), code, timeout=4)
    assert [run.trace.final_text for run in runs] == ["Hello."] * 4


def test_what_failed_last_time_goes_first_and_each_cause_is_told_once(project):
    scenarios = {name: HELLO | {"prompt": name} for name in "abde"}
    scenarios["c"] = {"prompt": "c", "model": [{"text": "Hello.", "delay": 0.1}]}
    project.set_up(new="print(loop() + '!' * (prompt > 'c'))", scenarios=scenarios)
    first, second = (project("run", "-j", 1).stderr for _ in range(2))
    assert re.findall(r"(?m)\] (\w): ", first) == [*"acbde"]
    assert re.findall(r"(?m)\] (\w): ", second) == [*"deacb"]
    assert re.search(
        r'd: diverged\n.* found: The candidate changes its answer: .*"!".*\n.* e: diverged\n$', first
    ), first
    assert [*project.results()[1]] == [*"abcde"]
