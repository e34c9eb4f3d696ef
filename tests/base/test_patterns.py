import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from parity import ParityError
from parity.base import patterns


def test_a_pattern_is_stopped_on_any_thread(monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.1)
    with ThreadPoolExecutor() as threads, pytest.raises(ParityError, match="takes too long"):
        threads.submit(patterns.has_match, "(a|aa)+b", "a" * 60).result()


@pytest.mark.parametrize(
    "pattern", ["id{e}", "id{s<=1}", r"\d{2}", r"\d{,2}x", r"id\{e}", r"\N{DIGIT ONE}", "[{]e"]
)
def test_braces_mean_what_they_do_in_re(pattern):
    text = "id{e} ix 12x id{s<=1}"
    found = [match.span() for match in patterns.find_all(pattern, text)]
    assert found == [match.span() for match in re.finditer(pattern, text)] != []
