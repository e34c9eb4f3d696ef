"""Comparing two builds of the planted agent on the core pack, through the real command."""

import json
import subprocess
import sys
from pathlib import Path

_REPO = Path(__file__).parents[2]
_PACK = _REPO / "parity" / "packs" / "core"

SCENARIOS = sorted(f"core/{path.parent.name}/{path.stem}" for path in _PACK.glob("*/*.yaml"))


def compare(folder, reference, candidate, scenarios=(), jobs=4):
    """The results of `parity run` in `folder`, by scenario, for agents with these switches on."""
    header = 'reference = "sound"\ncandidate = "changed"\nscenarios = ["pack:core"]\n'
    (folder / "parity.toml").write_text(header + _agent("sound", reference) + _agent("changed", candidate))
    command = [sys.executable, "-m", "parity", "run", "--json", "-j", str(jobs), *scenarios]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        raise RuntimeError(f"parity run exited with {done.returncode}:\n{done.stderr}")
    return {result["scenario"]: result for result in json.loads(done.stdout)["results"]}


def failing(result):
    return [finding for finding in result["findings"] if finding["level"] == "fail"]


def _agent(name, switches):
    command = [sys.executable, "-S", "-P", "-m", "tests.planted.agent"]
    for switch in switches:
        command += ["--with", switch]
    return f"""
[agents.{name}]
command = {json.dumps([*command, "{prompt}"])}
resume = {json.dumps([*command, "--resume", "{prompt}"])}
env = {{ PYTHONPATH = {json.dumps(str(_REPO))} }}
session = {{ file = "~/.planted/session.jsonl", filter = "type == 'message'" }}
"""
