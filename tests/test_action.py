"""The action for GitHub, and what an agent's text may do there."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from parity.report.markdown import escape
from tests.programs import REPO, require_program
from tests.projects import SOUND
from tests.test_docs import samples
from tests.versions.sources import commit, configure, git

pytestmark = pytest.mark.slow

STEPS = {step.get("id"): step for step in YAML(typ="safe").load(REPO / "action.yml")["runs"]["steps"]}
COMMANDING = "print('::error::boo\\n##[error]boo @name #1', file=sys.stderr)\nloop()\nsys.exit(1)"


def obeyed(log):
    """The lines that the runner would take as commands."""
    outside = re.sub(r"(?ms)^::stop-commands::(\w+)$.*?^::\1::$", "", log)
    return re.findall(r"(?m)^\s*::.*|##\[.*", outside)


def test_actionlint_takes_each_workflow_of_the_manual_with_the_action(tmp_path):
    git(tmp_path, "init", "-q")
    shutil.copy(REPO / "action.yml", tmp_path)
    (folder := tmp_path / ".github/workflows").mkdir(parents=True)
    workflows = [text.replace("OWNER/parity@main", "./") for text in samples("yaml") if "jobs:" in text]
    for number, text in enumerate(workflows):
        (folder / f"{number}.yml").write_text(text)
    # It checks the steps of workflows alone, so the action's are given to it as one too.
    action = YAML(typ="safe").load(REPO / "action.yml")
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    (folder / "steps.yml").write_text(
        json.dumps({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )
    done = subprocess.run(
        [require_program("actionlint")], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert (done.returncode, "uses: ./" in "".join(workflows)) == (0, True), done.stdout


def test_the_steps_gate_a_shallow_clone_against_a_base_that_it_lacks(project, tmp_path):
    configure(project)
    commit(project.root)
    git(project.root, "add", ".")
    base = commit(project.root, SOUND)
    commit(project.root, COMMANDING)
    git(tmp_path, "clone", "-q", "--depth=1", project.root.as_uri(), "clone")
    (tmp_path / "parity").symlink_to(Path(sys.executable).parent.parent)
    files = {"GITHUB_OUTPUT": tmp_path / "output", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}

    def run(step, **variables):
        env = os.environ | files | {"RUNNER_TEMP": tmp_path} | variables
        command = ["bash", "-eo", "pipefail", "-c", STEPS[step]["run"]]
        return subprocess.run(
            command, cwd=tmp_path / "clone", env=env, capture_output=True, text=True, check=False
        )

    assert run("base", BASE=base).returncode == 0
    assert files["GITHUB_OUTPUT"].read_text() == f"commit={base}\n"
    done = run("gate", AGENT="app", ARGS="-j 2", COMMIT=base, GITHUB_ACTIONS="true")
    assert (done.returncode, "::error::boo" in done.stdout, obeyed(done.stdout + done.stderr)) == (
        1,
        True,
        [],
    )
    assert files["GITHUB_STEP_SUMMARY"].read_text().count("# Parity report") == 1
    assert (tmp_path / "clone/reports/parity.html").exists()


def test_without_the_action_no_line_of_an_agent_is_obeyed_either(project):
    project.set_up(SOUND, COMMANDING)
    env = os.environ | {"GITHUB_ACTIONS": "true"}
    text, document = (project(*words, env=env).stdout for words in (["run"], ["judge", "--json"]))
    assert ("::error::boo" in text, obeyed(text + document)) == (True, [])
    assert "##[error]boo" in json.loads(document)["results"][0]["candidate_run"]["stderr_tail"]


def test_markdown_mentions_nobody_and_links_to_no_issue():
    assert escape("@name #1 GH-2").replace("\\", "") == "@&#8203;name #&#8203;1 GH-&#8203;2"
