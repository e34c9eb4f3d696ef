"""The one Playwright and browser of this process. Playwright is an extra, so this is imported late.

Its objects belong to one event loop, and runs take place on many, so it has a thread of its own. It ends
when its pipe from us closes, and takes the browser with it, even after a kill -9.
"""

import asyncio
import atexit
import os
import shutil
import threading
from collections.abc import Coroutine
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from playwright.async_api import Browser, Error, Playwright, async_playwright

from parity.base.errors import ParityError
from parity.base.event_loops import BackgroundTask
from parity.run.folders import throwaway_folders
from parity.run.process.environment import LOCALE

R = TypeVar("R")
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome-stable", "google-chrome")
# Each context has its own `PageProxy`. These flags close the ways round it, and the browser's own traffic.
_NETWORK_ISOLATION_FLAGS = [
    "--proxy-server=socks5://no-proxy.invalid",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
]
_STOP_SECONDS = 10
_starting = threading.Lock()


class Chromium:
    def __init__(self) -> None:
        self._background = BackgroundTask(asyncio.Event().wait())
        self._stack = ExitStack()
        self._launching = asyncio.Lock()
        self._browsers: dict[bool, Browser] = {}
        self.playwright: Playwright = self._wait_for(async_playwright().start())
        atexit.register(self._close)

    @property
    def program(self) -> str | None:
        """The browser's executable: the system's, or else the one that Playwright installed."""
        for name in _PROGRAMS:
            path = shutil.which(name)
            if path:
                return path
        installed = self.playwright.chromium.executable_path
        return installed if Path(installed).exists() else None

    async def call(self, work: Coroutine[Any, Any, R]) -> R:
        """Await `work` on Playwright's loop, from any loop. All use of its objects goes through here."""
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._background.loop))

    async def browser(self, *, is_confined: bool) -> Browser:
        """Return the browser, and launch it if need be.

        `is_confined` asks for Chromium's own sandbox, which needs namespaces as ours does, and refuses to run
        as root.
        """
        is_confined = is_confined and os.geteuid() != 0
        async with self._launching:
            if not (is_confined in self._browsers and self._browsers[is_confined].is_connected()):
                self._browsers[is_confined] = await self._launch(is_confined)
        return self._browsers[is_confined]

    async def _launch(self, is_confined: bool) -> Browser:
        folders = self._stack.enter_context(throwaway_folders())
        try:
            return await self.playwright.chromium.launch(
                executable_path=self.program,
                args=_NETWORK_ISOLATION_FLAGS,
                # With no TMPDIR, since it does not start where that is too long for a socket's path.
                env={"PATH": os.defpath, "HOME": str(folders.home), "LC_ALL": LOCALE},
                chromium_sandbox=is_confined,
                # The runs are ended first, and then the browser.
                handle_sigint=False,
                handle_sigterm=False,
                handle_sighup=False,
            )
        except Error as error:
            raise ParityError(
                f"{self.program} did not start: {first_line(error)}. Try it by hand, or install another."
            ) from None

    def _wait_for(self, work: Coroutine[Any, Any, R], seconds: float | None = None) -> R:
        return asyncio.run_coroutine_threadsafe(work, self._background.loop).result(seconds)

    def _close(self) -> None:
        with self._stack, suppress(Exception):
            self._wait_for(self.playwright.stop(), _STOP_SECONDS)


def first_line(error: Error) -> str:
    """Return the error's message without Playwright's log, which follows the first line."""
    return error.message.partition("\n")[0].rstrip(".")


def shared_chromium() -> Chromium:
    with _starting:
        return _cached_chromium()


@cache
def _cached_chromium() -> Chromium:
    return Chromium()
