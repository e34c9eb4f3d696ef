"""A part of the repository's own suite, on the real OpenAI Agents SDKs and through the real command."""

import json
import shutil
import subprocess
import sys

import pytest

from parity.compare.judgement import Reason
from parity.config.project import load_project
from parity.store.baselines import Baselines
from parity.suite.plan import make_plan
from tests.programs import REPO, require, require_program, require_sandbox
from tests.projects import parity

pytestmark = pytest.mark.slow

EXAMPLE = REPO / "examples" / "openai-agents"
TOOL_FAILED_IN_JS = "An error occurred while running the tool. Please try again."


@pytest.fixture
def run(tmp_path):
    require_program("node")
    require_sandbox()
    require(
        (EXAMPLE / ".venv/bin/python").exists() and (EXAMPLE / "node_modules/@openai/agents").exists(),
        "the SDKs are not installed: run examples/install.sh openai-agents",
    )
    # A run is stored beside its config, so a copy keeps the checkout clean.
    shutil.copy(REPO / "parity.toml", tmp_path)
    shutil.copytree(REPO / "scenarios", tmp_path / "scenarios")
    (tmp_path / "examples").symlink_to(REPO / "examples")

    def run(*arguments):
        command = [sys.executable, "-m", "parity", "run", "--json", "-j", "2", *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        assert done.stdout, done.stderr
        return done.returncode, {result["scenario"]: result for result in json.loads(done.stdout)["results"]}

    return run


def outcomes(results, level="fail"):
    """Each scenario's verdict, and the two values at each path that has a finding."""
    return {
        name: (
            result["verdict"],
            {f["path"]: (f["reference"], f["candidate"]) for f in result["findings"] if f["level"] == level},
        )
        for name, result in results.items()
    }


def test_the_sdks_match_where_they_agree_and_their_schemas_are_only_spelled_apart(run):
    status, results = run("basics/parallel-calls", "retries/server-error-forever")

    assert outcomes(results) == {
        "basics/parallel-calls": ("match", {}),
        "retries/server-error-forever": ("match", {}),
    }
    assert results["retries/server-error-forever"]["both_failed"]
    assert {finding["facet"] for finding in results["basics/parallel-calls"]["findings"]} == {"spelling"}
    assert status == 0


def test_the_sdks_diverge_on_a_huge_integer_and_an_empty_reply(run):
    status, results = run("arguments/huge-integer", "loop/empty-reply")

    assert outcomes(results) == {
        "arguments/huge-integer": (
            "diverged",
            {"tool_calls[0].result": ("9007199254740995", TOOL_FAILED_IN_JS)},
        ),
        "loop/empty-reply": ("diverged", {"requests": (1, 2), "final_text": ("", "Hello.")}),
    }
    assert status == 1


def test_over_streamed_chat_framing_matches_and_a_split_surrogate_pair_diverges(run):
    pair = ["--reference", "python-chat", "--candidate", "js-chat"]
    status, results = run(*pair, "streams/awkward-framing", "streams/split-surrogates")

    assert outcomes(results) == {
        "streams/awkward-framing": ("match", {}),
        "streams/split-surrogates": ("diverged", {"settle_phase": ("failed", "completed")}),
    }
    assert "UnicodeEncodeError" in results["streams/split-surrogates"]["reference_run"]["stderr_tail"]
    assert status == 1


@pytest.mark.parametrize(
    ("agent", "scenarios"),
    [("python", ["arguments/empty-string"]), ("js", ["arguments/empty-string", "basics/two-turns"])],
)
def test_an_sdk_against_itself_has_not_even_a_note(run, agent, scenarios):
    status, results = run("--reference", agent, "--candidate", agent, *scenarios)

    assert {name: (result["verdict"], result["findings"]) for name, result in results.items()} == {
        name: ("match", []) for name in scenarios
    }
    assert status == 0


def test_the_committed_report_is_what_a_new_run_gives(run, tmp_path):
    shutil.copy(REPO / "PARITY_REPORT.md", tmp_path)
    assert run()[0] == 1
    checked = parity("report", "--check", cwd=tmp_path)
    assert checked.returncode == 0, checked.stdout
    shown = (REPO / "README.md").read_text().split("```text\n")[1].split("```")[0]
    assert shown in parity("judge", cwd=tmp_path).stdout


def test_the_committed_baselines_fit_the_scenarios_and_the_config():
    project = load_project(REPO / "parity.toml")
    baselines, plan = Baselines(project), make_plan(project)
    assert len(plan.entries) >= 25
    assert [
        why for each in plan.entries if isinstance(why := baselines.usable(each.name, each.scenario), Reason)
    ] == []
    assert baselines.orphans(set(plan.suite)) == []
