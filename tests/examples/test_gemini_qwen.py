"""Gemini CLI against Qwen Code, through the real command."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.programs import REPO, require, require_sandbox

pytestmark = pytest.mark.slow

EXAMPLE = REPO / "examples" / "gemini-qwen"


def test_two_dialects_differ_only_as_accepted_on_a_read_and_differ_on_a_reset(tmp_path):
    require_sandbox()
    require((EXAMPLE / ".installed").exists(), "not installed: run examples/install.sh gemini-qwen")
    # A run is stored beside its config, so a copy keeps the checkout clean.
    shutil.copy(EXAMPLE / "parity.toml", tmp_path)
    for name in ("node_modules", ".node"):
        (tmp_path / name).symlink_to(EXAMPLE / name)
    scenarios = ["core/files/read", "core/retries/reset-after-whole-call"]
    command = [sys.executable, "-m", "parity", "run", "--json", "-j", "2", *scenarios]

    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)

    assert done.returncode == 1, done.stderr
    read, reset = json.loads(done.stdout)["results"]
    assert (read["verdict"], reset["verdict"]) == ("waived", "diverged")
    files = [(each["reference"], each["candidate"]) for each in reset["findings"] if each["facet"] == "files"]
    assert files == [("line\nline\n", "line\n")]
