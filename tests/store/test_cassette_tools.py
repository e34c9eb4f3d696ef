"""Cassettes of agents whose tools make fresh ids, or call real services."""

import json
import subprocess
import sys
import sysconfig
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from parity.model.server import listen
from tests.projects import SOUND, failing

pytestmark = pytest.mark.slow

TAPE = {"tape": {"tier": "cassette", "prompt": "Open and close."}}
TICKETS = """
import uuid
made = MAKE
tools = {"open": lambda args: json.dumps({"id": made}), "close": lambda args: str(args["id"] == made)}
"""
SHOP_KEY = "shop-Zq81-secret"


def opens_and_closes(items):
    results = [item.text for item in items if item.kind == "result"]
    if not results:
        return {"calls": [{"tool": "open"}]}
    ticket = json.loads(results[0])["id"]
    return (
        {"text": f"{ticket}: {results[1]}"}
        if results[1:]
        else {"calls": [{"tool": "close", "args": {"id": ticket}}]}
    )


def test_a_fresh_uuid_is_bound_anew_in_a_replay_and_in_an_export(project, provider):
    provider.decide, agent = opens_and_closes, TICKETS.replace("MAKE", "str(uuid.uuid4())")
    project.set_up(agent + SOUND, agent + SOUND, TAPE, provider.config)
    assert project("cassette", "record").returncode == 0
    assert project("cassette", "export", "tape").returncode == 0
    assert "'{id}'" in (project.root / "scenarios/tape-scripted.yaml").read_text().replace('"', "'")
    assert [each["verdict"] for each in project.results()[1].values()] == ["match"] * 2

    project.set_up(
        agent + SOUND, agent + "tools['close'] = lambda args: 'False'\n" + SOUND, TAPE, provider.config
    )
    assert failing(project.results("tape")[1]["tape"]) == [("cassette[2].messages[4].text", "True", "False")]


def test_an_id_of_another_form_replays_too_and_the_traces_still_compare_it(project, provider):
    provider.decide, agent = (
        opens_and_closes,
        TICKETS.replace("MAKE", "f'T-{uuid.uuid4().int % 10**8:08}'") + SOUND,
    )
    project.set_up(agent, agent, TAPE, provider.config)
    assert project("cassette", "record").returncode == 0
    assert project.results()[1]["tape"]["verdict"] == "flaky"
    project.paste("[[masks]]\npattern = 'T-(\\d{8})'")
    assert project.results()[0] == 0


class Shop(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.received.append((self.path, json.loads(body)))
        self.send_response(201 if self.headers["x-key"] == SHOP_KEY else 401)
        self.send_header("content-type", "application/json")
        self.send_header("set-cookie", "login=1")
        self.end_headers()
        self.wfile.write(
            json.dumps({"id": f"T-{len(self.server.received)}", "by": self.headers["x-key"]}).encode()
        )

    def log_message(self, *words):
        pass


@pytest.fixture
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        server.received = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


CALLER = """
from urllib.request import Request, urlopen
def send(path, args):
    headers = {"content-type": "application/json", "x-key": "dummy"}
    return urlopen(Request(os.environ["SHOP"] + path, json.dumps(args).encode(), headers)).read().decode()
tools = {"open": lambda args: send("/tickets?a=b%20c", args), "close": lambda args: send("/close", args)}
"""


def test_an_api_is_recorded_from_its_real_address_and_never_asked_again(project, provider, shop):
    provider.decide, key = opens_and_closes, {"SHOP_KEY": SHOP_KEY}
    real = f'{{ url = "http://127.0.0.1:{shop.server_port}/v2", key_env = "SHOP_KEY", key_header = "X-Key" }}'
    config = (
        f'{provider.config}[services.shop]\nkind = "http"\nroutes."POST /close" = "safe"\nupstream = {real}\n'
    )
    bug = CALLER.replace('"/close", args', '"/close", {}')
    project.set_up(CALLER + SOUND, bug + SOUND, TAPE, config, both='env.SHOP = "{services.shop}"')
    assert "SHOP_KEY is not set" in project("cassette", "record").stdout
    assert "it answered 401" in project("cassette", "record", env={"SHOP_KEY": "wrong-one"}).stdout
    assert project("cassette", "record", env=key).returncode == 0
    cassette = json.loads((project.root / "cassettes/tape.json").read_text())
    assert cassette["services"] == {
        "shop": {"POST /tickets": [{"json": {"id": "T-2", "by": "<SECRET>"}, "status": 201}]}
    }
    assert SHOP_KEY not in json.dumps(cassette)
    assert project.results("--candidate", "old", env=key)[0] == 0
    assert [path for path, *_ in failing(project.results()[1]["tape"])] == ["services.shop[1].json.id"]
    assert shop.received == [("/v2/tickets?a=b%20c", {})] * 2


SERVER = """
import socket, sys, uvicorn
from mcp.server import MCPServer
server = MCPServer("desk")
@server.tool()
def open() -> dict[str, str]:
    return {"id": "T-5"}
@server.tool()
def close(id: str) -> str:
    return f"closed {id}"
uvicorn.Server(uvicorn.Config(server.streamable_http_app())).run([socket.socket(fileno=int(sys.argv[1]))])
"""
MCP_CALLER = """
import site; site.addsitedir(os.environ["PACKAGES"])
import asyncio, mcp
async def use(name, args):
    async with mcp.Client(os.environ["DESK"]) as client:
        return (await client.call_tool(name, args)).content[0].text
tools = {name: lambda args, name=name: asyncio.run(use(name, args)) for name in ("open", "close")}
"""


def test_an_mcp_server_is_recorded_from_its_real_address(project, provider):
    provider.decide = opens_and_closes
    both = f'env = {{ DESK = "{{services.desk}}", PACKAGES = "{sysconfig.get_path("purelib")}" }}'
    with listen() as listener:
        url, number = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp", listener.fileno()
        config = f'[services.desk]\nkind = "mcp"\ntools = {{ open = {{}}, close = {{}} }}\nupstream.url = "{url}"\n'
        project.set_up(MCP_CALLER + SOUND, MCP_CALLER + SOUND, TAPE, provider.config + config, both=both)
        with subprocess.Popen([sys.executable, "-c", SERVER, str(number)], pass_fds=[number]) as server:
            try:
                done = project("cassette", "record")
            finally:
                server.kill()
    assert done.returncode == 0, done.stdout
    cassette = json.loads((project.root / "cassettes/tape.json").read_text())
    opened, closed = (replies[0] for replies in cassette["services"]["desk"].values())
    assert (opened["json"], closed) == (
        {"id": "T-5"},
        {"json": {"result": "closed T-5"}, "text": "closed T-5"},
    )
    assert "did not answer" in project("cassette", "record", "tape").stdout
