"""Fuzz the planted agent, with no scenarios given, against each fault and against a respelled copy.

    python -m benchmarks.fuzz_faults [SWITCH...]

Exits 1 if under 90% of the faults are found, a saved scenario does not replay, or the respelled copy alarms.
"""

import argparse
import json
import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from parity.scenario.loading import ScenarioFile
from tests.planted.catalogue import FAULTS, Switch
from tests.planted.project import fuzz, replay

EXAMPLES = 100
# The same seed gives the same first examples, so a fault that a short campaign finds, a long one finds too.
STAGES = (8, 32, EXAMPLES)
# Every respelling that can be on at once and leaves the dialect alone.
RESPELLED = [
    *(
        "arguments-reordered",
        "text-parts",
        "absent-content",
        "developer-role",
        "other-headers",
    ),
    *("ascii-json", "own-call-ids", "schema-titles", "other-settings"),
]


def hunt(fault: Switch, seed: int) -> list[tuple[int, int, bool]]:
    """Steps, lines and whether it replays, for each scenario saved."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for examples in STAGES:
            document = fuzz(
                folder, fault.base, [*fault.base, fault.name], "--examples", examples, "--seed", seed
            )
            if files := [
                folder / each["file"] for each in document["results"] if each["verdict"] == "diverged"
            ]:
                break
        verdicts = replay(folder, files)
        saved = [
            (
                len(ScenarioFile("", path).load().steps),
                path.read_text().count("\n"),
                verdicts[path.stem] == "diverged",
            )
            for path in files
        ]
    outcome = f"within {examples:3}: {', '.join(path.stem for path in files)}" if files else fault.description
    outcome += "".join(
        f" ({name} replays as {each})" for name, each in verdicts.items() if each != "diverged"
    )
    print(f"{'found' if files else 'MISSED':7} {fault.name:31} {outcome}", flush=True)
    return saved


def count_alarms(examples: int, seed: int) -> int:
    with tempfile.TemporaryDirectory() as name:
        document = fuzz(Path(name), [], RESPELLED, "--examples", examples, "--seed", seed, "-j", 8)
    print(*(json.dumps(each) for each in document["results"]), sep="\n")
    coverage = document["fuzz"]
    aside = sum(coverage["set_aside"].values())
    print(f"Respelled copy: {len(document['results'])} reported in {coverage['examples']}, {aside} set aside")
    return len(document["results"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("switches", nargs="*", metavar="SWITCH", help="only these faults; default: all")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--equivalent", type=int, default=1000, help="examples for the respelled copy")
    options = parser.parse_args()
    faults = [each for each in FAULTS if not options.switches or each.name in options.switches]
    started = time.monotonic()
    # Much of a campaign is waiting, on Retry-After and on slow commands.
    with ThreadPoolExecutor(4) as pool:
        hunts = list(pool.map(lambda fault: hunt(fault, options.seed), faults))
    found, saved = sum(map(bool, hunts)), [each for scenarios in hunts for each in scenarios]
    print(f"\nFaults found within {EXAMPLES} examples: {found} of {len(faults)}")
    if saved:
        steps, lines, replayed = zip(*saved, strict=True)
        print(f"Saved scenarios: {len(saved)}, of which {sum(replayed)} replay as diverged")
        print(f"Median size: {statistics.median(steps)} steps, {statistics.median(lines)} lines")
    alarms = count_alarms(options.equivalent, options.seed) if options.equivalent else 0
    print(f"{time.monotonic() - started:.0f} s")
    return 0 if found >= 0.9 * len(faults) and all(each[2] for each in saved) and not alarms else 1


if __name__ == "__main__":
    sys.exit(main())
