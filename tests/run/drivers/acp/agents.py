"""Small ACP agents, which tests bend with a few lines of their own."""

import textwrap
from pathlib import Path

from tests.projects import HELLO, record

_PEER = Path(__file__).with_name("peer.py").read_text()


def over_acp(code=""):
    return f"{_PEER}\n{textwrap.dedent(code)}\nserve()"


def record_acp(folder, code="", scenario=HELLO, **settings):
    return record(folder, over_acp(code), scenario, driver="acp", **settings)


def turns(*permissions):
    """A turn for each list of answers, with no model."""
    return {"turns": [{"prompt": "Go.", "model": [], "permissions": each} for each in permissions]}


def phases(trace):
    return [ending.settle_phase for ending in trace.endings]
