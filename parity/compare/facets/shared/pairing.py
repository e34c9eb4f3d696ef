"""Pairing the items of two lists, and reading the pairs of indexes that result."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple, TypeVar

from parity.base.align import Keys, Pair
from parity.compare.facets.shared.findings import Role

T = TypeVar("T")


class PairRun(NamedTuple):
    """Consecutive pairs of one kind: items that both sides have, or items that only one side has."""

    pairs: list[Pair]
    # The side that has the items, or None if both have them.
    only_in: Role | None

    @property
    def indexes(self) -> list[int]:
        """The indexes of the items, for a run that only one side has."""
        if self.only_in is Role.REFERENCE:
            return [i for i, _ in self.pairs if i is not None]
        return [j for _, j in self.pairs if j is not None]


def pair_runs(pairs: Iterable[Pair]) -> Iterator[PairRun]:
    """Split pairs into runs, by which sides have the item."""
    for only_in, group in groupby(pairs, key=_only_side):
        yield PairRun(list(group), only_in)


def _only_side(pair: Pair) -> Role | None:
    if pair[0] is None:
        return Role.CANDIDATE
    if pair[1] is None:
        return Role.REFERENCE
    return None


def matched(pairs: Iterable[Pair]) -> list[tuple[int, int]]:
    """Return the pairs in which both sides have an item."""
    return [(i, j) for i, j in pairs if i is not None and j is not None]


def by_position(ours: Sequence[object], theirs: Sequence[object]) -> Keys:
    """Return a last stage for `align`, which pairs the items that are left in the order they come."""
    return [0] * len(ours), [0] * len(theirs)


def out_of_order(pairs: list[Pair]) -> list[tuple[int, int]]:
    """Return each item of the reference that has moved, with the candidate's item that took its place."""
    both = sorted(matched(pairs))
    places = sorted(j for _, j in both)
    return [(i, place) for (i, j), place in zip(both, places, strict=True) if j != place]


def pair_in_any_order(
    ours: Sequence[T], theirs: Sequence[T], keys: Iterable[Callable[[T], Hashable]]
) -> dict[int, int]:
    """Return the candidate's index for each item of the reference that has a partner.

    The `keys` are tried one after another, from strict to loose, on the items that are still unpaired.
    Items with equal keys are paired in order.
    """
    partners: dict[int, int] = {}
    for key in keys:
        taken = set(partners.values())
        free: defaultdict[Hashable, deque[int]] = defaultdict(deque)
        for j, item in enumerate(theirs):
            if j not in taken:
                free[key(item)].append(j)
        for i, item in enumerate(ours):
            if i in partners:
                continue
            waiting = free[key(item)]
            if waiting:
                partners[i] = waiting.popleft()
    return partners
