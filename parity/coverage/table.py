"""The line table: for each line that matters, the scenarios in which it ran.

Coverage and suspects are worked out from it alone, so it is all that `parity judge` and shards need.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache, cached_property
from typing import Annotated, Self

from pydantic import StringConstraints

from parity.base.validation import StrictModel
from parity.compare.facets.shared import Role

# By a set of scenarios, the lines that ran in just those. A set is a hexadecimal number, with a bit for each
# of the table's scenarios.
LinesByScenarios = dict[Annotated[str, StringConstraints(pattern="^[0-9a-f]+$")], list[int]]


class ChangedLine(StrictModel):
    # The first line of its function. Outside a function it is 0.
    function: int = 0
    # What must hold, or be called, for it to run.
    guard: str | None = None
    # Checksums of the words in it. Source text is not stored, since it may hold a secret.
    words: list[int] = []


class FileLines(StrictModel):
    side: Role
    file: str
    # From the project's folder, where the file or its original in the working tree lies there.
    path: str
    is_own: bool
    # The executable lines. Of a dependency, only the changed ones are here.
    lines: LinesByScenarios = {}
    # For each line with a condition, where that was true, and where it was false.
    true: LinesByScenarios = {}
    false: LinesByScenarios = {}
    changed: dict[int, ChangedLine] = {}
    # The last line of each statement that has several.
    ends: dict[int, int] = {}

    @cached_property
    def ran(self) -> dict[int, int]:
        """By line, in order, the scenarios in which it ran."""
        return unpack(self.lines)

    @cached_property
    def branches(self) -> dict[int, tuple[int, int]]:
        """By the line of a condition, the scenarios in which it was true, and those in which it was false."""
        false = unpack(self.false)
        return {line: (true, false[line]) for line, true in unpack(self.true).items()}

    @property
    def package(self) -> str:
        """The name of the dependency that the file is in."""
        _, name, *rest = self.file.split("/")
        return f"{name}/{rest[0]}" if name.startswith("@") else name.removesuffix(".py")


class LineTable(StrictModel):
    scenarios: list[str] = []
    files: list[FileLines] = []
    # By side, why none of its lines were traced.
    untraced: dict[Role, str] = {}
    # Whether the sides are two versions of one program, whose changed lines are known.
    shares_code: bool = False
    is_port: bool = False
    # Sentences on the files that could not be read line by line.
    left_out: list[str] = []

    def bits_of(self, scenarios: Collection[str]) -> int:
        return sum(1 << index for index, name in enumerate(self.scenarios) if name in scenarios)

    def only(self, scenarios: Collection[str]) -> Self:
        """Return the table in which nothing ran in any other scenario."""
        kept = self.bits_of(scenarios)
        return self if kept.bit_count() == len(self.scenarios) else self._mapped(lambda bits: bits & kept)

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        """Return one table for the runs of several commands, which are of the same code."""
        if len(tables) == 1:
            return tables[0]
        scenarios = list(dict.fromkeys(name for table in tables for name in table.scenarios))
        parts: dict[tuple[Role, str], list[FileLines]] = defaultdict(list)
        for table in tables:
            for file in table._renumbered(scenarios).files:
                parts[file.side, file.file].append(file)
        traced = {side for table in tables for side in Role if table.files and side not in table.untraced}
        untraced = {side: why for table in tables for side, why in table.untraced.items()}
        return cls(
            scenarios=scenarios,
            files=[_joined_file(parts[key]) for key in sorted(parts)],
            untraced={side: why for side, why in untraced.items() if side not in traced},
            shares_code=any(table.shares_code for table in tables),
            is_port=all(table.is_port for table in tables),
            left_out=sorted({sentence for table in tables for sentence in table.left_out}),
        )

    def _renumbered(self, scenarios: list[str]) -> Self:
        new_bits = {name: 1 << index for index, name in enumerate(scenarios)}
        bits = [new_bits[name] for name in self.scenarios]
        return self._mapped(cache(lambda old: sum(bit for index, bit in enumerate(bits) if old >> index & 1)))

    def _mapped(self, convert: Callable[[int], int]) -> Self:
        """Return the table with each set of scenarios converted."""

        def converted(packed: LinesByScenarios) -> LinesByScenarios:
            result: LinesByScenarios = defaultdict(list)
            for key, lines in packed.items():
                result[f"{convert(int(key, 16)):x}"] += lines
            return dict(result)

        files = []
        for file in self.files:
            changes = {key: converted(getattr(file, key)) for key in ("lines", "true", "false")}
            files.append(FileLines(**{key: getattr(file, key) for key in FileLines.model_fields} | changes))
        return self.model_copy(update={"files": files})


def pack(scenarios_by_line: Mapping[int, int]) -> LinesByScenarios:
    packed = defaultdict(list)
    for line, scenarios in sorted(scenarios_by_line.items()):
        packed[f"{scenarios:x}"].append(line)
    return dict(packed)


def unpack(*parts: LinesByScenarios) -> dict[int, int]:
    """Return by line, in order, the scenarios that any of the parts gives it."""
    scenarios_by_line: dict[int, int] = defaultdict(int)
    for packed in parts:
        for key, lines in packed.items():
            scenarios = int(key, 16)
            for line in lines:
                scenarios_by_line[line] |= scenarios
    return dict(sorted(scenarios_by_line.items()))


def _joined_file(parts: Iterable[FileLines]) -> FileLines:
    # The part that got furthest comes last, since its guards are those that still stand in the way.
    ordered = sorted(parts, key=lambda part: sum(map(bool, part.ran.values())))
    joined = {
        key: pack(unpack(*(getattr(part, key) for part in ordered))) for key in ("lines", "true", "false")
    }
    changed = {line: facts for part in ordered for line, facts in part.changed.items()}
    ends = {line: end for part in ordered for line, end in part.ends.items()}
    last = ordered[-1]
    return FileLines(
        side=last.side,
        file=last.file,
        path=last.path,
        is_own=last.is_own,
        changed=changed,
        ends=ends,
        **joined,
    )
