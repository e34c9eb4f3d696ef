"""The `nanobot agent` command on an OpenAI-compatible server, with its tools kept to the current folder."""

import json
import os
import sys
from pathlib import Path

from nanobot.cli.commands import app

server = {"apiKey": os.environ["OPENAI_API_KEY"], "apiBase": os.environ["OPENAI_BASE_URL"]}
settings = {
    "agents": {"defaults": {"provider": "custom", "model": "gpt-4.1", "workspace": str(Path.cwd())}},
    "providers": {"custom": server},
    "tools": {"restrictToWorkspace": True},
}
config = Path.home() / ".nanobot" / "config.json"
config.parent.mkdir(exist_ok=True)
config.write_text(json.dumps(settings))
app(["agent", "--no-markdown", "--message", sys.argv[1]])
