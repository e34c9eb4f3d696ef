"""A scripted model on a loopback port, served from another thread."""

import asyncio
import http.client
import json
import re
import threading
from contextlib import AsyncExitStack, closing, contextmanager
from dataclasses import dataclass

from botocore.eventstream import EventStreamBuffer

from parity.model import server
from parity.model.player import Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step


@dataclass
class Received:
    status: int
    headers: http.client.HTTPMessage
    data: bytes

    def json(self):
        return json.loads(self.data)

    def documents(self):
        """The JSON text of each event, or of the whole body."""
        if "amazon" in self.headers["content-type"]:
            buffer = EventStreamBuffer()
            buffer.add_data(self.data)
            return [message.payload.decode() for message in buffer]
        text = self.data.decode()
        if "event-stream" in self.headers["content-type"]:
            return re.findall(r"^data: (\{.*)", text, re.MULTILINE)
        return text.strip().split("\n")

    def events(self):
        return [json.loads(document) for document in self.documents()]


@dataclass
class Served:
    player: Player
    port: int

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def last(self):
        return self.player.exchanges[-1].request

    @property
    def outcomes(self):
        return [exchange.served for exchange in self.player.exchanges]

    def connect(self):
        return closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=10))

    def send(self, method, path, body=None, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        with self.connect() as connection:
            connection.request(method, path, data, headers or {})
            response = connection.getresponse()
            return Received(response.status, response.headers, response.read())

    def post(self, path, body):
        return self.send("POST", path, body)


@contextmanager
def serving(steps, side_calls=(), hooks=None):
    player = Player(ToolMap({}, {}), side_calls)
    player.begin_turn(Script([Step.model_validate(step) for step in steps], max_requests=5))
    stack = AsyncExitStack()
    with closing(asyncio.new_event_loop()) as loop, server.listen() as listener:
        loop.run_until_complete(stack.enter_async_context(server.serve(player, listener, hooks)))
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield Served(player, listener.getsockname()[1])
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.run_until_complete(stack.aclose())
