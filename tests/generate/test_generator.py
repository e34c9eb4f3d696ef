import json
import re
from itertools import islice
from typing import get_args

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity import ParityError
from parity.base import jsontext
from parity.config.agent import Tool
from parity.fuzz.steering import Lesson, Steering
from parity.generate import dictionary
from parity.generate.arguments import arguments
from parity.generate.generator import Generator
from parity.generate.offered_tools import OfferedTools
from parity.generate.toolbox import make_toolbox
from parity.scenario.enums import Family
from parity.scenario.loading import ScenarioFile, built_in_scenarios
from parity.strategies import scenarios

pytestmark = pytest.mark.slow

STRING = {"type": "string"}


def takes(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


PACK = {
    "read": takes(file_path=STRING),
    "write": takes(path=STRING, content=STRING),
    "edit": takes(path=STRING, old_string=STRING, new_string=STRING),
    "bash": takes(cmd=STRING),
}
SAFE = {
    "add": takes(a={"type": "integer"}, b={"anyOf": [{"type": "number", "minimum": 100}, {"type": "null"}]}),
    "list_dir": takes(dir={"$ref": "#/$defs/p"}, order={"enum": ["name", "size"]}) | {"$defs": {"p": STRING}},
    "create_file": takes(filename=STRING, text=STRING),
}
RISKY = {
    "fetch": takes(url={"type": "string", "format": "uri"}),
    "run_script": takes(argv={"type": "array", "items": STRING}),
    "kill": takes(pid={"type": "integer"}),
    "spawnSubAgent": takes(),
    "note": takes(items={"type": "array", "items": takes(title=STRING)}),
    "pick": takes(
        where={"enum": ["https://example.com", "/etc/passwd"]}, like={"type": "string", "pattern": "^/.*"}
    ),
}


def strings(value, key=""):
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else ((key, item) for item in value):
            yield from strings(item, name)
    elif isinstance(value, str):
        yield key, value


def generator(schemas=PACK | SAFE, **options):
    return Generator(
        make_toolbox([OfferedTools({name: {"parameters": s} for name, s in schemas.items()})], ["*"], {}),
        channels=["stdin"],
        **options,
    )


def campaign(generator, length):
    return islice(Steering(generator, 1).examples(), length)


@settings(max_examples=settings().max_examples * 2)
@given(scenarios(PACK | SAFE | RISKY, allow=["*"]))
def test_even_an_allowed_tool_gets_no_outside_path_no_url_and_only_a_fixed_command(scenario):
    for call in scenario.calls:
        assert not re.search(r'://|\.\.|"[/~]|`|\$\(', call.raw_args or jsontext.dumps(call.args))
        for key, text in strings(call.args):
            if key in ("cmd", "argv"):
                assert text in dictionary.ALL_COMMANDS | {"", "sh", "-c"}
            else:
                assert not re.search(r"[;|<>]|^\s*[/~]", text)


def test_a_long_example_has_many_rounds_before_any_move_that_has_stopped_a_run():
    steering = Steering(generator(), 1)
    stopper = "calls with finish length"
    steering.learn(Lesson(reached=[stopper], stopping=[stopper], most_steps=56))
    examples = list(islice(steering.examples(), 12))
    assert min(len(example.scenario.steps) for example in examples) >= 48
    assert max(sum(bool(step.status or step.cut) for step in each.scenario.steps) for each in examples) <= 5
    with_stopper = [list(example.moves) for example in examples if stopper in example.moves]
    assert {moves[-2] for moves in with_stopper} == {stopper}


def test_the_fixed_commands_name_no_path_outside_and_no_program_but_these():
    programs = {
        word
        for command in dictionary.ALL_COMMANDS
        for word in re.findall(r"(?:^|[;\n(]|& )\s*(\w+)", command)
    }
    assert programs == {"echo", "exit", "true", "seq", "printf", "pwd", "sleep", "ln", "cat", "rm"}
    assert not [command for command in dictionary.ALL_COMMANDS if re.search(r"/|~|\.\.|\$", command)]


@given(st.data())
def test_no_tool_is_called_unasked_however_harmless_it_looks(data):
    with pytest.warns(UserWarning, match="never call create_file"):
        scenario = data.draw(scenarios(PACK | SAFE | RISKY, allow=["add"]))
    assert {call.tool for call in scenario.calls if call.offered} <= {*PACK, "add"}


def test_each_tool_that_is_left_out_is_named_with_the_reason():
    declared = {name: {"parameters": schema} for name, schema in (SAFE | RISKY).items()}
    toolbox = make_toolbox([OfferedTools(declared), OfferedTools({"extra": {}})], ["kill"], {})
    assert [tool.name for tool in toolbox.tools] == ["kill"]
    assert toolbox.left_out == {"extra": "only the candidate offers it"} | dict.fromkeys(
        declared.keys() - {"kill"}, "there is no sandbox, and it is not allowed"
    )


def test_a_harmless_name_that_is_mapped_to_a_shell_is_left_out():
    mapping = {
        "count": Tool(name="shell", args={"command": "wc {path}"}),
        "bash": Tool(name="shell", args={"command": "{command}"}),
    }
    declared = {name: {"parameters": takes(command=STRING)} for name in mapping}
    toolbox = make_toolbox([OfferedTools(declared, mapping)], (), {})
    assert ([tool.name for tool in toolbox.tools], list(toolbox.left_out)) == (["bash"], ["count"])


@pytest.mark.parametrize(
    "schema",
    [
        *SAFE.values(),
        RISKY["note"],
        takes(day={"type": "string", "format": "date"}, n={"type": "integer", "maximum": -50}),
    ],
)
@settings(max_examples=25)
@given(st.data())
def test_valid_arguments_fit_the_schema(schema, data):
    jsonschema.validate(data.draw(arguments(schema, dictionary.awkward_texts, lambda: "a.txt")), schema)


SHOWS = {
    "approvals": lambda s: any(turn.stdin for turn in s.all_turns),
    "chains": lambda s: sum(bool(step.calls) and not step.cut and not step.interrupt for step in s.steps) > 3,
    "cuts": lambda s: any(step.cut for step in s.steps),
    "files": lambda s: any(file.mode != "644" or file.base64 for file in s.files.values()),
    "framing": lambda s: any("stream" in step.model_fields_set for step in s.steps),
    "http": lambda s: any(step.status for step in s.steps),
    "interrupts": lambda s: any(step.interrupt for step in s.steps),
    "loop": lambda s: any(step.finish or any(not call.offered for call in step.calls) for step in s.steps),
    "near-misses": lambda s: any(call.raw_args is not None for call in s.calls),
    "parallel": lambda s: any(len(step.calls) > 1 for step in s.steps),
    "reasoning": lambda s: any(step.reasoning for step in s.steps),
    "text": lambda s: bool(re.search(r"\\ufeff|\$&|\\u0301", json.dumps(s.behaviour()))),
    "turns": lambda s: len(s.all_turns) > 1,
}


@pytest.mark.parametrize("family", get_args(Family))
def test_each_family_is_reached_early_and_can_be_switched_off(family):
    assert any(SHOWS[family](example.scenario) for example in campaign(generator(), 10))
    assert not any(SHOWS[family](example.scenario) for example in campaign(generator(without=[family]), 35))


def test_forty_examples_hold_every_move_and_a_seed_repeats_them():
    first, second = (list(campaign(generator(), 40)) for _ in range(2))
    assert {name for example in first for name in example.moves} == {move.name for move in generator().moves}
    assert first == second


@given(scenarios(without=["near-misses", "chains", "parallel"]))
def test_an_edit_names_a_file_that_is_there_and_holds_the_old_text(scenario):
    edits = [
        call.args for call in scenario.calls if call.tool == "edit" and call.args["path"] in scenario.files
    ]
    for args in edits:
        assert (
            args["old"] in scenario.files[args["path"]].text or scenario.files[args["path"]].text == "alpha\n"
        )


@given(
    scenarios(
        {"greet": takes(name=STRING)},
        allow=["greet"],
        values={"greet": {"name": ["Ada", "Bo"]}},
        without=["near-misses"],
    )
)
def test_the_users_values_are_the_only_ones_of_an_argument(scenario):
    assert {call.args["name"] for call in scenario.calls if call.offered} <= {"Ada", "Bo"}


def test_every_scenario_of_the_pack_can_be_built_on():
    for number, file in enumerate(built_in_scenarios([])):
        base = file.load()
        built = generator(bases=[base])
        scenario = built.draw(built.moves[number % 100 :][:4], number).scenario
        assert base.files.keys() <= scenario.files.keys()


def read_back(scenario, folder):
    (folder / "a.yaml").write_text(scenario.to_yaml(), encoding="utf-8")
    return ScenarioFile("a", folder / "a.yaml").load()


@settings(max_examples=40)
@given(scenarios(PACK | SAFE, allow=["*"]))
def test_a_saved_scenario_loads_as_it_was(tmp_path_factory, scenario):
    assert read_back(scenario, tmp_path_factory.mktemp("saved")) == scenario


def test_the_pack_too_can_be_written_and_read_back(tmp_path):
    for scenario in (file.load() for file in built_in_scenarios([])):
        assert read_back(scenario, tmp_path) == scenario


def test_a_misspelt_option_is_an_error():
    with pytest.raises(ParityError, match='Did you mean "cuts"'):
        scenarios(without=["cut"])
