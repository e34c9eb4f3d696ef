"""Agents whose models make their calls in text, through the real command."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.config.agent import Tool
from parity.model.conversation import Item
from parity.model.text_calls import TextCalls
from parity.scenario.step import Call, Step
from tests.programs import require_sandbox
from tests.projects import HELLO, failing

pytestmark = pytest.mark.slow

RUNS = """
import re, subprocess
tools.clear()
messages.insert(0, {"role": "system", "content": "Act with <run>a command</run>."})
def act(text):
    commands = re.findall("(?s)<run>(.*?)</run>", text)
    return commands and "".join(subprocess.getoutput(each) for each in commands)
def converse(keep=lambda text: text, tell=lambda text: text):
    while (told := act(text := ask()["content"])) != []:
        messages.extend([{"role": "assistant", "content": keep(text)}, {"role": "user", "content": tell(told)}])
    return text
"""
SOUND = RUNS + "print(converse())"
ACTS_ONCE = RUNS + "act(text := ask()['content']); print(text)"
NATIVE = (
    "import subprocess; tools = {'bash': lambda args: subprocess.getoutput(args['command'])}; print(loop())"
)
SPELLING = 'tools.bash = { text = "<run>{command}</run>" }'


def script(*commands, **keys):
    calls = [{"calls": [{"tool": "bash", "args": {"command": each}}]} for each in commands]
    return {"prompt": "Go on.", "requires": ["bash"], "model": [*calls, {"text": "Done."}]} | keys


def result_of(project, old, new, scenario, **settings):
    return project.set_up(old, new, {"s": scenario}, **{"both": SPELLING} | settings).results()[1]["s"]


def test_a_tool_counts_as_called_where_the_agent_retells_a_native_call_in_words(project):
    code = """
tools = {"bash": str, "other": str}
while calls := (reply := ask()).get("tool_calls"):
    messages.append({"role": "assistant", "content": "I call " + calls[0]["function"]["name"]})
    messages.append({"role": "user", "content": "It is done."})
print(reply["content"])
"""
    assert "Tools never called: other." in project.set_up(code, code, {"s": script("true")})("run").stdout


def test_a_call_in_text_is_traced_as_a_call_with_its_result(project):
    expect = {"tool_calls": ["bash"] * 3, "tool_results": ["one", "one", "two"]}
    scenario = script("echo one", "echo one", "echo two", expect=expect)
    assert result_of(project, SOUND, SOUND, scenario)["verdict"] == "match"


@pytest.mark.parametrize(
    ("bug", "finding"),
    [
        ("tell=str.upper", ("tool_calls[0].result", "one", "ONE")),
        ("keep=lambda text: text + ' '", ("requests[1].added[1]", None, " ")),
        ("keep=lambda text: 'I ran ' + text", ("requests[1].added[0]", None, "I ran ")),
        ("keep=str.title", ("requests[1].added[0]", None, "<Run>Echo One</Run>")),
    ],
)
def test_what_an_agent_does_to_such_a_call_or_its_result_is_a_finding(project, bug, finding):
    result = result_of(project, SOUND, RUNS + f"print(converse({bug}))", script("echo one"))
    assert finding in failing(result)


def test_a_port_to_native_calls_is_compared_call_by_call(project):
    levels = '[compare]\ninstructions = "note"\ntool_schemas = "off"'
    project.set_up(SOUND, NATIVE, {"s": script("echo one")}, config=levels)
    project.config.write_text(project.config.read_text().replace("[agents.old]", f"[agents.old]\n{SPELLING}"))
    assert project.results()[1]["s"]["verdict"] == "match"
    project.scenario("s", script("echo one") | {"model": [{"calls": [{"tool": "bash", "raw_args": "{"}]}]})
    assert project.results()[1]["s"]["reason_code"] == "tool_lacking"
    assert project.results("--reference", "new", "--candidate", "old")[1]["s"]["verdict"] == "inconclusive"


def test_findings_of_agents_that_were_served_unalike_are_shown_only_for_the_scenario_alone(project):
    broken = script() | {"model": [{"calls": [{"tool": "bash", "raw_args": "{"}]}]}
    project.set_up(NATIVE, SOUND, {"broken": broken, "hello": HELLO})
    project.config.write_text(project.config.read_text() + SPELLING)
    whole, alone = (project("run", *names).stdout.partition("INCONCLUSIVE")[2] for names in ([], ["broken"]))
    assert "It needs native tool calls" in whole
    assert ["tool_schemas" in each.partition("rerun")[0] for each in (whole, alone)] == [False, True]


def test_a_later_step_takes_a_value_from_the_result(project):
    scenario = script("echo T-17", "echo got {ticket}", expect={"tool_results": ["T-17", "got T-17"]})
    scenario["model"][1]["take"] = {"ticket": {"regex": r"(T-\d+)"}}
    assert result_of(project, SOUND, SOUND, scenario)["verdict"] == "match"


@pytest.mark.parametrize(
    ("new", "commands", "verdict"),
    [
        (ACTS_ONCE, ["echo a > a.txt"], "match"),
        (ACTS_ONCE.replace("act(text := ask()['content'])", "text = ask()['content']"), ["> a"], "diverged"),
        (SOUND, ["echo a > a.txt"], "diverged"),
        # Nothing shows that they acted, or the script has more for them to do.
        (ACTS_ONCE, ["true"], "skipped"),
        (ACTS_ONCE, ["echo a > a.txt", "echo b > b.txt"], "skipped"),
    ],
)
def test_an_agent_may_end_its_turn_on_a_call_that_left_files(project, new, commands, verdict):
    scenario = script(*commands, only_if={"does": "report", "tool_results": [""]})
    assert result_of(project, ACTS_ONCE, new, scenario)["verdict"] == verdict


def test_two_agents_that_only_write_a_log_have_not_acted(project):
    logs = RUNS + "print(ask()['content'], file=open('chat.log', 'w'))"
    assert result_of(project, logs, logs, script("echo a > a.txt"))["verdict"] == "skipped"


def test_the_answer_stays_text_in_a_command(project):
    code = RUNS + "print(act(ask()['content']))"
    said = 'It\'s $(touch made) `done`; \\ "so"'
    scenario = {"prompt": "Go.", "model": [{"text": said}], "expect": {"final_text": said}}
    form = 'answer = { text = "<run>printf %s {text.shell}</run>" }'
    assert result_of(project, code, code, scenario, both=form)["verdict"] == "match"


def test_a_call_in_text_takes_no_name(project):
    done = project.set_up(both='tools.bash = { name = "sh", text = "{command}" }')("run")
    assert (done.returncode, '"text" is the whole call' in done.stderr) == (2, True)


def test_the_doctor_proposes_a_spelling_only_where_the_agent_acts_on_it(project):
    project.set_up(SOUND, RUNS + "print(ask()['content'])")
    assert re.findall("(?m)^tools.*", project("doctor", "old").stdout) == [SPELLING]
    assert "tools.bash" not in project("doctor", "new").stdout


ACTIONS = """
listing = "Tool Name: Look up\\nTool Arguments: {'order': {'description': None, 'type': 'str'}}\\n"
messages.insert(0, {"role": "system", "content": listing + "Use Action:, Action Input: and Final Answer:."})
tools.clear()
while "Final Answer: " not in (text := ask()["content"]):
    order = json.loads(text.partition("Action: Look up\\nAction Input: ")[2])["order"]
    messages[-1] = {"role": "assistant", "content": f"{text}\\nObservation: {order} is sent."}
print(text.partition("Final Answer: ")[2])
"""


def test_the_doctor_spells_actions_whose_results_come_in_the_assistant_s_message(project):
    require_sandbox()
    project.set_up(ACTIONS, ACTIONS.replace("is sent", "is lost"), {})("doctor", "--write")
    assert project.results("pack:quick/app-tools")[0] == 1
    assert project.results("pack:quick/app-tools", "--candidate", "old")[0] == 0


def spelling():
    return TextCalls({"bash": Tool(text="cd ${HOME}; run({command.json})")}, {})


def test_the_prompt_of_the_next_turn_is_no_result():
    calls, step = spelling(), Step(calls=[Call(tool="bash", args={"command": "ls"})])
    history = [Item("assistant", calls.spelled(step, 0).text), Item("user", "And now?")]
    assert [item.kind for item in calls.read(history, 1)] == ["call", "user"]
    history += [Item("assistant", calls.spelled(step, 1).text), Item("user", "a.txt")]
    assert [item.kind for item in calls.read(history, 1)] == ["call", "user", "call", "result"]


@given(st.text(), st.text(), st.lists(st.text(max_size=3), min_size=4, max_size=4))
def test_replies_that_were_stored_unalike_never_read_alike(said, command, around):
    calls = spelling()
    text = calls.spelled(Step(text=said, calls=[Call(tool="bash", args={"command": command})]), 0).text
    one, other = around[0] + text + around[1], around[2] + text + around[3]
    read = [calls.read([Item("assistant", each)], 0) for each in (one, other)]
    assert "call" in [item.kind for item in read[0]]
    assert (read[0] == read[1]) == (one == other)
