"""An agent that reads one prompt after another from its stdin."""

import shutil

import pytest

from tests.programs import require, require_sandbox
from tests.projects import ECHO, HELLO, agent_command, record

pytestmark = pytest.mark.slow

REPL = """
messages.clear()
tools["bash"] = lambda args: os.popen(args["command"]).read()
tools["erase"] = lambda args: "erased" if input("Sure? ") == "y" else "kept"
while True:
    try:
        messages.append({"role": "user", "content": input(PROMPT)})
    except EOFError:
        break
    print(loop())
"""


def play(folder, turns, prompt="> ", code=REPL):
    command = agent_command(folder / "agent.py", f"PROMPT = {prompt!r}\n{code}")[:-1]
    return record(
        folder, f"PROMPT = {prompt!r}\n{code}", {"turns": turns}, driver="repl", command=command
    ).trace


@pytest.mark.parametrize("prompt", ["> ", ""])
def test_one_process_takes_every_turn(tmp_path, prompt):
    slow = {
        "prompt": "Wait.",
        "model": [{"calls": [{"tool": "bash", "args": {"command": "sleep 1; echo late"}}]}, {"text": "Up."}],
    }
    trace = play(tmp_path, [ECHO, slow, HELLO], prompt)
    assert [end.final_text.strip("> \n") for end in trace.endings] == ["Done.", "Up.", "Hello."]
    assert [(each.turn, each.dropped) for each in trace.requests] == [
        (0, []),
        (0, []),
        (1, []),
        (1, []),
        (2, []),
    ]
    assert (trace.settle_phase, trace.exit_code) == ("completed", 0)


def test_a_line_for_stdin_goes_only_to_a_question(tmp_path):
    erase = {
        "prompt": "Erase.",
        "model": [{"calls": [{"tool": "erase"}]}, {"text": "Gone."}],
        "stdin": ["y", "y"],
    }
    trace = play(tmp_path, [erase, HELLO])
    assert [call.result for call in trace.tool_calls] == ["erased"]
    assert [end.settle_phase for end in trace.endings] == ["completed"] * 2


def test_an_agent_that_exits_is_started_again_for_the_next_turn(tmp_path):
    trace = play(tmp_path, [{"prompt": "Hi.", "model": [{"status": 400}]}, HELLO])
    assert [(end.settle_phase, end.exit_code) for end in trace.endings] == [("failed", 1), ("completed", 0)]


def test_an_agent_that_outlasts_its_stdin_is_ended(tmp_path):
    trace = play(tmp_path, [HELLO], code=REPL + "__import__('time').sleep(60)")
    assert (trace.settle_phase, trace.exit_code) == ("completed", None)


def test_it_can_ask_for_the_size_of_its_terminal(tmp_path):
    trace = play(tmp_path, [HELLO], code="print('-' * os.get_terminal_size().columns)\n" + REPL)
    assert trace.final_text.startswith("-" * 80 + "\n> Hello.\n")


def test_a_line_editor_s_echo_is_not_its_output(tmp_path):
    require(shutil.which("node"), "Node is not installed")
    script = tmp_path / "agent.mjs"
    script.write_text("""
        import readline from "node:readline";
        const lines = readline.createInterface({input: process.stdin, output: process.stdout});
        lines.prompt();
        for await (const content of lines) {
            const body = JSON.stringify({model: "m", messages: [{role: "user", content}]});
            const response = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {method: "POST", body});
            console.log((await response.json()).choices[0].message.content);
            lines.prompt();
        }""")
    trace = record(
        tmp_path, "", {"turns": [HELLO, HELLO]}, driver="repl", command=["node", str(script)]
    ).trace
    assert [end.final_text for end in trace.endings] == ["> Hello.\n> ", "Hello.\n> "]


def test_the_quick_pack_finds_a_history_that_is_dropped(project):
    require_sandbox()
    sound = "PROMPT = '> '\n" + REPL
    project.set_up(sound, sound + "    messages.clear()\n", {}, both='driver = "repl"')
    project.config.write_text(project.config.read_text().replace(', "{prompt}"', ""))
    assert project.results("pack:quick/conversation")[0] == 1


def test_the_pack_finds_a_history_that_is_cut_after_many_turns(project):
    require_sandbox()
    sound = "PROMPT = '> '\n" + REPL
    project.set_up(sound, sound + "\n", {}, both='driver = "repl"')
    project.config.write_text(project.config.read_text().replace(', "{prompt}"', ""))
    name = "pack:core/conversation/eight-turns"
    assert project.results(name)[0] == 0
    agent_command(
        project.root / "new.py",
        sound.replace("    print(loop())", "    del messages[:-25]\n    print(loop())"),
    )
    assert project.results(name)[0] == 1
