import json
import re
from random import Random
from typing import get_args

import jsonschema
import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from parity import ParityError
from parity.base import jsontext
from parity.base.validation import to_plain_data
from parity.config.agent import Tool
from parity.generate import dictionary
from parity.generate.arguments import arguments
from parity.generate.generator import USUAL_ROUNDS, Generator
from parity.generate.material import Material
from parity.generate.mutators import Mutators
from parity.generate.offered_tools import OfferedTools
from parity.generate.toolbox import make_toolbox
from parity.scenario.enums import Family
from parity.scenario.loading import ScenarioFile, built_in_scenarios
from parity.scenario.model import Scenario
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


def campaign(count, rounds=USUAL_ROUNDS, bases=(), **options):
    offered = OfferedTools({name: {"parameters": schema} for name, schema in (PACK | SAFE).items()})
    toolbox = make_toolbox([offered], ["*"], {})
    material = Material(Random(1), toolbox, streams=True, channels=["stdin"], **options)
    generator, mutators = Generator(material, bases), Mutators(material)
    return [*filter(None, (generator.example(mutators, rounds) for _ in range(count)))]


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


def test_a_long_example_has_its_many_rounds_ahead_of_all_that_may_end_a_run():
    examples = campaign(12, rounds=50)
    assert len(examples) > 9
    assert {tuple(to_plain_data(step)) for each in examples for step in each.steps[:48]} == {("calls",)}


def test_the_fixed_commands_name_no_path_outside_and_no_program_but_these():
    programs = {
        word
        for command in dictionary.ALL_COMMANDS
        for word in re.findall(r"(?:^|[;\n(]|& )\s*(\w+)", command)
    }
    assert programs == {"echo", "exit", "true", "seq", "printf", "pwd", "sleep", "ln", "cat", "rm"}
    assert not [
        command
        for command in dictionary.ALL_COMMANDS
        if re.search(r"/|~|\.\.|\$", command.removesuffix("2>/dev/null"))
    ]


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
    jsonschema.validate(data.draw(arguments(schema, dictionary.awkward_texts)), schema)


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
def test_each_family_is_reached_and_can_be_switched_off(family):
    assert any(map(SHOWS[family], campaign(150)))
    assert not any(map(SHOWS[family], campaign(150, without=[family])))


def test_a_hundred_examples_hold_every_command_and_tool_and_a_seed_repeats_them():
    first, second = campaign(100), campaign(100)
    calls = [call for each in first for call in each.calls]
    assert {str(call.args.get("cmd")) for call in calls if call.args} >= {*dictionary.COMMANDS.values()}
    assert {call.tool for call in calls} >= {*PACK, *SAFE}
    assert first == second


def test_an_edit_finds_its_old_text_once_twice_and_never():
    counts = {
        each.files[call.args["path"]].text.count(call.args["old_string"])
        for each in campaign(40, without=["near-misses"])
        for call in each.calls
        if call.tool == "edit" and call.args["path"] in each.files
    }
    assert counts == {0, 1, 2}


def test_a_failing_example_shrinks_to_what_it_needs():
    found = find(scenarios(), lambda scenario: any(step.status for step in scenario.steps))
    assert [bool(step.status) for step in found.steps] == [True, False]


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
    for file in built_in_scenarios([]):
        base = file.load()
        examples = campaign(3, bases=[base])
        assert examples, file.name
        assert all(base.files.keys() <= each.files.keys() for each in examples)


def test_a_call_of_the_users_keeps_its_arguments_and_its_place():
    base = Scenario(prompt="Go.", model=[{"calls": [{"tool": "drop", "args": {"id": 5}}]}, {"text": "Done."}])
    for each in campaign(100, bases=[base]):
        assert [call for call in each.calls if call.tool == "drop"] == base.calls
        assert each.steps[0] == base.steps[0]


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
