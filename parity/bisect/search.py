"""Narrowing down where in a line of versions something began, when some of them cannot tell."""

from dataclasses import dataclass, field
from itertools import pairwise


@dataclass
class Narrowing:
    """By index. It is known not to show at `clear`, and to show at `showing`."""

    clear: int
    showing: int
    silent: set[int] = field(default_factory=set)

    @property
    def suspects(self) -> range:
        return range(self.clear + 1, self.showing + 1)

    def needs(self, index: int) -> bool:
        return self.clear < index < self.showing and index not in self.silent

    def next(self) -> int | None:
        """The middle of the widest gap, since the neighbours of a broken version are often broken too."""
        marks = sorted({self.clear, self.showing, *(each for each in self.silent if each in self.suspects)})
        low, high = max(pairwise(marks), key=lambda gap: gap[1] - gap[0])
        return (low + high) // 2 if high - low > 1 else None

    def learn(self, index: int, shows: bool | None) -> None:
        if shows is None:
            self.silent.add(index)
        elif shows:
            self.showing = index
        else:
            self.clear = index
