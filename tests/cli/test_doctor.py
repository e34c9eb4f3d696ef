import re

import pytest

from parity.config.agent import Tool
from parity.config.editing import ConfigEditor
from parity.config.project import load_project
from parity.doctor.checkup import Checkup
from parity.doctor.proposals import write_proposals
from parity.generate.pack_tools import guess_tool
from parity.report.checkup import checkup_lines
from parity.suite.results import AgentInfo
from tests.projects import HELLO, writable

pytestmark = pytest.mark.slow

UNTAMED = """
import subprocess
tools = {"run_shell_command": lambda a: subprocess.run(a["cmd"], capture_output=True, text=True).stdout + f"PGID: {int.from_bytes(os.urandom(3))}",
         "read_file": lambda a: open(a["file_path"]).read()}
schemas = {"run_shell_command": {"properties": {"cmd": {"type": "array"}}},
           "read_file": {"properties": {"file_path": {"type": "string", "description": "An absolute path."}}}}
post({"model": "small", "messages": [{"role": "system", "content": "You write short titles."}, *messages]})
open(".agent.log", "w").write("x")
print(json.dumps({"type": "start"}))
print(json.dumps({"type": "result", "message": {"text": loop()}}))
"""


def test_a_sound_agent_needs_nothing_and_its_version_is_recorded(project):
    project.set_up(both='version = ["echo", "agent 1.2.3"]')
    done = project("doctor")
    assert done.returncode == 0
    for words in (
        "old  agent 1.2.3",
        "in the chat dialect",
        "Its tools: echo, read.",
        "Nothing varies",
        "All is set",
    ):
        assert words in done.stdout
    assert '"version": "agent 1.2.3"' in project("run", "--json").stdout


def test_two_agents_of_which_one_streams_are_told_so(project):
    streams = """
    from urllib.request import Request, urlopen
    body = json.dumps({"model": "m", "messages": messages, "stream": True}).encode()
    address = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    print(urlopen(Request(address, body, {"Content-Type": "application/json"})).read().decode())
    """
    words = "The two differ in their dialect or in streaming."
    assert words in project.set_up(new=streams)("doctor").stdout
    assert words not in project.set_up()("doctor").stdout


def test_what_the_doctor_suggests_can_be_pasted_and_then_all_matches(project):
    calls = [{"tool": "bash", "args": {"command": "echo hi"}}, {"tool": "read", "args": {"path": "a"}}]
    scenario = HELLO | {
        "files": {"a": "x"},
        "model": [{"calls": calls}, {"text": "Two\nlines."}],
        "expect": {"final_text": "Two\nlines."},
    }
    project.set_up(UNTAMED, UNTAMED, {"a": scenario})
    assert project("run").returncode == 3
    printed = project("doctor", "old").stdout
    lines = re.search(r"Add under \[agents.old\]:\n\n(.*?)\n\n", printed, re.DOTALL)[1]
    assert 'tools.read = { name = "read_file", args = { file_path = "{workspace}/{path}" } }' in lines
    project.set_up(
        UNTAMED, UNTAMED, {}, printed[printed.index("[[masks]]") : printed.rindex("\n\n")], both=lines
    )
    assert project("run").returncode == 0
    assert "All is set" in project("doctor", "new").stdout


def test_the_answer_is_found_between_log_lines(project):
    code = "print('[12:00] starting\\nassistant:'); print(loop()); print('tokens used: 30')"
    line = re.search("final_text = .*", project.set_up(code)("doctor", "old").stdout)[0]
    scenario = {"prompt": "Hi", "model": [{"text": "Two\nlines."}], "expect": {"final_text": "Two\nlines."}}
    assert project.set_up(code, code, {"hello": scenario}, both=line)("run").returncode == 0


def test_an_agent_that_never_reaches_the_model_is_explained(project):
    done = project.set_up(new="sys.exit('no key')")("doctor")
    assert done.returncode == 3
    for words in ("It never reached the model, and exited with status 1.", "no key", "try:"):
        assert words in done.stdout


def test_an_agent_that_loses_a_quick_stream_is_told_to_pace_it(project):
    code = """
        import time
        started = time.monotonic()
        body = post({"model": "m", "messages": messages, "stream": True, "tools": []})[1]
        first_and_last_apart = os.path.exists(sys.argv[0] + ".seen") and time.monotonic() - started > 0.2
        open(sys.argv[0] + ".seen", "w")
        events = [json.loads(line[6:]) for line in body.splitlines() if line.startswith(b"data: {")]
        print("".join(e["choices"][0]["delta"].get("content") or "" for e in events) * first_and_last_apart)
    """
    assert "pace = 0.05" in project.set_up(code, both=writable(project.root))("doctor", "old").stdout


def test_written_proposals_keep_what_is_there_and_leave_nothing_to_propose(project):
    own = 'ignore = [\n  "build",  # made by make\n]\n# Mine.\nside_calls = [{ name = "a", system = "Sort" }]'
    project.set_up(UNTAMED, UNTAMED, both=own)
    project.config.write_bytes(b"\xef\xbb\xbf" + project.config.read_bytes().replace(b"\n", b"\r\n"))
    assert "What was written is in parity.toml" in project("doctor", "--write", "old").stdout
    agents, written = load_project(project.root).config.agents, project.config.read_bytes()
    assert (agents["old"].ignore, agents["new"].ignore) == (["build", ".agent.log"], ["build"])
    assert [rule.name for rule in agents["old"].side_calls] == ["a", "write-short-titles"]
    assert (written.count(b"# Mine."), written.count(b"\n")) == (2, written.count(b"\r\n"))
    assert "All is set. Next: parity run pack:quick" in project("doctor", "old").stdout


def test_an_agent_with_services_is_sent_to_a_scenario_of_its_own(project):
    project.set_up()
    project.config.write_text(project.config.read_text() + '\n[services.orders]\nkind = "http"\n')
    assert "Next: write a scenario that calls one of your tools" in project("doctor", "old").stdout


@pytest.mark.parametrize(
    "agents",
    [
        '[agents.a]\ncommand = ["x"]',
        '[agents.a]\ncommand = ["x"]\n[agents.a.tools]\nbash = "sh"\n\n# Next.\n[gate]\n',
        '[agents."a"]\nstdin = """\n[agents.a]\ntools.read = 1\n"""\ncommand = [\n"x"]\ntools.read = "old"\n',
        'agents.a.command = ["x"]\n',
        'agents = { a = { command = ["x"] } }\n',
    ],
)
def test_a_key_is_written_wherever_its_table_is(project, agents):
    project.config.write_text('reference = "a"\ncandidate = "a"\n' + agents)
    before = load_project(project.root)
    file = ConfigEditor(before)
    assert file.assign(["agents", "a", "tools", "read"], {"name": "cat"})
    file.save()
    old, new = before.config.agents["a"], load_project(project.root).config.agents["a"]
    tools = old.tools | {"read": Tool(name="cat")}
    assert new == old.model_copy(update={"tools": tools})


def test_a_version_that_cannot_start_keeps_nothing_from_being_written(project):
    project.config.write_text('reference = "a@1"\ncandidate = "a@2"\n[agents.a]\nprofile = "pi"\n')
    checkups = [
        Checkup(AgentInfo(name="a@1"), error="No such branch."),
        Checkup(AgentInfo(name="a@2"), new_pace=0.05),
    ]
    assert write_proposals(checkups, load_project(project.root)).left == []
    assert project.config.read_text().endswith("pace = 0.05\n")


def test_what_versions_need_differently_is_not_written_into_the_table_that_they_share(project):
    project.config.write_text('reference = "a@1"\ncandidate = "a@2"\n[agents.a]\nprofile = "pi"\n')
    checkups = [
        Checkup(AgentInfo(name=name), new_pace=0.05, new_tools={"read": Tool(name=tool)})
        for name, tool in (("a@1", "cat"), ("a@2", "view"))
    ]
    [left] = write_proposals(checkups, load_project(project.root)).left
    assert left.startswith("tools.read for a, whose versions differ")
    assert project.config.read_text().endswith('profile = "pi"\npace = 0.05\n')


@pytest.mark.parametrize(
    "limit", [{"type": ["number", "null"]}, {"anyOf": [{"type": "number"}, {"type": "null"}]}]
)
def test_an_argument_that_may_be_null_is_given_no_value(limit):
    schema = {"properties": {"path": {}, "limit": limit}, "required": ["path", "limit"]}
    assert guess_tool("read", {"read": {"parameters": schema}}) == Tool()


def test_only_what_was_written_is_said_to_be_and_only_once(project):
    project.config.write_text('reference = "a@1"\ncandidate = "a@2"\n[agents.a]\nprofile = "pi"\n')
    loaded = load_project(project.root)
    checkups = [Checkup(AgentInfo(name=name), "headless") for name in ("a@1", "a@2")]
    for checkup in checkups:
        checkup.new_pace = 0.01
    checkups[0].new_model_hosts = ["models.example"]
    printed = "\n".join(checkup_lines(checkups, loaded, write_proposals(checkups, loaded)))
    assert re.findall(r"(\w+) under \[agents.a\]:\n\n(\w+)", printed) == [
        ("Written", "pace"),
        ("Add", "model_hosts"),
    ]


def test_what_an_agent_waits_for_on_stdout_is_shown(project):
    waiting = "import time\nprint('Trust this folder?', flush=True)\ntime.sleep(60)"
    assert "Trust this folder?" in project.set_up(waiting, both="timeout = 1")("doctor", "old").stdout
