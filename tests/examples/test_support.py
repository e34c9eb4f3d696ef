"""The support desk in Pydantic AI and in the AI SDK, with real PostgreSQL, through the real command."""

import json
import shutil

import pytest

from tests.examples.support_slips import SLIPS
from tests.programs import REPO, require, require_sandbox
from tests.projects import parity

pytestmark = pytest.mark.slow

EXAMPLE = REPO / "examples" / "support"
INSTALLED = (".venv", ".node", "node_modules")


def copy(source, folder):
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns(".parity", *INSTALLED))
    for name in INSTALLED:
        (folder / name).symlink_to(EXAMPLE / name)
    return folder


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """With baselines, the Python service need not start again for each bug."""
    require_sandbox()
    require((EXAMPLE / ".installed").exists(), "not installed: run examples/install.sh support")
    project = copy(EXAMPLE, tmp_path_factory.mktemp("support") / "project")
    done = parity("record", "-j", "2", cwd=project)
    assert done.returncode == 0, done.stdout + done.stderr
    return project


def test_the_right_port_passes(recorded):
    done = parity("run", "--json", "--baseline", "-j", "2", cwd=recorded)
    assert [each["verdict"] for each in json.loads(done.stdout)["results"]] == ["match"] * 5
    assert len((EXAMPLE / "parity.toml").read_text().splitlines()) < 40


@pytest.mark.parametrize("name", SLIPS)
def test_a_planted_slip_has_one_cause_that_names_it(recorded, tmp_path, name):
    bug, project = SLIPS[name], copy(recorded, tmp_path / "project")
    port = (project / "service.mjs").read_text()
    for right, wrong in bug.edits.items():
        assert port.count(right) == 1
        port = port.replace(right, wrong)
    (project / "service.mjs").write_text(port)

    done = parity("run", "--json", "--baseline", bug.scenario, cwd=project)

    assert done.returncode == 1, done.stdout + done.stderr
    [cause] = json.loads(done.stdout)["causes"]
    assert cause["example"]["path"] == bug.path
