"""Plant three faults at once, and see whether the pack's findings come to those three causes.

    python -m benchmarks.planted_causes [--triples N] [--seed N]

Exits 1 if fewer than nine in ten triples do, or if accepting two causes does not leave exactly the third.
"""

import argparse
import itertools
import random
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.planted.catalogue import FAULTS, Switch
from tests.planted.project import accept, causes, compare

Triple = tuple[Switch, ...]


def scenario_of(fault: Switch) -> str:
    return f"core/{fault.kind}/{fault.scenario}"


def triples(seed: int) -> Iterator[Triple]:
    """Faults that need the same scenario to show could hide each other from any tool."""
    chance = random.Random(seed)
    while True:
        triple = tuple(chance.sample(FAULTS, 3))
        if len({scenario_of(fault) for fault in triple}) == 3:
            yield triple


def are_its_causes(found: list[dict], triple: Triple) -> bool:
    """One cause for each fault, which shows in the scenario that was written for that fault."""
    return len(found) == 3 and any(
        all(scenario_of(fault) in cause["scenarios"] for fault, cause in zip(triple, order, strict=True))
        for order in itertools.permutations(found)
    )


def leaves_the_last(folder: Path, found: list[dict]) -> bool:
    accept(folder, [cause["id"] for cause in found[:-1]])
    return [cause["id"] for cause in causes(folder)] == [found[-1]["id"]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--triples", type=int, default=30)
    parser.add_argument("--seed", type=int, default=31)
    options = parser.parse_args()
    exact, left, counts = [], [], []
    for triple in triples(options.seed):
        if len(exact) == options.triples:
            break
        names = [fault.name for fault in triple]
        base = sorted({switch for fault in triple for switch in fault.base})
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            results = compare(folder, base, [*base, *names])
            if any(results[scenario_of(fault)]["verdict"] == "match" for fault in triple):
                # Some switches are branches of one `if`, so that one turns another off.
                print("not all three took effect:", *names, flush=True)
                continue
            found = causes(folder)
            counts.append(len(found))
            exact.append(are_its_causes(found, triple))
            left += [leaves_the_last(folder, found)] if exact[-1] else []
        outcome = "INEXACT" if not exact[-1] else "exact" if left[-1] else "LEFT"
        print(f"{outcome:8}{len(found):2} causes ", *names, flush=True)
    print(f"\nTriples that came to their three causes: {sum(exact)} of {len(exact)}")
    print(f"Causes in all: {sum(counts)}")
    print(f"Of the exact ones, accepting two left exactly the third: {sum(left)}")
    return 0 if sum(exact) >= 0.9 * len(exact) and all(left) else 1


if __name__ == "__main__":
    sys.exit(main())
