import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import psutil
import pytest

from tests.server.served import SLOW, ask, serving, streaming

pytestmark = pytest.mark.slow

RUNS = 200


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    """Started with fewer file descriptors than there will be connections."""
    launcher = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh"]
    with serving(tmp_path_factory.mktemp("many"), launcher=launcher) as service:
        yield service


def test_runs_that_are_open_at_once_each_get_their_own_script_and_trace(cramped):
    def scenario(n):
        return {"prompt": f"ask {n}", "model": [{"text": f"first {n}"}, {"text": f"second {n}"}]}

    def reply(n):
        return ask(runs[n]).json["choices"][0]["message"]["content"]

    def in_any_order(work):
        order = chance.sample(range(RUNS), RUNS)
        return [value for _, value in sorted(zip(order, pool.map(work, order), strict=True))]

    chance = random.Random(1)
    with ThreadPoolExecutor(32) as pool:
        runs = in_any_order(lambda n: cramped.open(scenario(n)))
        assert cramped("GET", "/v1/health").json["open_runs"] == RUNS
        for word in ("first", "second"):
            assert in_any_order(reply) == [f"{word} {n}" for n in range(RUNS)]
        traces = in_any_order(lambda n: cramped.close(runs[n], final_text=f"end {n}")["trace"])
    assert [(trace["requests"], trace["final_text"]) for trace in traces] == [
        ([{"added": [{"role": "user", "text": f"ask {n}"}]}, {}], f"end {n}") for n in range(RUNS)
    ]
    assert not list(cramped.temp.iterdir())


def test_all_of_them_can_stream_at_once(cramped):
    with ExitStack() as stack:
        for _ in range(RUNS):
            run = cramped.open(SLOW)
            stack.callback(cramped, "DELETE", f"/v1/runs/{run['id']}")
            assert stack.enter_context(streaming(run)).readline().startswith(b"data:")


def test_memory_returns_when_runs_close(tmp_path):
    size = 150_000
    # glibc otherwise keeps freed blocks of this size for its next use, where they would still be counted.
    with serving(tmp_path, env={"MALLOC_MMAP_THRESHOLD_": "131072"}) as service:
        memory = psutil.Process(service.process.pid).memory_info
        scenario = {"prompt": "Go.", "model": [{"text": "Hello."}], "description": "x" * size}
        # The first round also grows the allocators' pools, which stay. A leak would show in the second too.
        for _ in range(2):
            before = memory().rss
            runs = [service.open(scenario) for _ in range(RUNS // 2)]
            held = memory().rss - before
            for run in runs:
                ask(run)
                service.close(run)
        assert held > len(runs) * size * 0.8
        assert memory().rss - before < held / 10
