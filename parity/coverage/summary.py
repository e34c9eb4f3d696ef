"""What results say of coverage, and whether it is enough."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Self

from pydantic import Field

from parity.base.printable_text import counted
from parity.base.validation import StrictModel
from parity.compare.facets.shared import Role
from parity.coverage.table import FileLines, LineTable

# `parity coverage` lists all of them.
MAX_BLOCKS_IN_RESULTS = 200


class Share(StrictModel):
    ran: int = 0
    total: int = 0

    @classmethod
    def of(cls, scenario_sets: Iterable[int]) -> Self:
        sets = list(scenario_sets)
        return cls(ran=sum(map(bool, sets)), total=len(sets))

    def __str__(self) -> str:
        return f"{self.ran:,} of {self.total:,}"

    @property
    def percent(self) -> str:
        # Rounded down, so that a share which falls short never reads as enough.
        return f"{100 * self.ran // self.total}%" if self.total else "-"


class Block(StrictModel):
    """Changed lines in a row that did not run."""

    side: Role
    file: str
    # The first and the last.
    lines: list[int] = Field(min_length=2, max_length=2)
    guard: str | None
    is_own: bool = True
    # The scenario that ran the closest line above them in their function, if any got into that.
    nearest: str | None = None

    @property
    def place(self) -> str:
        first, last = self.lines
        return f"{self.file}:{first}" + (f"-{last}" if last > first else "")


class ChangedLines(Share):
    # The three parts of the whole, and of the first part those lines that are in a function.
    own: Share = Share()
    own_in_functions: Share = Share()
    dependencies: dict[str, Share] = {}
    # Each changed condition has two.
    branches: Share = Share()
    not_run: list[Block] = []
    more_not_run: int = 0


class ReferenceLines(Share):
    files: dict[str, Share] = {}
    # What the scenarios of each milestone ran by themselves.
    milestones: dict[str, Share] = {}


class Tools(StrictModel):
    called: list[str] = []
    never_called: list[str] = []


class Agents(StrictModel):
    """The agents on the map of the reference."""

    reached: list[str] = []
    never_reached: list[str] = []
    # Whether the app may have more, since exploring it ended at a limit.
    is_partial: bool = False


class Coverage(StrictModel):
    tools: Tools = Tools()
    # None where no scenario needed the map.
    agents: Agents | None = None
    changed_lines: ChangedLines | None = None
    reference_lines: ReferenceLines | None = None
    # By the key of each of those two that is null, the reason.
    not_measured: dict[str, str] = {}
    is_port: bool = False
    left_out: list[str] = []
    # The gate's setting.
    min_coverage: float | None = None

    @property
    def gap(self) -> str | None:
        """Why too little ran for parity to hold, if that is so."""
        if self.min_coverage is None:
            return self._why_change_is_untested()
        if not self.min_coverage:
            return None
        demand = f"the gate's min_coverage asks for {self.min_coverage:.10g}"
        share = self.reference_lines if self.is_port else self.changed_lines
        if share is None:
            reason = self.not_measured["reference_lines" if self.is_port else "changed_lines"]
            return f"{demand}, and the lines were not measured: {reason}"
        if share.total and share.ran / share.total < self.min_coverage:
            lines = "lines of the reference" if self.is_port else "changed lines"
            return f"{share} {lines} ran ({share.percent}), and {demand}"
        return None

    def _why_change_is_untested(self) -> str | None:
        changed = self.changed_lines
        if changed is None:
            return None
        # An import or a constant beside a changed function runs in any case, and shows nothing of it.
        share = changed.own_in_functions if changed.own_in_functions.total else changed.own
        if share.ran or not share.total:
            return None
        what = "the change to functions" if changed.own.ran else "the change"
        return (
            f"none of {what} ran: {counted(share.total, 'line')} of the agent's own code."
            " Add a scenario that reaches it, or set min_coverage = 0 under [gate]"
        )


def summarize(
    table: LineTable,
    tools: Tools,
    names: Sequence[str],
    milestones: Mapping[str, Sequence[str]],
    most_blocks: int | None = MAX_BLOCKS_IN_RESULTS,
) -> Coverage:
    """Return the coverage. `names` are the two agents', and `milestones` give each one's scenarios."""
    reasons = {
        role: f"{name}: {table.untraced[role]}"
        for role, name in zip(Role, names, strict=True)
        if role in table.untraced
    }
    not_measured = {}
    if not table.shares_code:
        not_measured["changed_lines"] = "; ".join(reasons.values()) or "the two agents share no code"
        if len(reasons) == 2 and len(set(table.untraced.values())) == 1:
            not_measured["changed_lines"] = f"for each agent, {table.untraced[Role.REFERENCE]}"
    if Role.REFERENCE in reasons:
        not_measured["reference_lines"] = reasons[Role.REFERENCE]
    return Coverage(
        tools=tools,
        changed_lines=_changed_lines(table, most_blocks) if table.shares_code else None,
        reference_lines=None if Role.REFERENCE in reasons else _reference_lines(table, milestones),
        not_measured=not_measured,
        is_port=table.is_port,
        left_out=table.left_out,
    )


def _changed_lines(table: LineTable, most_blocks: int | None) -> ChangedLines:
    files = [file for file in table.files if file.changed]
    files.sort(key=lambda file: (not file.is_own, file.side is Role.REFERENCE, file.file))
    own = [file for file in files if file.is_own]
    packages: dict[str, list[FileLines]] = {}
    for file in files:
        if not file.is_own:
            packages.setdefault(file.package, []).append(file)
    blocks = [block for file in files for block in _blocks(file, table.scenarios)]
    whole = _changed_share(files)
    return ChangedLines(
        ran=whole.ran,
        total=whole.total,
        own=_changed_share(own),
        own_in_functions=Share.of(
            file.ran[line] for file in own for line, facts in file.changed.items() if facts.function
        ),
        dependencies={name: _changed_share(packages[name]) for name in sorted(packages)},
        branches=Share.of(
            scenarios
            for file in files
            for line, outcomes in file.branches.items()
            if line in file.changed
            for scenarios in outcomes
        ),
        not_run=blocks[:most_blocks],
        more_not_run=len(blocks) - len(blocks[:most_blocks]),
    )


def _changed_share(files: Iterable[FileLines]) -> Share:
    return Share.of(file.ran[line] for file in files for line in file.changed)


def _blocks(file: FileLines, names: Sequence[str]) -> Iterator[Block]:
    """Yield the changed lines that did not run, with those behind one guard together."""
    runs: list[list[int]] = []
    is_open = False
    for line, scenarios in file.ran.items():
        if scenarios:
            is_open = False
        elif line in file.changed:
            if is_open and file.changed[line].guard == file.changed[runs[-1][0]].guard:
                runs[-1].append(line)
            else:
                runs.append([line])
            is_open = True
    for lines in runs:
        guard = file.changed[lines[0]].guard
        yield Block(
            side=file.side,
            file=file.file,
            lines=[lines[0], lines[-1]],
            guard=guard,
            is_own=file.is_own,
            nearest=_nearest(file, lines[0], names),
        )


def _nearest(file: FileLines, line: int, names: Sequence[str]) -> str | None:
    # A function's first line runs wherever it is defined.
    above = range(line - 1, file.changed[line].function or line, -1)
    scenarios = next(filter(None, map(file.ran.get, above)), 0)
    return names[scenarios.bit_length() - 1] if scenarios else None


def _reference_lines(table: LineTable, milestones: Mapping[str, Sequence[str]]) -> ReferenceLines:
    files = [file for file in table.files if file.is_own and file.side is Role.REFERENCE]
    sets = [scenarios for file in files for scenarios in file.ran.values()]
    by_milestone = {}
    for milestone, scenarios in milestones.items():
        bits = table.bits_of(set(scenarios))
        by_milestone[milestone] = Share.of(each & bits for each in sets)
    whole = Share.of(sets)
    return ReferenceLines(
        ran=whole.ran,
        total=whole.total,
        files={file.file: Share.of(file.ran.values()) for file in files},
        milestones=by_milestone,
    )
