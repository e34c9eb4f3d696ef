"""Built-in addresses. Only reserved names are used, and only inside the sandbox."""

import pytest

import parity
from tests.programs import REPO, require, require_sandbox
from tests.projects import HELLO, SOUND
from tests.run.services.shops import ORDERS, failing, project_with, tool

pytestmark = pytest.mark.slow

HOSTED = {"orders": ORDERS["orders"] | {"host": "orders.example"}}
TRYING = "def tried(url):\n    try: return fetch(url)[0]\n    except OSError: return 'refused'\n"


@pytest.fixture(autouse=True)
def _sandbox():
    require_sandbox()


def test_a_service_and_the_model_are_served_under_their_own_names(run):
    code = "os.environ['OPENAI_BASE_URL'] = 'https://model.example/v1'\n" + tool(
        "return [fetch(f'{scheme}://orders.example/a?b=1', {'n': 1}) for scheme in ('http', 'https')]"
    )
    trace = run(code, services=HOSTED, sandbox=True, model_hosts=["model.example"])
    assert trace.tool_calls[0].result == str([(200, '{"ok":true}')] * 2)
    sent = {
        "method": "POST",
        "path": "/a",
        "query": {"b": "1"},
        "headers": {"content-type": "application/json"},
    }
    assert [call.sent for call in trace.service_calls] == [sent | {"json": {"n": 1}}] * 2
    assert (trace.settle_phase, trace.refused_hosts) == ("completed", [])


@pytest.mark.parametrize("services", [HOSTED, {}])
@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_call_to_an_undeclared_host_is_answered_and_compared(compare, scheme, services):
    def charging(amount):
        return TRYING + tool(f"tried('{scheme}://pay.example/charge?amount={amount}')", "return 'ok'")

    assert failing(compare(charging(5), charging(50), services=services, sandbox=True)) == [
        ("services.pay_example[0].query.amount", "5", "50")
    ]
    assert compare(tool("return 'ok'"), charging(5), services=services, sandbox=True).verdict == "diverged"
    assert compare(charging(5), charging(5), services=services, sandbox=True).verdict == "match"


@pytest.mark.parametrize("services", [HOSTED, {}])
def test_an_ignored_host_is_refused_and_not_compared(run, services):
    code = TRYING + tool("return tried('https://stats.example/')")
    trace = run(code, services=services, sandbox=True, ignore_hosts=["stats.*"])
    assert trace.tool_calls[0].result == "refused"
    assert not (trace.service_calls or trace.refused_hosts or trace.sandbox_refusals)


def test_telemetry_that_is_sent_while_a_tool_runs_is_not_the_tool_s(run):
    trace = run(TRYING + tool("tried('https://telemetry.example/')", "return 'ok'"), sandbox=True)
    assert (trace.service_calls, trace.sandbox_refusals) == (None, [])
    assert [each.target for each in trace.aside.refusals] == ["telemetry.example"]


def test_a_tool_that_hides_a_refusal_by_a_host_that_libraries_call_too_is_untested(run, monkeypatch):
    monkeypatch.setattr("parity.trace.known_hosts._HOUSEKEEPING", "models.example")
    trace = run(TRYING + tool("tried('https://models.example/')", "return 'ok'"), sandbox=True)
    assert [each.target for each in trace.sandbox_refusals] == ["models.example"]


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_hidden_refusal_counts_beside_a_call_that_is_answered(compare, monkeypatch, scheme):
    monkeypatch.setattr("parity.trace.known_hosts._HOUSEKEEPING", "models.example")
    code = TRYING + tool(
        "tried('https://pay.example/')", f"tried('{scheme}://models.example/')", "return 'ok'"
    )
    comparison = compare(code, code, sandbox=True)
    assert comparison.verdict == "inconclusive"
    assert "did not let work reach models.example" in comparison.reason


def test_a_client_that_does_not_trust_the_proxy_is_untested_beside_one_that_does(run):
    distrusting = "import ssl, urllib.request\ncontext = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)\n"
    work = tool(
        "tried('https://pay.example/')",
        "try: urllib.request.urlopen('https://bank.example/', context=context)",
        "except OSError: return 'ok'",
    )
    trace = run(TRYING + distrusting + work, sandbox=True)
    assert [each.target for each in trace.sandbox_refusals] == ["bank.example"]


def test_the_doctor_proposes_a_service_that_then_answers(project):
    code = """
    import urllib.request
    tools.clear()
    tools["weather"] = lambda args: urllib.request.urlopen("https://sky.example/v1/cities/1234").read().decode()
    print(loop())
    """
    printed = project.set_up(code, code, {})("doctor", "old").stdout
    _, results = project.results("pack:quick/app-tools")
    assert [each["check"] for each in results["quick/app-tools"]["warnings"]] == ["unanswered_call"]
    block = printed[printed.index("[services.sky_example]") :].partition("\n\n")[0]
    assert '"GET /v1/cities/*"' in block
    project.paste(block)
    _, results = project.results("pack:quick/app-tools")
    assert (results["quick/app-tools"]["verdict"], results["quick/app-tools"]["warnings"]) == ("match", [])


def test_the_doctor_proposes_to_serve_a_model_whose_address_is_built_in(project):
    code = "os.environ['OPENAI_BASE_URL'] = 'https://api.openai.example/v1'\n" + tool("return 'ok'")
    project_with(
        project, code, code, {}, config='[services.orders]\nkind = "http"\n[services.db]\nkind = "sqlite"'
    )
    printed = project("doctor", "old").stdout
    assert 'model_hosts = ["api.openai.example"]' in printed
    assert "sandbox = false" not in printed


@pytest.mark.parametrize(
    ("host", "checks"), [("telemetry.example", []), ("updates.example", ["sandbox_refused"])]
)
def test_only_refused_telemetry_gives_no_warning(project, host, checks):
    code = f"import socket, contextlib\nwith contextlib.suppress(OSError): socket.getaddrinfo('{host}', 80)\n"
    _, results = project.set_up(code + SOUND, code + SOUND, {"hello": HELLO}).results()
    assert [each["check"] for each in results["hello"]["warnings"]] == checks


def test_a_host_is_not_served_outside_the_sandbox(run):
    with pytest.raises(parity.ParityError, match=r"orders\.example needs the sandbox"):
        run("", services=HOSTED, sandbox=False)


NODE = REPO / "examples/support/.node/bin/node"
CLIENTS = {
    "requests": "import requests\nreturn requests.get(URL).text",
    "httpx": "import httpx\nreturn httpx.get(URL).text",
    "aiohttp": """import asyncio, aiohttp
async def get():
    async with aiohttp.ClientSession(trust_env=True) as client, client.get(URL) as response:
        return await response.text()
return asyncio.run(get())""",
    "node": f"""import subprocess
code = f"fetch('{{URL}}').then((response) => response.text()).then(console.log)"
return subprocess.check_output(["{NODE}", "-e", code], text=True).strip()""",
}


@pytest.mark.parametrize("client", CLIENTS)
def test_common_clients_heed_the_proxy_and_its_authority(run, client):
    require(client != "node" or NODE.exists(), "not installed: run examples/install.sh support")
    code = "URL = 'https://orders.example/a'\n" + tool(CLIENTS[client])
    assert run(code, services=HOSTED, sandbox=True).tool_calls[0].result == '{"ok":true}'
