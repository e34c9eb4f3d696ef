"""Each way into `parity`, on a small and a large input. No time should grow faster than its input."""

import json
import random
import subprocess
import sys
import urllib.request

from benchmarks.speed.diffs import calls, write_pair
from benchmarks.speed.measure import PARITY, Row, seconds, timed
from parity.testkit import ScriptedModel
from tests.projects import ECHO, SOUND, Project

_SCENARIOS = (4, 120)
_CALLS = (100, 3000)
_CHANGED = "tools['echo'] = lambda args: args['text'].replace('due', 'owed')\n" + SOUND
_WORDS = [
    "invoice",
    "due",
    "Tuesday",
    "parcel",
    "lost",
    "refund",
    "naïve",
    "42",
    "€19.90",
    "order",
    "shipped",
    "late",
]
_PARITY_COMMANDS = [
    "run",
    "judge",
    "coverage",
    "report",
    "gate",
    "record",
    "run --baseline",
    "review",
    "pack list",
    "doctor",
    "init starter",
]
_API = """
import parity, pathlib
project = parity.load_project()
for path in pathlib.Path("scenarios").iterdir(): project.compare(path.stem)
"""
_ASSERT = """
import contextlib, parity
traces = [parity.BehaviorTrace.from_json(open(name).read()) for name in ("a.json", "b.json")]
with contextlib.suppress(AssertionError): parity.assert_eq(*traces)
"""


def small_and_large(folder):
    for unit, sizes, measure in (("scenarios", _SCENARIOS, _on_suite), ("calls", _CALLS, _on_traces)):
        small, large = (measure(folder / f"{unit}-{size}", size) for size in sizes)
        for work in small:
            ratio, most = large[work] / small[work], sizes[1] // sizes[0]
            yield Row(
                f"{work} on {sizes[1]:,} {unit}",
                seconds(large[work]),
                f"on {sizes[0]}: {seconds(small[work])}",
                f"{ratio:.1f} times the time",
                f"{most} times",
                ratio <= most,
            )


def _on_suite(folder, count):
    folder.mkdir()
    chance = random.Random(count)
    scenarios = {}
    for number in range(count):
        texts = [" ".join(chance.choices(_WORDS, k=3)) for _ in range(chance.randint(1, 6))]
        steps = [{"calls": [{"tool": "echo", "args": {"text": text}}]} for text in texts]
        scenarios[f"s{number}"] = ECHO | {"model": [*steps, {"text": "Done."}]}
    project = Project(folder).set_up(SOUND, _CHANGED, scenarios)
    commands = {f"`parity {words}`": [PARITY, *words.split()] for words in _PARITY_COMMANDS}
    commands["`Project.compare`"] = [sys.executable, "-c", _API]
    commands["`pytest --parity`"] = [sys.executable, "-m", "pytest", "--parity", "-p", "no:cacheprovider"]
    times = {work: _seconds_of(words, folder) for work, words in commands.items()}
    times["`parity accept`"] = _seconds_of([PARITY, "accept", *project.causes(), "--reason", "Fine."], folder)
    return times | _on_cassettes(folder / "cassettes", scenarios)


def _on_cassettes(folder, scenarios):
    folder.mkdir()
    with ScriptedModel(["Hello."] * 2 * len(scenarios)) as upstream:
        asked = {name: {"tier": "cassette", "prompt": f"Greet {name}."} for name in scenarios}
        config = f'[upstream]\nurl = "{upstream.base_url}"'
        Project(folder).set_up(scenarios=asked, config=config)
        commands = ["cassette record", "cassette drift", "cassette export s0"]
        return {f"`parity {words}`": _seconds_of([PARITY, *words.split()], folder) for words in commands}


def _on_traces(folder, count):
    """Every third call differs."""
    folder.mkdir()
    reference = calls(count, 2)
    candidate = [
        other if index % 3 == 0 else own
        for index, (own, other) in enumerate(zip(reference, calls(count, 3), strict=True))
    ]
    paths = write_pair(folder, reference, candidate)
    times = {
        "`parity diff`": _seconds_of([PARITY, "diff", *paths], folder),
        "`parity diff --json`": _seconds_of([PARITY, "diff", "--json", *paths], folder),
        "`assert_eq`": _seconds_of([sys.executable, "-c", _ASSERT], folder),
    }
    sides = dict(
        zip(("reference", "candidate"), (json.loads(path.read_text()) for path in paths), strict=True)
    )
    with subprocess.Popen(
        [PARITY, "serve", "--port", "0"], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            address = f"{server.stdout.readline().strip()}/v1/compare"
            request = urllib.request.Request(
                address, json.dumps(sides).encode(), {"content-type": "application/json"}
            )
            times["`POST /v1/compare`"] = timed(lambda: urllib.request.urlopen(request).read())
        finally:
            server.terminate()
    return times


def _seconds_of(words, folder):
    def run():
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.returncode in (0, 1, 3) and "Traceback" not in done.stderr, (words, done.stderr)

    return timed(run)
