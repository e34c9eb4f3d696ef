"""Built-in addresses. Only reserved names are used, and only inside the sandbox."""

import pytest

import parity
from tests.programs import REPO, require, require_sandbox
from tests.run.services.shops import ORDERS, failing, tool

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


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_another_host_is_refused_and_never_matches(compare, scheme):
    trying = TRYING + tool(f"assert tried('{scheme}://tracker.example/') in (403, 'refused')", "return 'ok'")
    assert failing(compare("", trying, services=HOSTED, sandbox=True)) == [
        ('refused_hosts["tracker.example"]', None, "tracker.example")
    ]
    assert compare(trying, trying, services=HOSTED, sandbox=True).verdict == "inconclusive"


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


@pytest.mark.slow
@pytest.mark.parametrize("client", CLIENTS)
def test_common_clients_heed_the_proxy_and_its_authority(run, client):
    require(client != "node" or NODE.exists(), "not installed: run examples/install.sh support")
    code = "URL = 'https://orders.example/a'\n" + tool(CLIENTS[client])
    assert run(code, services=HOSTED, sandbox=True).tool_calls[0].result == '{"ok":true}'
