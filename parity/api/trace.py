"""`BehaviorTrace`, the public form of a trace, and `load_trace`."""

import os
from pathlib import Path

from parity.compare.normalize import normalize
from parity.trace.model import Trace


class BehaviorTrace(Trace):
    """What an agent did in one run: its requests, tool calls, files, final text and more.

    Get one from `Agent.run` or `load_trace`, or build one from keywords. A field that is None could not be
    observed in that run, and is not compared.
    """

    def normalize(self) -> "BehaviorTrace":
        """Return a copy with placeholders in the place of timestamps, durations, ids and temp folders."""
        return as_behavior_trace(normalize(self))


def as_behavior_trace(trace: Trace) -> BehaviorTrace:
    """Return an internal trace as the public class, without validating it again."""
    if isinstance(trace, BehaviorTrace):
        return trace
    return BehaviorTrace.model_construct(**vars(trace))


def load_trace(path: str | os.PathLike[str]) -> BehaviorTrace:
    """Load a trace file or an ATIF trajectory. Raises ParityError if the file is missing or invalid."""
    return BehaviorTrace.from_file(Path(path))
