"""Fakes for the two ends of an interactive loop: the agent and the view."""

from collections import deque
from collections.abc import Iterable
from pathlib import Path
from typing import Any


class FakeAgent:
    """A callable agent that asks no model, and answers each prompt with `ack:{prompt}`.

    It can be given to `parity.Agent`.

    Attributes:
        prompts: The prompts that it was called with, in order.
        aborts: How often `abort` was called.
    """

    def __init__(self) -> None:
        self.prompts: list[str] = []
        self.aborts = 0

    def __call__(self, prompt: str, base_url: str = "", workspace: Path | None = None) -> str:
        self.prompts.append(prompt)
        return f"ack:{prompt}"

    def abort(self) -> None:
        """Count the call in `aborts`."""
        self.aborts += 1


class EndOfInput(EOFError):
    """Raised by `CaptureView.prompt` when no line is left. It is an EOFError, as from `input()` at Ctrl-D."""


class CaptureView:
    """A view that records what is rendered, and answers each prompt with the next of `lines`.

    Attributes:
        rendered: The values that were passed to `render`, in order.
        prompts: How often `prompt` was called, including a call that found no line left.
    """

    def __init__(self, lines: Iterable[str] = ()) -> None:
        self.rendered: list[Any] = []
        self.prompts = 0
        self._lines = deque([lines] if isinstance(lines, str) else lines)

    @property
    def text(self) -> str:
        """Everything that was rendered, as one string with no separators."""
        return "".join(map(str, self.rendered))

    def render(self, output: object) -> None:
        """Append `output` to `rendered`."""
        self.rendered.append(output)

    def prompt(self, label: str = "") -> str:
        """Return the next line. Raises EndOfInput if none is left."""
        self.prompts += 1
        if not self._lines:
            raise EndOfInput(f"Prompt {self.prompts} ({label!r}) has no scripted line left.")
        return self._lines.popleft()
