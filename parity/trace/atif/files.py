"""The files that a trajectory names: its continuation, its subagents, its images and audio."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from parity.base import jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, display_path, read_text
from parity.base.validation import parse_json, validate
from parity.trace.atif.format import Content, Media, Trajectory

UNREAD_MEDIA = "[media not read: "
_MAX_BYTES = 256 * MB


@dataclass(frozen=True)
class Origin:
    """Where a trajectory came from. A trajectory that came as text has no folder, and can name no file."""

    source: str
    folder: Path | None

    def find(self, name: str) -> Path | None:
        """Return the named file if it is in the folder or below it.

        A trajectory may come from anybody, so it must not make us read a file outside.
        """
        if self.folder is None:
            return None
        try:
            path = (self.folder / name).resolve()
            return path if path.is_relative_to(self.folder.resolve()) and path.is_file() else None
        except (OSError, ValueError, RuntimeError):
            return None

    def require(self, key: str, name: str) -> Path:
        """Return the named file, or raise: two runs that differ only in an unread part would match."""
        path = self.find(name)
        if path:
            return path
        why = "is not in this file's folder" if self.folder else "is only read when the trace is a file"
        raise ParityError(
            f"{self.source}: {key}: part of the run is in {jsontext.dumps(name)}, which {why}. "
            f'To compare the rest, remove "{key}".'
        )

    def text(self, content: Content | None) -> str:
        """Return the parts joined as one text, in which a label stands for each image or audio file."""
        texts = []
        for part in content or []:
            if part.source:
                texts.append(self._media_label(part.source))
            elif part.text:
                texts.append(part.text)
        return "".join(texts)

    def _media_label(self, media: Media) -> str:
        data = self._read_bytes(media.path)
        if data is None:
            return f"{UNREAD_MEDIA}{media.media_type} {media.path}]"
        # The label is the same as in a run, which sees these bytes as base64.
        encoded = b64encode(data).rstrip(b"=")
        digest = hashlib.sha256(encoded).hexdigest()[:16]
        return f"[{media.media_type} sha256:{digest}]"

    def _read_bytes(self, name: str) -> bytes | None:
        path = self.find(name)
        try:
            if path and path.stat().st_size <= _MAX_BYTES:
                return path.read_bytes()
        except OSError:
            pass
        return None


def load(path: Path) -> tuple[Trajectory, Origin]:
    source = display_path(path)
    document = parse_json(read_text(path, max_bytes=_MAX_BYTES), source)
    return validate(Trajectory, document, source), Origin(source, path.parent)
