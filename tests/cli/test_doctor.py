import re

from tests.projects import HELLO

UNTAMED = """
import subprocess
tools = {"run_shell_command": lambda a: subprocess.run(a["cmd"], capture_output=True, text=True).stdout + f"PGID: {os.getpid()}",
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
    assert "pace = 0.05" in project.set_up(code)("doctor", "old").stdout
