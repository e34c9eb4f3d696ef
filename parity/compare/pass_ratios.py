"""Pass ratios, and how far apart two of them may be by chance."""

from collections.abc import Mapping
from math import comb, hypot, sqrt
from statistics import NormalDist

from parity.base.userfile import Strict

# The most often that two equally good agents may be called diverged, over all the checks of a scenario.
FALSE_ALARMS = 0.05
_Z = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2)
OVERALL = "all"


class Ratio(Strict):
    passed: int
    trials: int
    # Wilson's 95% interval.
    low: float
    high: float

    @property
    def share(self) -> float:
        return self.passed / self.trials

    def __str__(self) -> str:
        return f"{self.passed}/{self.trials} ({self.low:.0%} to {self.high:.0%})"


class CheckRatios(Strict):
    reference: Ratio
    candidate: Ratio
    # Fisher's exact test, two-sided.
    p: float


def ratio(passed: int, trials: int) -> Ratio:
    centre = (passed + _Z**2 / 2) / (trials + _Z**2)
    reach = _Z * sqrt(passed * (trials - passed) / trials + _Z**2 / 4) / (trials + _Z**2)
    low, high = (round(min(max(end, 0), 1), 4) for end in (centre - reach, centre + reach))
    return Ratio(passed=passed, trials=trials, low=low, high=high)


def check_ratios(reference: list[bool], candidate: list[bool]) -> CheckRatios:
    ours, theirs = (ratio(sum(side), len(side)) for side in (reference, candidate))
    total = ours.passed + theirs.passed
    # Whole numbers, so that tables that are equally likely are never told apart by rounding.
    ways = [comb(ours.trials, n) * comb(theirs.trials, total - n) for n in range(total + 1)]
    p = sum(each for each in ways if each <= ways[ours.passed]) / sum(ways)
    return CheckRatios(reference=ours, candidate=theirs, p=p)


def beyond_chance(checks: Mapping[str, CheckRatios]) -> list[str]:
    """Each check gets an equal share of the false alarms (Bonferroni)."""
    return [name for name, check in checks.items() if check.p <= FALSE_ALARMS / len(checks)]


def widest_gap(check: CheckRatios) -> float:
    """The far end of Newcombe's 95% interval for the difference."""
    sides = (check.reference, check.candidate), (check.candidate, check.reference)
    return max(a.share - b.share + hypot(a.high - a.share, b.share - b.low) for a, b in sides)
