"""`BehaviorTrace` and `load_trace`."""

import os
from pathlib import Path

from parity.compare.normalize import normalize
from parity.trace.model import Trace


class BehaviorTrace(Trace):
    """One run of one agent. A field that is None is one that the trace's source cannot show."""

    def normalize(self) -> "BehaviorTrace":
        """A copy with placeholders for timestamps, durations, ids and temp folders."""
        return public(normalize(self))


def public(trace: Trace) -> BehaviorTrace:
    return trace if isinstance(trace, BehaviorTrace) else BehaviorTrace.model_construct(**vars(trace))


def load_trace(path: str | os.PathLike[str]) -> BehaviorTrace:
    """A trace file or an ATIF trajectory."""
    return BehaviorTrace.from_file(Path(path))
