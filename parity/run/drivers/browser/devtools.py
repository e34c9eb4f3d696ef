"""A page that Playwright drives: in a fresh context of our browser, or in an app's own."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, Dialog, Error, Page, Request, Response
from yarl import URL

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.event_loops import in_thread, uninterrupted
from parity.model.server import listen
from parity.run.clock import time_limit
from parity.run.drivers.browser.chromium import Chromium, first_line, shared_chromium
from parity.run.drivers.browser.socks_proxy import PageProxy
from parity.run.drivers.browser.tab import SCRIPT, Tab, TabError
from parity.run.process.launch import Process
from parity.run.services.relay import accept_connections, relay_through
from parity.run.services.service_set import ServiceSet
from parity.scenario.browser_actions import HEIGHT, WIDTH
from parity.scenario.terminal_actions import key_parts

R = TypeVar("R")
_KEYS = {
    "C": "Control",
    "M": "Alt",
    "S": "Shift",
    "Up": "ArrowUp",
    "Down": "ArrowDown",
    "Left": "ArrowLeft",
    "Right": "ArrowRight",
}
# These affect only pixels, which are not compared.
_COSMETIC_RESOURCES = ("font", "stylesheet")
_STREAMED_RESOURCES = ("fetch", "xhr", "eventsource", "media")
_MAX_REFUSED = 100
_CLOSING_SECONDS = 10
# Keeps closed shadow roots where `page.js` finds them. To the page they stay closed.
_KEEP_CLOSED_ROOTS = """{
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    return (this[Symbol.for("parity.root")] = attachShadow.call(this, options));
  };
}"""


class DevToolsTab(Tab):
    def __init__(self, chromium: Chromium) -> None:
        super().__init__()
        self._chromium = chromium
        self._pages: list[Page] = []
        self._pending_requests: set[Request] = set()

    async def watch(self, page: Page) -> None:
        """Listen to a page's events. Of the pages that are watched, the newest open one is driven."""
        self._pages.append(page)
        page.on("pageerror", self._note_page_error)
        page.on("dialog", self._accept_dialog)
        page.on("download", lambda file: self.notice("download", file.suggested_filename))
        page.on("request", lambda request: self._pending_requests.add(request))
        page.on("response", self._note_response)
        page.on("requestfinished", lambda request: self._pending_requests.discard(request))
        page.on("requestfailed", lambda request: self._pending_requests.discard(request))
        with suppress(Error):
            for error in await page.page_errors():
                self._note_page_error(error)

    @property
    def is_loading(self) -> bool:
        return bool(self._pending_requests)

    async def open(self, address: str) -> None:
        response = await self._on_page(lambda page: page.goto(address, wait_until="commit"))
        # Two servers that both show an error page would match.
        if response and response.status >= 400:
            raise TabError(f'its page was answered with HTTP {response.status}. Check "page" in its config')

    async def ask(self, command: str, argument: str = "") -> Json:
        return await self._on_page(lambda page: page.evaluate(SCRIPT, [command, argument]))

    async def click(self, x: float, y: float) -> None:
        await self._on_page(lambda page: page.mouse.click(x, y))
        await self._on_page(lambda page: page.mouse.move(0, 0))

    async def type(self, line: str) -> None:
        await self._on_page(lambda page: page.keyboard.type(line))

    async def press(self, key: str) -> None:
        if len(key) == 1:
            await self.type(key)
            return
        *modifiers, last = key_parts(key)
        names = [_KEYS.get(part, part) for part in modifiers]
        names.append(f"Key{last.upper()}" if len(last) == 1 and last.isalpha() else _KEYS.get(last, last))
        await self._on_page(lambda page: page.keyboard.press("+".join(names)))

    async def resize(self, width: int, height: int) -> None:
        await self._on_page(lambda page: page.set_viewport_size({"width": width, "height": height}))

    async def reload(self) -> None:
        self._pending_requests.clear()
        await self._on_page(lambda page: page.reload(wait_until="commit"))

    async def picture(self) -> bytes:
        # Hiding the caret would change the page.
        return await self._on_page(lambda page: page.screenshot(caret="initial"))

    async def _on_page(self, work: Callable[[Page], Coroutine[Any, Any, R]]) -> R:
        pages = [page for page in self._pages if not page.is_closed()]
        if not pages:
            raise TabError("no window is open")
        try:
            return await self._chromium.call(work(pages[-1]))
        except Error as error:
            raise TabError(first_line(error).partition(": ")[2]) from None

    def _note_page_error(self, error: Error) -> None:
        self.note_error(f"{error.name}: {error.message}" if error.name else error.message)

    def _note_response(self, response: Response) -> None:
        if response.request.resource_type in _STREAMED_RESOURCES:
            self._pending_requests.discard(response.request)

    async def _accept_dialog(self, dialog: Dialog) -> None:
        self.notice("dialog", dialog.message)
        with suppress(Error):
            await dialog.accept()


@asynccontextmanager
async def open_browser_tab(
    process: Process, services: ServiceSet, *, is_confined: bool
) -> AsyncIterator[DevToolsTab]:
    """Open an empty page with no cookies or storage, behind a proxy of its own."""
    chromium = await in_thread(shared_chromium)
    proxy = PageProxy(process, services)
    tab = DevToolsTab(chromium)
    refused: set[str] = set()
    contexts: list[BrowserContext] = []

    def note_address(address: str) -> None:
        url = URL(address)
        if url.scheme not in ("http", "https", "ws", "wss") or proxy.allows(url.host or "", url.port or 0):
            return
        if len(refused) < _MAX_REFUSED:
            refused.add(url.host_port_subcomponent or "")

    def note_request(request: Request) -> None:
        # Refusals are noted here, since the proxy also sees the browser's preloads, which are chance.
        if request.resource_type not in _COSMETIC_RESOURCES:
            note_address(request.url)

    async def begin(port: int) -> None:
        browser = await chromium.browser(is_confined=is_confined)
        context = await browser.new_context(
            proxy={"server": f"socks5://127.0.0.1:{port}", "bypass": "<-loopback>"},
            viewport={"width": WIDTH, "height": HEIGHT},
            locale="en-US",
            timezone_id="UTC",
            # The only certificates that it can meet are those of our own proxy.
            ignore_https_errors=True,
        )
        contexts.append(context)
        # The run has its own limit.
        context.set_default_timeout(0)
        context.on("request", note_request)
        page = await context.new_page()
        page.on("websocket", lambda connection: note_address(connection.url))
        page.on("popup", lambda window: tab.notice("window", window.url))
        await page.add_init_script(_KEEP_CLOSED_ROOTS)
        await tab.watch(page)

    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listen())
        await stack.enter_async_context(accept_connections(proxy.serve_connection, listener))
        try:
            await uninterrupted(chromium.call(begin(listener.getsockname()[1])))
            yield tab
        except Error as error:
            raise ParityError(f"The browser failed: {first_line(error)}. Run it again.") from None
        finally:
            services.hosts_refused_to_page = set(refused)
            for context in contexts:
                await _close_briefly(chromium, context.close())
    if not all(context.browser and context.browser.is_connected() for context in contexts):
        raise ParityError("The browser ended during a run, so that run shows nothing. Run it again.")


@asynccontextmanager
async def attach_to_app(process: Process, port: int) -> AsyncIterator[DevToolsTab]:
    """Drive the windows of an app through its debugging port."""
    chromium = await in_thread(shared_chromium)
    tab = DevToolsTab(chromium)
    with listen() as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with relay_through(lambda: process.connect(port))(listener):
            # Playwright's own settings for downloads are refused by apps that only embed Chromium.
            connecting = chromium.playwright.chromium.connect_over_cdp(address, timeout=0, no_defaults=True)
            try:
                app = await chromium.call(connecting)
            except Error as error:
                raise TabError(
                    f"its port does not speak the DevTools protocol: {first_line(error)}"
                ) from None

            async def watch(page: Page) -> None:
                if not page.url.startswith("devtools:"):
                    await tab.watch(page)

            async def begin() -> None:
                for context in app.contexts:
                    context.set_default_timeout(0)
                    context.on("page", watch)
                    await asyncio.gather(*map(watch, context.pages))

            try:
                await chromium.call(begin())
                yield tab
            finally:
                await _close_briefly(chromium, app.close())


async def _close_briefly(chromium: Chromium, closing: Coroutine[Any, Any, None]) -> None:
    with suppress(Error, TimeoutError):
        async with time_limit(_CLOSING_SECONDS):
            await chromium.call(closing)
