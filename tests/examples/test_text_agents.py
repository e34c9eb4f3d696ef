"""aider, mini-swe-agent and smolagents, whose models make their calls in text."""

import json
import re
import shutil

import pytest

from tests.programs import REPO, require, require_sandbox
from tests.projects import parity

pytestmark = pytest.mark.slow

EXAMPLE = REPO / "examples" / "text-calls"
SPELLINGS = re.compile(r"(?m)^(?:tools\.\w+|answer) = .*\n")


@pytest.fixture
def folder(tmp_path):
    require_sandbox()
    require((EXAMPLE / ".installed").exists(), "They are not installed: run examples/install.sh text-calls")
    for name in ("parity.toml", "code_agent.py"):
        shutil.copy(EXAMPLE / name, tmp_path)
    (tmp_path / ".venv").symlink_to(EXAMPLE / ".venv")
    return tmp_path


@pytest.mark.parametrize(
    ("agent", "scenario"),
    [
        ("aider", "core/files/edit-crlf"),
        ("mini", "core/loop/tool-fails"),
        ("smolagents", "core/calls/escapes-in-arguments"),
    ],
)
def test_each_carries_out_a_scenario_of_the_pack_and_matches_itself(folder, agent, scenario):
    done = parity("run", "--json", "--reference", agent, "--candidate", agent, scenario, cwd=folder)
    assert [each["verdict"] for each in json.loads(done.stdout)["results"]] == ["match"]


@pytest.mark.parametrize("agent", ["aider", "mini", "smolagents"])
def test_the_doctor_proposes_the_spellings_of_the_example(folder, agent):
    config = (folder / "parity.toml").read_text()
    own = config.partition(f"[agents.{agent}]")[2].partition("\n[agents.")[0]
    (folder / "parity.toml").write_text(SPELLINGS.sub("", config))
    proposed = SPELLINGS.findall(parity("doctor", agent, cwd=folder).stdout)
    assert sorted(proposed) == sorted(SPELLINGS.findall(own)) != []
