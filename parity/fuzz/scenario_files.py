"""Writing an example as a scenario that can join a suite."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from parity.base.printable_text import visible
from parity.base.storage import write_atomically
from parity.compare.evidence import why_incomplete
from parity.compare.judgement import Judgement
from parity.fuzz.attempts import Attempt
from parity.scenario.loading import ScenarioFile
from parity.scenario.model import Scenario
from parity.suite.trial import Trial

_LONGEST_STEM = 80


@dataclass(frozen=True)
class Saved:
    """A scenario's file, and what the campaign has seen of it."""

    path: Path
    # As the file had it then.
    scenario: Scenario
    judgement: Judgement
    # The cold runs behind the judgement, if there are any.
    trial: Trial | None


def save(attempt: Attempt, description: str, folder: Path, stem: str) -> tuple[Path, Scenario]:
    """Write the attempt's scenario and return it with its path. No other scenario is overwritten."""
    strict = attempt.scenario.model_copy(update={"may_fail": False})
    # Once the candidate is fixed, the scenario must match, also where the reference stops early.
    stops_early = why_incomplete(strict.adapted(attempt.trial.adaptation), attempt.runs[0].trace) is not None
    labels = {"description": visible(description), "tags": ["fuzz"], "may_fail": stops_early}
    content = strict.model_copy(update=labels).to_yaml().encode()
    path = folder / f"{stem}.yaml"
    number = 1
    while path.exists() and not (path.is_file() and path.read_bytes() == content):
        number += 1
        path = folder / f"{stem}-{number}.yaml"
    write_atomically(path, content)
    return path, ScenarioFile(path.stem, path).load()


def file_stem(hints: Iterable[str]) -> str:
    words = re.findall("[a-z0-9]+", " ".join(hints).lower().replace("true", ""))
    return "-".join(words)[:_LONGEST_STEM]
