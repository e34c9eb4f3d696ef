"""The rows and keys that changed in an agent's databases, and in the SQLite files of its workspace."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from parity.base import Json, jsontext
from parity.base.align import align
from parity.compare.facets.shared import Finding, FindingPath, Findings, Listed, Role, TracePair
from parity.compare.facets.shared.facet import FieldsFacet, Place
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.paths import Quoted, key_of
from parity.scenario.probe import UNREADABLE
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered

_MAX_LISTED = 50


class DatabasesFacet(FieldsFacet):
    def compare(self, pair: TracePair) -> None:
        ours, theirs = (trace.databases or {} for trace in pair.traces)
        # A file that only one side has is a finding on files.
        for name in sorted(ours.keys() & theirs.keys()):
            path, a, b = self.path.below(name), ours[name], theirs[name]
            if not (_has_tables(a) and _has_tables(b)):
                pair.findings.compare(self.name, path, a, b)
                continue
            for table in sorted(a.keys() | b.keys()):
                self._compare_table(path.below(table), a.get(table, []), b.get(table, []), pair.findings)

    def unread(self, trace: Trace) -> Iterator[str]:
        for name, changes in (trace.databases or {}).items():
            if changes == UNREADABLE:
                yield f'the database "{name}" is unreadable or too large on both sides'

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """The key is the table, the row's own key, and the column."""
        _, database, *below = finding.path.parts
        if len(below) < 2 or not isinstance(below[1], int):
            return Place(service=str(database), key=key_of(below))
        table, index, *column = below
        if finding.kind != "changed" and not column:
            # The value is the whole row, and the context says what was done to it.
            return Place(service=str(database), key=key_of([table, finding.context]))
        row = value_at(traces[0].databases, (database, table, index))
        row_key = []
        if isinstance(row, dict) and row.get("key") is not None:
            row_key = [Quoted(jsontext.canonical(row["key"]))]
        return Place(service=str(database), key=key_of([table, *row_key, *column]))

    def shown(self, finding: Finding) -> tuple[Json, Json]:
        is_lone = finding.kind != "changed" and isinstance(finding.path.parts[-1], int)
        ours, theirs = (
            value["row"] if is_lone and isinstance(value, dict) and value.keys() == {"row"} else value
            for value in (finding.reference, finding.candidate)
        )
        return ours, theirs

    def listed(self, trace: Trace) -> Iterator[Listed]:
        for name, tables in (trace.databases or {}).items():
            for table, changes in tables.items() if _has_tables(tables) else ():
                text = "\n".join(map(jsontext.dumps, changes[:_MAX_LISTED]))
                yield Listed(f"{name}: {table}", text, self.path.below(name, table))

    def _compare_table(
        self, path: FindingPath, ours: list[Json], theirs: list[Json], findings: Findings
    ) -> None:
        def keys(*names: str) -> tuple[list[str], list[str]]:
            a, b = (
                [unnumbered(jsontext.canonical([*map(row.get, names)])) for row in side]
                for side in (ours, theirs)
            )
            return a, b

        pairs = align(keys("change", "key", "row"), keys("change", "key"), keys("change"))
        for (is_extra, is_missing), group in groupby(pairs, key=lambda p: (p[0] is None, p[1] is None)):
            if not (is_extra or is_missing):
                for i, j in group:
                    assert i is not None and j is not None
                    summary = f"in a row that both {ours[i]['change']}"
                    findings.compare(self.name, path.below(i), ours[i], theirs[j], summary)
                continue
            side, rows = (Role.CANDIDATE, theirs) if is_extra else (Role.REFERENCE, ours)
            indexes = [index for each in group for index in each if index is not None]
            for change, run in groupby(indexes, key=lambda index: str(rows[index]["change"])):
                lone = [*run]
                values = [{key: value for key, value in rows[at].items() if key != "change"} for at in lone]
                summary = (
                    f"only the {side} {change} {f'these {len(lone):,} rows' if lone[1:] else 'this row'}"
                )
                findings.add_lone(
                    self.name, path.below(lone[0]), side, values if lone[1:] else values[0], summary, change
                )


def _has_tables(database: Json) -> bool:
    """A trace from elsewhere may hold anything."""
    return isinstance(database, dict) and all(
        isinstance(rows, list) and all(isinstance(row, dict) and "change" in row for row in rows)
        for rows in database.values()
    )


def compared_by_rows(pair: TracePair, facet: str) -> set[str]:
    """The files whose bytes need not be compared, with those that SQLite keeps beside them."""
    ours, theirs = (trace.databases or {} for trace in pair.traces)
    levels = pair.findings.levels
    if levels["databases"] not in ("fail", levels[facet]):
        return set()
    files = (name[2:] for name in ours.keys() & theirs.keys() if name.startswith("./"))
    return {name + suffix for name in files for suffix in ("", "-wal", "-shm", "-journal")}
