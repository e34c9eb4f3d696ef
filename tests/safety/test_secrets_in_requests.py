"""A credential that a request has for the provider is hidden, and another one is still a difference."""

import pytest

import parity
from tests.model.clients import openai_client
from tests.projects import HELLO

KEY = "Zq01x9Lm2Pv7Rt4Wy8Bn3Kd6"
USER = {"role": "user", "content": "Hi"}
SERVER = {"type": "mcp", "server_label": "docs", "server_url": "https://example.com/mcp"}
REQUESTS = {
    "authorization": lambda key: {"tools": [SERVER | {"authorization": key}]},
    "header": lambda key: {"tools": [SERVER | {"headers": {"X-Acme-Access": key}}]},
    "url": lambda key: {"tools": [SERVER | {"server_url": f"https://example.com/{key}/mcp"}]},
    "named": lambda key: {"tools": [{"type": "shell", "secrets": [{"name": "API_KEY", "value": key}]}]},
    "message": lambda key: {"input": [USER | {"meta": {"password": key}}]},
}


def agent(request):
    def play(prompt, base_url, workspace):
        with openai_client(base_url) as client:
            return client.responses.create(**{"model": "m", "input": [USER]} | request).output_text

    return parity.Agent(play)


@pytest.mark.parametrize("name", REQUESTS)
def test_it_is_in_no_trace_and_no_finding(name):
    old, new = (agent(REQUESTS[name](key)) for key in (KEY, KEY + "2"))
    comparison = parity.compare_agents(old, new, HELLO | {"prompt": "Hi"})
    assert comparison.verdict == "diverged"
    assert KEY not in comparison.reference.to_json() + str(comparison)
