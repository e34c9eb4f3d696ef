"""`ScriptedModel`: a fake model that gives prepared replies, in process or over HTTP."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from parity.base import jsontext
from parity.base.printable_text import counted
from parity.base.validation import validate
from parity.model.dialects import provider_variables
from parity.model.player import HandledRequest, Player
from parity.model.script import Script
from parity.model.tool_mapping import ToolMap
from parity.scenario.step import Step
from parity.testkit.local_server import LocalServer

StepLike = Step | Mapping[str, Any] | str


class ScriptedModel(LocalServer):
    """A fake model that answers each request with the next of its steps.

    Call it as a function, or point any provider's SDK at `base_url`. Leaving its `with` block stops the
    server and calls `check`.

    Args:
        steps: The replies. Each is a `Step`, a dict of a step's keys, or just the reply's text.

    Attributes:
        requests: The argument of each call and the JSON body of each HTTP request, in order.
    """

    def __init__(self, steps: Iterable[StepLike] = ()) -> None:
        self.requests: list[Any] = []
        # Nothing could stop an agent that is left waiting, so every request gets its answer.
        self._script = Script([], answered_overruns=sys.maxsize)
        if isinstance(steps, str | Mapping | Step):
            self.add(steps)
        else:
            self.add(*steps)
        self._player = _RecordingPlayer(self._script, self.requests)

    @property
    def calls(self) -> int:
        """How often the model was asked, in process and over HTTP."""
        return len(self.requests)

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that point each provider's SDK at this model, with dummy keys."""
        return provider_variables(self.base_url)

    def add(self, *steps: StepLike) -> None:
        """Append steps. Each is a `Step`, a dict of a step's keys, or just the reply's text."""
        for step in steps:
            if isinstance(step, str):
                step = {"text": step}
            elif isinstance(step, Mapping):
                step = dict(step)
            number = len(self._script.steps) + 1
            self._script.steps.append(validate(Step, step, f"step {number}"))

    def __call__(self, request: object = None) -> Step:
        """Record `request` and return the next step. Raises AssertionError if no step is left."""
        __tracebackhide__ = True
        self.requests.append(request)
        step = self._script.next()
        if step is None:
            raise self._overrun_error()
        return step

    def check(self, *, whole: bool = False) -> None:
        """Raise AssertionError if the model was asked past its last step, or was sent a malformed request.

        Args:
            whole: Also raise if some steps were never played.
        """
        __tracebackhide__ = True
        if self._script.overruns:
            raise self._overrun_error()
        for exchange in self._player.exchanges:
            if exchange.request is None:
                raise AssertionError(f"A request to the scripted model was {exchange.served}")
        played = self._script.steps_served
        if whole and played < len(self._script.steps):
            steps = counted(len(self._script.steps), "step")
            raise AssertionError(f"The scripted model played only {played} of its {steps}.")

    def __exit__(self, *exc_info: object) -> None:
        __tracebackhide__ = True
        self.close()
        error = exc_info[1]
        # The agent may have swallowed the model's error. If the agent raised instead, this names the cause.
        agent_raised = isinstance(error, Exception) and not isinstance(error, AssertionError)
        if error is None or agent_raised:
            self.check()

    def _answerer(self) -> Player:
        return self._player

    def _overrun_error(self) -> AssertionError:
        steps = counted(len(self._script.served), "step")
        return AssertionError(
            f"The scripted model was called {counted(self.calls, 'time')}, but has only {steps}."
        )


class _RecordingPlayer(Player):
    """A player that appends the body of each model request to `requests`."""

    def __init__(self, script: Script, requests: list[Any]) -> None:
        super().__init__(ToolMap({}, {}))
        self.begin_turn(script)
        self._requests = requests

    def answer(self, method: str, path: str, headers: dict[str, str], data: bytes) -> HandledRequest:
        answer, exchange = super().answer(method, path, headers, data)
        if exchange is not None:
            body = data.decode("utf-8", "surrogateescape")
            with suppress(ValueError):
                body = jsontext.loads(body)
            self._requests.append(body)
        return answer, exchange
