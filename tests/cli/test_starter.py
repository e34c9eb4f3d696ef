import subprocess
import sys

import pytest

from tests.programs import REPO
from tests.projects import parity

pytestmark = pytest.mark.slow


def test_the_demo_finds_the_slips_and_leaves_nothing(tmp_path):
    done = parity("demo", cwd=tmp_path, env={"TMPDIR": str(tmp_path)})
    assert (done.returncode, done.stdout.count("DIVERGED"), list(tmp_path.iterdir())) == (0, 3, [])


def test_the_guide_shows_the_demos_real_output(tmp_path):
    shown = (REPO / "docs/guides/port-a-cli.md").read_text().split("```text\n")[1].split("```")[0]
    printed = parity("demo", cwd=tmp_path).stdout
    assert [block for block in shown.strip().split("\n\n") if block not in printed] == []


def test_init_writes_a_project_that_works_as_it_is(tmp_path):
    assert parity("init", cwd=tmp_path).returncode == 0
    assert parity("run", "files/*", cwd=tmp_path / "scenarios").returncode == 1
    assert parity("run", "--candidate", "original", cwd=tmp_path).returncode == 0


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "parity.toml").write_text("mine")
    done = parity("init", cwd=tmp_path)
    assert (done.returncode, "parity.toml" in done.stderr) == (2, True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("parity.toml", "mine")]


def test_a_pack_scenario_can_be_listed_copied_out_and_run(project):
    project.set_up(scenarios={})
    rows = project("pack", "list").stdout.splitlines()[2:]
    name = rows[0].split()[0]
    assert (len(rows) >= 60, name.startswith("core/")) == (True, True)
    assert project("pack", "copy", name).stdout == f"wrote scenarios/{name.removeprefix('core/')}.yaml\n"
    assert project("pack", "copy", name).returncode == 2
    assert list(project.results()[1]) == [name.removeprefix("core/")]


def test_help_loads_no_heavy_library():
    code = "import sys, parity.cli; print({'pydantic', 'aiohttp', 'deepdiff', 'rich'} & sys.modules.keys())"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )
