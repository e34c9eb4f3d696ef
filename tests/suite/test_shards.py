import json
import shutil

import pytest

from tests.projects import ECHO, HELLO, Project

pytestmark = pytest.mark.slow

CONFIG = """
[[milestones]]
id = "M1"
tags = ["first"]
[[milestones]]
id = "M2"
scenarios = ["*"]
[[waivers]]
scenario = "b"
path = "tool_calls[0].result"
reason = "Louder."
expires = 2999-01-01
[[masks]]
pattern = "ONE"
[[masks]]
pattern = "never seen"
"""
SCENARIOS = {"a": HELLO | {"tags": ["first"]}, "b": ECHO, "c": HELLO, "d": ECHO, "e": HELLO}
LOUD = "tools['echo'] = lambda args: args['text'].upper()\nprint(loop())"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("shards")).set_up(new=LOUD, scenarios=SCENARIOS, config=CONFIG)
    (project.root / "whole.json").write_text(project("run", "--json").stdout)
    for index in (1, 2):
        (project.root / f"{index}.json").write_text(project("run", "--json", "--shard", f"{index}/2").stdout)
    return project


@pytest.fixture
def sharded(original, tmp_path):
    """Another folder stands for another machine."""
    return Project(shutil.copytree(original.root, tmp_path / "elsewhere"))


def names(text):
    return [result["scenario"] for result in json.loads(text)["results"]]


def test_shards_are_even_and_join_into_the_results_of_one_run(sharded):
    assert [names((sharded.root / f"{n}.json").read_text()) for n in (1, 2)] == [["a", "c", "e"], ["b", "d"]]
    whole = (sharded.root / "whole.json").read_text()
    for words in (["2.json", "1.json"], []):
        assert sharded("report", *words).returncode == 0
        assert (sharded.root / "reports/parity.json").read_text() == whole
    assert "Say hi." in (sharded.root / "reports/parity.html").read_text()


def test_the_gate_decides_on_shards_without_running(sharded):
    shutil.rmtree(sharded.root / ".parity")
    done = sharded("gate", "1.json", "2.json")
    assert not (sharded.root / ".parity").exists()
    assert (done.returncode, "diverged: d" in done.stdout) == (1, True)
    assert sharded("gate", "--milestone", "M1", "1.json", "2.json").returncode == 0


def edit(name, old, new):
    return lambda project: (project.root / name).write_text(
        (project.root / name).read_text().replace(old, new)
    )


def rerun(*words):
    return lambda project: (project.root / "2.json").write_text(project("run", "--json", *words).stdout)


@pytest.mark.parametrize(
    ("change", "files", "message"),
    [
        (id, ["1.json"], "missing: 2/2"),
        (id, ["1.json", "2.json", "1.json"], "doubled: 1/2"),
        (id, ["1.json", "whole.json"], "not a shard's"),
        (rerun("--shard", "2/3"), ["1.json", "2.json"], "other inputs"),
        (rerun("--shard", "2/2", "--candidate", "old"), ["1.json", "2.json"], "other inputs"),
        (rerun("--shard", "2/2", "a", "b"), ["1.json", "2.json"], "other inputs"),
        (edit("scenarios/c.json", "Hello", "Bye"), ["1.json", "2.json"], "other inputs"),
        (edit("parity.toml", '"b"', '"*"'), ["1.json", "2.json"], "other inputs"),
        (edit("2.json", '"version": null', '"version": "2"'), ["1.json", "2.json"], "other inputs"),
    ],
)
def test_a_set_that_is_not_one_whole_is_refused(sharded, change, files, message):
    change(sharded)
    for command in ("report", "gate"):
        done = sharded(command, *files)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not (sharded.root / "reports").exists()


def test_the_gate_refuses_what_does_not_answer_its_question(sharded):
    assert "do not say what they were made from" in sharded("gate", "whole.json").stderr
    assert "compared old with new" in sharded("gate", "--candidate", "old", "1.json", "2.json").stderr
    assert "this is one shard" in sharded("gate", "--no-regressions-since", "1.json").stderr
    sharded.scenario("added", HELLO)
    assert "did not run added" in sharded("gate", "1.json", "2.json").stderr


@pytest.mark.parametrize(("again", "missing"), [("1/2", "2/2"), ("2/2", "1/2")])
def test_a_report_does_not_make_up_a_round_from_an_earlier_one(sharded, again, missing):
    sharded("run", "--shard", again)
    assert f"missing: {missing}" in sharded("report").stderr


@pytest.mark.parametrize("text", ["0/2", "3/2", "1", "a/b"])
def test_a_bad_shard_is_a_usage_error(sharded, text):
    assert sharded("run", "--shard", text).returncode == 2


def test_failed_reruns_only_what_did_not_pass_with_the_same_agents(project):
    project.set_up(new=LOUD, scenarios=SCENARIOS | {"skips": HELLO | {"requires": ["bash"]}})
    assert "no results yet" in project("run", "--failed").stderr
    project("run", "--reference", "new", "--candidate", "old")
    project("run", "--reference", "new", "--candidate", "old", "a")
    status, results = project.results("--failed")
    assert (status, list(results), results["b"]["findings"][0]["reference"]) == (1, ["b", "d"], "ONE")
    shutil.copy(project.root / "old.py", project.root / "new.py")
    assert [project.results("--failed")[0] for _ in range(2)] == [0, 3]
    project("report")
    assert names((project.root / "reports/parity.json").read_text()) == ["b", "d"]
