import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity import Agent, compare_agents
from parity.base import yamltext
from parity.base.validation import to_plain_data
from parity.config.agent import Tool
from parity.importers.scenario_builder import TargetProject, build_scenario
from parity.importers.session import LoggedReply, LoggedTurn, SubAgent
from parity.importers.session_sampler import SessionSampler
from parity.scenario.model import Scenario
from tests.importers.logs import call, session


def rebuilt(*calls, target=None, **more):
    return build_scenario(session(*calls, folder="/home/ada/app", **more), target or TargetProject())


def bash(command, output="", **more):
    return call("bash", output, command=command, **more)


@pytest.mark.parametrize(
    ("calls", "files", "gap"),
    [
        (
            [call("read_file", "     1\ta\n     2\tb", path="/home/ada/app/x/a.txt")],
            {"x/a.txt": "a\nb"},
            None,
        ),
        ([bash("cd x && cat 'a b.txt'", "a")], {"x/a b.txt": "a\n"}, None),
        (
            [bash(["bash", "-lc", "nl -ba a | sed -n '1,9p'"], "  1\ta\n", workdir="/home/ada/app/x")],
            {"x/a": "a\n"},
            None,
        ),
        (
            [bash("sed -n '3,4p' a", "c\nd\n"), bash("head -n 1 a", "a\n")],
            {"a": "a\n\nc\nd\n"},
            "only part of a",
        ),
        ([bash("cat a", "old\n"), bash("echo new > a"), bash("cat a", "new\n")], {"a": "old\n"}, None),
        ([call("write", path="made.txt"), bash("cat made.txt", "new\n")], {}, None),
        ([call("read", "no such file", failed=True, path="a"), bash("cat a | wc", "1")], {}, None),
        ([bash("cat ../secret", "x"), call("read", "x", path="/etc/hosts")], {}, "../secret, /etc/hosts"),
        ([bash("cat a", "a\n…900 tokens truncated…\nz\n")], {}, "cut short"),
    ],
)
def test_files_are_as_the_session_first_read_them(calls, files, gap):
    made = rebuilt(*calls)
    assert {path: file.text for path, file in made.scenario.files.items()} == files
    assert [gap in each for each in made.gaps] == ([True] if gap else [])


def test_only_the_sessions_own_folder_becomes_the_workspace():
    scenario = rebuilt(
        bash("ls /home/ada/app /home/ada/app2 /x/home/ada/app"), prompt="See /home/ada/app/a.py"
    ).scenario
    assert (scenario.prompt, scenario.calls[0].args) == (
        "See a.py",
        {"command": "ls {workspace} /home/ada/app2 /x/home/ada/app"},
    )


@pytest.mark.parametrize(
    ("made", "is_unsafe"),
    [
        (bash("ls"), True),
        (call("write", path="/etc/hosts"), True),
        (call("write", file_path="/home/ada/app/../x"), True),
        (call("write", path="/home/ada/app/x"), False),
        (call("refund", order="A1"), False),
    ],
)
def test_what_could_harm_the_machine_needs_the_sandbox_unless_the_user_says_otherwise(made, is_unsafe):
    assert rebuilt(made).scenario.needs_sandbox == is_unsafe
    assert not rebuilt(made, target=TargetProject(wants_sandbox=False)).scenario.needs_sandbox


@pytest.mark.parametrize(("tools", "name"), [({}, "exec_command"), ({"bash": Tool(name="Bash")}, "bash")])
def test_a_call_gets_the_scenarios_name_only_where_the_reference_maps_that(tools, name):
    scenario = rebuilt(call("exec_command", cmd="ls"), profile="codex", target=TargetProject(tools)).scenario
    assert scenario.calls[0].tool == name


def test_results_of_a_declared_mcp_server_become_its_replies():
    calls = [call("search", "one"), call("mcp__help__search", "two", failed=True)]
    calls[1].mcp = "help", "search"
    made = rebuilt(*calls, target=TargetProject({}, {"kb": ["search"]}))
    assert to_plain_data(made.scenario.services) == {
        "kb": {"search": [{"text": "one"}, {"text": "two", "is_error": True}]}
    }
    made = rebuilt(*calls, target=TargetProject({}, {}))
    assert (made.scenario.services, "Declare them" in made.gaps[0]) == ({}, True)


@pytest.mark.parametrize(("requests", "verdict"), [(2, "inconclusive"), (3, "match")])
def test_agents_may_fail_where_the_session_did_and_no_sooner(requests, verdict):
    def answer(prompt, base_url, workspace):
        messages, tools = (
            [{"role": "user", "content": prompt}],
            [{"type": "function", "function": {"name": "a"}}],
        )
        with openai.OpenAI(base_url=base_url, api_key="dummy") as client:
            for _ in range(requests):
                said = (
                    client.chat.completions.create(model="m", messages=messages, tools=tools)
                    .choices[0]
                    .message
                )
                messages += [said, {"role": "tool", "tool_call_id": said.tool_calls[0].id, "content": "ok"}]
        raise RuntimeError("The tool broke.")

    logged = session(call("a"), call("a"), call("a", failed=True))
    logged.turns[0].replies.pop()
    scenario = build_scenario(logged, TargetProject()).scenario.model_copy(update={"allow": ["a"]})
    assert compare_agents(Agent(answer), Agent(answer), scenario).verdict == verdict


def test_sub_agents_with_the_same_instructions_are_told_apart_by_their_prompts():
    helpers = [
        SubAgent("", "Rate it.", LoggedTurn(f"Do it. The {word} one", [LoggedReply(word)]))
        for word in ("red", "blue")
    ]
    conversations = rebuilt(sub_agents=helpers).scenario.conversations
    assert {name: (each.when.prompt, each.model[0].text) for name, each in conversations.items()} == {
        "helper": (r"Do it\. The red one", "red"),
        "helper-2": (r"Do it\. The blue one", "blue"),
    }


def test_a_rare_error_is_kept_ahead_of_a_commoner_order_of_known_tools():
    sample, a, b = SessionSampler(2), call("a"), call("b")
    for calls, times in (([a, b], 7), ([b, a], 5), ([call("a", failed=True)], 1)):
        for number in range(times):
            sample.add(session(*calls, prompt=f"Number {number}"))
    assert ([count for _, count in sample.kept()], len(sample.counts)) == ([7, 1], 3)


def test_a_shape_that_turns_out_common_is_kept_however_many_came_before():
    sample = SessionSampler(1)
    for name in [*map(str, range(500)), *["499", "x"] * 3]:
        sample.add(session(call(name)))
    assert [(next(each.calls).name, count) for each, count in sample.kept()] == [("499", 4)]


TEXTS = st.text() | st.text("ab #:-'\"\\\n\t|é", max_size=150)


@given(TEXTS, TEXTS, st.dictionaries(TEXTS, TEXTS | st.lists(TEXTS), max_size=3))
def test_any_text_comes_back_from_the_written_yaml(text, content, args):
    steps = [{"text": text, "calls": [{"tool": "t", "args": args}]}, {"text": content}]
    scenario = Scenario(prompt="p", files={"a": content}, model=steps, services={"s": {"t": {"text": text}}})
    assert Scenario.model_validate(yamltext.parse(scenario.to_yaml(), "")[0]) == scenario
