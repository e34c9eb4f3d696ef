"""Codex CLI in TypeScript against Codex CLI in Rust, through the real command."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.programs import REPO, require, require_sandbox

pytestmark = pytest.mark.slow

EXAMPLE = REPO / "examples" / "codex"


@pytest.fixture
def run(tmp_path):
    require_sandbox()
    require((EXAMPLE / ".installed").exists(), "Codex is not installed: run examples/install.sh codex")
    require((EXAMPLE / ".node/bin/node").exists(), "Codex has no node: run examples/install.sh codex")
    # A run is stored beside its config, so a copy keeps the checkout clean.
    shutil.copy(EXAMPLE / "parity.toml", tmp_path)
    for name in ("scenarios", "node_modules", ".node"):
        (tmp_path / name).symlink_to(EXAMPLE / name)

    def run(*scenarios):
        command = [sys.executable, "-m", "parity", "run", "--json", "-j", "2", *scenarios]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return run


def outcomes(document):
    """Each scenario's verdict, and the two values at each path that fails and is not accepted."""
    return {
        result["scenario"]: (
            result["verdict"],
            {
                f["path"]: (f["reference"], f["candidate"])
                for f in result["findings"]
                if f["level"] == "fail" and not f["waived"]
            },
        )
        for result in document["results"]
    }


def test_on_a_tool_loop_the_versions_differ_only_as_accepted(run):
    status, document = run("core/calls/two-in-one-reply")

    assert outcomes(document) == {"core/calls/two-in-one-reply": ("waived", {})}
    assert document["reference"]["version"] == "0.1.2505172129"
    assert document["candidate"]["version"] == "codex-cli 0.0.2505291458"
    accepted = {finding["facet"] for finding in document["results"][0]["findings"] if finding["waived"]}
    assert accepted == {"instructions", "tool_schemas"}
    assert status == 0


def test_the_versions_tell_the_model_different_things(run):
    status, document = run("apply-patch", "core/loop/tool-fails", "core/loop/unknown-tool")

    def diverged(typescript, rust):
        return "diverged", {"tool_calls[0].result": (typescript, rust)}

    assert outcomes(document) == {
        "apply-patch": diverged(
            '{"output":"Done!","metadata":{"exit_code":0,"duration_seconds":<DURATION>}}',
            "Success. Updated the following files:\nM <WORKSPACE>/greeting.txt\n",
        ),
        "core/loop/tool-fails": diverged(
            '{"output":"check failed\\n","metadata":{"exit_code":3,"duration_seconds":<DURATION>}}',
            "failed in sandbox LinuxSeccomp with execution error: sandbox denied exec error, "
            "exit code: 3, stdout: check failed\n, stderr: ",
        ),
        "core/loop/unknown-tool": diverged(
            'invalid arguments: {"city":"Oslo"}', "unsupported call: parity-pack-forecast_weather"
        ),
    }
    assert status == 1


def test_after_a_400_typescript_exits_0_and_rust_keeps_asking(run):
    status, document = run("core/exit/bad-request")

    assert outcomes(document) == {
        "core/exit/bad-request": ("diverged", {"settle_phase": ("completed", "runaway"), "requests": (1, 5)})
    }
    [warning] = document["results"][0]["warnings"]
    assert (warning["check"], warning["agents"]) == ("silent_failure", ["reference"])
    assert status == 1
