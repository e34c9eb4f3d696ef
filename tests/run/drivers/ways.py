"""The same small agent, in each way that one can be driven."""

import asyncio
import textwrap
from pathlib import Path

from parity.config.agent import AgentConfig
from parity.run.drivers.acp.driver import Acp
from parity.run.drivers.browser.driver import Browser
from parity.run.drivers.function import Function, FunctionAgent
from parity.run.drivers.headless import Headless
from parity.run.drivers.http.driver import Http
from parity.run.drivers.repl import Repl
from parity.run.drivers.terminal.driver import Terminal
from parity.run.runner import Runner
from tests.programs import require_program, require_sandbox
from tests.projects import agent_command
from tests.run.drivers.acp.agents import over_acp
from tests.run.drivers.browser.pages import CHAT, require_browser, serving

_MINI = (Path(__file__).parents[2] / "mini.py").read_text()
# `answer` is the agent. It finds its folder in `workspace`, and its model at `base_url`.
_AGENT = """
tools["write"] = lambda args: str(open(f"{workspace}/{args['path']}", "w").write(args["text"]))
tools["read"] = lambda args: open(f"{workspace}/{args['path']}").read()
tools["where"] = lambda args: f"{workspace} {base_url}"
tools["hang"] = lambda args: __import__("time").sleep(5)
"""


def _program(folder, **settings):
    code = "workspace, base_url = os.getcwd(), os.environ['OPENAI_BASE_URL'][:-3]\n" + _AGENT
    command = agent_command(folder / "agent.py", code + textwrap.dedent(settings.pop("main")))
    return Runner("agent", AgentConfig(command=command, **settings), folder)


def headless(folder, **settings):
    return _program(folder, main="print(loop())", **settings)


def sandboxed(folder, **settings):
    require_sandbox()
    return headless(folder, sandbox=True, **settings)


def repl(folder, **settings):
    main = "for line in sys.stdin:\n    messages[:] = [{'role': 'user', 'content': line[:-1]}]\n    print(loop())"
    return _program(folder, main=main, driver="repl", **settings)


def acp(folder, **settings):
    return _program(folder, main=over_acp(), driver="acp", **settings)


_SERVER = """
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        messages[:] = [{"role": "user", "content": json.loads(self.rfile.read(int(self.headers["content-length"])))["message"]}]
        answer = loop().encode()
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer)
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def http(folder, **settings):
    request = {"path": "/", "json": {"message": "{prompt}"}}
    return _program(
        folder, main=_SERVER, driver="http", env={"PORT": "{listen_port}"}, request=request, **settings
    )


def terminal(folder, **settings):
    require_program("tmux")
    main = "while True:\n    messages[:] = [{'role': 'user', 'content': input('ready> ')}]\n    print('said:', loop())"
    return _program(folder, main=main, driver="terminal", **settings)


def browser(folder, **settings):
    require_browser()
    page = CHAT.replace("<div", "<p>ready></p><div")
    return _program(folder, main=serving(page), driver="browser", env={"PORT": "{listen_port}"}, **settings)


def typed_in(scenario, way):
    """The scenario as one session at a terminal or on a page."""
    turns = scenario.get("turns", [scenario])
    actions = [{"wait": "ready>"}]
    for turn in turns:
        answer = turn["model"][-1].get("text", "")
        actions += [{"type": turn["prompt"]}, {"press": "Enter"}, {"wait": f"said: {answer}".strip()}]
    steps = [step for turn in turns for step in turn["model"]]
    return {"files": scenario.get("files", {}), "model": steps, way.__name__: [*actions, {"capture": "end"}]}


def answers(trace):
    """What the agent said in each turn."""
    if not trace.captures:
        return [ending.final_text for ending in trace.endings]
    lines = [line.strip().removeprefix("text: ") for each in trace.captures.values() for line in each.lines]
    return [line.removeprefix("said: ") for line in lines if line.startswith("said: ")] or [""]


def _answer(prompt, base_url, workspace):
    names = {"workspace": workspace, "base_url": base_url}
    exec(_MINI.replace('os.environ["OPENAI_BASE_URL"]', "base_url") + _AGENT, names)
    names["messages"][0]["content"] = prompt
    return names["loop"]()


def function(folder, **settings):
    return Runner("agent", FunctionAgent(function=_answer, **settings), folder)


def coroutine(folder, **settings):
    async def answer(*arguments):
        return await asyncio.to_thread(_answer, *arguments)

    return Runner("agent", FunctionAgent(function=answer, **settings), folder)


WAYS = {
    headless: Headless,
    sandboxed: Headless,
    repl: Repl,
    terminal: Terminal,
    function: Function,
    coroutine: Function,
    acp: Acp,
    http: Http,
    browser: Browser,
}
TYPED = terminal, browser
