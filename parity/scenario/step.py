"""One step of a script: the model's answer to one request."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from parity.base import yamltext
from parity.base.userfile import InsidePath, JmesPath, JsonValue, Regex, Strict

Seconds = Annotated[float, Field(ge=0, le=3600)]
Finish = Literal["stop", "tool_calls", "length", "refusal", "content_filter", "pause_turn"]
Status = Annotated[int, Field(ge=400, le=599)]


def _sendable(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not re.fullmatch("[ -~]*", value):
            raise ValueError(f"the header {name!a} must be printable ASCII on one line")
    return {name.lower(): value for name, value in headers.items()}


def _name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        raise ValueError(f"{name!a} is no name. Use letters, digits, _ and -, and start with a letter")
    return name


Headers = Annotated[dict[str, str], AfterValidator(_sendable)]
# One that a placeholder can hold.
Name = Annotated[str, AfterValidator(_name)]


class Take(Strict):
    """Where a value is: in the latest tool result, or among the run's own folders."""

    jmespath: JmesPath | None = None
    regex: Regex | None = None
    # Only in the result of this call of the reply before, counted from 0.
    call: int | None = Field(default=None, ge=0)
    as_: Literal["text", "number"] | None = Field(default=None, alias="as")
    folder: Literal["workspace"] | None = None

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if self.folder and len(self.model_fields_set) > 1:
            raise ValueError('"folder" goes with no other key')
        if not (self.jmespath or self.regex or self.folder):
            raise ValueError('give "jmespath" or "regex"')
        return self


class Call(Strict):
    tool: str
    args: dict[str, JsonValue] | None = None
    raw_args: str | None = None
    id: str | None = None
    offered: bool = True

    @model_validator(mode="after")
    def _one_kind_of_arguments(self) -> Self:
        if self.args is not None and self.raw_args is not None:
            raise ValueError('give "args" or "raw_args", not both')
        return self


class Usage(Strict):
    input_tokens: int = Field(default=20, ge=0)
    output_tokens: int = Field(default=10, ge=0)
    # The first two are parts of the input, and the last of the output.
    cached_tokens: int = Field(default=0, ge=0)
    cache_write_tokens: int = Field(default=0, ge=0)
    reasoning_tokens: int = Field(default=0, ge=0)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.cached_tokens + self.cache_write_tokens > self.input_tokens:
            raise ValueError('cached and written tokens are part of "input_tokens", so raise that')
        if self.reasoning_tokens > self.output_tokens:
            raise ValueError('reasoning tokens are part of "output_tokens", so raise that')
        return self


class WebPage(Strict):
    """A web page that the provider found, or that its model cites."""

    url: str
    title: str = "A page"

    short_form = "url"


class Search(Strict):
    """A web search that the provider ran itself, before the text."""

    query: str
    found: list[WebPage] = []

    short_form = "query"


class Cut(Strict):
    """A reply that ends early. `at` places it alike in every dialect; `after_events` counts events."""

    how: Literal["close", "reset", "error"]
    at: Literal["start", "middle", "end"] = "middle"
    after_events: int | None = Field(default=None, ge=0)
    # The error's kind, by the HTTP status that it would have had before the stream began.
    status: Status | None = None

    short_form = "how"

    @model_validator(mode="after")
    def _only_an_error_has_a_status(self) -> Self:
        if self.status and self.how != "error":
            raise ValueError('"status" needs "how: error"')
        return self


class Stream(Strict):
    """Ways of spelling one reply that providers really use."""

    split: Literal["bytes", "surrogates"] | None = None
    fragment: int | None = Field(default=None, ge=1)
    interleave: bool = False
    line_end: Literal["lf", "crlf", "cr"] = "lf"
    comments: bool = False
    data_space: bool = True
    pace: Seconds | None = None
    # These are habits of Chat-compatible providers. Other dialects have no place for them.
    same_index: bool = False
    repeat_name: bool = False
    omit_ids: bool = False
    usage_chunk: bool = False
    early_usage: bool = False
    omit_chunk_ids: bool = False
    reasoning_key: Literal["reasoning_content", "reasoning"] = "reasoning_content"


class Interrupt(Strict):
    """A signal for the agent: after the step's reply, or in place of one where the step has none."""

    signal: Literal["sigint", "kill"] = "sigint"
    once_exists: InsidePath | None = None
    after: Seconds = 0.2

    short_form = "signal"


class Step(Strict):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    # A list is one message of several parts.
    text: str | list[str] | None = None
    reasoning: str | None = None
    calls: list[Call] = []
    finish: Finish | None = None
    usage: Usage = Usage()
    status: Status | None = None
    headers: Headers = {}
    body: JsonValue = None
    cut: Cut | None = None
    stream: Stream = Stream()
    repeat: int | Literal["forever"] | None = None
    raw: str | None = None
    interrupt: Interrupt | None = None
    take: dict[Name, Take] = {}
    redacted: bool = False
    search: Search | None = None
    citations: list[WebPage] = []
    error: Literal["context_length"] | None = None
    delay: Seconds = 0
    # How many of the calls come ahead of the text.
    text_after: int = Field(default=0, ge=0)

    @classmethod
    def expand(cls, data: Any) -> Any:
        return {"status": 400} | data if isinstance(data, dict) and data.get("error") else data

    @field_validator("text", mode="before")
    @classmethod
    def _text_or_parts(cls, value: Any) -> Any:
        """Left to pydantic, a wrong value would get one complaint for each type."""
        parts = value if isinstance(value, list) and value else [value]
        if value is not None and any(part is None or isinstance(part, bool | list | dict) for part in parts):
            raise ValueError("expected text, or a list of texts")
        return value

    @field_validator("repeat", mode="before")
    @classmethod
    def _count_or_forever(cls, value: Any) -> Any:
        value = yamltext.typed(value)
        if value is None or value == "forever" or (type(value) is int and value >= 1):
            return value
        raise ValueError('expected a count of 1 or more, or "forever"')

    @model_validator(mode="after")
    def _one_kind_of_answer(self) -> Self:
        given = {key for key in self.model_fields_set if getattr(self, key) is not None}
        content = given & {"text", "reasoning", "calls", "finish", "usage", "search", "citations"}
        for key, others in (("status", content | given & {"raw", "cut", "stream"}), ("raw", content)):
            if key in given and others:
                raise ValueError(f'"{key}" cannot go with "{min(others)}". Make them two steps')
        if "body" in given and "status" not in given:
            raise ValueError('"body" needs "status". For a whole successful body, use "raw"')
        if self.error and "body" in given:
            raise ValueError('give "error" or "body", not both')
        if self.raw is not None and self.cut and self.cut.how == "error":
            raise ValueError('"raw" cannot go with "cut: error". Put the error into the body')
        if self.redacted and self.reasoning is None:
            raise ValueError('"redacted" needs "reasoning"')
        if (self.citations or self.finish == "refusal") and not self.said:
            raise ValueError('"citations" and "finish: refusal" need "text"')
        if self.text_after and (self.text is None or self.text_after > len(self.calls)):
            raise ValueError('"text_after" needs "text", and at least that many "calls"')
        return self

    @property
    def said(self) -> str | None:
        """Its text, with the parts joined."""
        return "".join(self.text) if isinstance(self.text, list) else self.text

    @property
    def has_answer(self) -> bool:
        return bool(self.model_fields_set - {"interrupt"}) or self.interrupt is None

    @property
    def is_fault(self) -> bool:
        """Whether a sound agent may give up here."""
        faults = (self.status, self.cut, self.raw, self.finish, self.repeat, self.interrupt)
        return any(fault is not None for fault in faults) or any(
            call.raw_args is not None or not call.offered for call in self.calls
        )
