"""Reads sessions from log files of any known format, and keeps account of what could not be read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.storage import display_path
from parity.importers.formats import IMPORTERS
from parity.importers.formats.base import Importer
from parity.importers.log_records import Record, binary_records, is_binary, text_records
from parity.importers.session import LoggedSession
from parity.importers.span_sessions import SpanStore
from parity.importers.spans import LoggedSpan

_LOG_SUFFIXES = (".json", ".jsonl", ".ndjson", ".pb", ".binpb")
# Importers do not validate their documents, so one of the wrong shape may raise any of these.
_WRONG_SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError, ArithmeticError, RecursionError)


@dataclass
class SkippedRanges:
    """The parts of one file that were skipped because of one problem."""

    # "line" or "byte".
    unit: str
    # The first and the last line or byte of each range.
    spans: list[tuple[int, int]] = field(default_factory=list)

    def add(self, record: Record) -> None:
        """Add the record's range, merged with the previous range if the two touch."""
        if self.spans:
            first, last = self.spans[-1]
            if first <= record.first <= last + 1:
                self.spans[-1] = (first, max(last, record.last))
                return
        self.spans.append((record.first, record.last))


class LogReader:
    def __init__(self) -> None:
        self.files = 0
        # The number of files in each format, by the format's name.
        self.formats: Counter[str] = Counter()
        # What was skipped, by file and then by problem.
        self.unread: defaultdict[str, dict[str, SkippedRanges]] = defaultdict(dict)
        self.spans = SpanStore()

    def sessions(self, paths: Sequence[Path]) -> Iterator[LoggedSession]:
        """Yield the sessions in the given files and folders. Those that are made of spans come last."""
        for file in _log_files(paths):
            try:
                for session in self._read_with_companions(file):
                    if session.turns:
                        yield session
            except OSError as error:
                self.unread[display_path(file)][str(error.strerror)] = SkippedRanges("line", [(1, 1)])
        yield from self.spans.sessions()

    def _read_with_companions(self, path: Path) -> Iterator[LoggedSession]:
        importers = [importer_class(path) for importer_class in IMPORTERS]
        used: set[Importer] = set()
        yield from self._read_file(path, importers, used)
        for importer in importers:
            for companion in importer.companion_files():
                yield from self._read_file(companion, [importer], used)
            for session in importer.finish():
                session.source = path.name
                yield session
        self.files += 1
        self.formats.update(importer.name for importer in importers if importer in used)

    def _read_file(
        self, path: Path, importers: list[Importer], used: set[Importer]
    ) -> Iterator[LoggedSession]:
        """Give each document to the first importer that accepts it, and add that importer to `used`."""
        with path.open("rb") as file:
            if is_binary(file):
                unit = "byte"
                records = binary_records(file)
            else:
                unit = "line"
                records = text_records(file)

            def skip(record: Record, problem: str) -> None:
                self.unread[display_path(path)].setdefault(problem, SkippedRanges(unit)).add(record)

            # A bookkeeping line may come before the first line that shows which program wrote the file.
            # So documents that no importer accepts are judged at the end.
            unaccepted: list[Record] = []
            for record in records:
                if record.problem:
                    skip(record, record.problem)
                    continue
                importer = _importer_for(record.document, importers)
                if importer is None:
                    unaccepted.append(_with_type_only(record))
                    continue
                used.add(importer)
                source = f"{path.name}, {unit} {record.first:,}"
                try:
                    yield from self._store_spans(importer.read(record.document), source)
                except ParityError as error:
                    first_line = str(error).splitlines()[0]
                    skip(record, first_line.removeprefix(f"{display_path(path)}: ").rstrip("."))
                except _WRONG_SHAPE_ERRORS:
                    skip(record, f"not as {importer.name} writes it")

            for record in unaccepted:
                if not any(importer.is_bookkeeping(record.document) for importer in importers):
                    skip(record, "in no format that parity knows")

    def _store_spans(
        self, sessions_and_spans: Iterable[LoggedSession | LoggedSpan], source: str
    ) -> Iterator[LoggedSession]:
        """Keep the spans for later, and yield the sessions. Both are labelled with `source`."""
        for item in sessions_and_spans:
            item.source = source
            if isinstance(item, LoggedSpan):
                self.spans.add(item)
            else:
                yield item


def _importer_for(document: Json, importers: list[Importer]) -> Importer | None:
    for importer in importers:
        if importer.accepts(document):
            return importer
    return None


def _with_type_only(record: Record) -> Record:
    """Return a record whose document has only its "type", so that many fit in memory."""
    if not isinstance(record.document, dict):
        return Record(record.first, record.last)
    return Record(record.first, record.last, {"type": record.document.get("type")})


def _log_files(paths: Sequence[Path]) -> list[Path]:
    """Return each given file and each log file below a given folder, without duplicates."""
    files: list[Path] = []
    for path in paths:
        if path.is_dir():
            files += sorted(file for file in path.rglob("[!.]*") if _is_log_file(file))
        else:
            files.append(path)
    return list(dict.fromkeys(files))


def _is_log_file(path: Path) -> bool:
    return path.suffix.lower() in _LOG_SUFFIXES and path.is_file()
