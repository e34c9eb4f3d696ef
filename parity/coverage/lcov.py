"""The line table as LCOV, which diff-cover, genhtml and editors read."""

import os
from collections.abc import Iterator
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.storage import display_path, write_atomically
from parity.compare.facets.shared import Role
from parity.coverage.table import FileLines, LineTable


def write_lcov(target: Path, table: LineTable, root: Path) -> None:
    """Write the records of the agents' own files. A count is of the scenarios in which the line ran.

    Of two versions of one file, only the candidate's is given, since its lines are those in the working tree.
    """
    if target.is_file() and not _is_lcov(target):
        raise ParityError(f"{display_path(target)} is there already, and is no LCOV file. Name another file.")
    files: dict[str, FileLines] = {}
    for side in Role:
        if side is Role.CANDIDATE or not table.shares_code:
            files |= {file.path: file for file in table.files if file.is_own and file.side is side}
    records = [_record(os.path.normpath(root / path), file) for path, file in sorted(files.items())]
    write_atomically(target, "".join(f"{line}\n" for record in records for line in record))


def _is_lcov(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(3) in (b"", b"SF:", b"TN:")


def _record(path: str, file: FileLines) -> Iterator[str]:
    yield f"SF:{path}"
    for line, scenarios in file.ran.items():
        yield f"DA:{line},{scenarios.bit_count()}"
    yield f"LF:{len(file.ran)}"
    yield f"LH:{sum(map(bool, file.ran.values()))}"
    for line, outcomes in file.branches.items():
        for number, scenarios in enumerate(outcomes):
            yield f"BRDA:{line},0,{number},{scenarios.bit_count() if file.ran[line] else '-'}"
    yield f"BRF:{2 * len(file.branches)}"
    yield f"BRH:{sum(bool(each) for outcomes in file.branches.values() for each in outcomes)}"
    yield "end_of_record"
