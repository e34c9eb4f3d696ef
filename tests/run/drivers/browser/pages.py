"""Small agents with a page."""

import asyncio
import sys
from pathlib import Path

from parity.config.agent import AgentConfig
from parity.run.runner import Runner
from parity.scenario.model import Scenario
from tests.programs import require, require_program
from tests.projects import agent_command

# It serves `PAGE`, and answers a POST with the model's reply to its body.
SERVER = """
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
class Handler(BaseHTTPRequestHandler):
    def send(self, text):
        self.send_response(200)
        self.send_header("content-type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(text.encode())
    def do_GET(self):
        if self.path == "/never":
            threading.Event().wait()
        if self.path == "/slow":
            __import__("time").sleep(1.5)
        self.send("late" if self.path == "/slow" else PAGE.replace("SERVICE", os.environ.get("SERVICE", "")))
    def do_POST(self):
        messages[:] = [{"role": "user", "content": self.rfile.read(int(self.headers["content-length"])).decode()}]
        try:
            self.send(loop())
        except BaseException:
            os._exit(1)
    def log_message(*_): pass
server = ThreadingHTTPServer(("127.0.0.1", int(os.environ.get("PORT", 0))), Handler)
threading.Thread(target=server.serve_forever).start()
address = f"http://127.0.0.1:{server.server_port}/"
"""
CHAT = """<title>Chat</title><div role=log></div><textarea aria-label=Message></textarea><button>Send</button>
<script>
const [log, box, button] = ["div", "textarea", "button"].map((tag) => document.querySelector(tag));
const show = (text) => log.append(Object.assign(document.createElement("p"), { textContent: text }));
JSON.parse(sessionStorage.said ?? "[]").forEach(show);
button.onclick = async () => {
  const body = box.value;
  box.value = "";
  show("said: " + await (await fetch("/", { method: "POST", body })).text());
  sessionStorage.said = JSON.stringify([...log.children].map((each) => each.textContent));
};
box.onkeydown = (event) => { if (event.key === "Enter" && !event.shiftKey) { event.preventDefault(); button.click(); } };
</script>"""
GREETING = {
    "browser": [{"type": "Say hi."}, {"click": "Send"}, {"wait": "Hello."}, {"capture": "answer"}],
    "model": [{"text": "Hello."}],
}
# Each shows the page in a window of its own, as a desktop app does.
_APPS = {
    "devtools": """
import subprocess
subprocess.run(["chromium", "--no-sandbox", "--no-first-run", "--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--user-data-dir=" + os.environ["HOME"], "--app=" + address, "--remote-debugging-port=" + os.environ["ATTACH"]])
""",
    "webdriver": """
import subprocess
subprocess.run(["WebKitWebDriver", "--port=" + os.environ["ATTACH"]], env=os.environ | {"ADDRESS": address})
""",
}
_WEBKIT_APP = {"binary": sys.executable, "args": [str(Path(__file__).with_name("webkit_app.py"))]}
SHOWN_BY = [None, *_APPS]


def serving(page):
    return f"PAGE = {page!a}\n{SERVER}"


def require_browser(attach=None):
    require(not attach or sys.platform == "linux", "the apps of the tests need Linux")
    for name in ["WebKitWebDriver" if attach == "webdriver" else "chromium", *(["Xvfb"] if attach else [])]:
        require_program(name)


def runner(folder, page, attach=None, masks=(), services=None, env=None, **settings):
    require_browser(attach)
    settings["command"] = agent_command(folder / "server.py", serving(page) + _APPS.get(attach, ""))[:-1]
    settings["env"] = {"ATTACH" if attach else "PORT": "{listen_port}"} | (env or {})
    if attach == "webdriver":
        settings["capabilities"] = {"webkitgtk:browserOptions": _WEBKIT_APP}
    agent = AgentConfig(driver="browser", attach=attach, **settings)
    return Runner("chat", agent, folder, masks, services=services or {})


def record(folder, page, *actions, scenario=None, **settings):
    scenario = Scenario.model_validate(scenario or {"browser": actions})
    return asyncio.run(runner(folder, page, **settings).run(scenario))


def play(*arguments, **settings):
    return record(*arguments, **settings).trace


def set_up(project, old=CHAT, new=CHAT, scenario=GREETING, both="", **more):
    require_browser()
    both = f'driver = "browser"\nenv = {{ PORT = "{{listen_port}}" }}\n{both}'
    return project.set_up(serving(old), serving(new), {"chat": scenario}, both=both, **more)
