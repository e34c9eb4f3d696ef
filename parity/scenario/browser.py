"""What a person does on an agent's page."""

from typing import Any

from pydantic import field_validator

from parity.scenario.terminal import Action

WIDTH, HEIGHT = 1280, 720
MAX_WIDTH, MAX_HEIGHT = 2560, 1600
_MIN_PIXELS = 200


class PageAction(Action):
    click: str | None = None
    """Clicks what has this name, or what a selector after `css=` finds."""
    reload: bool | None = None
    """Loads the page again."""

    @field_validator("click", mode="before")
    @classmethod
    def _name(cls, value: Any) -> Any:
        if isinstance(value, str) and not value.strip():
            raise ValueError("give the name of what to click")
        return cls._text(value)

    @field_validator("reload")
    @classmethod
    def _only_true(cls, value: bool | None) -> bool | None:
        if value is False:
            raise ValueError('write "reload: true", or leave the action out')
        return value

    @field_validator("resize")
    @classmethod
    def _within_bounds(cls, size: list[int] | None) -> list[int] | None:
        if size is None or (
            len(size) == 2 and _MIN_PIXELS <= size[0] <= MAX_WIDTH and _MIN_PIXELS <= size[1] <= MAX_HEIGHT
        ):
            return size
        raise ValueError(
            f"expected [WIDTH, HEIGHT] in pixels, from [{_MIN_PIXELS}, {_MIN_PIXELS}] "
            f"to [{MAX_WIDTH}, {MAX_HEIGHT}]"
        )
