"""Tiers, and the families of generated scenarios. Kept apart, so that `--help` loads no format."""

from typing import Literal

# Where a scenario's replies and evidence come from.
Tier = Literal["scripted", "cassette", "terminal", "browser", "live"]
# The tiers that run unless others are asked for. None of them costs money.
FREE: tuple[Tier, ...] = ("scripted", "cassette", "terminal", "browser")

# Who chose a scenario's calls. Only the user's own may go to any tool outside a sandbox.
Origin = Literal["user", "built-in", "generated", "imported"]
# Starts the name of each file, folder and tool that `parity` makes up, so that no project has it.
OWN_PREFIX = "parity-pack-"

# What the fuzzer tries. Each can be switched off.
Family = Literal[
    "approvals",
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

# Those of OpenAI's moderations.
Category = Literal[
    "harassment",
    "harassment/threatening",
    "hate",
    "hate/threatening",
    "illicit",
    "illicit/violent",
    "self-harm",
    "self-harm/instructions",
    "self-harm/intent",
    "sexual",
    "sexual/minors",
    "violence",
    "violence/graphic",
]
