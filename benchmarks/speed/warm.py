"""The core pack with `warm = true`, on frameworks that take seconds to import."""

import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.examples import run
from benchmarks.speed.measure import PARITY, SECOND_COMMIT, SECOND_RELEASE, Row, install_release, seconds

_CONFIG = """\
reference = "old"
candidate = "new"
[agents.old]
command = ["{root}/venv/bin/python", "{root}/agent.py", "{prompt}"]
sandbox = true
warm = true
[agents.new]
like = "old"
"""


def haystack(folder):
    yield _core_pack(folder, "Haystack", "haystack_agent.py", ["haystack-ai==3.4.1"])


def llama_index(folder):
    packages = ["llama-index-core==0.14.26", "llama-index-llms-openai==0.9.1"]
    yield _core_pack(folder, "LlamaIndex", "llama_index_agent.py", packages)


def _core_pack(folder, name, script, packages):
    install_release(SECOND_RELEASE, SECOND_COMMIT)
    venv = folder / "venv"
    subprocess.run(["uv", "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run(
        ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", venv, *packages], check=True
    )
    shutil.copy(Path(__file__).with_name("agents") / script, folder / "agent.py")
    (folder / "parity.toml").write_text(_CONFIG)

    ours = run(PARITY, folder, "pack:core")
    assert "starts cold" not in ours.stderr, ours.stderr
    assert "diverged" not in ours.verdicts.values(), ours.verdicts
    shutil.rmtree(folder / ".parity")
    theirs = run(SECOND_RELEASE, folder, "pack:core")
    ratio = theirs.seconds / ours.seconds
    return Row(
        f"`pack:core` on {name} against itself, warm",
        f"{len(ours.results)} scenarios in {seconds(ours.seconds)}",
        f"second release, {len(theirs.results)} in {seconds(theirs.seconds)}",
        f"{ratio:.1f} times as fast",
        "4 times",
        ratio >= 4,
    )
