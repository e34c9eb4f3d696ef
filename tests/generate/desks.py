"""Projects that compare the help desk with an edited copy of it."""

import json
import sys
from pathlib import Path

from tests.programs import REPO, require_sandbox

DESK = Path(__file__).with_name("desk.py").read_text()
SERVER = 'driver = "http"\nenv = { PORT = "{listen_port}" }\n'
WITH_THREADS = (
    SERVER
    + """\
request = { path = "/threads", json = { text = "{prompt}" } }
requests.next = { path = "/threads/{thread}", json = { text = "{prompt}" } }
keep = { thread = { jmespath = "[0].thread_id" } }
"""
)
DRIVERS = {"headless": "", "http": WITH_THREADS}


def edited(code, *edits):
    for old, new in edits:
        assert code.count(old) == 1, old
        code = code.replace(old, new)
    return code


# Each answer of a guardrail takes a session and a second, which most tests need not pay for.
UNGUARDED = edited(DESK, ("    if is_refused(prompt):", "    if False:"))


def desk(project, *edits, keys="", base=DESK, scenarios=("pack:quick/app-*",), config=""):
    require_sandbox()
    text = f'reference = "old"\ncandidate = "new"\nscenarios = {json.dumps(scenarios)}\n'
    for name, code in (("old", base), ("new", edited(base, *edits))):
        folder = project.root / name
        folder.mkdir(exist_ok=True)
        (folder / "desk.py").write_text(code)
        (folder / "mini.py").write_text((REPO / "tests/mini.py").read_text())
        command = [
            sys.executable,
            "-S",
            f"{{root}}/{name}/desk.py",
            *([] if "driver" in keys else ["{prompt}"]),
        ]
        text += f"[agents.{name}]\ncommand = {json.dumps(command)}\n{keys}\n"
    project.config.write_text(text + config)
    return project


def whole_results(project, *words):
    done = project("run", "--json", *words)
    assert done.returncode != 2, done.stderr
    return done.returncode, json.loads(done.stdout)


def stored_map(project):
    [path] = project.root.glob(".parity/runs/*/map.json")
    return {agent["name"]: agent for agent in json.loads(path.read_text())["agents"]}
