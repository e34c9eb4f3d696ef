"""`parity bisect`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.bisect.search import BinarySearch
from tests.programs import require_program
from tests.projects import ECHO, SOUND, agent_command
from tests.versions.sources import RUNS, SHOUTS, commit, configure, git, npm_registry, wheels

pytestmark = pytest.mark.slow

PADS = "tools['echo'] = lambda args: args['text'] + ' '\n"


def found(done):
    assert done.returncode == 1, done.stderr
    return {each["example"]["path"]: each["first_in"] for each in json.loads(done.stdout)["causes"]}


@given(
    st.integers(1, 70).flatmap(lambda n: st.tuples(st.just(n), st.integers(1, n), st.sets(st.integers(1, n))))
)
def test_the_suspects_are_the_first_and_only_those_that_cannot_be_told_from_it(case):
    last, first, broken = case
    search = BinarySearch(0, last)
    tried = []
    while (index := search.next()) is not None:
        tried.append(index)
        search.record(index, None if index in broken else index >= first)

    assert first in search.suspects
    assert set(search.suspects[:-1]) <= broken
    assert len(tried) == len(set(tried))
    assert broken & set(tried) or len(tried) <= (last - 1).bit_length()


def test_64_commits_take_8_builds(project, cache):
    commit(project.root, tag="v1")
    commits = [commit(project.root, SHOUTS if n >= 23 else SOUND, f"Step {n}") for n in range(1, 65)]

    done = configure(project)("bisect", "app@v1", "app@main")

    assert (done.returncode, len([*cache.glob("*.whole")])) == (1, 8)
    assert f"First in {commits[22][:12]}  Step 23\n" in done.stdout
    assert done.stdout.endswith("It tried 6 of the 63 versions in between.\n")


def test_each_cause_is_found_in_one_search_past_versions_that_do_not_build_or_start(project):
    codes = [SOUND, SOUND, PADS + SOUND, PADS + SOUND, "BROKEN", PADS + SOUND, "1 / 0", PADS + SHOUTS]
    commits = [commit(project.root, code) for code in codes]
    agent_command(project.root / "agent.py", PADS + SHOUTS + "; open('log', 'w')")
    configure(project, 'build = [["sh", "-c", "! grep BROKEN agent.py"]]').scenario("echo", ECHO)

    done = project("bisect", f"app@{commits[0]}", "app", "--json")

    assert found(done) == {
        "tool_calls[0].result": [commits[2]],
        "final_text": commits[6:],
        'files["log"]': [None],
    }
    tried = {each["version"]: each["passed_over"] for each in json.loads(done.stdout)["tried"]}
    assert "could not be installed" in tried[commits[4]]
    assert tried[commits[6]] == "it does not reach the model"


def test_a_difference_that_may_hide_the_cause_is_told(project):
    for code, tag in ((SOUND, "v1"), ("loop(); print('Bye, all of you')", None), (SHOUTS, "v2")):
        commit(project.root, code, tag=tag)
    assert "differs in hello in another way" in configure(project)("bisect", "app@v1", "app@v2").stdout


RELEASES = {"1.8.0": SOUND, "1.9.0": SOUND, "1.10.0": SHOUTS, "1.11.0": SHOUTS}


def test_releases_on_a_python_index(project):
    wheels(project.root, RELEASES | {"1.10.0rc1": SHOUTS})
    runs = 'command = ["{install}/bin/python", "-m", "tiny_agent", "{prompt}"]'
    configure(project, source='pip = ["tiny-agent=={version}"]', runs=runs)
    assert found(project("bisect", "app@1.8", "app@latest", "--json")) == {"final_text": ["1.10.0"]}


def test_releases_on_an_npm_registry(project):
    require_program("npm")
    runs = RUNS.replace("agent.py", "node_modules/tiny-agent/agent.py")
    configure(project, source='npm = ["tiny-agent@{version}"]', runs=runs)
    with npm_registry(project.root, {"1.10.0-rc.1": SHOUTS} | RELEASES):
        assert found(project("bisect", "app@1.8", "app@latest", "--json")) == {"final_text": ["1.10.0"]}


def test_two_that_are_not_on_one_line_are_refused_before_anything_is_built(project, cache):
    base = commit(project.root)
    commit(project.root, SHOUTS, tag="v1")
    git(project.root, "checkout", "-q", "-b", "side", base)
    commit(project.root)
    configure(project)

    assert f"last common commit is {base[:12]}" in project("bisect", "app@v1", "app@side").stderr
    assert "Name two versions of one agent" in project("bisect", "app", "app@v1").stderr
    assert "are the same version" in project("bisect", "app@v1", "app@main").stderr
    assert not cache.exists()


def test_a_shallow_clone_is_told_to_get_its_history(project, tmp_path):
    for tag in ("v1", "v2", "v3"):
        commit(tmp_path / "origin", tag=tag)
    git(project.root, "clone", "-q", "--depth=1", (tmp_path / "origin").as_uri(), ".")
    git(project.root, "fetch", "-q", "--depth=1", "origin", "tag", "v1")
    done = configure(project)("bisect", "app@v1", "app@v3")
    assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)
