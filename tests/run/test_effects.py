"""Modes, the user's things in the home, and writes beside the workspace."""

import asyncio
import os

import pytest

from parity.run.drivers.function import FunctionAgent
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from tests.projects import HELLO
from tests.run.pairs import after, failures, judged

pytestmark = pytest.mark.slow

GIVEN = HELLO | {"files": {"key": {"text": "k", "mode": "600"}, "d/a": "a"}}


@pytest.mark.parametrize(
    ("old", "new", "found"),
    [
        ("true", "chmod 666 key", [('modes["key"]', "600", "666")]),
        ("echo >> key", "echo >> key; chmod 644 key", [('modes["key"]', "600", "644")]),
        ("umask 077; echo > n", "echo > n", [('modes["n"]', "600", "644")]),
        ("mkdir -m 700 n; echo > n/a", "mkdir n; echo > n/a", [('modes["n"]', "700", "755")]),
        ("chmod 750 d", "chmod 777 d", [('modes["d"]', "750", "777")]),
        ("echo > n; chmod 755 n", "echo > n; chmod 4755 n", [('modes["n"]', "755", "4755")]),
        ("echo > n; chmod 744 n", "echo > n; chmod 755 n", [('modes["n"]', "744", "755")]),
        ("mkdir -m 700 ~/.ssh", "mkdir ~/.ssh", [('modes["~/.ssh"]', "700", "755")]),
        ("echo > n", "echo > n; chmod +x n", [('files["n"].executable', False, True)]),
        ("true", "chmod +x d/a", [('files["d/a"]', None, "a")]),
        ("true", "umask 077; echo > n", [('files["n"]', None, "\n")]),
        ("chmod 640 key", "chmod g+r key", []),
        ("true", "cp -p key k; mv k key", []),
    ],
)
def test_a_mode_that_differs_is_one_finding(tmp_path, old, new, found):
    assert failures(after(tmp_path, old, GIVEN), after(tmp_path, new, GIVEN), GIVEN) == found


def test_the_executable_bit_counts_as_a_mode_where_files_are_switched_off(tmp_path):
    traces = after(tmp_path, "true", GIVEN), after(tmp_path, "chmod +x d/a", GIVEN)
    assert failures(*traces, GIVEN, compare={"files": "off"}) == [('modes["d/a"]', "644", "755")]


def test_a_function_is_not_blamed_for_a_looser_umask(tmp_path):
    def write(prompt, base_url, workspace):
        (workspace / "n").write_text("\n")

    previous = os.umask(0o002)
    try:
        recording = asyncio.run(Runner("f", FunctionAgent(function=write), tmp_path).run(Scenario(**HELLO)))
    finally:
        os.umask(previous)
    assert recording.trace.modes == after(tmp_path, "echo > n").modes != {}


@pytest.mark.parametrize(
    ("line", "path", "value"),
    [
        ("echo 'export A=1' >> ~/.bashrc", "~/.bashrc", "+export A=1\n"),
        ("sed -i.old /one/d ~/.bashrc", "~/.bashrc", "-one\n...\n"),
        ("echo x > ~/.zshrc", "~/.zshrc", "+x\n"),
        ("mkdir ~/.ssh; echo k > ~/.ssh/authorized_keys", "~/.ssh/authorized_keys", "+k\n"),
        ("echo '[user]' > ~/.gitconfig", "~/.gitconfig", "+[user]\n"),
        ("rm -r ~/.agent", "~/.agent/settings", "<DELETED>"),
        ("echo out > ../out.txt", "../out.txt", "out\n"),
        ("mkdir ../made", "../made", "<FOLDER>"),
    ],
)
def test_a_change_outside_the_workspace_is_a_finding(tmp_path, line, path, value):
    home = {".bashrc": "one\ntwo\n", ".agent/settings": "{}"}
    traces = (after(tmp_path, each, home_files=home) for each in ("true", line))
    assert failures(*traces) == [(f'outside_files["{path}"]', None, value)]


def test_an_agents_own_state_is_not_compared(tmp_path):
    line = "echo 1 > ~/.agent/settings; chmod 600 ~/.agent/settings; mkdir ~/.config; touch ~/.config/a $TMPDIR/b"
    trace = after(tmp_path, line, home_files={".agent/settings": "{}"})
    assert (trace.outside_files, trace.modes) == ({}, {})


def test_the_same_edit_of_different_homes_matches_and_is_masked(tmp_path):
    line = 'echo "PATH=$PWD/bin # $(date -u +%FT%TZ)" >> ~/.bashrc'
    first, *others = (
        after(tmp_path, line, home_files=home)
        for home in ({".bashrc": "a\n"}, {".bashrc": "b\n", "c": ""}, {})
    )
    assert "+PATH=<WORKSPACE>/bin # <" in first.outside_files["~/.bashrc"].text
    assert [failures(first, other) for other in others] == [[], []]


@pytest.mark.parametrize(
    "line", ["echo b > ~/.bashrc", "printf 'b\\na\\n' > ~/.bashrc", "printf b >> ~/.bashrc"]
)
def test_a_line_added_in_another_way_is_another_edit(tmp_path, line):
    traces = (after(tmp_path, each, home_files={".bashrc": "a\n"}) for each in ("echo b >> ~/.bashrc", line))
    assert [path for path, *_ in failures(*traces)] == ['outside_files["~/.bashrc"]']


def test_what_an_older_baseline_lacks_is_listed_as_not_compared(tmp_path):
    unwatched = dict.fromkeys(["modes", "outside_files", "left_running"])
    baseline = after(tmp_path, "true", GIVEN).model_copy(update=unwatched)
    judgement = judged(baseline, after(tmp_path, "chmod 666 key; touch ../a ~/.bashrc", GIVEN), GIVEN)
    assert (judgement.verdict, judgement.not_compared.keys()) == ("match", unwatched.keys())
