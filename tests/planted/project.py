"""Comparing two builds of the planted agent, through the real command."""

import json
import sys
from pathlib import Path

from tests.projects import parity

_REPO = Path(__file__).parents[2]
_PACK = _REPO / "parity" / "packs" / "core"

SCENARIOS = sorted(f"core/{path.parent.name}/{path.stem}" for path in _PACK.glob("*/*.yaml"))


def compare(folder, reference, candidate, scenarios=(), jobs=4, pack="core"):
    """The results of `parity run` in `folder`, by scenario, for agents with these switches on."""
    _configure(folder, reference, candidate, pack)
    return {
        result["scenario"]: result for result in _parity(folder, "run", "-j", jobs, *scenarios)["results"]
    }


def causes(folder):
    """The open causes of the runs that are stored in `folder`."""
    return _parity(folder, "judge")["causes"]


def accept(folder, ids):
    parity("accept", *ids, "--reason", "Planted.", cwd=folder).check_returncode()


def fuzz(folder, reference, candidate, *options):
    """What `parity fuzz --json` prints."""
    _configure(folder, reference, candidate)
    return _parity(folder, "fuzz", "--out", "found", "-j", 4, *options)


def replay(folder, files):
    """The verdicts on saved scenarios, by name."""
    return (
        {each["scenario"]: each["verdict"] for each in _parity(folder, "run", *files)["results"]}
        if files
        else {}
    )


def _configure(folder, reference, candidate, pack="core"):
    header = f'reference = "sound"\ncandidate = "changed"\nscenarios = ["pack:{pack}"]\n'
    (folder / "parity.toml").write_text(header + _agent("sound", reference) + _agent("changed", candidate))


def _parity(folder, *words):
    done = parity(*words, "--json", cwd=folder)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        raise RuntimeError(f"parity {words[0]} exited with {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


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
