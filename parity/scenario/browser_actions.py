"""The actions of a browser scenario."""

from typing import Any

from pydantic import field_validator

from parity.scenario.terminal_actions import Action

WIDTH = 1280
HEIGHT = 720
MAX_WIDTH = 2560
MAX_HEIGHT = 1600
_MIN_PIXELS = 200


class PageAction(Action):
    click: str | None = None
    """Clicks what has this name, or what a selector after `css=` finds."""
    reload: bool | None = None
    """Loads the page again."""

    @field_validator("click", mode="before")
    @classmethod
    def _check_click(cls, value: Any) -> Any:
        if isinstance(value, str) and not value.strip():
            raise ValueError("give the name of what to click")
        return cls._coerce_text(value)

    @field_validator("reload")
    @classmethod
    def _check_reload(cls, value: bool | None) -> bool | None:
        if value is False:
            raise ValueError('write "reload: true", or leave the action out')
        return value

    @field_validator("resize")
    @classmethod
    def _check_size(cls, size: list[int] | None) -> list[int] | None:
        """Check the size in pixels. This replaces the terminal's check, since it has the same name."""
        match size:
            case None:
                return size
            case [width, height] if _MIN_PIXELS <= width <= MAX_WIDTH and _MIN_PIXELS <= height <= MAX_HEIGHT:
                return size
        raise ValueError(
            f"expected [WIDTH, HEIGHT] in pixels, from [{_MIN_PIXELS}, {_MIN_PIXELS}] "
            f"to [{MAX_WIDTH}, {MAX_HEIGHT}]"
        )
