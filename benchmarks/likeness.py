"""The order in which a pack's scenarios are tried on a known bug. It only saves time."""

import re
from collections import Counter
from pathlib import Path

from parity.scenario.loading import built_in_scenarios


def most_like_first(pack: str, scenario: Path) -> list[str]:
    words = {file.name: _words(file.path) for file in built_in_scenarios([pack])}
    spread, wanted = Counter(word for each in words.values() for word in each), _words(scenario)
    return sorted(words, key=lambda name: -sum(1 / spread[word] for word in words[name] & wanted))


def _words(path: Path) -> set[str]:
    return set(re.findall(r"[a-z]+", path.read_text()))
