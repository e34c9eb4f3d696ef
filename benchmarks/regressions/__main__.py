"""Run the core pack on real bugs, each as its fixed release against its buggy one.

    python -m benchmarks.regressions [BUG...] [--batch N] [--proofs | --suspects | --fuzz SECONDS]

It needs npm, uv and bubblewrap. Exits 1 if a bug's own scenario does not show that bug.

`bugs/` has a file for each framework, with a table for each public bug. `proofs/` has a scenario of the same
name. `before` is the date to which dependencies are pinned. A finding is the bug if it is at `path`, and
`shows` matches the JSON list of its two values and its summary. `fix` has, by side and file, the ranges of
the lines that the real fix changed. They are model-labelled from the two releases. `caught_by` is a scenario
of the pack that shows the bug, which `--suspects` runs with the 15 that are most like the proof.
With `regression`, the `fixed` release is the last one before the bug came in.
"""

import argparse
import json
import re
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from pathlib import Path

from benchmarks.likeness import most_like_first
from benchmarks.regressions.installs import HERE, SIDES, configure
from parity.base.validation import to_plain_data
from parity.config.policy import matches
from parity.suite.history import finished_runs
from parity.suite.results import Results


def showing(bug: dict, folder: Path, *words: str) -> list[str]:
    """The scenarios that diverge by this very bug."""
    command = [sys.executable, "-m", "parity", "run", "--json", *words]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise RuntimeError(done.stderr)
    return [
        result["scenario"]
        for result in json.loads(done.stdout)["results"]
        if result["verdict"] == "diverged" and any(is_the_bug(bug, each) for each in result["findings"])
    ]


def fuzzing(bug: dict, checking_folder: Path, seconds: str, python: str) -> list[str]:
    """The first scenario that the fuzzer saves for this very bug, and when. Each is checked as it comes."""
    with tempfile.TemporaryDirectory() as folder:
        configure(bug, Path(folder), is_for_pack=False)
        command = [python, "-m", "parity", "fuzz", "--seed", "1", "--max-time", seconds]
        start, checked, has_ended = time.monotonic(), set(), False
        with subprocess.Popen(command, cwd=folder, stdout=sys.stderr) as campaign:
            while not has_ended:
                time.sleep(1)
                has_ended = campaign.poll() is not None
                for file in sorted(set(Path(folder).glob("scenarios/fuzz/*.yaml")) - checked):
                    checked.add(file)
                    elapsed = time.monotonic() - start
                    if showing(bug, checking_folder, str(file)):
                        campaign.send_signal(signal.SIGINT)
                        campaign.wait()
                        return [file.stem, f"after {elapsed:.0f} s"]
    return []


def is_the_bug(bug: dict, finding: dict) -> bool:
    words = json.dumps([finding["reference"], finding["candidate"], finding["summary"]])
    is_there = (
        finding["level"] == "fail" and not finding.get("flaky") and matches(bug["path"], finding["path"])
    )
    return is_there and bool(re.search(bug["shows"], words))


def rank_of_fix(bug: dict, results: Results) -> int | None:
    """The place of the fix's first line among the suspects of the bug's cause, or None if it is not there."""
    cause = next(
        cause
        for cause in results.causes
        if any(is_the_bug(bug, to_plain_data(each.finding, defaults=True)) for each in cause.occurrences)
    )
    for rank, suspect in enumerate(results.suspects.get(cause.id, []), 1):
        files = bug["fix"].get(SIDES[suspect.side == "candidate"], {})
        ranges = files.get(suspect.file.partition("/")[2], [])
        if any(first <= suspect.line <= last for first, last in ranges):
            return rank
    return None


def main() -> int:
    files = sorted(HERE.glob("bugs/*.toml"))
    bugs = {name: bug for file in files for name, bug in tomllib.loads(file.read_text()).items()}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("bugs", nargs="*", metavar="BUG", help="only these; default: all")
    parser.add_argument("--batch", type=int, help="only the bugs of this batch")
    parser.add_argument("--proofs", action="store_true", help="only check that each bug is there")
    parser.add_argument("--fuzz", metavar="SECONDS", help="give the fuzzer that long, in place of the pack")
    parser.add_argument("--python", default=sys.executable, help="fuzz with the parity of this interpreter")
    parser.add_argument(
        "--suspects", action="store_true", help="also rank the lines of each caught bug's fix"
    )
    options = parser.parse_args()
    if unknown := set(options.bugs) - bugs.keys():
        parser.error(f"no such bug: {', '.join(sorted(unknown))}")
    batches, unproven = defaultdict(list), []
    ranks = []
    for name in (each for each in options.bugs or bugs if options.batch in (None, bugs[each]["batch"])):
        with tempfile.TemporaryDirectory() as folder:
            configure(bug := bugs[name], Path(folder))
            proof = HERE / "proofs" / f"{name}.yaml"
            if not showing(bug, Path(folder), str(proof)):
                unproven.append(name)
                if not options.proofs:
                    # What even its own scenario does not show, the pack has missed.
                    batches[bug["batch"]].append(False)
                print(f"UNPROVEN {name}", flush=True)
                continue
            if options.proofs:
                print(f"proven   {name}", flush=True)
                continue
            if options.fuzz:
                found = fuzzing(bug, Path(folder), options.fuzz, options.python)
            else:
                names = most_like_first("core", proof)
                rounds = [names[:4], names[4:16], names[16:50], names[50:]]
                if options.suspects:
                    # Suspects come from one run, which needs scenarios that match too.
                    rounds = [[bug["caught_by"], *names[:15]]] if "caught_by" in bug else []
                found = next(filter(None, (showing(bug, Path(folder), *each) for each in rounds)), [])
            if found and options.suspects:
                ranks.append(rank_of_fix(bug, finished_runs(Path(folder))[0].results()))
                found = [f"rank {ranks[-1]}"]
        batches[bug["batch"]].append(bool(found))
        print(f"{'caught' if found else 'MISSED':8} {name:28}", *found[:3], flush=True)
    for batch, caught in sorted(batches.items()):
        print(f"Batch {batch}: {sum(caught)} of {len(caught)} caught")
    if ranks:
        among_three = sum(rank is not None and rank <= 3 for rank in ranks)
        print(f"A line of the fix is among the first three suspects for {among_three} of {len(ranks)}")
    return 1 if unproven else 0


if __name__ == "__main__":
    sys.exit(main())
