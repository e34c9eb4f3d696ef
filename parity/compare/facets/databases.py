"""The rows and keys that changed in an agent's databases, and in the SQLite files of its workspace."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from parity.base import Json, jsontext
from parity.base.align import align
from parity.compare.facets.shared import Finding, FindingPath, Findings, ReportRow, Role, TracePair
from parity.compare.facets.shared.facet import FieldsFacet, Place
from parity.compare.facets.shared.fields import value_at
from parity.compare.facets.shared.pairing import matched, pair_runs
from parity.compare.facets.shared.paths import Quoted, key_of
from parity.compare.facets.shared.readings import Entry, compare_readings
from parity.scenario.probe import UNREADABLE
from parity.trace.model import Trace
from parity.trace.placeholders import unnumbered

_MAX_LISTED = 50
_REDIS_TABLE = re.compile(r"keys|\(database \d+\)")
# In these a row's name tells which it is.
_NAMED_TABLE = re.compile(r"keys|\(database \d+\)|\(schema\)|\(objects\)|\(sequences\)")
# The fields that make two changes the same row, from strict to loose.
_PAIRING_FIELDS = (("change", "key", "row"), ("change", "key"), ("change",))


class DatabasesFacet(FieldsFacet):
    def compare(self, pair: TracePair) -> None:
        reference = pair.reference.databases or {}
        candidate = pair.candidate.databases or {}
        # A file that only one side has is a finding on files.
        for name in sorted(reference.keys() & candidate.keys()):
            path = self.path.below(name)
            ours = reference[name]
            theirs = candidate[name]
            if not (_has_tables(ours) and _has_tables(theirs)):
                pair.findings.compare(self.name, path, ours, theirs)
                continue
            start = len(pair.findings.found)
            for table in sorted(ours.keys() | theirs.keys()):
                our_rows = ours.get(table, [])
                their_rows = theirs.get(table, [])
                self._compare_table(path.below(table), our_rows, their_rows, pair)
            _mark_restated_sequences(pair.findings.found[start:], pair.findings)

    def unreadable_parts(self, trace: Trace) -> Iterator[str]:
        for name, changes in (trace.databases or {}).items():
            if changes == UNREADABLE:
                yield f'the database "{name}" is unreadable or too large on both sides'

    def place(self, finding: Finding, traces: Sequence[Trace]) -> Place:
        """Return the place, whose key is made of the table, the row's own key, and the column."""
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

    def display_values(self, finding: Finding) -> tuple[Json, Json]:
        if finding.kind != "changed" and isinstance(finding.path.parts[-1], int):
            return _unwrap_row(finding.reference), _unwrap_row(finding.candidate)
        return finding.reference, finding.candidate

    def report_rows(self, trace: Trace) -> Iterator[ReportRow]:
        for name, tables in (trace.databases or {}).items():
            if not _has_tables(tables):
                continue
            for table, changes in tables.items():
                text = "\n".join(map(jsontext.dumps, changes[:_MAX_LISTED]))
                yield ReportRow(f"{name}: {table}", text, self.path.below(name, table))

    def _compare_table(
        self, path: FindingPath, ours: list[Json], theirs: list[Json], pair: TracePair
    ) -> None:
        findings = pair.findings
        table = (self.name, *map(str, path.parts[1:]))
        stages = [(_row_keys(ours, fields), _row_keys(theirs, fields)) for fields in _PAIRING_FIELDS]
        if _NAMED_TABLE.fullmatch(table[-1]):
            stages.insert(1, (_row_names(ours), _row_names(theirs)))
        for run in pair_runs(align(*stages)):
            if run.only_in:
                rows = ours if run.only_in is Role.REFERENCE else theirs
                self._report_unpaired(path, rows, run.indexes, run.only_in, findings)
                continue
            for i, j in matched(run.pairs):
                summary = f"in a row that both {ours[i]['change']}"
                changes = ours[i], theirs[j]
                if _REDIS_TABLE.fullmatch(str(path.parts[-1])):
                    changes = _with_one_expiry(*changes)
                findings.compare(self.name, path.below(i), *changes, summary)
                entries = Entry((*table, i), ours[i]), Entry((*table, j), theirs[j])
                compare_readings(pair, self.name, path.below(i), *entries)

    def _report_unpaired(
        self, path: FindingPath, rows: list[Json], indexes: list[int], side: Role, findings: Findings
    ) -> None:
        """Add one finding for each run of rows that only `side` changed, and changed in the same way."""
        for change, group in groupby(indexes, key=lambda index: str(rows[index]["change"])):
            run = list(group)
            value: Json = [_without_change(rows[index]) for index in run]
            summary = f"only the {side} {change} these {len(run):,} rows"
            if len(run) == 1:
                value = value[0]
                summary = f"only the {side} {change} this row"
            findings.add_one_sided(self.name, path.below(run[0]), side, value, summary, change)


def _mark_restated_sequences(found: list[Finding], findings: Findings) -> None:
    """Treat a sequence that is at another value as a sign of the rows that only one side changed."""
    on_rows = [
        each for each in found if each.kind != "changed" and not str(each.path.parts[2]).startswith("(")
    ]
    if on_rows:
        findings.mark_restated(on_rows[0], [each for each in found if each.path.parts[2] == "(sequences)"])


def _with_one_expiry(ours: Json, theirs: Json) -> tuple[Json, Json]:
    """Return two changes of a Redis key with the one of its two measures of an expiry that tells most.

    `ttl_seconds` is what was asked for, which is not always known. `minutes_left` is what the run left of it.
    """
    rows = [ours.get("row"), theirs.get("row")]
    if not all(isinstance(row, dict) for row in rows):
        return ours, theirs
    seconds = [row.get("ttl_seconds") for row in rows]
    minutes = [row.get("minutes_left") for row in rows]
    if all(seconds):
        is_told_by_minutes = seconds[0] != seconds[1] and all(minutes) and minutes[0] != minutes[1]
    else:
        is_told_by_minutes = all("minutes_left" in row for row in rows)
    if not (is_told_by_minutes or all(seconds)):
        return ours, theirs
    left_out = "ttl_seconds" if is_told_by_minutes else "minutes_left"
    our_row, their_row = ({key: value for key, value in row.items() if key != left_out} for row in rows)
    return ours | {"row": our_row}, theirs | {"row": their_row}


def _row_keys(rows: list[Json], fields: Sequence[str]) -> list[str]:
    return [unnumbered(jsontext.canonical(list(map(row.get, fields)))) for row in rows]


def _row_names(rows: list[Json]) -> list[str]:
    names = [(row["change"], row.get("key"), value_at(row, ("row", "name"))) for row in rows]
    return [unnumbered(repr(each)) for each in names]


def _without_change(row: Json) -> Json:
    return {key: value for key, value in row.items() if key != "change"}


def _unwrap_row(value: Json) -> Json:
    if isinstance(value, dict) and value.keys() == {"row"}:
        return value["row"]
    return value


def _has_tables(database: Json) -> bool:
    """Return whether a value is tables of changed rows. A trace from another source may hold anything."""
    return isinstance(database, dict) and all(map(_is_table, database.values()))


def _is_table(rows: Json) -> bool:
    return isinstance(rows, list) and all(isinstance(row, dict) and "change" in row for row in rows)


def compared_by_rows(pair: TracePair, facet: str) -> set[str]:
    """Return the SQLite files whose bytes `facet` need not compare, and those that SQLite keeps beside."""
    levels = pair.findings.levels
    if levels["databases"] not in ("fail", levels[facet]):
        return set()
    ours = pair.reference.databases or {}
    theirs = pair.candidate.databases or {}
    files = set()
    for name in ours.keys() & theirs.keys():
        if name.startswith("./"):
            file = name.removeprefix("./")
            files |= {file, f"{file}-wal", f"{file}-shm", f"{file}-journal"}
    return files
