"""What it costs to trace lines, and whether that changes a verdict."""

import json
import sys

from benchmarks.examples import ROOT, SIDES, configure, linked, run
from benchmarks.speed.measure import PARITY, Row, seconds
from benchmarks.speed.pairs import SDK_CONFIG, install_sdk_releases

_PAIRS = {
    "openai-agents": "the OpenAI Agents SDK in Python against JavaScript",
    "support": "the support service in Python against JavaScript",
    "codex": "Codex in TypeScript against Rust",
    "gemini-qwen": "Gemini CLI against Qwen Code",
}
_FILES = 300
_FUNCTIONS_A_FILE = 25


def examples(folder):
    for example, pair in _PAIRS.items():
        config = linked(example, folder / example)
        # The pack has no scenario that a service of this kind can play.
        scenarios = [] if example == "support" else ["pack:quick"]
        yield _on_and_off(pair, folder / example, config, scenarios)


def sdk_releases(folder):
    install_sdk_releases(folder)
    for start, warm in ("cold", ()), ("warm", SIDES):
        yield _on_and_off(
            f"two releases of the OpenAI Agents SDK, {start}", folder, SDK_CONFIG, ["pack:quick"], warm
        )


def large_change(folder):
    config = 'reference = "old"\ncandidate = "new"\n'
    for number, name in enumerate(("old", "new")):
        _write_app(folder / name, number)
        command = [sys.executable, f"{{root}}/{name}/agent.py", "{prompt}"]
        config += f"[agents.{name}]\ncommand = {json.dumps(command)}\n"
    (folder / "scenarios").mkdir()
    (folder / "scenarios/hello.yaml").write_text("prompt: Hello.\nmodel: [{text: Hello.}]\n")
    configure(folder, config)
    # The first run compiles the app.
    run(PARITY, folder)
    took = run(PARITY, folder, "--fresh").seconds
    lines = _FILES * _FUNCTIONS_A_FILE * 4
    yield Row(
        f"One scenario on a change of {lines:,} lines", seconds(took), "", seconds(took), "30 s", took < 30
    )


def _write_app(folder, number):
    """All four lines of each function's body hold the number."""
    folder.mkdir()
    body = "    b = a + {0}\n    if b > {1} + {0}:\n        b -= {0}\n    return b * {0}\n"
    for file in range(_FILES):
        functions = [
            f"def f{file}_{each}(a):\n{body.format(number, each)}" for each in range(_FUNCTIONS_A_FILE)
        ]
        (folder / f"part{file}.py").write_text("\n".join(functions) + f"\nf{file}_0(1)\n")
    imports = "".join(f"import part{file}\n" for file in range(_FILES))
    (folder / "agent.py").write_text(f"{imports}{(ROOT / 'tests/mini.py').read_text()}\nprint(loop())\n")


def _on_and_off(pair, folder, config, scenarios, warm=()):
    configure(folder, config, warm=warm)
    # It fills the compile caches.
    run(PARITY, folder, "quick/approvals")
    suites = {False: [], True: []}
    # In this order, a machine that grows faster or slower meets both alike.
    for is_on in False, True, True, False:
        configure(folder, config, warm=warm, more=f"coverage = {json.dumps(is_on)}\n")
        suites[is_on].append(run(PARITY, folder, *scenarios, "--fresh"))
    off, on = (min(each, key=lambda suite: suite.seconds) for each in suites.values())
    unlike = on.unlike(off)
    ratio = on.seconds / off.seconds
    verdicts = f"other verdicts for {', '.join(unlike)}" if unlike else f"the same {len(on.results)} verdicts"
    result = f"{ratio:.2f} times the time, {verdicts}"
    beside = f"untraced {seconds(off.seconds)}"
    return Row(
        pair[0].upper() + pair[1:],
        seconds(on.seconds),
        beside,
        result,
        "1.1 times",
        ratio <= 1.1 and not unlike,
    )
