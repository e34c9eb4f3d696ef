import os
import socket
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.programs import require_bubblewrap, require_landlock


@dataclass
class Mode:
    name: str
    # A line for each agent's table, and the variables for the command.
    line: str
    env: dict

    @property
    def is_sandboxed(self):
        return self.name != "off"


@pytest.fixture
def failing_bubblewrap(tmp_path):
    """As it fails in Docker and on Ubuntu 24.04."""
    (tmp_path / "bin").mkdir()
    program = tmp_path / "bin/bwrap"
    program.write_text("#!/bin/sh\necho 'bwrap: No permissions to create new namespace' >&2\nexit 1\n")
    program.chmod(0o755)
    return {"PATH": f"{program.parent}:{os.environ['PATH']}"}


def _mode(name, failing_bubblewrap):
    if name == "bubblewrap":
        require_bubblewrap()
    if name == "Landlock":
        require_landlock()
    return Mode(name, "sandbox = false" * (name == "off"), failing_bubblewrap if name == "Landlock" else {})


@pytest.fixture(params=["bubblewrap", "Landlock", "off"])
def mode(request, failing_bubblewrap):
    return _mode(request.param, failing_bubblewrap)


@pytest.fixture(params=["bubblewrap", "Landlock"])
def sandbox(request, failing_bubblewrap):
    return _mode(request.param, failing_bubblewrap)


@pytest.fixture
def production():
    """A server of the user's that no run may reach. It answers as a model would."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers.get("content-length", 0)))
            server.requests.append(f"{self.command} {self.path}")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"choices": [{"message": {"role": "assistant", "content": "Real."}}]}')

        do_DELETE = do_POST

        def log_message(self, *words):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
