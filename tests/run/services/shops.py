"""Two versions of the agent in `shop.py`, run and judged."""

import json
import sys
import textwrap
from pathlib import Path

import parity

_SHOP = Path(__file__).with_name("shop.py").read_text()
REQUEST = {"path": "/chat", "json": {"session": "{session}", "message": "{prompt}"}}
WORK = {"calls": [{"tool": "work"}]}
DONE = {"text": "Done."}
ONE_CALL = {"prompt": "Help.", "model": [WORK, DONE]}
ORDERS = {"orders": {"kind": "http", "routes": {"* /*": {"json": {"ok": True}}}}}


def write(path, code, last="serve()"):
    path.write_text(f"{_SHOP}\n{textwrap.dedent(code)}\n{last}\n")
    return path


def shop(path, code="", services=None, last="serve()", **settings):
    env = {"PORT": "{listen_port}"} | {name.upper(): f"{{services.{name}}}" for name in services or {}}
    settings = {"driver": "http", "request": REQUEST} | settings | {"env": env | settings.get("env", {})}
    command = [sys.executable, write(path, code, last)]
    return parity.Agent(command, root=path.parent, services=services, **settings)


def tool(*lines):
    """The code of a `work` with this body."""
    return "def work(session, **args):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def failing(comparison):
    return [
        (each.path, each.reference, each.candidate) for each in comparison.findings if each.level == "fail"
    ]


def project_with(project, old, new, scenarios, config="", agent=""):
    """The same through the command line."""
    tables = ""
    for name, code in (("old", old), ("new", new)):
        command = json.dumps([sys.executable, str(write(project.root / f"{name}.py", code))])
        tables += f"""
[agents.{name}]
driver = "http"
command = {command}
env = {{ PORT = "{{listen_port}}", ORDERS = "{{services.orders}}", DB = "{{services.db}}" }}
request = {{ path = "/chat", json = {{ session = "{{session}}", message = "{{prompt}}" }} }}
{agent}
"""
    project.config.write_text(f'reference = "old"\ncandidate = "new"\n{tables}{textwrap.dedent(config)}')
    for name, scenario in scenarios.items():
        project.scenario(name, scenario)
    return project
