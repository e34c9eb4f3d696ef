"""How often live runs give each verdict, for agents with known pass rates."""

import random
import sys
from collections import Counter

from parity.compare.judgement import Judgement
from parity.compare.live_verdict import why_not_equivalent
from parity.compare.pass_ratios import OVERALL, check_ratios
from parity.config.real_model import Live

CHECKS = 3


def verdict_shares(reference, candidate, trials, comparisons, seed=0):
    """`reference` and `candidate` are the chances of passing a whole trial. Its checks are independent."""
    chance, verdicts = random.Random(seed), Counter()

    def side(rate):
        runs = [[chance.random() < rate ** (1 / CHECKS) for _ in range(CHECKS)] for _ in range(trials)]
        return {OVERALL: [*map(all, runs)]} | dict(enumerate(map(list, zip(*runs, strict=True))))

    for _ in range(comparisons):
        ours, theirs = side(reference), side(candidate)
        checks = {name: check_ratios(ours[name], theirs[name]) for name in ours}
        verdicts[Judgement.of(why_not_equivalent(checks, Live().margin)).verdict] += 1
    return {verdict: verdicts[verdict] / comparisons for verdict in ("match", "inconclusive", "diverged")}


if __name__ == "__main__":
    trials = int(sys.argv[1]) if len(sys.argv) > 1 else Live().trials
    print("| Reference passes | Candidate passes | match | inconclusive | diverged |\n|---|---|---|---|---|")
    for rates in [(1, 1), (0.95, 0.95), (0.8, 0.8), (0.5, 0.5), (1, 0.8), (1, 0.5), (0.8, 0.2)]:
        shares = verdict_shares(*rates, trials, 10_000).values()
        print("|", " | ".join([*(f"{rate:.0%}" for rate in rates), *(f"{n:.1%}" for n in shares)]), "|")
