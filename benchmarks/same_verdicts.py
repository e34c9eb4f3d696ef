"""usage: python -m benchmarks.same_verdicts EXAMPLE...

Runs the core pack on each example's pair: cold, then from the stored runs, then warm if a side is Python.
Prints a Markdown table, and exits 1 if a verdict is not the cold one.
"""

import sys
import tempfile
from pathlib import Path

from benchmarks.examples import SIDES, configure, linked, run
from benchmarks.speed.measure import PARITY, seconds

# The sides that are Python.
WARM = {
    "induscode": SIDES,
    "openai-agents": ["reference"],
    "twins/langchain": ["reference"],
    "twins/openai-agents": ["reference"],
    "twins/strands": ["reference"],
}


def same(suite, cold):
    unlike = suite.unlike(cold)
    return "; ".join([f"{len(cold.results) - len(unlike)} the same, in {seconds(suite.seconds)}", *unlike])


print("| Pair | Cold | Stored | Warm |\n|---|---|---|---|")
differs = False
for example in sys.argv[1:]:
    with tempfile.TemporaryDirectory() as name:
        configure(folder := Path(name), config := linked(example, folder))
        cold, *others = [run(PARITY, folder, "pack:core") for _ in range(2)]
        assert all(map(others[0].reused, SIDES)), others[0].stderr
        if example in WARM:
            configure(folder, config, warm=WARM[example])
            others.append(run(PARITY, folder, "pack:core", "--fresh"))
            refusals = [line for line in others[1].stderr.splitlines() if "starts cold" in line]
            print(*refusals, sep="\n", end="\n" * bool(refusals), file=sys.stderr)
            differs |= bool(refusals)
    cells = [same(each, cold) for each in others] + [""] * (2 - len(others))
    print(f"| {example} | {len(cold.results)} in {seconds(cold.seconds)} | {' | '.join(cells)} |", flush=True)
    differs |= any(each.unlike(cold) for each in others)
sys.exit(differs)
