"""From what the tracers saw to the scenarios in which each statement ran.

A set of scenarios is a number, with one bit for each.
"""

import math
import sys
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

from parity.coverage.outline import Outline, Statement
from parity.coverage.source_maps import Place, utf16_length
from parity.run.process.tracers.hits import CompiledSource, NodeScript, PythonFile

Scenarios = int
_Steps = tuple[Sequence[float], Sequence[float]]

_JUMPS = ("return_statement", "raise_statement", "break_statement", "continue_statement")


@dataclass
class Spectra:
    """The scenarios in which each statement of a file ran, and in which each condition was false."""

    ran: dict[Statement, Scenarios] = field(default_factory=lambda: defaultdict(int))
    was_false: dict[Statement, Scenarios] = field(default_factory=lambda: defaultdict(int))


@dataclass
class FileCounts:
    """What all runs of one side showed of one file that they loaded."""

    loaded: Scenarios = 0
    # From Python's tracer, and for `lines` also from LCOV.
    lines: dict[int, Scenarios] = field(default_factory=lambda: defaultdict(int))
    entered: dict[int, Scenarios] = field(default_factory=lambda: defaultdict(int))
    arcs: dict[tuple[int, int], Scenarios] = field(default_factory=lambda: defaultdict(int))
    is_from_lcov: bool = False
    # From Node's, by its ranges and throws. Many runs give the same, which are kept once.
    ranges: dict[tuple[bytes, tuple[int, ...]], Scenarios] = field(default_factory=lambda: defaultdict(int))
    compiled: CompiledSource | None = None

    def add_python(self, file: PythonFile, scenario: Scenarios) -> None:
        self.loaded |= scenario
        for line in file.lines:
            self.lines[line] |= scenario
        for line in file.entered:
            self.entered[line] |= scenario
        for arc in file.arcs:
            self.arcs[arc] |= scenario

    def add_lcov(self, lines: dict[int, bool], scenario: Scenarios) -> None:
        self.loaded |= scenario
        self.is_from_lcov = True
        for line, has_run in lines.items():
            self.lines[line] |= scenario if has_run else 0

    def add_node(self, script: NodeScript, scenario: Scenarios) -> None:
        self.loaded |= scenario
        self.ranges[array("d", script.ranges).tobytes(), tuple(script.throws)] |= scenario
        self.compiled = self.compiled or script.compiled

    def count_lcov(self, outline: Outline, spectra: Spectra) -> None:
        for statement in outline.statements:
            spectra.ran[statement] = self.lines[statement.line]

    def count_python(self, outline: Outline, spectra: Spectra, *, is_in_package: bool) -> None:
        """With `is_in_package`, the file's import was not traced. What it does in any case counts as run."""
        for statement in outline.statements:
            if is_in_package and not _is_in_body(statement):
                if _is_unconditional(statement):
                    spectra.ran[statement] = self.loaded
                continue
            scenarios = 0
            for line in range(statement.line, statement.end[0] + 1):
                scenarios |= self.lines.get(line, 0)
            # A body may share its line with the header, which runs when the function is only defined.
            if statement.function and _is_in_body(statement):
                scenarios &= self.entered.get(_body_of(statement).entry_line, 0)
            spectra.ran[statement] = scenarios & self._not_skipped(statement)
        for statement in reversed(spectra.ran):
            # Python 3.9 has no event for some headers, such as `while True:`.
            if statement.parent in spectra.ran and not statement.is_function:
                spectra.ran[statement.parent] |= spectra.ran[statement]
        self._count_false_conditions(outline, spectra)

    def _not_skipped(self, statement: Statement) -> Scenarios:
        """For a body on the line of its condition, return where it shows to have run, by jumping away."""
        condition = statement.parent
        if not (condition and condition.is_conditional and statement.line == condition.end[0]):
            return self.loaded
        last = [each for each in condition.children if each.line == statement.line][-1]
        if last.kind not in _JUMPS:
            return 0
        block_end = condition.parent.last_line if condition.parent else 0
        has_follower = block_end > statement.line
        went_on = 0
        jumped = 0
        for (start, end), scenarios in self.arcs.items():
            if start == statement.line:
                went_on |= scenarios
                jumped |= scenarios if has_follower and not start <= end <= block_end else 0
        # An exception leaves no arc.
        return jumped | (self.loaded & ~went_on if last.kind == "raise_statement" else 0)

    def _count_false_conditions(self, outline: Outline, spectra: Spectra) -> None:
        exits = defaultdict(list)
        for (start, end), scenarios in self.arcs.items():
            exits[start].append((end, scenarios))
        for statement in outline.statements:
            if not statement.is_conditional or not statement.children:
                continue
            body_end = max([each.last_line for each in statement.children if not each.slot], default=0)
            for line in range(statement.line, statement.end[0] + 1):
                for end, scenarios in exits[line]:
                    if not statement.line <= end <= max(body_end, statement.end[0]):
                        spectra.was_false[statement] |= scenarios

    @cached_property
    def _node_runs(self) -> list[tuple[_Steps, tuple[int, ...], Scenarios]]:
        """Worked out once, since a bundle has many sources. Ask only when all runs have been added."""
        return [
            (count_steps(packed), throws, scenarios) for (packed, throws), scenarios in self.ranges.items()
        ]

    def count_node(self, offsets: dict[Statement, int], spectra: Spectra) -> None:
        """`offsets` say where in the script each statement's code starts."""
        statements = sorted(offsets, key=offsets.__getitem__)
        starts = sorted(offsets.values())
        indexes = {statement: index for index, statement in enumerate(statements)}
        conditions = []
        for statement in statements:
            body = [each for each in statement.children if each in indexes and not each.is_function]
            if statement.is_conditional and body and not body[0].slot:
                conditions.append((statement, indexes[statement], indexes[body[0]]))
        ran = [0] * len(statements)
        for (steps, step_counts), throws, scenarios in self._node_runs:
            counts = [step_counts[bisect_right(steps, start) - 1] for start in starts]
            cut_short = Counter(bisect_right(starts, offset) - 1 for offset in throws)
            for index in sorted(cut_short.keys() - {-1}):
                completed = max(0, counts[index] - cut_short[index])
                for later in _later_in_block(statements, index):
                    counts[later] = min(counts[later], completed)
            ran = [before | scenarios if count else before for before, count in zip(ran, counts, strict=True)]
            for statement, own_index, body_index in conditions:
                if counts[own_index] > counts[body_index]:
                    spectra.was_false[statement] |= scenarios
        for statement, scenarios in zip(statements, ran, strict=True):
            spectra.ran[statement] |= scenarios


def _later_in_block(statements: list[Statement], index: int) -> Iterator[int]:
    """Yield the index of each statement that follows one in its block."""
    block = statements[index].parent, statements[index].slot
    for later in range(index + 1, len(statements)):
        if (statements[later].parent, statements[later].slot) == block and not statements[later].is_function:
            yield later


def count_steps(packed_ranges: bytes) -> _Steps:
    """Return the offsets at which V8's count changes, in order, and the count from each on."""
    flat = array("d", packed_ranges)
    ranges = zip(flat[::3], flat[1::3], flat[2::3], strict=False)
    offsets = array("d", [0])
    counts = array("d", [0])
    # The end and the count of each range that is open, from the outermost.
    enclosing = [(math.inf, 0.0)]
    for start, end, count in [*sorted(ranges, key=lambda each: (each[0], -each[1])), (sys.maxsize, 0, 0)]:
        while enclosing[-1][0] <= start:
            offsets.append(max(enclosing.pop()[0], offsets[-1]))
            counts.append(enclosing[-1][1])
        enclosing.append((end, count))
        offsets.append(start)
        counts.append(count)
    return offsets, counts


def own_offsets(outline: Outline, shift: int) -> dict[Statement, int]:
    """Return the offset of each statement in a script that Node runs as it is written."""
    starts = list(accumulate((utf16_length(line) + 1 for line in outline.lines), initial=shift))
    return {
        each: starts[each.line - 1] + _column(outline, each.line, each.column) for each in outline.statements
    }


def mapped_offsets(outline: Outline, places: Sequence[Place]) -> dict[Statement, int]:
    """Return the offset of each statement that left code in the script. Types, for example, leave none."""
    offsets = {}
    for statement in outline.statements:
        index = bisect_left(places, (statement.line, _column(outline, statement.line, statement.column), 0))
        end_line, end_column = statement.end
        if index < len(places) and places[index][:2] < (end_line, _column(outline, end_line, end_column)):
            offsets[statement] = places[index][2]
    return offsets


def entered(function: Statement, spectra: Spectra) -> Scenarios:
    """Return the scenarios in which a function was called, and not merely defined."""
    body = [each for each in function.children if each in spectra.ran and not each.is_function]
    if not body:
        return spectra.ran.get(function, 0)
    scenarios = 0
    for statement in body:
        scenarios |= spectra.ran[statement]
    return scenarios


def _column(outline: Outline, line: int, byte_column: int) -> int:
    return utf16_length(outline.lines[line - 1][:byte_column])


def _ancestors(statement: Statement) -> Iterator[Statement]:
    parent = statement.parent
    while parent:
        yield parent
        parent = parent.parent


def _is_in_body(statement: Statement) -> bool:
    """Return whether a statement runs by a call. A function's header and decorators run where it stands."""
    return any(each.is_function for each in _ancestors(statement))


def _body_of(statement: Statement) -> Statement:
    return next(each for each in _ancestors(statement) if each.is_function)


def _is_unconditional(statement: Statement) -> bool:
    return all(each.kind == "class_definition" for each in _ancestors(statement))
