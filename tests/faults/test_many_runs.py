import asyncio
import gc
import os
import tempfile
import threading

import psutil
import pytest

from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from tests.projects import ECHO, agent_command

pytestmark = pytest.mark.slow

# Each takes about three seconds, for which the process that it leaves may run on.
RUNS = int(os.environ.get("PARITY_RUNS", 12))
ENDINGS = {
    "completed": "loop()",
    "failed": "ask(); sys.exit(1)",
    "crashed": "os.kill(os.getpid(), 9)",
    "runaway": "while True: ask()",
}


def test_runs_in_a_row_leave_no_process_socket_descriptor_or_folder(tmp_path, monkeypatch):
    (temp := tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temp))
    code = (
        f"if not os.fork(): os.setsid(); os.execv('/bin/sleep', ['sleep', '300'])\nexec({ENDINGS!r}[prompt])"
    )
    runner = Runner("agent", AgentConfig(command=agent_command(tmp_path / "agent.py", code)), tmp_path)
    us = psutil.Process()

    def held():
        return us.num_fds(), us.net_connections("all"), us.children(), threading.active_count()

    async def in_a_row():
        before = held()
        for _ in range(RUNS // len(ENDINGS)):
            for ending in ENDINGS:
                run = await runner.run(Scenario.model_validate(ECHO | {"prompt": ending}))
                assert run.trace.settle_phase == ending
        await asyncio.sleep(0.05)
        assert all(
            now <= then if isinstance(now, int) else set(now) <= set(then)
            for now, then in zip(held(), before, strict=True)
        )
        assert len(asyncio.all_tasks()) == 1

    # What only the collector would close is left behind too.
    gc.disable()
    try:
        asyncio.run(in_a_row())
    finally:
        gc.enable()
    environments = (process.info["environ"] or {} for process in psutil.process_iter(["environ"]))
    assert not [each for each in environments if each.get("TMPDIR", "").startswith(str(temp))]
    assert not list(temp.iterdir())
