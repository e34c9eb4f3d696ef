"""One step of a script: the model's answer to one request."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from parity.base import yamltext
from parity.base.validation import InsidePath, JmesPath, JsonValue, Regex, StrictModel
from parity.scenario import provider_terms
from parity.scenario.reply_edits import Edit

Seconds = Annotated[float, Field(ge=0, le=3600)]
# The finishes that every dialect has a way to send. A step may also give a provider's own reason.
COMMON_FINISHES = ("stop", "tool_calls", "length", "refusal", "content_filter", "pause_turn")
Status = Annotated[int, Field(ge=400, le=599)]
# The keys of a step that describe a successful reply.
_CONTENT_KEYS = {"text", "reasoning", "calls", "finish", "usage", "search", "citations", "parts", "blocked"}
# For a key of a step, the keys that cannot go with it.
_CONFLICTING_KEYS = {
    "status": _CONTENT_KEYS | {"raw", "cut", "stream", "edits"},
    "raw": _CONTENT_KEYS | {"edits"},
    "blocked": _CONTENT_KEYS - {"blocked", "usage"},
}
# The keys that are short for `parts` in the usual order.
SHORT_KEYS = {"reasoning", "redacted", "search", "text", "citations", "calls", "text_after"}
_PART_KINDS = ("reasoning", "search", "text", "call", "compaction", "item")


def _check_headers(headers: dict[str, str]) -> dict[str, str]:
    for name, value in headers.items():
        is_valid_name = re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)
        is_valid_value = re.fullmatch("[ -~]*", value)
        if not (is_valid_name and is_valid_value):
            raise ValueError(f"the header {name!a} must be printable ASCII on one line")
    return {name.lower(): value for name, value in headers.items()}


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][\w-]*", name, re.ASCII):
        raise ValueError(f"{name!a} is no name. Use letters, digits, _ and -, and start with a letter")
    return name


def _check_text(value: Any) -> Any:
    """Refuse a wrong value with one error, where pydantic would report one for each type."""
    if value is None:
        return value
    pieces = value if isinstance(value, list) else [value]
    if not pieces or any(piece is None or isinstance(piece, bool | list | dict) for piece in pieces):
        raise ValueError("expected text, or a list of texts")
    return value


def _check_finish(finish: str) -> str:
    if finish not in COMMON_FINISHES:
        provider_terms.check_finish(finish, COMMON_FINISHES)
    return finish


Text = Annotated[str | list[str] | None, BeforeValidator(_check_text)]
Finish = Annotated[str, AfterValidator(_check_finish), Field(examples=list(COMMON_FINISHES))]
BlockReason = Annotated[str, AfterValidator(provider_terms.check_block_reason)]
Headers = Annotated[dict[str, str], AfterValidator(_check_headers)]
# A name that can stand in a `{name}` placeholder.
Name = Annotated[str, AfterValidator(_check_name)]


class Take(StrictModel):
    """Where a value is: in the latest tool result, or among the run's own folders."""

    jmespath: JmesPath | None = None
    """Searches the list of the result's JSON documents."""
    regex: Regex | None = None
    """Takes the first group of this regex."""
    call: int | None = Field(default=None, ge=0)
    """Looks only in the result of this call of the reply before, counted from 0."""
    as_: Literal["text", "number"] | None = Field(default=None, alias="as")
    """Sets the value's type."""
    folder: Literal["workspace"] | None = None
    """Takes the absolute path of the run's workspace, and nothing from a result."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.folder and len(self.model_fields_set) > 1:
            raise ValueError('"folder" goes with no other key')
        if not (self.jmespath or self.regex or self.folder):
            raise ValueError('give "jmespath" or "regex"')
        return self


class Call(StrictModel):
    tool: str
    """Names the tool."""
    args: dict[str, JsonValue] | None = None
    """Gives its arguments."""
    raw_args: str | None = None
    """Gives its arguments as text that is sent as typed, even if it is not JSON."""
    id: str | None = None
    """Sets the call's id. Without it, each call gets a new one."""
    offered: bool = True
    """Set this to false where the agent is meant not to have the tool."""

    @model_validator(mode="after")
    def _check_arguments(self) -> Self:
        if self.args is not None and self.raw_args is not None:
            raise ValueError('give "args" or "raw_args", not both')
        return self


class Usage(StrictModel):
    input_tokens: int = Field(default=20, ge=0)
    """Counts the whole input."""
    output_tokens: int = Field(default=10, ge=0)
    """Counts the whole output."""
    cached_tokens: int = Field(default=0, ge=0)
    """This much of the input was read from the cache."""
    cache_write_tokens: int = Field(default=0, ge=0)
    """This much of the input was written to the cache."""
    reasoning_tokens: int = Field(default=0, ge=0)
    """This much of the output was reasoning."""

    @model_validator(mode="after")
    def _check_totals(self) -> Self:
        if self.cached_tokens + self.cache_write_tokens > self.input_tokens:
            raise ValueError('cached and written tokens are part of "input_tokens", so raise that')
        if self.reasoning_tokens > self.output_tokens:
            raise ValueError('reasoning tokens are part of "output_tokens", so raise that')
        return self


class WebPage(StrictModel):
    """A web page that the provider found, or that its model cites."""

    url: str
    """Gives the page's address."""
    title: str = "A page"
    """Gives the page's title."""

    short_form = "url"


class Search(StrictModel):
    """A web search that the provider ran itself."""

    query: str
    """The provider searched for this."""
    found: list[WebPage] = []
    """It found these pages."""

    short_form = "query"


class Part(StrictModel):
    """One part of a reply: reasoning, a search, text, a call, a compaction or an item of a provider's own."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    reasoning: str | None = None
    """The model thinks this."""
    redacted: bool = False
    """The reasoning is sealed, and its text is not shown."""
    search: Search | None = None
    """The provider runs this web search itself."""
    text: Text = None
    """The model says this. A list is one message of several pieces."""
    citations: list[WebPage] = []
    """The last piece of the text cites these pages."""
    call: Call | None = None
    """The model calls this tool."""
    compaction: str | None = Field(default=None, min_length=1)
    """The provider replaces the conversation so far with this summary."""
    item: str | None = None
    """Names a type of item, block or part of one provider's, such as `code_interpreter_call`."""
    fields: dict[str, JsonValue] = {}
    """Gives fields of that item, as the provider spells them. The other required ones are filled in."""

    short_form = "text"

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _PART_KINDS) != 1:
            raise ValueError(f"give exactly one of: {', '.join(_PART_KINDS)}")
        for key, kind in (("redacted", "reasoning"), ("citations", "text"), ("fields", "item")):
            if getattr(self, key) and getattr(self, kind) is None:
                raise ValueError(f'"{key}" needs "{kind}"')
        if self.item is not None:
            provider_terms.check_item(self.item, self.fields)
        return self

    @property
    def pieces(self) -> list[str]:
        """The pieces of the text: none, one or several."""
        if isinstance(self.text, str):
            return [self.text]
        return self.text or []


class Cut(StrictModel):
    """A reply that ends early. `at` places it alike in every dialect, and the other keys go by events."""

    how: Literal["close", "reset", "error"]
    """`close` ends the response cleanly, and `reset` resets the connection. `error` sends the provider's
    error event in a stream that began with status 200."""
    at: Literal["start", "middle", "end"] = "middle"
    """`middle` is halfway through the last text or arguments. At the `end`, all content has been sent, but
    not the closing event."""
    after_events: int | None = Field(default=None, ge=0)
    """Cuts after this many events, in the place of `at`. The count differs between dialects."""
    after: str | None = None
    """Cuts after the first event of this name, in the place of `at`."""
    status: Status | None = None
    """For `error`, this HTTP status picks the kind of error, by default 500. A request that asks for no
    stream gets the status itself."""

    short_form = "how"

    @model_validator(mode="after")
    def _check_status(self) -> Self:
        if self.status and self.how != "error":
            raise ValueError('"status" needs "how: error"')
        if self.after is not None and self.after_events is not None:
            raise ValueError('give "after" or "after_events", not both')
        return self


class Stream(StrictModel):
    """Ways of spelling one reply that providers really use."""

    split: Literal["bytes", "surrogates"] | None = None
    """With `bytes`, writes end inside characters. With `surrogates`, deltas end inside a surrogate pair."""
    fragment: int | None = Field(default=None, ge=1)
    """Each delta has this many characters."""
    interleave: bool = False
    """The deltas of several calls' arguments take turns."""
    line_end: Literal["lf", "crlf", "cr"] = "lf"
    """Lines end in this way."""
    comments: bool = False
    """Keep-alive comments come between the events."""
    data_space: bool = True
    """Set this to false to leave out the space after `data:`."""
    pace: Seconds | None = None
    """Puts this many seconds between writes."""
    same_index: bool = False
    """In Chat, every call has the index 0."""
    repeat_name: bool = False
    """In Chat, the tool's name is in every delta."""
    omit_ids: bool = False
    """In Chat, calls have no id."""
    usage_chunk: bool = False
    """In Chat, a last chunk has no choices."""
    early_usage: bool = False
    """In Chat, the usage comes on the first chunk alone."""
    omit_chunk_ids: bool = False
    """In Chat, chunks have no id."""
    reasoning_key: Literal["reasoning_content", "reasoning"] = "reasoning_content"
    """In Chat, reasoning comes under this key."""


class Interrupt(StrictModel):
    """A signal for the agent: after the step's reply, or in place of one where the step has none."""

    signal: Literal["sigint", "kill"] = "sigint"
    """This goes to the agent's process group."""
    once_exists: InsidePath | None = None
    """The signal waits until this file is in the workspace."""
    after: Seconds = 0.2
    """The signal comes this many seconds after the reply."""

    short_form = "signal"


class Step(StrictModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, serialize_by_alias=True)

    text: Text = None
    """The model says this. A list is one message of several pieces."""
    reasoning: str | None = None
    """The model thinks this first."""
    # Read the property `calls`, which also has those among `parts`.
    calls_: list[Call] = Field(default=[], alias="calls")
    """The model calls these tools."""
    finish: Finish | None = None
    """Sets the finish reason, whatever the content: `stop`, `tool_calls`, `length`, `refusal`,
    `content_filter`, `pause_turn`, or one of a provider's own, such as `RECITATION`. With `refusal`, the text
    is the refusal."""
    usage: Usage = Usage()
    """Sets the tokens that the reply reports."""
    status: Status | None = None
    """The request gets this HTTP error in the place of a reply."""
    headers: Headers = {}
    """Adds these headers to the response."""
    body: JsonValue = None
    """Sets the body of an error. Without it, the error has the provider's usual shape."""
    cut: Cut | None = None
    """The reply ends early."""
    stream: Stream = Stream()
    """Varies how a stream is spelled."""
    repeat: int | Literal["forever"] | None = None
    """The step answers this many requests, or with `forever` all of them."""
    raw: str | None = None
    """This recorded SSE, NDJSON or JSON body is served as it is."""
    interrupt: Interrupt | None = None
    """The agent gets a signal."""
    take: dict[Name, Take] = {}
    """Names values in the latest tool result, which this step and later ones can use as `{name}`."""
    redacted: bool = False
    """The reasoning is sealed, and its text is not shown."""
    search: Search | None = None
    """The provider ran this web search itself."""
    citations: list[WebPage] = []
    """The last piece of the text cites these pages."""
    error: Literal["context_length"] | None = None
    """The request gets the provider's 400 for a conversation that is too long, in the words that agents look
    for."""
    delay: Seconds = 0
    """The model waits this many seconds before its first byte."""
    text_after: int = Field(default=0, ge=0)
    """This many of the calls come ahead of the text. An unstreamed reply in Chat or Ollama has no place for
    that."""
    parts: list[Part] = []
    """The reply has these parts, in this order. They take the place of `reasoning`, `search`, `text` and
    `calls`."""
    blocked: BlockReason | None = None
    """Gemini blocks the prompt for this reason, such as `SAFETY`, and sends no candidate."""
    edits: list[Edit] = []
    """Changes the events and fields of the reply, in this order."""
    fit: bool = False
    """The text is put into the output schema of the request that it answers, if that has one."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Let `error` imply the status 400."""
        if isinstance(data, dict) and data.get("error"):
            return {"status": 400} | data
        return data

    @field_validator("repeat", mode="before")
    @classmethod
    def _check_repeat(cls, value: Any) -> Any:
        value = yamltext.typed(value)
        if value is None or value == "forever" or (type(value) is int and value >= 1):
            return value
        raise ValueError('expected a count of 1 or more, or "forever"')

    @model_validator(mode="after")
    def _check_key_combinations(self) -> Self:
        given = {key.removesuffix("_") for key in self.model_fields_set if getattr(self, key) is not None}
        for key, conflicting in _CONFLICTING_KEYS.items():
            conflicts = given & conflicting
            if key in given and conflicts:
                raise ValueError(f'"{key}" cannot go with "{min(conflicts)}". Make them two steps')
        if self.parts and given & SHORT_KEYS:
            raise ValueError(f'"parts" cannot go with "{min(given & SHORT_KEYS)}". Put that among the parts')
        if "body" in given and "status" not in given:
            raise ValueError('"body" needs "status". For a whole successful body, use "raw"')
        if self.error and "body" in given:
            raise ValueError('give "error" or "body", not both')
        if self.raw is not None and self.cut and self.cut.how == "error":
            raise ValueError('"raw" cannot go with "cut: error". Put the error into the body')
        if self.raw is not None and self.cut and self.cut.after is not None:
            raise ValueError('"raw" cannot go with a cut "after" a name. Use "after_events"')
        if self.redacted and self.reasoning is None:
            raise ValueError('"redacted" needs "reasoning"')
        if self.fit and (not self.said or self.calls):
            raise ValueError('"fit" needs "text", and no "calls"')
        if (self.citations or self.finish == "refusal") and not self.said:
            raise ValueError('"citations" and "finish: refusal" need "text"')
        if self.text_after and (self.text is None or self.text_after > len(self.calls)):
            raise ValueError('"text_after" needs "text", and at least that many "calls"')
        return self

    @property
    def all_parts(self) -> list[Part]:
        """The parts of the reply in their order, whether the step lists them or uses the short keys."""
        if self.parts:
            return self.parts
        opening = []
        if self.reasoning is not None:
            opening.append(Part(reasoning=self.reasoning, redacted=self.redacted))
        if self.search:
            opening.append(Part(search=self.search))
        rest = [Part(call=call) for call in self.calls_]
        if self.text is not None:
            rest.insert(self.text_after, Part(text=self.text, citations=self.citations))
        return opening + rest

    @property
    def calls(self) -> list[Call]:
        """Every call that the step makes."""
        return [*self.calls_, *(part.call for part in self.parts if part.call)]

    @property
    def pieces(self) -> list[str]:
        """The pieces of all the text that the step says."""
        if self.parts:
            return [piece for part in self.parts for piece in part.pieces]
        if isinstance(self.text, str):
            return [self.text]
        return self.text or []

    @property
    def said(self) -> str | None:
        """The step's text, with its pieces joined."""
        pieces = self.pieces
        return "".join(pieces) if pieces else None

    @property
    def thoughts(self) -> list[str]:
        """The text of each part that is reasoning."""
        thoughts = [self.reasoning, *(part.reasoning for part in self.parts)]
        return [thought for thought in thoughts if thought is not None]

    def with_calls(self, replacement: Callable[[Call], list[Call]]) -> Self:
        """Return the step with the calls that `replacement` gives in the place of each of its own."""
        if not self.calls:
            return self
        parts = []
        for part in self.parts:
            if part.call:
                parts += [Part(call=call) for call in replacement(part.call)]
            else:
                parts.append(part)
        calls = [new for call in self.calls_ for new in replacement(call)]
        return self.model_copy(update={"parts": parts, "calls_": calls})

    def with_answer(self, answer: str | list[str] | Call) -> Self:
        """Return the step with this text or call in the place of all its text and calls.

        Among ordered parts, the answer stands where the last of those stood.
        """
        if not self.parts:
            if isinstance(answer, Call):
                return self.model_copy(update={"text": None, "citations": [], "calls_": [answer]})
            return self.model_copy(update={"text": answer, "calls_": []})
        is_replaced = [part.call is not None or part.text is not None for part in self.parts]
        last = max(index for index, replaced in enumerate(is_replaced) if replaced)
        if isinstance(answer, Call):
            new = Part(call=answer)
        else:
            new = Part(text=answer, citations=[page for part in self.parts for page in part.citations])
        kept = [part for part, replaced in zip(self.parts[:last], is_replaced, strict=False) if not replaced]
        return self.model_copy(update={"parts": [*kept, new, *self.parts[last + 1 :]]})

    @property
    def has_answer(self) -> bool:
        """Whether the request gets a reply. It gets none from a step that has only `interrupt`."""
        return self.interrupt is None or bool(self.model_fields_set - {"interrupt"})

    @property
    def is_fault(self) -> bool:
        """Whether the step is one at which a sound agent may give up."""
        faults = (self.status, self.cut, self.raw, self.finish, self.repeat, self.interrupt, self.blocked)
        if any(fault is not None for fault in faults):
            return True
        if self.edits or any(part.item or part.compaction for part in self.parts):
            return True
        return any(call.raw_args is not None or not call.offered for call in self.calls)
