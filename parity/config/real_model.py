"""The config's sections on a real model: where it is, and how cassettes and live runs use it."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, StringConstraints, field_validator

from parity.base.validation import StrictModel

Part = Literal["instructions", "tool_schemas", "request_params", "tool_results"]


class Upstream(StrictModel):
    url: str
    """Gives the real address. A model's may be with or without `/v1`."""
    key_env: str | None = Field(default=None, min_length=1)
    """Names the variable that holds the key. Leave it out for a server that needs none."""
    key_header: Annotated[str, StringConstraints(to_lower=True, pattern="^[A-Za-z0-9-]+$")] | None = None
    """Names the header that takes the bare key, where that is not the usual one."""
    max_requests: int = Field(default=500, ge=1)
    """One command sends at most this many requests, however many scenarios it runs."""

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError('expected an address such as "https://api.openai.com"')
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError('the address cannot hold a password or a query. Name the key with "key_env"')
        return url.rstrip("/")

    @field_validator("key_env")
    @classmethod
    def _check_key_env(cls, name: str | None) -> str | None:
        if name and not name.isidentifier():
            raise ValueError('expected the name of a variable, such as "OPENAI_API_KEY", and not the key')
        return name


class ReplayOptions(StrictModel):
    ignore: list[Part] = []
    """A request may differ from the recorded one in these parts, and still be given its reply."""


class Live(StrictModel):
    # It takes 16 trials to show that two agents which always pass are within the default margin.
    trials: int = Field(default=20, ge=1, le=1000)
    """Each agent runs this many times on each live scenario."""
    margin: float = Field(default=0.2, gt=0, lt=1)
    """Two pass rates count as alike if they are shown to be within this of each other."""
