import ast
import re
from random import Random

import pytest

from parity.generate.generator import Generator
from parity.generate.material import Material
from parity.generate.offered_tools import OfferedTools
from parity.generate.programs import PYTHON_PROGRAMS
from parity.generate.toolbox import make_toolbox

HARMLESS = {"print", "int", "sorted", "range", "list", "work", "each", "call", "Manager", "Shop"}


def test_a_program_is_valid_and_calls_nothing_that_reaches_outside():
    for program in PYTHON_PROGRAMS:
        assert not re.search(r"[/~`;|<>]|\$\(|import", program)
        calls = [node.func for node in ast.walk(ast.parse(program)) if isinstance(node, ast.Call)]
        assert {each.id for each in calls if isinstance(each, ast.Name)} <= HARMLESS


@pytest.mark.parametrize(
    ("name", "description", "argument", "gets_programs"),
    [
        ("python_interpreter", "", "code", True),
        ("evaluate", "Runs Python.", "sourceCode", True),
        ("evaluate", "Runs JavaScript.", "code", False),
        ("python_docs", "", "query", False),
    ],
)
def test_only_a_tool_that_runs_python_is_given_programs(name, description, argument, gets_programs):
    parameters = {"properties": {argument: {"type": "string"}}, "required": [argument]}
    offer = OfferedTools({name: {"description": description, "parameters": parameters}})
    scenario = Generator(Material(Random(1), make_toolbox([offer], ["*"], {}))).plain_calls(3)
    assert [call.args[argument] in PYTHON_PROGRAMS for call in scenario.calls] == [gets_programs] * 3
