import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.config.agent import Tool
from parity.model.conversation import ModelRequest
from parity.model.kept_requests import KeptRequests
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Call

TOOLS = {
    "bash": Tool(name="shell", args={"command": ["bash", "-lc", "{command}"]}),
    "read": Tool(name="read_file", args={"file_path": "{workspace}/{path}", "limit": "{lines}"}),
    "edit": Tool(args={"oldText": "{old}", "newText": "{new}"}),
}


def tool_map():
    return ToolMap(TOOLS, {"workspace": "/w"})


@pytest.mark.parametrize(
    ("tool", "args", "name", "served"),
    [
        ("bash", {"command": "echo {path}"}, "shell", {"command": ["bash", "-lc", "echo {path}"]}),
        ("read", {"path": "a", "lines": 2}, "read_file", {"file_path": "/w/a", "limit": 2}),
        ("read", {"path": "a"}, "read_file", {"file_path": "/w/a"}),
        ("read", {}, "read_file", {}),
        (
            "edit",
            {"path": "a", "old": "x", "new": None},
            "edit",
            {"path": "a", "oldText": "x", "newText": None},
        ),
        ("other", {"a": 1}, "other", {"a": 1}),
    ],
)
def test_a_call_is_served_in_the_agents_terms_and_comes_back_in_the_scenarios(tool, args, name, served):
    tools = tool_map()
    served_name, text = tools.to_agent(Call(tool=tool, args=args), "1")
    assert (served_name, json.loads(text)) == (name, served)
    back, text = tools.to_scenario("its own id", name, json.dumps(served, indent=1))
    assert (back, json.loads(text)) == (tool, args)


def test_raw_args_are_never_mapped():
    tools, raw = tool_map(), '{"command": ["bash", "-lc", "x"]}'
    assert tools.to_agent(Call(tool="bash", raw_args=raw), "1") == ("shell", raw)
    assert tools.to_scenario("1", "shell", raw) == ("bash", raw)


@given(st.text())
def test_what_the_agent_altered_maps_back_with_the_alteration(command):
    sent = json.dumps({"command": ["bash", "-lc", command], "timeout": 5})
    name, args = tool_map().to_scenario("1", "shell", sent)
    assert (name, json.loads(args)) == ("bash", {"command": command, "timeout": 5})


@pytest.mark.parametrize("sent", ['{"command": ["sh", "-c", "x"]}', '{"command": ', "[]"])
def test_what_does_not_map_back_stays_as_sent(sent):
    assert tool_map().to_scenario("1", "shell", sent) == ("bash", sent)


def test_a_tool_is_not_lost_when_a_mapping_gives_its_name_to_another():
    def kept(description):
        tools = {"read": {"description": description}, "read_file": {"description": "Reads a file."}}
        return KeptRequests(tool_map()).keep(ModelRequest([], tools)).tools

    assert kept("Reads the news.") != kept("Reads the mail.")
