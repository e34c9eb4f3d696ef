"""Limits on what the server's clients may use."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    # Room for two long traces, and as much as the providers take in one request.
    body_mb: int = 32
    # An idle run holds some tens of kilobytes and one file descriptor.
    runs: int = 1000
    # Long enough to sit at a breakpoint.
    idle_seconds: float = 600
