"""Ranking the lines that may be to blame for a cause."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from parity.base import jsontext
from parity.base.validation import StrictModel
from parity.compare.causes import Cause
from parity.compare.facets.shared import Role
from parity.coverage.table import FileLines, LineTable
from parity.coverage.words import checksums

_KEPT = 10
_PYTHON_FRAME = re.compile(r'File "([^"]+)", line (\d+)')
_NODE_FRAME = re.compile(r"(?m)^\s+at .*?([^\s()]+):(\d+):\d+\)?(?: \{)?$")
_VALUE_CHARACTERS = 2000
# A scenario that diverges by another cause may hide this one, so it clears a line less than a match does.
_OTHER_CAUSE_WEIGHT = 0.5
_WORDS_WEIGHT = 0.5
# A changed import, constant or function header only declares. What uses it is likelier to blame.
_DECLARATION_WEIGHT = 0.5


class Suspect(StrictModel):
    side: Role
    file: str
    line: int


@dataclass(eq=False, slots=True)
class _Line:
    file: FileLines
    number: int
    # The scenarios in which it ran. For a condition, also those in which it was true, and false.
    spectra: tuple[int, ...]
    is_changed: bool
    # The first line of its function, if that is known.
    function: int
    words: frozenset[int]

    @property
    def place(self) -> tuple[Role, str, int]:
        return self.file.side, self.file.file, self.number


class SuspectRanker:
    def __init__(self, table: LineTable, matching: Collection[str], diverged: Collection[str]) -> None:
        self._table = table
        self._matching = table.bits_of(matching)
        self._diverged = table.bits_of(diverged)
        self._lines = [line for file in table.files for line in _lines_of(file)]
        changed = [line for line in self._lines if line.is_changed and line.spectra[0]]
        counts = Counter(word for line in changed for word in line.words)
        self._rarity = {word: math.log(1 + len(changed) / count) for word, count in counts.items()}

    def suspects(self, cause: Cause, stderr: Mapping[Role, str]) -> list[Suspect]:
        """Return the likeliest lines. `stderr` is of the cause's example."""
        failing = self._table.bits_of(set(cause.scenarios))
        stack = self._stack(stderr)
        lines = [line for line in self._lines if line.spectra[0] & failing or line.place in stack]
        words = _words_of(cause)
        ochiai = cache(lambda ran: self._ochiai(ran, failing))
        overlaps = [sum(self._rarity[word] for word in line.words & words) for line in lines]
        most_overlap = max(overlaps, default=0) or 1

        scored = []
        for line, overlap in zip(lines, overlaps, strict=True):
            depth = stack.get(line.place)
            tier = line.is_changed + (depth is not None)
            # A line that is not changed, and ran wherever anything did, says nothing.
            if not tier and all(each & self._matching == self._matching for each in line.spectra):
                continue
            score = max(map(ochiai, line.spectra)) + _WORDS_WEIGHT * overlap / most_overlap
            if line.is_changed and line.function in (0, line.number):
                score *= _DECLARATION_WEIGHT
            # A condition ties with its body, which is the likelier of the two.
            tie_break = -ochiai(line.spectra[0]), line.file.side is Role.REFERENCE
            scored.append(((-tier, depth or 0, -score, tie_break), line))
        scored.sort(key=lambda each: each[0])

        ranked = _with_candidate_first(list(islice(_distinct(line for _, line in scored), _KEPT)))
        return [Suspect(side=each.file.side, file=each.file.file, line=each.number) for each in ranked]

    def _ochiai(self, ran: int, failing: int) -> float:
        """Return how nearly a line ran in just the failing scenarios, from 0 to 1."""
        in_failing = (ran & failing).bit_count()
        in_others = (ran & self._diverged & ~failing).bit_count()
        in_all = in_failing + (ran & self._matching).bit_count() + _OTHER_CAUSE_WEIGHT * in_others
        return in_failing / math.sqrt(failing.bit_count() * in_all) if in_failing else 0

    def _stack(self, stderr: Mapping[Role, str]) -> dict[tuple[Role, str, int], int]:
        """Return the depth of each statement in a stack that only one side printed, from the innermost."""
        frames = {side: _frames(text) for side, text in stderr.items()}
        if all(frames.get(side) for side in Role):
            return {}
        stack: dict[tuple[Role, str, int], int] = {}
        for file in self._table.files:
            ending = "/" + file.file.removeprefix("site-packages/").removeprefix("node_modules/")
            for depth, (path, number) in enumerate(frames.get(file.side, [])):
                if f"/{path}".endswith(ending):
                    starts = (start for start, end in file.ends.items() if start <= number <= end)
                    start = number if number in file.ran else max(starts, default=number)
                    stack.setdefault((file.side, file.file, start), depth)
        return stack


def _lines_of(file: FileLines) -> Iterator[_Line]:
    """Yield the lines that ran or have changed. A stack may name one that never ran, for a syntax error."""
    for number, scenarios in file.ran.items():
        if scenarios or number in file.changed:
            change = file.changed.get(number)
            yield _Line(
                file,
                number,
                spectra=(scenarios, *file.branches.get(number, ())),
                is_changed=change is not None,
                function=change.function if change else 0,
                words=frozenset(change.words if change else ()),
            )


def _distinct(lines: Iterable[_Line]) -> Iterator[_Line]:
    """Yield one changed line of each function, and of a file's other lines one for each set of scenarios."""
    functions = set()
    sets = set()
    for line in lines:
        file = line.file.side, line.file.file
        function = file, line.function or -line.number
        scenarios = file, line.spectra[0]
        is_new = function not in functions if line.is_changed else scenarios not in sets
        if is_new:
            yield line
        functions.add(function)
        sets.add(scenarios)


def _with_candidate_first(lines: list[_Line]) -> list[_Line]:
    """Put the candidate's side of an edit, which is the one to fix, in the place of the reference's.

    The reference's line is left out if it says much the same.
    """
    ranked = list(lines)
    for old in lines:
        if old.file.side is not Role.REFERENCE:
            continue
        index = ranked.index(old)
        alike = [new for new in ranked if new.file.side is Role.CANDIDATE and _ran_alike(old, new)]
        reworded = next((new for new in alike if _share_most_words(old, new)), None)
        if reworded:
            first, second = sorted([index, ranked.index(reworded)])
            ranked[first] = reworded
            del ranked[second]
        elif any(new in alike for new in ranked[index + 1 : index + 2]):
            ranked.insert(index + 1, ranked.pop(index))
    return ranked


def _share_most_words(one: _Line, other: _Line) -> bool:
    return 2 * len(one.words & other.words) > len(one.words | other.words)


def _ran_alike(one: _Line, other: _Line) -> bool:
    return (one.file.file, one.spectra, one.is_changed) == (other.file.file, other.spectra, other.is_changed)


def _frames(stderr: str) -> list[tuple[str, int]]:
    """Return the path and the line of each frame in the text, from the innermost."""
    found = _PYTHON_FRAME.findall(stderr)[::-1] + _NODE_FRAME.findall(stderr)
    return [(path, int(line)) for path, line in found]


def _words_of(cause: Cause) -> set[int]:
    finding = cause.example.finding
    values = [jsontext.dumps(each)[:_VALUE_CHARACTERS] for each in (finding.reference, finding.candidate)]
    return checksums([cause.words, finding.path, finding.summary, *values])
