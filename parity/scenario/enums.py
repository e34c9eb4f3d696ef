"""The fixed sets of names that describe scenarios: tiers, origins, fuzzing families, moderation categories.

They are kept apart from the models, so that `--help` can list them without loading pydantic.
"""

from typing import Literal

# Where a scenario's replies and evidence come from.
Tier = Literal["scripted", "cassette", "terminal", "browser", "live"]
# The tiers that run unless others are asked for. None of them costs money.
FREE_TIERS: tuple[Tier, ...] = ("scripted", "cassette", "terminal", "browser")

# Who chose a scenario's calls. Only the user's own may go to any tool outside a sandbox.
Origin = Literal["user", "built-in", "generated", "imported"]
# Starts the name of each file, folder and tool that `parity` makes up, so that no project has the same name.
OWN_PREFIX = "parity-pack-"

# The families of scenarios that the fuzzer generates. Each can be switched off.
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

# The categories of OpenAI's moderation API.
ModerationCategory = Literal[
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
