"""A page in an app that a W3C WebDriver starts: https://www.w3.org/TR/webdriver2/"""

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import aiohttp

from parity.base import Json
from parity.base.event_loops import wait_for_first
from parity.run.drivers.browser.tab import SCRIPT, Tab, TabError
from parity.run.drivers.http.agent_server import client_session_for
from parity.run.process.launch import Process
from parity.scenario.terminal_actions import key_parts

_DIALOG_POLL_SECONDS = 0.25
# The protocol spells named keys as private characters.
_KEYS = {
    "Backspace": "\ue003",
    "Tab": "\ue004",
    "Enter": "\ue006",
    "S": "\ue008",
    "C": "\ue009",
    "M": "\ue00a",
    "Escape": "\ue00c",
    "Space": "\ue00d",
    "PageUp": "\ue00e",
    "PageDown": "\ue00f",
    "End": "\ue010",
    "Home": "\ue011",
    "Left": "\ue012",
    "Up": "\ue013",
    "Right": "\ue014",
    "Down": "\ue015",
    "Insert": "\ue016",
    "Delete": "\ue017",
    **{f"F{number}": chr(0xE030 + number) for number in range(1, 13)},
}


class WebDriverTab(Tab):
    lacks_early_errors = True

    def __init__(self, client: aiohttp.ClientSession, port: int) -> None:
        super().__init__()
        self._client = client
        self._address = f"http://127.0.0.1:{port}/session"

    async def begin(self, capabilities: dict[str, Json]) -> None:
        # A dialog is left open, so that its text can be read.
        wanted = {"unhandledPromptBehavior": "ignore"} | capabilities
        session = await self._send("", {"capabilities": {"alwaysMatch": wanted}})
        self._address += f"/{session['sessionId']}"

    async def ask(self, command: str, argument: str = "") -> Json:
        errors, answer = await self._execute(
            f"const ask = (\n{SCRIPT}); return [ask(['errors']), ask(arguments)]", command, argument
        )
        for error in errors:
            self.note_error(error)
        return answer

    async def click(self, x: float, y: float) -> None:
        actions = [
            {"type": "pointerMove", "x": round(x), "y": round(y)},
            {"type": "pointerDown", "button": 0},
            {"type": "pointerUp", "button": 0},
            {"type": "pointerMove", "x": 0, "y": 0},
        ]
        await self._perform_actions("pointer", actions)

    async def type(self, line: str) -> None:
        actions = []
        for key in line:
            actions += [{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}]
        await self._perform_actions("key", actions)

    async def press(self, key: str) -> None:
        keys = [_KEYS.get(part, part) for part in key_parts(key)] if len(key) > 1 else [key]
        downs = [{"type": "keyDown", "value": each} for each in keys]
        ups = [{"type": "keyUp", "value": each} for each in reversed(keys)]
        await self._perform_actions("key", downs + ups)

    async def resize(self, width: int, height: int) -> None:
        # The protocol sizes the window with its bars, and the scenario the page.
        window = await self._send("/window/rect")
        page_width, page_height = await self._execute("return [innerWidth, innerHeight]")
        bars_width = window["width"] - page_width
        bars_height = window["height"] - page_height
        await self._send("/window/rect", {"width": width + bars_width, "height": height + bars_height})

    async def reload(self) -> None:
        await self._send("/refresh", {})

    async def picture(self) -> bytes:
        return base64.b64decode(await self._send("/screenshot"))

    async def _execute(self, script: str, *arguments: str) -> Json:
        return await self._send("/execute/sync", {"script": script, "args": arguments})

    async def _perform_actions(self, kind: str, actions: list[Json]) -> None:
        async def accept_dialogs() -> None:
            """WebKit does not end an action while a dialog that it opened is there."""
            while True:
                await asyncio.sleep(_DIALOG_POLL_SECONDS)
                with suppress(TabError):
                    await self._accept_dialog()

        sources = [{"type": kind, "id": kind, "actions": actions}]
        await wait_for_first(self._send("/actions", {"actions": sources}), accept_dialogs())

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
            problem = value["error"]
            message = value.get("message") or problem
        except (OSError, aiohttp.ClientError):
            raise TabError("the WebDriver does not answer") from None
        except (ValueError, KeyError, TypeError):
            raise TabError("its port does not speak WebDriver") from None
        if problem != "unexpected alert open":
            raise TabError(message.partition("\n")[0])
        await self._accept_dialog()
        return await self._send(path, body)


@asynccontextmanager
async def open_webdriver_tab(
    process: Process, port: int, capabilities: dict[str, Json]
) -> AsyncIterator[Tab]:
    """Have the WebDriver start the app, which is a child of the agent's command and ends with it."""
    async with client_session_for(process) as client:
        tab = WebDriverTab(client, port)
        await tab.begin(capabilities)
        yield tab
