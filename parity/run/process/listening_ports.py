"""The ports on which an agent waits for connections. Only Linux tells, for a process in any network."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LISTEN = "0A"


def listening_ports(ancestor: int) -> list[int]:
    import psutil

    ports = set()
    with suppress(psutil.Error):
        for process in psutil.Process(ancestor).children(recursive=True):
            with suppress(OSError):
                ports |= set(_ports_of(Path(f"/proc/{process.pid}")))
    return sorted(ports)


def _ports_of(process: Path) -> Iterator[int]:
    open_files = {each.readlink().name for each in (process / "fd").iterdir()}
    for table in (process / "net").glob("tcp*"):
        for fields in map(str.split, table.read_text().splitlines()[1:]):
            if fields[3] == _LISTEN and f"socket:[{fields[9]}]" in open_files:
                yield int(fields[1].rpartition(":")[2], 16)
