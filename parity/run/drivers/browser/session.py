"""Playing a scenario's actions on a page."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest

from parity.base import Json, jsontext
from parity.base.validation import StrictModel
from parity.base.word_diff import contains_words
from parity.run.clock import time_limit
from parity.run.drivers.browser.tab import Tab, TabError
from parity.run.stage import Stage
from parity.scenario.browser_actions import PageAction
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


class PageSnapshot(StrictModel):
    """The page at one moment, as `page.js` gives it."""

    lines: list[str] = []
    words: list[str] = []
    is_busy: bool = True

    def shows(self, text: str) -> bool:
        return any(contains_words(each, text) for each in self.words)


class PageSession:
    """Plays the actions on a page.

    `play` ends only when all are done. Otherwise the caller cancels it, and then calls `note_stop`.
    """

    def __init__(self, stage: Stage, actions: Sequence[PageAction]) -> None:
        self.pages: dict[str, Page] = {}
        self.played_all = False
        self._stage = stage
        self._remaining = list(actions)
        self._tab: Tab | None = None
        self._last = PageSnapshot()
        # Why the action that is under way has not been done yet.
        self._obstacle = ""
        # The replies that were being sent while something was clicked or pressed.
        self._acted_on: set[int] = set()
        # Whether a wait has ended since the last input.
        self._has_waited = False
        # When the page was last seen to await no response.
        self._loaded_at = time.monotonic()

    @property
    def last_text(self) -> str:
        return "".join(f"{line}\n" for line in self._last.lines)

    async def play(self, tab: Tab) -> None:
        self._tab = tab
        ends_on_capture = self._remaining[-1].capture
        while self._remaining:
            self._obstacle = ""
            await self._perform(tab, self._remaining[0])
            del self._remaining[0]
        if not ends_on_capture:
            await self._settle_fully(tab)
            # What came of the last actions is not shown, but it counts with the last capture.
            name, last = [*self.pages.items()][-1]
            since_capture = self._captured_page()
            self.pages[name] = last.model_copy(
                update={
                    "errors": last.errors + since_capture.errors,
                    "hung_up": last.hung_up or since_capture.hung_up,
                }
            )
        self.played_all = True

    async def note_stop(self, problem: str = "") -> None:
        """Record, as the next capture, what showed when the session was stopped."""
        stopped_at = str(self._remaining[0]) if self._remaining else "its last action"
        reason = problem or self._obstacle
        if reason:
            stopped_at = self._masked(f"{stopped_at}: {reason}")
        await self._store_capture(self._captured_page(stopped_at=stopped_at))

    @property
    def _next_capture(self) -> str:
        return next((each.capture for each in self._remaining if each.capture), _AFTER_THE_CAPTURES)

    async def _perform(self, tab: Tab, action: PageAction) -> None:
        if action.wait:
            snapshot = await self._read_page(tab)
            while not snapshot.shows(action.wait):
                snapshot = await self._read_page(tab)
            self._has_waited = True
            return
        if action.capture:
            changing_lines = await self._settle_fully(tab)
            # A long poll never ends, so only a wait tells it from a page that is not ready.
            is_loading = tab.is_loading and time.monotonic() - self._loaded_at >= _SLOW_RESPONSE_SECONDS
            await self._store_capture(
                self._captured_page(unsettled=changing_lines, is_loading=is_loading and not self._has_waited)
            )
            return
        self._has_waited = False
        await self._settle(tab, _PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS)
        if action.type:
            await self._find_target(tab, "type", "")
            for index, line in enumerate(action.type.split("\n")):
                if index:
                    await tab.ask("line break")
                await tab.type(line)
        elif action.resize:
            await tab.resize(*action.resize)
        else:
            point = (await self._find_target(tab, "click", action.click))["point"] if action.click else None
            self._acted_on |= self._stage.concurrency.answering
            if point:
                await tab.click(*point)
            elif action.press:
                await tab.press(action.press)
            else:
                await tab.reload()

    async def _find_target(self, tab: Tab, command: str, name: str) -> Json:
        """Wait until `page.js` finds the target twice in one place, since a moving one would be missed."""
        before = None
        while True:
            with suppress(TabError):
                found = await tab.ask(command, name)
                self._obstacle = found.get("obstacle", "")
                if not self._obstacle and found == before:
                    return found
                before = found
            await self._read_page(tab)

    async def _settle_fully(self, tab: Tab) -> list[int]:
        """Settle, and settle again for as long as the model or a service owes an answer.

        A reply that goes on after Stop must get to show, however slowly the script sends it.
        """
        concurrency = self._stage.concurrency
        while True:
            was_in_progress = concurrency.is_in_progress
            changing_lines = await self._settle(tab, QUIET_SECONDS, SETTLING_SECONDS)
            if self._last.lines and not was_in_progress and not concurrency.is_in_progress:
                return changing_lines
            while concurrency.is_in_progress:
                await self._read_page(tab)

    async def _settle(self, tab: Tab, quiet: float, longest: float) -> list[int]:
        """Wait until the page has been still for `quiet` seconds, apart from masked values.

        If it does not come to rest, return the numbers of the lines that keep changing.
        """
        concurrency = self._stage.concurrency
        began = time.monotonic()
        still_since = began
        changed_at: dict[int, float] = {}
        lines = self._comparable_lines()
        requests = concurrency.request_count()
        while True:
            # The clock is read ahead of the page, so a pause of our own never passes for stillness.
            now = time.monotonic()
            old_snapshot = self._last
            old_lines = lines
            old_requests = requests
            snapshot = await self._read_page(tab)
            if snapshot.lines != old_snapshot.lines:
                lines = self._comparable_lines()
            changed = [
                number for number, (old, new) in enumerate(zip_longest(old_lines, lines), 1) if old != new
            ]
            requests = concurrency.request_count()
            is_active = requests != old_requests
            if changed or is_active or snapshot.is_busy or tab.is_loading or Page(lines=lines).is_blank:
                still_since = time.monotonic()
                changed_at |= dict.fromkeys(changed, still_since)
            if now - still_since >= quiet:
                return []
            if now - began >= longest:
                # A page that only polls its server, or was slow to start, has come to rest all the same.
                if now - max(changed_at.values(), default=began) >= 3 * quiet:
                    return []
                if quiet < QUIET_SECONDS or now - began >= 2 * longest:
                    return sorted(number for number, when in changed_at.items() if when > now - longest / 2)

    async def _read_page(self, tab: Tab) -> PageSnapshot:
        await asyncio.sleep(POLL_SECONDS)
        try:
            self._last = PageSnapshot.model_construct(**jsontext.loads(await tab.ask("read")))
        except TabError as error:
            self._last = PageSnapshot()
            self._obstacle = str(error)
        if not tab.is_loading:
            self._loaded_at = time.monotonic()
        return self._last

    def _masked(self, text: str) -> str:
        return self._stage.masker.text(text, "pages", self._next_capture)

    def _comparable_lines(self) -> list[str]:
        return unnumbered(self._masked(self.last_text)).split("\n")[:-1]

    def _captured_page(self, **fields: Json) -> Page:
        """Return what shows now, with all that has happened since the previous capture."""
        lines = list(self._last.lines)
        hung_up = self._acted_on & self._stage.concurrency.hung_up
        self._acted_on -= hung_up
        if self._tab:
            notices, errors = self._tab.take_notices_and_errors()
            lines += notices
            fields["errors"] = [self._masked(error) for error in errors]
            fields["lacks_early_errors"] = self._tab.lacks_early_errors
        lines = self._masked("\n".join(lines)).split("\n") if lines else []
        return Page.model_construct(lines=lines, hung_up=bool(hung_up), **fields)

    async def _store_capture(self, page: Page) -> None:
        self.pages[self._next_capture] = page
        # A secret cannot be taken out of a picture.
        if self._tab and not self._stage.holds_secret(self.last_text):
            with suppress(TabError, TimeoutError):
                async with time_limit(_PICTURE_SECONDS):
                    self._stage.pictures[self._next_capture] = await self._tab.picture()
