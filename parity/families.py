"""The kinds of thing that the fuzzer tries. Each can be switched off."""

from typing import Literal

Family = Literal[
    "chains",
    "cuts",
    "files",
    "framing",
    "http",
    "interrupts",
    "loop",
    "near-misses",
    "parallel",
    "reasoning",
    "text",
    "turns",
]
