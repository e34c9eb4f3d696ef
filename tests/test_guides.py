"""Each guide, followed as it is written, ends in a verdict."""

import re
import shlex
import shutil
import subprocess

import pytest

from parity.starter import write_starter
from tests.programs import REPO, require_sandbox
from tests.projects import parity
from tests.versions.sources import wheel

pytestmark = pytest.mark.slow


def follow(guide, folder):
    """The exit status of each command. The whole pack takes minutes, so one topic stands for it, as a few examples do for a search."""
    require_sandbox()
    page = (REPO / f"docs/guides/{guide}.md").read_text()
    config = re.search("```toml\n(.*?)```", page, re.DOTALL)[1]
    (folder / "parity.toml").write_text(re.sub("pack:(core|quick)", "pack:core/files/edit-crlf", config))
    for name, text in re.findall(r"Save this as `(\S+)`.*?```yaml\n(.*?)```", page, re.DOTALL):
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    lines = "".join(re.findall("```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    lines = [line.replace("parity fuzz", "parity fuzz --examples 8 --seed 1") for line in lines]
    return [parity(*shlex.split(line)[1:], cwd=folder) for line in lines]


def statuses(runs):
    return [each.returncode for each in runs]


@pytest.fixture
def agents(tmp_path):
    write_starter(tmp_path / "starter")
    (tmp_path / "mine").mkdir()
    return tmp_path / "starter/agents"


def test_checking_a_pull_request(agents, tmp_path):
    shutil.copy(agents / "original.py", mine := tmp_path / "mine/agent.py")
    for words in ("init -b main", "add .", "-c user.name=A -c user.email=a@example.com commit -m First"):
        subprocess.run(["git", *words.split()], cwd=mine.parent, check=True, capture_output=True)
    shutil.copy(agents / "port.py", mine)
    doctor, search, gate = follow("pull-request", mine.parent)
    assert (doctor.returncode, search.returncode in (0, 1), gate.returncode) == (0, True, 1)
    assert "since main, scenarios were added" in gate.stdout


def test_taking_an_upgrade(agents, tmp_path):
    (folder := tmp_path / "mine/wheels").mkdir()
    (folder.parent / "uv.toml").write_text('no-index = true\nfind-links = ["wheels"]\nno-cache = true\n')
    for version, source in (("1.4.0", "original.py"), ("1.5.0", "port.py"), ("1.6.0", "port.py")):
        wheel(
            folder,
            "some_tool",
            version,
            {f"some_tool-{version}.data/scripts/some-tool": "#!python\n" + (agents / source).read_text()},
        )
    doctor, quick, _, bisect = follow("upgrade", folder.parent)
    assert statuses([doctor, quick, bisect]) == [0, 1, 1]
    assert "First in 1.5.0" in bisect.stdout


def test_porting_a_cli(agents, tmp_path):
    for source, name in (("original.py", "original/agent.py"), ("port.py", "port/bin/agent")):
        (path := tmp_path / "mine" / name).parent.mkdir(parents=True)
        path.write_text("#!/usr/bin/env python3\n" + (agents / source).read_text())
        path.chmod(0o755)
    runs = follow("port-a-cli", tmp_path / "mine")
    assert statuses(runs) == [0, 1, 0, 1, 1, 0]
    assert "line ends CRLF → LF" in runs[4].stdout


def test_porting_a_service(tmp_path):
    assert parity("init", "--driver", "http", cwd=tmp_path).returncode == 0
    shutil.rmtree(tmp_path / "scenarios")
    doctor, own, pack = follow("port-a-service", tmp_path)
    assert statuses([doctor, own, pack]) == [0, 1, 1]
    assert "services.orders" in own.stdout
