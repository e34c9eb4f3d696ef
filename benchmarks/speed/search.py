"""How many examples a second `parity fuzz` tries on an agent against itself, its start included."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.examples import ROOT, linked
from benchmarks.speed.measure import PARITY, SECOND_COMMIT, SECOND_RELEASE, Row, install_release

_AGENT_PYTHON = "3.13"
_PYTHON_PACKAGES = [
    *("pydantic-ai-slim[openai]==2.82.0", "openai-agents==0.30.0", "openai==3.76.1"),
    *("fastapi==0.168.5", "uvicorn==0.58.0"),
]
_NODE_PACKAGES = ["ai@7.1.5", "@ai-sdk/openai@4.0.133", "@openai/agents@0.20.0", "zod@4.6.7"]
_PYTHON = 'command = ["{root}/venv/bin/python", "{root}/%s", "{prompt}"]'
_NODE = 'command = ["{root}/node", "{root}/%s", "{prompt}"]'
_HTTP = """driver = "http"
command = ["{root}/venv/bin/uvicorn", "--app-dir", "{root}", "--port", "{listen_port}", "fastapi_app:app"]
request = { path = "/chat", json = { session = "{session}", message = "{prompt}" } }
final_text = { jmespath = "[0].reply" }"""
# The second release does not say how many replies it served, so this counts them as it counts examples.
_SECOND_WITH_REPLIES = """
from parity.cli import main
from parity.fuzz.campaign import Campaign
count = Campaign._count
def count_replies(self, attempt, *rest):
    replies = sum(len(run.trace.requests or []) for run in attempt.runs)
    self.coverage.replies = getattr(self.coverage, "replies", 0) + replies
    count(self, attempt, *rest)
Campaign._count = count_replies
main()
"""
_MB = 2**20
# They take about as long as a weekly job, and the five resident agents get 10,000 in all.
_EXAMPLES = 2000


@dataclass
class Campaign:
    seconds: float
    examples: int
    replies: int
    reports: int
    # How the agents were started.
    starts: set[str]
    # The megabytes of all its processes, every few seconds. Shared pages count once.
    memory: list[int]

    @property
    def rate(self):
        return self.examples / self.seconds

    def __str__(self):
        replies = self.replies / self.examples / 2
        return f"{self.rate:.2f} a second over {self.examples:,}, of {replies:.1f} replies"


def python_sdks(folder):
    _install_python(folder)
    yield _beside_second(folder, "Pydantic AI", _PYTHON % "pydantic_ai_agent.py", 24)
    yield _beside_second(folder, "the OpenAI Agents SDK for Python", _PYTHON % "agent.py", 24)


def node_sdks(folder):
    _install_node(folder)
    yield _beside_second(folder, "the AI SDK", _NODE % "ai_sdk_agent.mjs", 32)
    yield _beside_second(folder, "the OpenAI Agents SDK for JavaScript", _NODE % "agent.mjs", 32)


def http_app(folder):
    _install_python(folder)
    yield _beside_second(folder, "a FastAPI app on Pydantic AI", _HTTP, 24)


def coding_cli(folder):
    install_release(SECOND_RELEASE, SECOND_COMMIT)
    config = linked("codex", folder)
    _configure(folder, config.partition("[agents.typescript]\n")[2].partition("\n\n")[0])
    ours = _fuzz([PARITY], folder, "--examples", 96)
    theirs = _fuzz_with_second(folder, 32)
    assert ours.starts == {"cold"}, ours.starts
    ratio = (ours.replies / ours.seconds) / (theirs.replies / theirs.seconds)
    result = f"{ratio:.1f} times the replies, {max(ours.memory):,} MB, {ours.reports} reports"
    yield Row(
        "Examples on Codex in TypeScript",
        str(ours),
        f"second release {theirs}",
        result,
        "3 times",
        ratio >= 3,
    )


def scaling(folder):
    """Each core gets as many examples, and so has the same share of starts."""
    from distributed import LocalCluster

    _install_node(folder)
    _configure(folder, _NODE % "ai_sdk_agent.mjs")
    cores = psutil.Process().cpu_affinity()
    examples = 400 * len(cores)
    one = _fuzz(["taskset", "-c", cores[0], PARITY], folder, "--examples", 400)
    campaigns = {f"{len(cores)} cores": _fuzz([PARITY], folder, "--examples", examples)}
    with LocalCluster(n_workers=len(cores), threads_per_worker=2, dashboard_address=None) as cluster:
        options = ["--examples", examples, "--scheduler", cluster.scheduler_address]
        campaigns[f"{len(cores)} of Dask's processes"] = _fuzz([PARITY], folder, *options)
    least = 0.75 * len(cores)
    for where, many in campaigns.items():
        ratio = many.rate / one.rate
        result = f"{ratio:.1f} times, {many.reports} reports"
        yield Row(
            f"The AI SDK on {where}", str(many), f"one core {one}", result, f"{least} times", ratio >= least
        )


def ten_minutes(folder):
    _install_node(folder)
    _configure(folder, _NODE % "ai_sdk_agent.mjs")
    # The last 15% of the time is kept for shrinking.
    ours = _fuzz([PARITY], folder, "--max-time", 600 / 0.85)
    third = len(ours.memory) // 3
    middle, last = max(ours.memory[third:-third]), max(ours.memory[-third:])
    is_met = max(ours.memory) < 2000 and last < middle * 1.1 and not ours.reports
    result = f"{middle:,} MB in the middle third, {last:,} MB in the last, {ours.reports} reports"
    yield Row("Ten minutes on the AI SDK", str(ours), "", result, "level, under 2 GB", is_met)


def _beside_second(folder, name, agent, examples):
    install_release(SECOND_RELEASE, SECOND_COMMIT)
    _configure(folder, agent)
    ours = _fuzz([PARITY], folder, "--examples", _EXAMPLES)
    theirs = _fuzz_with_second(folder, examples)
    assert ours.starts == {"resident"}, ours.starts
    ratio = ours.rate / theirs.rate
    result = f"{ratio:.1f} times, {max(ours.memory):,} MB, {ours.reports} reports"
    is_met = ratio >= 20 and not ours.reports
    return Row(f"Examples on {name}", str(ours), f"second release {theirs}", result, "20 times", is_met)


def _fuzz_with_second(folder, examples):
    program = [SECOND_RELEASE.with_name("python"), "-P", "-c", _SECOND_WITH_REPLIES]
    return _fuzz(program, folder, "--examples", examples)


def _fuzz(program, folder, *options):
    for left in (".parity", "found"):
        shutil.rmtree(folder / left, ignore_errors=True)
    command = [*map(str, [*program, "fuzz", "--json", "--seed", 7, "--out", "found", *options])]
    start = time.perf_counter()
    memory = []
    with psutil.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = None
        while printed is None:
            memory.append(_megabytes(process))
            with suppress(subprocess.TimeoutExpired):
                printed, _ = process.communicate(timeout=10)
    seconds = time.perf_counter() - start
    document = json.loads(printed)
    counts = document["fuzz"]
    starts = {start["kind"] for start in counts.get("starts", {}).values()}
    return Campaign(seconds, counts["examples"], counts["replies"], len(document["results"]), starts, memory)


def _megabytes(process):
    total = 0
    for each in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            total += each.memory_full_info().pss
    return total // _MB


def _configure(folder, agent):
    config = f'reference = "old"\ncandidate = "new"\n[agents.old]\nsandbox = true\n{agent}\n'
    (folder / "parity.toml").write_text(config + '[agents.new]\nlike = "old"\n')


def _copy_agents(folder):
    for source in (Path(__file__).with_name("agents"), ROOT / "examples/twins/openai-agents"):
        for script in [*source.glob("*.py"), *source.glob("*.mjs")]:
            shutil.copy(script, folder)


def _install_python(folder):
    _copy_agents(folder)
    venv = folder / "venv"
    subprocess.run(["uv", "venv", "-q", "--python", _AGENT_PYTHON, venv], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--compile-bytecode", "-p", venv, *_PYTHON_PACKAGES], check=True
    )


def _install_node(folder):
    _copy_agents(folder)
    subprocess.run([ROOT / "examples/install.sh", "support"], check=True, stdout=sys.stderr)
    (folder / "node").symlink_to((ROOT / "examples/support/.node/bin/node").resolve())
    (folder / "package.json").write_text('{"private": true}')
    subprocess.run(
        ["npm", "install", "--silent", "--ignore-scripts", *_NODE_PACKAGES], cwd=folder, check=True
    )
