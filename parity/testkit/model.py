"""`ScriptedModel`."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from parity.base import jsontext
from parity.base.safe_text import counted
from parity.base.userfile import validate
from parity.model.dialects import provider_variables
from parity.model.mapping import ToolMap
from parity.model.player import Answered, Player
from parity.model.script import Script
from parity.scenario.step import Step
from parity.testkit.local import LocalServer

StepLike = Step | Mapping[str, Any] | str


class ScriptedModel(LocalServer):
    """Plays steps in order, to calls in process and to requests at `base_url` in any dialect.

    A step is a `Step`, its keys as in a scenario, or just the reply's text.
    """

    def __init__(self, steps: Iterable[StepLike] = ()) -> None:
        # What each call passed, or each request's JSON body.
        self.requests: list[Any] = []
        # Nothing could stop an agent that is left waiting, so every request gets its answer.
        self._script = Script([], answered_overruns=sys.maxsize)
        self.add(*([steps] if isinstance(steps, str | Mapping | Step) else steps))
        self._player = _LoggingPlayer(self._script, self.requests)

    @property
    def calls(self) -> int:
        return len(self.requests)

    @property
    def env(self) -> dict[str, str]:
        """The variables that point each provider's SDK here, with dummy keys."""
        return provider_variables(self.base_url)

    def add(self, *steps: StepLike) -> None:
        for step in steps:
            keys = (
                {"text": step} if isinstance(step, str) else dict(step) if isinstance(step, Mapping) else step
            )
            self._script.steps.append(validate(Step, keys, f"step {len(self._script.steps) + 1}"))

    def __call__(self, request: object = None) -> Step:
        """The next step. Past the last, it raises AssertionError."""
        __tracebackhide__ = True
        self.requests.append(request)
        if (step := self._script.next()) is None:
            raise self._overrun()
        return step

    def check(self, *, whole: bool = False) -> None:
        """Raise AssertionError if it was asked past its last step or, with `whole`, not up to it."""
        __tracebackhide__ = True
        if self._script.overruns:
            raise self._overrun()
        if refused := [each.served for each in self._player.exchanges if each.request is None]:
            raise AssertionError(f"A request to the scripted model was {refused[0]}")
        if whole and self._script.steps_served < len(self._script.steps):
            steps = counted(len(self._script.steps), "step")
            raise AssertionError(
                f"The scripted model played only {self._script.steps_served} of its {steps}."
            )

    def __exit__(self, *error: object) -> None:
        __tracebackhide__ = True
        self.close()
        # The agent may have swallowed its error. If it did not, this names the cause.
        if error[1] is None or (isinstance(error[1], Exception) and not isinstance(error[1], AssertionError)):
            self.check()

    def _answerer(self) -> Player:
        return self._player

    def _overrun(self) -> AssertionError:
        replies = counted(len(self._script.served), "step")
        return AssertionError(
            f"The scripted model was called {counted(self.calls, 'time')}, but has only {replies}."
        )


class _LoggingPlayer(Player):
    def __init__(self, script: Script, requests: list[Any]) -> None:
        super().__init__(ToolMap({}, {}))
        self.begin_turn(script)
        self._requests = requests

    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> Answered:
        answer, exchange = super().answer(method, path, headers, data)
        if exchange is not None:
            body = data.decode("utf-8", "surrogateescape")
            with suppress(ValueError):
                body = jsontext.loads(body)
            self._requests.append(body)
        return answer, exchange
