"""Fuzz the latest release of each framework against the one before it.

    python -m benchmarks.regressions.releases FOLDER [PAIR...] [--seconds N]

It needs npm, uv and bubblewrap. `releases.toml` has the pairs. Each gets a project in FOLDER, which keeps
the campaign's output and its saved scenarios, so that its causes can be sorted into changes and false alarms.
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

from benchmarks.regressions.installs import HERE, configure

# Both releases get their dependencies as they were on this day.
BEFORE = "2027-01-04"


def as_bug(pair: dict) -> dict:
    fixed, buggy = (
        [each.format(version=version) for each in pair["packages"]] for version in pair["versions"]
    )
    return pair | {"fixed": fixed, "buggy": buggy, "before": BEFORE}


def main() -> None:
    pairs = tomllib.loads((HERE / "releases.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("pairs", nargs="*", metavar="PAIR", help="only these; default: all")
    parser.add_argument("--seconds", default="300", help="the length of each campaign")
    options = parser.parse_args()
    if unknown := set(options.pairs) - pairs.keys():
        parser.error(f"no such pair: {', '.join(sorted(unknown))}")
    for name in options.pairs or pairs:
        project = options.folder / name
        project.mkdir(parents=True)
        configure(as_bug(pairs[name]), project, is_for_pack=False)
        command = [sys.executable, "-m", "parity", "fuzz", "--seed", "1", "--max-time", options.seconds]
        output = project / "output.txt"
        with output.open("w") as file:
            subprocess.run(command, cwd=project, stdout=file, stderr=subprocess.STDOUT, check=False)
        print(f"{name:24}", output.read_text().splitlines()[-1], flush=True)


if __name__ == "__main__":
    main()
