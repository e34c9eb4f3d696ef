"""Reading files of any known format, and keeping account of what could not be read."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import shown
from parity.importers.formats import IMPORTERS
from parity.importers.formats.base import Importer
from parity.importers.records import Record, binary_records, is_binary, text_records
from parity.importers.session import LoggedSession
from parity.importers.spans import LoggedSpan, SpanStore

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".pb", ".binpb")


@dataclass
class Unread:
    """The lines of one file that had one problem."""

    unit: str
    spans: list[tuple[int, int]] = field(default_factory=list)

    def add(self, record: Record) -> None:
        if self.spans and self.spans[-1][0] <= record.first <= self.spans[-1][1] + 1:
            self.spans[-1] = self.spans[-1][0], max(record.last, self.spans[-1][1])
        else:
            self.spans.append((record.first, record.last))


class LogReader:
    def __init__(self) -> None:
        self.files = 0
        # By name, how many files held each format.
        self.formats: Counter[str] = Counter()
        # By file and problem.
        self.unread: defaultdict[str, dict[str, Unread]] = defaultdict(dict)
        self.spans = SpanStore()

    def sessions(self, paths: Sequence[Path]) -> Iterator[LoggedSession]:
        for file in dict.fromkeys(each for path in paths for each in _files(path)):
            try:
                yield from (session for session in self._read(file) if session.turns)
            except OSError as error:
                self.unread[shown(file)][str(error.strerror)] = Unread("line", [(1, 1)])
        yield from self.spans.sessions()

    def _read(self, path: Path) -> Iterator[LoggedSession]:
        importers, used = [kind(path) for kind in IMPORTERS], set[Importer]()
        yield from self._read_file(path, importers, used)
        for importer in importers:
            for companion in importer.companions():
                yield from self._read_file(companion, [importer], used)
            for session in importer.finish():
                session.source = path.name
                yield session
        self.files += 1
        self.formats.update(importer.name for importer in importers if importer in used)

    def _read_file(
        self, path: Path, importers: list[Importer], used: set[Importer]
    ) -> Iterator[LoggedSession]:
        # A note may come ahead of the first line that shows whose it is, so its kind is kept till the end.
        unclaimed: list[Record] = []
        with path.open("rb") as file:
            unit, records = (
                ("byte", binary_records(file)) if is_binary(file) else ("line", text_records(file))
            )

            def note(record: Record, problem: str) -> None:
                self.unread[shown(path)].setdefault(problem, Unread(unit)).add(record)

            for record in records:
                document = record.document
                if record.problem:
                    note(record, record.problem)
                elif importer := next((each for each in importers if each.claims(document)), None):
                    used.add(importer)
                    try:
                        yield from self._kept(
                            importer.read(document), f"{path.name}, {unit} {record.first:,}"
                        )
                    except ParityError as error:
                        note(record, str(error).splitlines()[0].removeprefix(f"{shown(path)}: ").rstrip("."))
                    except (
                        AttributeError,
                        LookupError,
                        TypeError,
                        ValueError,
                        ArithmeticError,
                        RecursionError,
                    ):
                        note(record, f"not as {importer.name} writes it")
                else:
                    kind = {"type": document.get("type")} if isinstance(document, dict) else None
                    unclaimed.append(Record(record.first, record.last, kind))
            for record in unclaimed:
                if not any(importer.passes_over(record.document) for importer in importers):
                    note(record, "in no format that parity knows")

    def _kept(self, found: Iterable[LoggedSession | LoggedSpan], source: str) -> Iterator[LoggedSession]:
        for each in found:
            each.source = source
            if isinstance(each, LoggedSpan):
                self.spans.add(each)
            else:
                yield each


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    return sorted(each for each in path.rglob("[!.]*") if each.suffix.lower() in _SUFFIXES and each.is_file())
