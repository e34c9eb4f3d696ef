"""Sessions that real programs logged, played on those programs."""

import json
import shutil

import pytest

from parity.config.profiles import profile_keys
from tests.examples.support_slips import SLIPS
from tests.examples.test_support import EXAMPLE, copy
from tests.importers.logs import SAMPLES
from tests.programs import require, require_program, require_sandbox
from tests.projects import Project, failing

pytestmark = pytest.mark.slow

CODEX = """reference = "codex@0.177.3"
candidate = "codex@0.177.3"

[agents.codex]
profile = "codex"
home_files.".codex/config.toml" = {}

[services.help]
kind = "mcp"
tools.search.description = "Search the help pages."
"""


def imported(project, sample, *words):
    done = project("import", SAMPLES / sample, "--out", "scenarios", *words)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.count("REPLAYS")


def support(tmp_path):
    require_sandbox()
    require((EXAMPLE / ".installed").exists(), "not installed: run examples/install.sh support")
    project = Project(copy(EXAMPLE, tmp_path / "project"))
    shutil.rmtree(project.root / "scenarios")
    return project


def test_spans_of_the_support_desk_replay_in_either_language_and_catch_a_wrong_refund(tmp_path):
    project = support(tmp_path)
    assert imported(project, "pydantic-ai.binpb", "--reference", "node") == 5
    [refund] = project.root.glob("scenarios/one-of-*")
    from_python = refund.read_text().partition("tags:")[2]
    refund.unlink()
    assert imported(project, "ai-sdk.jsonl") == 1
    assert refund.read_text().partition("tags:")[2] == from_python
    bug = SLIPS["cents-for-dollars"]
    assert project.results(refund.stem)[0] == 0
    port = project.root / "service.mjs"
    for right, wrong in bug.edits.items():
        port.write_text(port.read_text().replace(right, wrong))
    assert (bug.path, 49.9, 4990) in failing(project.results(refund.stem)[1][refund.stem])


def test_a_session_of_codex_replays_on_codex(project):
    require_sandbox()
    require_program("npm")
    settings = profile_keys("codex")["home_files"][".codex/config.toml"]
    settings += 'mcp_servers.help = { url = "{services.help}", default_tools_approval_mode = "approve" }'
    project.config.write_text(CODEX.format(json.dumps(settings)))
    assert imported(project, "codex.jsonl") == 1
    assert project.results()[0] == 0
