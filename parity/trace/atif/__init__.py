"""Reading ATIF trajectories as traces."""

from pathlib import Path

from parity.base import Json
from parity.base.validation import validate
from parity.trace.atif.files import UNREAD_MEDIA, Origin
from parity.trace.atif.format import Trajectory
from parity.trace.atif.reader import TraceBuilder, read_trajectory

__all__ = ["UNREAD_MEDIA", "is_trajectory", "trace_document"]


def is_trajectory(document: dict[str, Json]) -> bool:
    """Return whether `document` is meant as ATIF. A trace has neither key, so one is enough to tell."""
    return "schema_version" in document or "steps" in document


def trace_document(document: dict[str, Json], source: str, folder: Path | None) -> dict[str, Json]:
    """Convert a trajectory to the plain data of a trace. `folder` holds the files that it may name."""
    builder = TraceBuilder()
    read_trajectory(validate(Trajectory, document, source), Origin(source, folder), builder)
    return builder.finish()
