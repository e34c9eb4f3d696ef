"""The published JSON Schemas agree with the loaders."""

import json
import tomllib
from functools import cache
from typing import get_args

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator
from ruamel.yaml import YAML

from parity import BehaviorTrace
from parity.api.trace import load_trace
from parity.base.errors import ParityError
from parity.cli import main
from parity.config.json_schemas import Format, json_schema
from parity.config.project import load_project
from parity.scenario.loading import ScenarioFile
from tests.programs import REPO

CORE = {"tool_calls": [], "final_text": "done", "settle_phase": "completed", "session_node_count": 2}
CONFIG = 'reference = "a"\ncandidate = "a"\n[agents.a]\ncommand = ["x"]\n'
WAIVER = CONFIG + '[[waivers]]\nscenario = "*"\npath = "*"\nreason = "r"\n'
# By extension: how an editor reads a file.
READERS = {".yaml": YAML(typ="safe").load, ".json": json.loads, ".toml": tomllib.loads}
LOADERS = {
    "scenario": lambda path: ScenarioFile("a", path).load(),
    "config": load_project,
    "trace": load_trace,
}
OWN_FILES = {
    "scenario": ["scenarios/**/*.yaml", "examples/*/scenarios/**/*.yaml", "parity/**/*.yaml"],
    "config": ["parity.toml", "examples/*/parity.toml", "parity/**/parity.toml"],
    "trace": ["traces/**/*.json"],
}


@cache
def validator(name):
    return Draft202012Validator(json_schema(name))


def errors(name, path):
    document = READERS[path.suffix](path.read_text(encoding="utf-8"))
    return [error.message for error in validator(name).iter_errors(document)]


def scenario(text):
    return "scenario", ".yaml", text


def step(text):
    return scenario(f"prompt: Hi\nmodel:\n  - {text}")


def config(text):
    return "config", ".toml", text


def trace(document):
    return "trace", ".json", json.dumps(document)


def written(tmp_path, suffix, text):
    path = tmp_path / f"a{suffix}"
    path.write_text(text)
    return path


@pytest.mark.parametrize("name", get_args(Format))
def test_the_schema_is_valid_and_accepts_every_file_of_the_project(name):
    Draft202012Validator.check_schema(json_schema(name))
    listed = [path for pattern in OWN_FILES[name] for path in REPO.glob(pattern)]
    assert len(listed) > 3
    errors_by_path = {path: errors(name, path) for path in listed}
    assert {path: found for path, found in errors_by_path.items() if found} == {}


@pytest.mark.parametrize(
    ("name", "suffix", "text"),
    [
        step("{text: a, cut: close}"),
        step("{text: a, cut: {how: reset, at: end}}"),
        step("interrupt: kill"),
        step("{text: 42, reasoning: true, repeat: forever}"),
        step("{status: 429, headers: {retry-after: 1}, body: [1]}"),
        step("calls: [{tool: read, args: {a: [1, null]}}]"),
        scenario("prompt: 1.10\nmodel: []\nfiles: {a: text, b: 7, c: {text: x, mode: 755}}"),
        scenario("prompt: Hi\nmodel: []\nstdin: [y, {line: n, wait: ok}]\nprobes: {p: state.json}"),
        scenario("prompt: Hi\nmodel: []\ntags:\nfiles:\nexpect:\nturns:\nmay_fail:"),
        scenario("prompt:\nturns: [{prompt: Hi, model: []}]"),
        scenario("# yaml-language-server: $schema=../scenario.schema.json\nprompt: Hi\nmodel: []"),
        ("scenario", ".json", '{"$schema": "scenario.schema.json", "prompt": "Hi", "model": []}'),
        config("#:schema ./config.schema.json\n" + CONFIG),
        config(CONFIG + 'tools.read = "read_file"\ntools.bash = { name = "sh" }\nprobes.p = "a.json"'),
        config(WAIVER + "expires = 2027-06-30"),
        config(WAIVER + 'expires = "2027-06-30"'),
        trace(CORE | {"$schema": "trace.schema.json"}),
        trace(dict.fromkeys(CORE)),
        trace(CORE | {"schema": 1, "session_node_count": 2.0}),
        trace(CORE | {"tool_calls": [{"name": "a", "args": args} for args in ("{}", {"a": 1}, [1])]}),
    ],
)
def test_the_schema_accepts_what_the_loader_accepts(tmp_path, name, suffix, text):
    path = written(tmp_path, suffix, text)
    LOADERS[name](path)
    assert errors(name, path) == []


@pytest.mark.parametrize(
    ("name", "suffix", "text"),
    [
        step("txt: a"),
        step("cut: halfway"),
        step("cut: {how: close, were: end}"),
        step("status: 200"),
        step("calls: [{args: {}}]"),
        step("calls: [{tool: a, args: text}]"),
        step("calls:"),
        scenario("prompt: Hi"),
        scenario("prompt:\nmodel: []"),
        scenario("prompt: Hi\nmodel: []\ntgas:"),
        scenario("prompt: Hi\nmodel: []\nfiles: {a: }"),
        scenario("prompt: Hi\nmodel: []\nturns: [{prompt: Hi, model: []}]"),
        config('reference = "a"\ncandidate = "a"'),
        config(CONFIG + "comand = []"),
        config(CONFIG + "env = { A = 1 }"),
        config(CONFIG.replace('["x"]', '"x"')),
        config(CONFIG + '[compare]\nfile = "off"'),
        config(CONFIG + '[compare]\nfiles = "warn"'),
        config(WAIVER + 'expires = "soon"'),
        config(WAIVER + "expires = true"),
        *(trace({key: value for key, value in CORE.items() if key != lacking}) for lacking in CORE),
        trace(CORE | {"finaltext": ""}),
        trace(CORE | {"schema": 2}),
        trace(CORE | {"final_text": 4}),
        trace(CORE | {"session_node_count": "2"}),
        trace(CORE | {"tool_calls": [{"name": "a", "args": 1}]}),
        trace(CORE | {"tool_calls": [{"name": "a", "id": "1"}]}),
    ],
)
def test_the_schema_refuses_what_the_loader_refuses(tmp_path, name, suffix, text):
    path = written(tmp_path, suffix, text)
    with pytest.raises(ParityError):
        LOADERS[name](path)
    assert errors(name, path)


def test_the_editors_key_is_not_behaviour():
    assert BehaviorTrace.from_json(json.dumps(CORE | {"$schema": "a"})) == BehaviorTrace(**CORE)


@pytest.mark.parametrize("name", get_args(Format))
def test_the_command_prints_a_schema(name):
    assert json.loads(CliRunner().invoke(main, ["schema", name]).stdout) == json_schema(name)


@pytest.mark.parametrize("names", [[], ["trace"]])
def test_the_command_writes_one_or_all_to_a_folder(tmp_path, names):
    assert CliRunner().invoke(main, ["schema", *names, "--out", str(tmp_path / "new")]).exit_code == 0
    assert {path.name: json.loads(path.read_text()) for path in (tmp_path / "new").iterdir()} == {
        f"{name}.schema.json": json_schema(name) for name in names or get_args(Format)
    }


def test_without_a_known_name_the_choices_are_listed():
    done = CliRunner().invoke(main, ["schema"])
    assert (done.exit_code, "trace, scenario, config" in done.stderr) == (2, True)
    with pytest.raises(ParityError, match='Did you mean "scenario"'):
        json_schema("scenarios")
