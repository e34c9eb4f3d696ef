import json

import pytest

from parity.model.http_response import whole_response
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step
from parity.testkit.local_server import LocalServer

KEY = "planted-Zq81-key"


class Provider(Player):
    """Stands for a real model: it wants the key, and `decide` makes each reply from the conversation."""

    def __init__(self):
        super().__init__(ToolMap({}, {}))
        self.begin_turn(Script([]))
        self.received = []
        self.decide = lambda items: {"text": "Hello."}

    def answer(self, method, path, headers, data):
        self.received.append((path, headers))
        sent = [
            headers.get(name, "").removeprefix("Bearer ")
            for name in ("authorization", "x-api-key", "x-goog-api-key", "api-key")
        ]
        if KEY not in sent:
            return whole_response(json.dumps({"error": f"Wrong key: {''.join(sent)}"}), {}, status=401), None
        return super().answer(method, path, headers, data)

    def _respond(self, dialect, request, posted):
        return self._serve(dialect, request, Step.model_validate(self.decide(request.items)))


class _Server(LocalServer):
    def __init__(self):
        self.provider = Provider()

    def _answerer(self):
        return self.provider


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("REAL_KEY", KEY + "\n")
    with _Server() as server:
        server.provider.url, server.provider.key = server.base_url, KEY
        server.provider.config = f'[upstream]\nurl = "{server.base_url}/v1"\nkey_env = "REAL_KEY"\n'
        yield server.provider


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/parity"
