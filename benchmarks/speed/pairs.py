"""Real agents: how long a user waits for the verdict on an upgrade or a port."""

import shutil
import subprocess
import sys

from benchmarks.examples import ROOT, SIDES, configure, linked, run
from benchmarks.speed.measure import FIRST_COMMIT, FIRST_RELEASE, FIRST_VENV, PARITY, Row, seconds

_CLI_PAIRS = {
    "codex": "Codex in TypeScript against Rust",
    "gemini-qwen": "Gemini CLI against Qwen Code",
    "induscode": "two releases of induscode",
}
_SDK_RELEASES = ("0.27.0", "0.28.0")
SDK_CONFIG = 'reference = "{}"\ncandidate = "{}"\n'.format(*_SDK_RELEASES) + "".join(
    f"""[agents."{release}"]
command = ["{{root}}/{release}/bin/python", "{{root}}/agent.py", "{{prompt}}"]
sandbox = true
"""
    for release in _SDK_RELEASES
)


def quick_pack(folder):
    for example, pair in _CLI_PAIRS.items():
        configure(own := folder / example, linked(example, own))
        ours = run(PARITY, own, "pack:quick").seconds
        yield Row(f"`pack:quick` on {pair}", seconds(ours), "", seconds(ours), "5 min", ours < 300)


def install_sdk_releases(folder):
    shutil.copy(ROOT / "examples/openai-agents/agent.py", folder)
    for release in _SDK_RELEASES:
        subprocess.run(["uv", "venv", "-q", "--python", sys.executable, folder / release], check=True)
        # With bytecode, or the first release would compile the SDK at every launch.
        install = ["uv", "pip", "install", "-q", "--compile-bytecode", "--python", folder / release]
        subprocess.run([*install, f"openai-agents=={release}"], check=True)


def sdk_releases(folder):
    install_sdk_releases(folder)
    first = _first_release(folder, SDK_CONFIG)
    configure(folder, SDK_CONFIG, warm=SIDES)
    fresh = run(PARITY, folder, "first-pack")
    yield _faster("two releases of the OpenAI Agents SDK, warm", fresh, first, 4)
    yield _again(folder, fresh, first)
    (folder / "candidate").write_text("changed")
    changed = run(PARITY, folder, "first-pack")
    assert not changed.reused("candidate")
    _tell_unlike(changed, fresh)
    # The two releases do the same work, so one side's time is half.
    ratio = changed.seconds / (fresh.seconds / 2)
    beside, result = f"half of both {seconds(fresh.seconds / 2)}", f"{ratio:.2f} times the time"
    yield Row(
        "Again, with one side changed", seconds(changed.seconds), beside, result, "1.1 times", ratio <= 1.1
    )


def gemini_and_qwen(folder):
    config = linked("gemini-qwen", folder)
    # The first release has no profiles.
    spelled_out = ["git", "show", f"{FIRST_COMMIT}:examples/gemini-qwen/parity.toml"]
    first = _first_release(folder, subprocess.check_output(spelled_out, cwd=ROOT, text=True))
    configure(folder, config)
    fresh = run(PARITY, folder, "first-pack")
    yield _faster(_CLI_PAIRS["gemini-qwen"], fresh, first, 2)
    yield _again(folder, fresh, first)


def _first_release(folder, config):
    """It runs its own pack, which is left in `first-pack`."""
    shutil.copytree(next(FIRST_VENV.glob("lib/*/site-packages/parity/packs/core")), folder / "first-pack")
    (folder / "parity.toml").write_text(config)
    suite = run(FIRST_RELEASE, folder, "first-pack")
    shutil.rmtree(folder / ".parity")
    return suite


def _faster(pair, ours, first, target):
    assert len(ours.results) == len(first.results)
    return _ratio(f"The first release's {len(first.results)} scenarios on {pair}", ours, first, target)


def _again(folder, fresh, first):
    again = run(PARITY, folder, "first-pack")
    _tell_unlike(again, fresh)
    return _ratio("Again, with nothing changed", again, first, 20)


def _ratio(work, ours, first, target):
    ratio, beside = first.seconds / ours.seconds, f"first release {seconds(first.seconds)}"
    return Row(
        work, seconds(ours.seconds), beside, f"{ratio:.1f} times as fast", f"{target} times", ratio >= target
    )


def _tell_unlike(ours, fresh):
    for scenario in ours.unlike(fresh):
        print(f"Another verdict with stored runs: {scenario}", file=sys.stderr)
