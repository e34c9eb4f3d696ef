"""The texts that baselines hold. These tests also guard the use of Python's private parser of patterns."""

import re
from pathlib import Path

import pytest

import parity
from parity.generate.pattern_values import matching_text


@pytest.mark.parametrize(
    ("pattern", "text"),
    [
        ("^abc$", "abc"),
        ("a.c", "aac"),
        ("[^a][^b]", "ba"),
        ("[x-z][qp]", "xq"),
        (r"\d\s\w", "1 a"),
        ("red|green", "red"),
        ("(ab)(?:cd)", "abcd"),
        ("a*b+c?d{3}e{2,}?", "abcdddee"),
        (r"(?=x)\bx", "x"),
    ],
)
def test_each_kind_of_node_gives_its_pinned_text(pattern, text):
    assert matching_text(pattern, 0, 100, limit=100) == text
    assert re.search(pattern, text)


def test_repeats_are_fitted_to_the_length():
    assert matching_text("^a+$", 4, 9, limit=100) == "aaaa"
    assert matching_text("^ab*$", 0, 1, limit=100) == "a"


@pytest.mark.parametrize("pattern", [r"\p{L}", "(", "((a{999}){999}){999}"])
def test_a_pattern_that_cannot_be_met_gives_no_text(pattern):
    assert matching_text(pattern, 0, 100, limit=100) is None


def test_no_other_module_uses_the_private_parser():
    private = re.compile(r"from re import .*_parser|\bre\._parser|sre_parse")
    users = [
        path.name
        for path in Path(parity.__file__).parent.rglob("*.py")
        if private.search(path.read_text("utf-8"))
    ]
    assert users == ["pattern_values.py"]
