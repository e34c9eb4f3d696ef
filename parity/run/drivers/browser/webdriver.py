"""A page in an app that a W3C WebDriver starts: https://www.w3.org/TR/webdriver2/"""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp

from parity.base import Json
from parity.base.event_loops import first_of
from parity.run.drivers.browser.tab import SCRIPT, Tab, TabError
from parity.run.drivers.http.server import client_of
from parity.run.process.launch import Process
from parity.scenario.terminal import key_parts

_DIALOG_POLL_SECONDS = 0.25
# The protocol spells named keys as private characters.
_KEYS = {
    name: chr(first + offset)
    for first, names in (
        (0xE003, "Backspace Tab"),
        (0xE006, "Enter"),
        (0xE008, "S C M"),
        (0xE00C, "Escape Space PageUp PageDown End Home Left Up Right Down Insert Delete"),
        (0xE031, " ".join(f"F{number}" for number in range(1, 13))),
    )
    for offset, name in enumerate(names.split())
}


class WebDriverTab(Tab):
    lacks_early_errors = True

    def __init__(self, client: aiohttp.ClientSession, port: int) -> None:
        super().__init__()
        self._client, self._address = client, f"http://127.0.0.1:{port}/session"

    async def begin(self, capabilities: dict[str, Json]) -> None:
        # A dialog is left open, so that its text can be read.
        wanted = {"unhandledPromptBehavior": "ignore"} | capabilities
        session = await self._send("", {"capabilities": {"alwaysMatch": wanted}})
        self._address += f"/{session['sessionId']}"

    async def ask(self, command: str, argument: str = "") -> Json:
        errors, answer = await self._run(
            f"const ask = (\n{SCRIPT}); return [ask(['errors']), ask(arguments)]", command, argument
        )
        for error in errors:
            self.note_error(error)
        return answer

    async def click(self, x: float, y: float) -> None:
        button = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        there, away = ({"type": "pointerMove", "x": round(a), "y": round(b)} for a, b in ((x, y), (0, 0)))
        await self._act("pointer", [there, *button, away])

    async def type(self, line: str) -> None:
        await self._act(
            "key", [{"type": kind, "value": key} for key in line for kind in ("keyDown", "keyUp")]
        )

    async def press(self, key: str) -> None:
        keys = [_KEYS.get(part, part) for part in key_parts(key)] if len(key) > 1 else [key]
        downs = [{"type": "keyDown", "value": each} for each in keys]
        await self._act("key", downs + [down | {"type": "keyUp"} for down in reversed(downs)])

    async def resize(self, width: int, height: int) -> None:
        # The protocol sizes the window with its bars, and the scenario the page.
        window, page = await self._send("/window/rect"), await self._run("return [innerWidth, innerHeight]")
        bars = window["width"] - page[0], window["height"] - page[1]
        await self._send("/window/rect", {"width": width + bars[0], "height": height + bars[1]})

    async def reload(self) -> None:
        await self._send("/refresh", {})

    async def picture(self) -> bytes:
        return base64.b64decode(await self._send("/screenshot"))

    async def _run(self, script: str, *arguments: str) -> Json:
        return await self._send("/execute/sync", {"script": script, "args": arguments})

    async def _act(self, kind: str, actions: list[Json]) -> None:
        async def accept_dialogs() -> None:
            """WebKit does not end an action while a dialog that it opened is there."""
            while True:
                await asyncio.sleep(_DIALOG_POLL_SECONDS)
                with suppress(TabError):
                    await self._accept_dialog()

        sources = [{"type": kind, "id": kind, "actions": actions}]
        await first_of(self._send("/actions", {"actions": sources}), accept_dialogs())

    async def _accept_dialog(self) -> None:
        self.notice("dialog", await self._send("/alert/text"))
        await self._send("/alert/accept", {})

    async def _send(self, path: str, body: Json = None) -> Json:
        try:
            method = "GET" if body is None else "POST"
            async with self._client.request(method, self._address + path, json=body) as response:
                value = (await response.json(content_type=None))["value"]
            if response.ok:
                return value
            problem, words = value["error"], value.get("message") or value["error"]
        except (OSError, aiohttp.ClientError):
            raise TabError("the WebDriver does not answer") from None
        except (ValueError, KeyError, TypeError):
            raise TabError("its port does not speak WebDriver") from None
        if problem != "unexpected alert open":
            raise TabError(words.partition("\n")[0])
        await self._accept_dialog()
        return await self._send(path, body)


@asynccontextmanager
async def through_webdriver(process: Process, port: int, capabilities: dict[str, Json]) -> AsyncIterator[Tab]:
    """The app is a child of the agent's command, and ends with it."""
    async with client_of(process) as client:
        await (tab := WebDriverTab(client, port)).begin(capabilities)
        yield tab
