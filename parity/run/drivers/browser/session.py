"""Playing a scenario's actions on a page."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

from parity.base import Json, jsontext
from parity.base.userfile import Strict
from parity.base.words import holds_words
from parity.run.clock import time_limit
from parity.run.drivers.browser.tab import Tab, TabError
from parity.run.stage import Stage
from parity.scenario.browser import PageAction
from parity.trace.page import Page
from parity.trace.placeholders import unnumbered

POLL_SECONDS = 0.05
QUIET_SECONDS = 0.5
SETTLING_SECONDS = 5.0
# No request of a page that only polls its server takes as long.
_SLOW_RESPONSE_SECONDS = 1.5
# What is drawn first may not yet take input.
_PAUSE_SECONDS = 0.15
_LONGEST_PAUSE_SECONDS = 1.0
_PICTURE_SECONDS = 5
# Where a run stops after its last capture. No capture can have this name.
_AFTER_THE_CAPTURES = "(end)"


class Glance(Strict):
    """The page at one moment, as `page.js` gives it."""

    lines: list[str] = []
    words: list[str] = []
    is_busy: bool = True

    def shows(self, text: str) -> bool:
        return any(holds_words(each, text) for each in self.words)


class PageSession:
    """`play` ends only when all is done, so the caller stops it, and then calls `note_stop`."""

    def __init__(self, stage: Stage, actions: Sequence[PageAction]) -> None:
        self.pages: dict[str, Page] = {}
        self.is_whole = False
        self._stage, self._left = stage, list(actions)
        self._tab: Tab | None = None
        self._last = Glance()
        # Why the action that is under way has not been done yet.
        self._obstacle = ""
        # The replies that were being sent while something was clicked or pressed.
        self._acted_on: set[int] = set()
        # Whether a wait has ended since the last input, and when the page was last seen to await no response.
        self._has_waited, self._loaded_at = False, time.monotonic()

    @property
    def last_text(self) -> str:
        return "".join(f"{line}\n" for line in self._last.lines)

    async def play(self, tab: Tab) -> None:
        self._tab, ends_on_capture = tab, self._left[-1].capture
        while self._left:
            self._obstacle = ""
            await self._do(tab, self._left[0])
            del self._left[0]
        if not ends_on_capture:
            await self._settle_fully(tab)
            # What came of the last actions is not shown, but it counts with the last capture.
            name, last = [*self.pages.items()][-1]
            news = self._page()
            self.pages[name] = last.model_copy(
                update={"errors": last.errors + news.errors, "hung_up": last.hung_up or news.hung_up}
            )
        self.is_whole = True

    async def note_stop(self, problem: str = "") -> None:
        """The next capture holds what showed instead."""
        action, why = str(self._left[0]) if self._left else "its last action", problem or self._obstacle
        await self._keep(self._page(stopped_at=self._masked(f"{action}: {why}") if why else action))

    @property
    def _name(self) -> str:
        return next((each.capture for each in self._left if each.capture), _AFTER_THE_CAPTURES)

    async def _do(self, tab: Tab, action: PageAction) -> None:
        if action.wait:
            while not (await self._look(tab)).shows(action.wait):
                pass
            self._has_waited = True
            return
        if action.capture:
            moving = await self._settle_fully(tab)
            # A long poll never ends, so only a wait tells it from a page that is not ready.
            is_loading = tab.is_loading and time.monotonic() - self._loaded_at >= _SLOW_RESPONSE_SECONDS
            await self._keep(self._page(unsettled=moving, is_loading=is_loading and not self._has_waited))
            return
        self._has_waited = False
        await self._settle(tab, _PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        if action.type:
            await self._find(tab, "type", "")
            for index, line in enumerate(action.type.split("\n")):
                if index:
                    await tab.ask("line break")
                await tab.type(line)
        elif action.resize:
            await tab.resize(*action.resize)
        else:
            point = (await self._find(tab, "click", action.click))["point"] if action.click else None
            self._acted_on |= self._stage.concurrency.answering
            await (tab.click(*point) if point else tab.press(action.press) if action.press else tab.reload())

    async def _find(self, tab: Tab, command: str, name: str) -> Json:
        """A target that is still moving would be missed, so it must be found twice in one place."""
        before = None
        while True:
            with suppress(TabError):
                found = await tab.ask(command, name)
                self._obstacle = found.get("obstacle", "")
                if not self._obstacle and found == before:
                    return found
                before = found
            await self._look(tab)

    async def _settle_fully(self, tab: Tab) -> list[int]:
        """A reply that goes on after Stop must get to show, however slowly the script sends it."""
        concurrency = self._stage.concurrency
        while True:
            before = concurrency.is_in_progress
            moving = await self._settle(tab, QUIET_SECONDS, SETTLING_SECONDS)
            if not (before or concurrency.is_in_progress or not self._last.lines):
                return moving
            while concurrency.is_in_progress:
                await self._look(tab)

    async def _settle(self, tab: Tab, quiet: float, longest: float) -> list[int]:
        """Until the page has been still, masked values apart. Or else, the lines that keep changing."""
        began = still_since = time.monotonic()
        changed_at: dict[int, float] = {}
        lines, activity = self._steady_lines(), self._stage.concurrency.request_count()
        while True:
            # The clock is read ahead of the page, so a pause of our own never passes for stillness.
            now, before, glance = time.monotonic(), self._last, await self._look(tab)
            old, lines = lines, lines if glance.lines == before.lines else self._steady_lines()
            changed = [number for number, (a, b) in enumerate(zip_longest(old, lines), 1) if a != b]
            is_active = activity != (activity := self._stage.concurrency.request_count())
            if changed or is_active or glance.is_busy or tab.is_loading or Page(lines=lines).is_blank:
                still_since = time.monotonic()
                changed_at |= dict.fromkeys(changed, still_since)
            if now - still_since >= quiet:
                return []
            if now - began >= longest:
                # One that only polls its server, or was slow to start, has come to rest all the same.
                if now - max(changed_at.values(), default=began) >= 3 * quiet:
                    return []
                if quiet < QUIET_SECONDS or now - began >= 2 * longest:
                    return sorted(number for number, when in changed_at.items() if when > now - longest / 2)

    async def _look(self, tab: Tab) -> Glance:
        await asyncio.sleep(POLL_SECONDS)
        try:
            self._last = Glance.model_construct(**jsontext.loads(await tab.ask("read")))
        except TabError as error:
            self._last, self._obstacle = Glance(), str(error)
        if not tab.is_loading:
            self._loaded_at = time.monotonic()
        return self._last

    def _masked(self, text: str) -> str:
        return self._stage.masker.text(text, "pages", self._name)

    def _steady_lines(self) -> list[str]:
        return unnumbered(self._masked(self.last_text)).split("\n")[:-1]

    def _page(self, **fields: Json) -> Page:
        """What shows now, with all that has happened since the capture before."""
        lines, hung_up = list(self._last.lines), self._acted_on & self._stage.concurrency.hung_up
        self._acted_on -= hung_up
        if tab := self._tab:
            notices, tab.notices, errors, tab.errors = tab.notices, [], tab.errors, []
            lines += notices
            fields |= {"errors": [*map(self._masked, errors)], "lacks_early_errors": tab.lacks_early_errors}
        lines = self._masked("\n".join(lines)).split("\n") if lines else []
        return Page.model_construct(lines=lines, hung_up=bool(hung_up), **fields)

    async def _keep(self, page: Page) -> None:
        self.pages[self._name] = page
        # A secret cannot be taken out of a picture.
        if self._tab and not self._stage.holds_secret(self.last_text):
            with suppress(TabError, TimeoutError):
                async with time_limit(_PICTURE_SECONDS):
                    self._stage.pictures[self._name] = await self._tab.picture()
