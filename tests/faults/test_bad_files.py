import json
import os

import pytest

from parity import BehaviorTrace
from parity.base import yamltext
from tests.faults.confined import capped
from tests.scenario.test_loading import BOMB, PLAIN, load

pytestmark = pytest.mark.slow

DEEP = "[" * 1_000_000
TRACE = {"tool_calls": [], "final_text": "done", "settle_phase": "completed", "session_node_count": 1}
FILES = {
    "empty": ("scenarios/a.yaml", "", "the file is empty"),
    "repeated key": ("scenarios/a.json", '{"prompt": "a", "prompt": "b"}', "is repeated"),
    "one name twice": ("scenarios/hello.yaml", PLAIN, "also has the name"),
    "path outside": ("scenarios/a.yaml", PLAIN + "files: {../x: a}", "must be a relative path"),
    "pasted yaml": ("scenarios/a.yaml", "prompt:\u00a0Hi\nmodel: []", "Line 1 holds U+00A0 NO-BREAK SPACE"),
    "pasted json": ("scenarios/a.json", "{\n\u201cprompt\u201d: 1}", "Line 2 holds U+201C"),
    "pasted toml": ("parity.toml", "a =\u00a01", "Line 1 holds U+00A0"),
    "aliases": ("scenarios/a.yaml", BOMB, "aliases expand"),
    "aliased keys": (
        "scenarios/a.yaml",
        f"a: &k {'k' * 50_000}\nb: [{'{*k : 1},' * 2100}]",
        "aliases expand",
    ),
    "deep yaml": ("scenarios/a.yaml", DEEP, "nests deeper"),
    "deep json": ("scenarios/a.json", DEEP, "nests deeper"),
    "deep toml": ("parity.toml", f"a = {DEEP}", "nests deeper"),
    "dotted toml": ("parity.toml", "a." * 1_000_000 + "a = 1", "nests deeper"),
    "deep pattern": ("parity.toml", f"masks = [{{pattern = '{'(' * 5000}'}}]", "not a valid regular"),
    "vast number": ("parity.toml", "agents.a.port = 1e999999999", "out of range"),
    "large": ("scenarios/a.yaml", lambda path: (path.touch(), os.truncate(path, 2**34)), "limit of 16 MB"),
    "endless": ("scenarios/a.yaml", lambda path: path.symlink_to("/dev/zero"), "limit of 16 MB"),
    "fifo": ("scenarios/a.yaml", os.mkfifo, "the file is empty"),
}


@pytest.mark.parametrize(("name", "content", "message"), FILES.values(), ids=FILES)
def test_a_bad_file_is_refused_by_name_in_little_memory(project, name, content, message):
    path = project.set_up().root / name
    content(path) if callable(content) else path.write_text(content)
    done = capped("run", cwd=project.root, megabytes=250)
    assert done.returncode == 2
    assert name in done.stderr and message in done.stderr


def test_long_yaml_is_given_up_before_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr(yamltext, "_MAX_VALUES", 100)
    with pytest.raises(ValueError, match="more than 100 values"):
        load(tmp_path, "- x\n" * 200 + "- }\n")


@pytest.mark.parametrize("item", ["- x\n", "- {a: [1, 2], b: c}\n", "- a:\n    b: *c\n"])
def test_the_quick_count_of_yaml_refuses_from_the_limit_on_and_no_sooner(monkeypatch, item):
    text = "- &c c\n" + item * 50
    monkeypatch.setattr(yamltext, "_MAX_VALUES", values := len(yamltext.parse(text, "")[1]))
    assert not yamltext._has_too_many_values(text)
    monkeypatch.setattr(yamltext, "_MAX_VALUES", values - 1)
    assert yamltext._has_too_many_values(text)


def test_long_yaml_that_only_version_1_2_allows_is_read(monkeypatch):
    monkeypatch.setattr(yamltext, "_MAX_VALUES", 5)
    assert yamltext.parse('text: "half a pair: \\ud83d"', "")[0] == {"text": "half a pair: \ud83d"}


def test_a_number_in_quotes_is_told_apart_from_the_number():
    with pytest.raises(ValueError, match='schema: expected the number 1, found "1"'):
        BehaviorTrace.from_json(json.dumps(TRACE | {"schema": "1"}))


def test_a_trace_may_come_from_a_pipe(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(TRACE))
    late = ["sh", "-c", '(sleep 0.7; cat a.json) | "$@"', "sh"]
    assert capped("diff", "a.json", "/dev/stdin", cwd=tmp_path, before=late).returncode == 0
