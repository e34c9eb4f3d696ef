"""Pass ratios, and how far apart two of them may be by chance."""

from collections.abc import Mapping
from math import comb, hypot, sqrt
from statistics import NormalDist

from parity.base.validation import StrictModel

# The most often that two equally good agents may be called diverged, over all the checks of a scenario.
FALSE_ALARMS = 0.05
_Z = NormalDist().inv_cdf(1 - FALSE_ALARMS / 2)
OVERALL = "all"


class Ratio(StrictModel):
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


class CheckRatios(StrictModel):
    reference: Ratio
    candidate: Ratio
    # Fisher's exact test, two-sided.
    p: float


def ratio(passed: int, trials: int) -> Ratio:
    """Return a pass ratio with its Wilson interval."""
    centre = (passed + _Z**2 / 2) / (trials + _Z**2)
    half_width = _Z * sqrt(passed * (trials - passed) / trials + _Z**2 / 4) / (trials + _Z**2)
    low = _rounded_share(centre - half_width)
    high = _rounded_share(centre + half_width)
    return Ratio(passed=passed, trials=trials, low=low, high=high)


def _rounded_share(value: float) -> float:
    return round(min(max(value, 0), 1), 4)


def check_ratios(reference: list[bool], candidate: list[bool]) -> CheckRatios:
    """Return both sides' ratios for one check, from whether each trial passed, and Fisher's p."""
    ours = ratio(sum(reference), len(reference))
    theirs = ratio(sum(candidate), len(candidate))
    total = ours.passed + theirs.passed
    # In how many ways the reference can have each number of the passes. These are whole numbers, so that
    # tables that are equally likely are never told apart by rounding.
    ways = [comb(ours.trials, passes) * comb(theirs.trials, total - passes) for passes in range(total + 1)]
    observed = ways[ours.passed]
    p = sum(count for count in ways if count <= observed) / sum(ways)
    return CheckRatios(reference=ours, candidate=theirs, p=p)


def beyond_chance(checks: Mapping[str, CheckRatios]) -> list[str]:
    """Return the checks whose ratios differ. Each gets an equal share of the false alarms (Bonferroni)."""
    return [name for name, check in checks.items() if check.p <= FALSE_ALARMS / len(checks)]


def widest_gap(check: CheckRatios) -> float:
    """Return the far end of Newcombe's 95% interval for the difference of the two ratios."""
    return max(_most_ahead(check.reference, check.candidate), _most_ahead(check.candidate, check.reference))


def _most_ahead(ahead: Ratio, behind: Ratio) -> float:
    return ahead.share - behind.share + hypot(ahead.high - ahead.share, behind.share - behind.low)
