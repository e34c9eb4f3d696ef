"""An agent that listens: reaching it, waiting until it is ready, and ending it."""

import asyncio
import socket
from contextlib import suppress

import aiohttp

from parity.base.event_loops import wait_for_first
from parity.base.patterns import fill
from parity.run.clock import sleep_active_time
from parity.run.process.launch import Process, settle_phase_of

_POLL_SECONDS = 0.02
_STOP_SECONDS = 3


def client_session_for(process: Process, cookies: aiohttp.CookieJar | None = None) -> aiohttp.ClientSession:
    """Return an HTTP client whose connections are made in the agent's network."""

    def new_socket(address: object) -> socket.socket:
        return process.new_socket()

    connector = aiohttp.TCPConnector(socket_factory=new_socket, force_close=True)
    return aiohttp.ClientSession(connector=connector, cookie_jar=cookies, timeout=aiohttp.ClientTimeout())


async def wait_until_ready(
    process: Process, path: str | None, values: dict[str, str], timeout: float
) -> str | None:
    """Wait until `path` is answered or, with no path, the port accepts. Return why not, if it never does."""
    port = int(values["listen_port"])
    obstacle = f"nothing answered on 127.0.0.1:{port}"

    async def wait() -> None:
        nonlocal obstacle
        while True:
            with suppress(OSError, aiohttp.ClientError):
                if path is None:
                    _, writer = await process.connect(port)
                    writer.close()
                    break
                address = f"http://127.0.0.1:{port}{fill(path, values)}"
                async with client_session_for(process) as client, client.get(address) as response:
                    if response.status < 400:
                        break
                    obstacle = f"GET {path} was answered with HTTP {response.status}"
            await asyncio.sleep(_POLL_SECONDS)
        obstacle = ""

    await wait_for_first(wait(), asyncio.shield(process.exit), sleep_active_time(timeout))
    if not obstacle:
        return None
    if process.exit.done():
        return "It exited before it was ready."
    return f"It never got ready: {obstacle}. It must listen on {{listen_port}}."


async def stop(process: Process) -> None:
    if not process.exit.done():
        process.signal("sigterm")
        await wait_for_first(asyncio.shield(process.exit), sleep_active_time(_STOP_SECONDS))


def settle_phase_of_exit(process: Process) -> str:
    """Return the phase for a server that has exited. That is a failure, even with status 0."""
    return settle_phase_of(process.exit.result() or 1)
