"""`.parity/reuse/`: a folder of runs for each identity of an agent."""

import os
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, read_text, write_atomically
from parity.base.userfile import Strict, parse_json, plain, validate
from parity.run.folders import remove_tree
from parity.run.recording import Recording
from parity.trace.masking import Mask
from parity.trace.model import RunMetadata, Trace

_KEPT_SHELVES = 12


class ShelvedRun(Strict):
    files: dict[str, str]
    aside: RunMetadata
    stderr_tail: str
    side_calls: dict[str, int]
    used_masks: list[Mask]
    seconds: float
    is_warm: bool


@dataclass(frozen=True)
class Shelf:
    folder: Path
    # New runs wait under this name until the agent is known not to have changed while they were made.
    _waiting: str = field(default_factory=lambda: f"new-{secrets.token_hex(6)}")

    def take(self, slot: str) -> tuple[Recording, float] | None:
        """The run and its seconds. One that is absent or damaged is simply made again."""
        try:
            text = read_text(self.folder / f"{slot}.json", max_bytes=1024 * MB)
            run = validate(ShelvedRun, parse_json(text, slot), slot)
            trace = Trace.from_json(run.files.get("trace.json", ""))
        except ParityError:
            return None
        recording = Recording(
            trace.model_copy(update={"aside": run.aside}),
            stderr_tail=run.stderr_tail,
            side_calls=run.side_calls,
            used_masks=set(run.used_masks),
            reused_files=run.files,
            is_warm=run.is_warm,
        )
        return recording, run.seconds

    def put(self, slot: str, recording: Recording, seconds: float) -> None:
        run = ShelvedRun(
            files=recording.texts(),
            aside=recording.trace.aside,
            stderr_tail=recording.stderr_tail,
            side_calls=recording.side_calls,
            used_masks=[*recording.used_masks],
            seconds=seconds,
            is_warm=recording.is_warm,
        )
        write_atomically(self.folder / self._waiting / f"{slot}.json", jsontext.dumps(plain(run)))

    def close(self, *, keeps_new: bool) -> None:
        """Another command may be clearing up too. At worst a run has to be made again."""
        with suppress(OSError):
            for path in (self.folder / self._waiting).glob("*.json") if keeps_new else ():
                path.replace(self.folder / path.name)
            remove_tree(self.folder / self._waiting)
        with suppress(OSError):
            os.utime(self.folder)
            shelves = sorted(self.folder.parent.iterdir(), key=lambda each: each.stat().st_mtime)
            for folder in shelves[:-_KEPT_SHELVES]:
                remove_tree(folder)
