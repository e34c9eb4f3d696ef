"""The change as the page shows it: file by file, with the lines that did not run and the suspects."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import groupby

from parity.compare.causes import Cause
from parity.compare.facets.shared import Role
from parity.coverage.summary import Block, Share
from parity.coverage.table import FileLines, LineTable
from parity.report.coverage import SHOWN_SUSPECTS, agent_of
from parity.suite.results import Results

_MOST_RANGES = 60


@dataclass(frozen=True)
class ChangedFile:
    name: str
    agent: str
    is_own: bool
    share: Share
    # Changed lines in a row, such as `12-15`, and whether they ran.
    ranges: list[tuple[str, bool]]
    more_ranges: int
    not_run: list[Block]
    suspects: list[tuple[int, Cause]]


def changed_files(results: Results, causes: list[Cause], table: LineTable | None) -> list[ChangedFile]:
    """Return the agents' own files first, and then those with a suspect."""
    changed = results.coverage.changed_lines if results.coverage else None
    if table is None or changed is None:
        return []
    suspects = defaultdict[tuple[Role, str], list[tuple[int, Cause]]](list)
    for cause in causes:
        for each in results.suspects.get(cause.id, [])[:SHOWN_SUSPECTS]:
            suspects[each.side, each.file].append((each.line, cause))
    files = []
    for file in (each for each in table.only(results.compared).files if each.changed):
        place = file.side, file.file
        ranges = _ranges(file)
        files.append(
            ChangedFile(
                name=file.file,
                agent=agent_of(file.side, results),
                is_own=file.is_own,
                share=Share.of(file.ran[line] for line in file.changed),
                ranges=ranges[:_MOST_RANGES],
                more_ranges=len(ranges[_MOST_RANGES:]),
                not_run=[block for block in changed.not_run if (block.side, block.file) == place],
                suspects=sorted(suspects[place], key=lambda each: each[0]),
            )
        )
    return sorted(files, key=lambda file: (not file.is_own, not file.suspects, file.name))


def _ranges(file: FileLines) -> list[tuple[str, bool]]:
    ranges = []
    for (is_changed, ran), group in groupby(
        file.ran, lambda line: (line in file.changed, bool(file.ran[line]))
    ):
        lines = list(group)
        # A dependency's table has only its changed lines, so two that follow there may lie far apart.
        runs = [lines] if file.is_own else [[line] for line in lines]
        if is_changed:
            ranges += [(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]), ran) for run in runs]
    return ranges
