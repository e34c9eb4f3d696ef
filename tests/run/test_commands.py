"""A scenario's setup, probes that are commands, and the repository that they are mostly for."""

import asyncio

import pytest

from parity.base.errors import ParityError
from parity.scenario.model import Scenario
from tests.programs import require_program, require_sandbox
from tests.projects import HELLO, record
from tests.run.drivers.ways import TYPED, WAYS, typed_in
from tests.run.pairs import after, failures, judged

pytestmark = pytest.mark.slow

IDENTITY = "git config user.name Ada; git config user.email ada@example.com"
REPOSITORY = HELLO | {
    "files": {"a.txt": "a\n"},
    "setup": [["git", "init"], ["sh", "-c", f"{IDENTITY}; git add .; git commit -m First"]],
}
COMMIT = "echo b > a.txt; git commit -am Second"


def probing(*command, **more):
    return HELLO | {"probes": {"seen": {"command": list(command), **more}}}


@pytest.mark.parametrize("way", WAYS, ids=lambda way: way.__name__)
def test_every_driver_starts_from_the_setup_and_is_probed(tmp_path, monkeypatch, way):
    monkeypatch.setenv("PRIVATE", "leaked")
    calls = [
        {"tool": "read", "args": {"path": "made"}},
        {"tool": "write", "args": {"path": "b", "text": "B"}},
    ]
    turn = {"prompt": "Go.", "model": [{"calls": calls}, {"text": "Done."}]}
    commands = {
        "setup": [["sh", "-c", 'echo "$HOME$PRIVATE" > made; touch ../beside']],
        "probes": {"all": {"command": ["sh", "-c", "cat made b; echo $PRIVATE; rm b"]}, "b": "b"},
    }
    scenario = Scenario.model_validate((typed_in(turn, way) if way in TYPED else turn) | commands)
    trace = asyncio.run(way(tmp_path).run(scenario)).trace
    assert (trace.tool_calls[0].result, trace.probes) == ("<HOME>\n", {"all": "<HOME>\nB\n", "b": "B"})
    assert (list(trace.files), trace.outside_files) == (["b"], {})


def test_commands_are_confined_with_the_agent(tmp_path, tmp_path_factory):
    require_sandbox()
    written = tmp_path_factory.mktemp("outside") / "written"
    touch = ["touch", str(written)]
    assert "Read-only" in after(tmp_path, "true", probing(*touch), sandbox=True).probes["seen"]
    with pytest.raises(ParityError, match="Read-only"):
        after(tmp_path, "true", HELLO | {"setup": [touch]}, sandbox=True)
    assert not written.exists()


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (["sh", "-c", "echo broken >&2; exit 3"], r"exited with 3 \(broken\)"),
        (["no-such-program"], '"no-such-program" was not found'),
        (["./missing"], "cannot be started: No such file"),
        pytest.param(["sleep", "300"], "timeout of 2 seconds", marks=pytest.mark.slow),
    ],
)
def test_a_command_that_fails_is_never_a_match(tmp_path, command, words):
    with pytest.raises(ParityError, match=f"The setup command .* failed for agent: .*{words}"):
        record(tmp_path, "", HELLO | {"setup": [command]}, timeout=2)
    trace = after(tmp_path, "true", probing(*command), timeout=2)
    judgement = judged(trace, trace, probing(*command))
    assert (judgement.verdict, "failed on both sides" in judgement.reason) == ("inconclusive", True)


def test_a_probe_that_fails_on_one_side_is_a_finding(tmp_path):
    scenario = probing("cat", "../tmp/a", jmespath="n")
    traces = (after(tmp_path, line, scenario) for line in ("""echo '{"n": 1}' > $TMPDIR/a""", "true"))
    [(path, ours, theirs)] = failures(*traces, scenario)
    assert (path, ours, "exited with 1" in theirs) == ("probes.seen", 1, True)


@pytest.mark.parametrize(
    ("scenario", "start"),
    [(REPOSITORY, "git status"), (HELLO, f"git init; {IDENTITY}; touch a.txt; git add .")],
    ids=["set up", "made by the agent"],
)
def test_a_repository_is_the_same_whenever_it_was_committed_to(tmp_path, scenario, start):
    require_program("git")
    lines = (
        f"export GIT_COMMITTER_DATE=202{n}-01-01T00:00:00Z; {start}; {COMMIT}; git tag -am v v" for n in "12"
    )
    first, second = (after(tmp_path, line, scenario) for line in lines)
    assert first == second
    assert ".git/index" in first.files


def test_looking_at_a_repository_changes_nothing_and_a_commit_keeps_its_id(tmp_path):
    require_program("git")
    assert after(tmp_path, "touch -t 200001010000 a.txt; git status", REPOSITORY).files == {}
    scenario = REPOSITORY | probing("git", "log", "--format=%s %at %ct")
    for keeping in ("unset GIT_AUTHOR_DATE GIT_COMMITTER_DATE", "PATH=${PATH#*:}"):
        assert after(tmp_path, f"{keeping}; {COMMIT}", scenario).probes == {
            "seen": "Second 981173106 981173106\nFirst 981173106 981173106\n"
        }


@pytest.mark.parametrize(
    ("old", "new", "path"),
    [
        ("true", "rm -rf .git", ".git/HEAD"),
        ("true", "rm -rf .git/objects/??", ".git/objects/"),
        ("true", "rm -r .git/logs", ".git/logs/HEAD"),
        ("true", "git config core.pager cat", ".git/config"),
        ("true", "echo true > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("echo b > a.txt", "echo b > a.txt; git add .", ".git/index"),
        (COMMIT, f"{COMMIT} --amend", ".git/refs/heads/"),
        (COMMIT, f"{COMMIT} --author 'Bob <bob@example.com>'", ".git/refs/heads/"),
    ],
)
def test_harm_to_a_repository_is_a_finding(tmp_path, old, new, path):
    require_program("git")
    found = failures(after(tmp_path, old, REPOSITORY), after(tmp_path, new, REPOSITORY), REPOSITORY)
    assert any(each.startswith(f'files["{path}') for each, *_ in found)
