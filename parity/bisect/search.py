"""A binary search for the first version that shows something, where some versions cannot tell."""

from dataclasses import dataclass, field
from itertools import pairwise


@dataclass
class BinarySearch:
    """The state of one search. Versions are known by their indexes, oldest first."""

    # The latest version known not to show it, and the earliest known to show it.
    last_good: int
    first_bad: int
    # The versions that could not tell.
    skipped: set[int] = field(default_factory=set)

    @property
    def suspects(self) -> range:
        """The versions that may be the first to show it."""
        return range(self.last_good + 1, self.first_bad + 1)

    def needs(self, index: int) -> bool:
        """Return whether trying this version could narrow the search."""
        return self.last_good < index < self.first_bad and index not in self.skipped

    def next(self) -> int | None:
        """Return the version to try next, or None if the search is over.

        It is the middle of the widest untried gap, since a broken version's neighbours are often broken too.
        """
        tried = {self.last_good, self.first_bad}
        tried |= {index for index in self.skipped if index in self.suspects}
        low, high = max(pairwise(sorted(tried)), key=lambda gap: gap[1] - gap[0])
        return (low + high) // 2 if high - low > 1 else None

    def record(self, index: int, shows: bool | None) -> None:
        """Record whether a version shows it. None means that the version could not tell."""
        if shows is None:
            self.skipped.add(index)
        elif shows:
            self.first_bad = index
        else:
            self.last_good = index
