"""The trace format."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.storage import MB, display_path, read_text
from parity.base.validation import EDITOR_KEY, StrictModel, parse_json, to_plain_data, validate
from parity.trace import atif
from parity.trace.install_folders import InstallFolder
from parity.trace.page import Page
from parity.trace.placeholders import ALWAYS
from parity.trace.readings import Reading, steady_readings
from parity.trace.reply_labels import REPLY, ReplyLabel
from parity.trace.sandbox_refusals import SandboxRefusal
from parity.trace.screen import Screen

SCHEMA = 1
MAX_TRACE_BYTES = 256 * MB
# The fields that every trace file must have.
CORE = ("tool_calls", "final_text", "settle_phase", "session_node_count")
# The answer to a permission request for which the scenario has none.
UNSCRIPTED = "deny (unscripted)"


def _whole_float_as_int(value: Any) -> Any:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value


# An integer, or a float such as 4.0, since some languages write every number with a point.
# `true` and "4" are still refused.
WholeNumber = Annotated[StrictInt, BeforeValidator(_whole_float_as_int)]
Octal = Annotated[str, Field(pattern="^[0-7]{3,4}$")]


class ToolCall(StrictModel):
    """A tool call as the agent sent it back to the model, with the result that the agent reported."""

    name: str
    args: str = "{}"
    is_error: StrictBool | None = None
    result: str | None = None

    @field_validator("args", mode="before", json_schema_input_type=str | dict[str, Any] | list[Any])
    @classmethod
    def _args_as_text(cls, value: Any) -> Any:
        return jsontext.dumps(value) if isinstance(value, dict | list) else value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ToolCall) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> str:
        return jsontext.dumps([self.name, jsontext.canonical_text(self.args), self.is_error, self.result])


class Message(StrictModel):
    """A piece of conversation, stored in the request that first held it."""

    role: Literal["user", "assistant", "reasoning", "call", "result"]
    # For a call or result, only where it is not what `tool_calls` holds: it was rewritten, or has no call.
    text: str | None = None
    # For a call or result, its index in `tool_calls`.
    call: WholeNumber | None = None
    # What a real provider would object to: "empty id", "signature missing" and the like.
    flaw: str | None = None
    # How many older messages follow it. Above 0, it was put into the middle of the history.
    before: WholeNumber = 0
    # The labels that its sender gave it.
    name: str | None = None
    phase: str | None = None
    # The fields that were sent with it and that nothing above holds, by their path in the message.
    extra: dict[str, Json] = {}


class Request(StrictModel):
    """A request to the model, stored as its difference from the one before in its session.

    A request with no difference is a retry.
    """

    turn: WholeNumber = 0
    served: ReplyLabel = REPLY
    waited: StrictBool | None = None
    # The messages that it no longer holds, as positions among all those that earlier requests added.
    dropped: list[WholeNumber] = []
    added: list[Message] = []
    # How many of the model's messages in it say nothing and call nothing.
    empty_replies: WholeNumber = 0
    # The session's name, only where the scenario has several.
    session: str | None = None
    # How each of its instructions is sent, only where that is not as in the request before. An entry has the
    # `index` of the text, and its `role`, `place` and `extra` unless it is a plain system message at the
    # start.
    instruction_layout: list[dict[str, Json]] | None = None
    # By position, the `name`, `phase` and `extra` of each earlier message for which they have changed.
    relabelled: dict[str, Json] = {}


class Ending(StrictModel):
    settle_phase: str | None = None
    exit_code: WholeNumber | None = None
    final_text: str | None = None


class FileChange(StrictModel):
    change: Literal["created", "changed", "deleted"]
    kind: Literal["file", "link", "folder", "special", "unreadable"] = "file"
    # A file's text, or a link's target.
    text: str | None = None
    sha256: str | None = None
    executable: StrictBool = False


class ModeChange(StrictModel):
    """The mode, in octal, of a file or folder that was created or changed in any way."""

    # None where it was created.
    before: Octal | None = None
    after: Octal
    is_folder: StrictBool = False


class LaterSetting(StrictModel):
    """A change to the instructions, the tools or the parameters after the first request."""

    request: WholeNumber
    facet: Literal["instructions", "tool_schemas", "request_params"]
    # The tool or parameter. For instructions, "added" or "dropped".
    name: str
    # None where it was taken away.
    value: Json = None


class ServiceCall(StrictModel):
    service: str
    turn: WholeNumber = 0
    # Its method, path, query, headers and body, or for MCP its tool and arguments.
    sent: dict[str, Json]
    # Calls that came together have the same batch. None where the call has no place in the order.
    batch: WholeNumber | None = None
    # For how many later batches the call was still under way.
    lasts: WholeNumber = 0
    is_answered: StrictBool = True

    def precedes(self, other: "ServiceCall") -> bool:
        """Return whether this call was answered before `other` was made."""
        if self.batch is None or other.batch is None:
            return False
        return self.batch + self.lasts < other.batch


class RunMetadata(StrictModel):
    """Facts that help to judge a run, but differ from one run to the next."""

    # How long the run took, rounded up.
    seconds: WholeNumber | None = None
    # A digest of what each numbered placeholder hides, to tell an id that is the same in every run.
    ids: dict[str, str] = {}
    # By their places, what the durations and times in service calls, rows and responses stand for.
    readings: dict[str, Reading] = {}
    # Pairs of the kinds of events in a response that runs have sent in either order.
    racing_events: list[tuple[str, str]] = []
    unknown_paths: list[str] = []
    # What a step said that its reply had no place for, with the index of the first such request.
    unserved: dict[str, int] = {}
    install_folders: list[InstallFolder] = []
    # The turns and conversations that were under way at once, in pairs. None where that is not known.
    overlaps: list[str] | None = None
    # What the sandbox refused while no tool ran.
    refusals: list[SandboxRefusal] = []


class Played(StrictModel):
    """What a verdict needs to know of the scenario and the agent's config."""

    # Of all in the scenario that bears on a run.
    digest: str
    # As JSON text, and as it was adapted to the agent. What a verdict does not need is left out.
    scenario: str
    # The patterns of the files that the agent's config ignores.
    ignore: list[str] = []


class Trace(StrictModel):
    """One run of one agent. A field that is None is one that the trace's source cannot show."""

    model_config = ConfigDict(serialize_by_alias=True)

    format: Literal[1] = Field(default=1, alias="schema")
    # The version of the rules that normalized it.
    normalized: WholeNumber | None = None
    # Digests of the masks that were applied, and of a baseline's other inputs. `==` skips them.
    recorded_from: dict[str, str] | None = None
    settle_phase: str | None = None
    exit_code: WholeNumber | None = None
    final_text: str | None = None
    session_node_count: WholeNumber | None = None
    session_node_source: Literal["conversation", "store"] | None = None
    earlier_turns: list[Ending] | None = None
    files: dict[str, FileChange] | None = None
    probes: dict[str, Json] | None = None
    screens: dict[str, Screen] | None = None
    # These are what an editor sees over ACP. There is one stop reason a turn.
    stop_reason: list[str | None] | None = None
    permissions: list[Json] | None = None
    tool_updates: list[Json] | None = None
    # All else that the editor was told, by turn or step and then by kind.
    session_updates: dict[str, dict[str, Json]] | None = None
    protocol_errors: list[str] | None = None
    tool_calls: list[ToolCall] | None = None
    requests: list[Request] | None = None
    # The scenario had steps to play, and the agent sent no request.
    never_asked: StrictBool = False
    instructions: list[str] | None = None
    tool_schemas: dict[str, Json] | None = None
    request_params: dict[str, Json] | None = None
    later_settings: list[LaterSetting] = []
    # By rule: what the real provider would have said to the first request that broke it.
    provider_refuses: dict[str, str] | None = None
    aside: RunMetadata = RunMetadata()
    tracebacks: list[str] | None = None
    # By runtime: one error of each class that any traceback of the run ended in.
    printed_errors: dict[str, list[str]] | None = None
    # By a path that starts with `~/` or `../`.
    outside_files: dict[str, FileChange] | None = None
    # By a path as in `files` or `outside_files`.
    modes: dict[str, ModeChange] | None = None
    # The names of the programs that outlived the agent.
    left_running: list[str] | None = None
    # The paths that an ACP agent had already changed when it asked for permission.
    early_writes: list[str] | None = None
    # One for each turn of an agent that is an HTTP service.
    http_replies: list[Json] | None = None
    service_calls: list[ServiceCall] | None = None
    refused_hosts: list[str] | None = None
    # By service or file, and then by table: the rows that changed.
    databases: dict[str, Json] | None = None
    # Each has only the fields that describe requests to the model.
    conversations: dict[str, "Trace"] | None = None
    # For each turn, what the agent says that it used, or None where it said nothing.
    usage: list[Json] | None = None
    pages: dict[str, Page] | None = None
    # For each thing that a request can spell in several ways, the ways that the agent used.
    spelling: dict[str, Json] | None = None
    # What the sandbox refused to its tools.
    sandbox_refusals: list[SandboxRefusal] = []
    # `==` skips it.
    played: Played | None = None

    advice = "To see every key and what it takes: parity schema trace"

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        call_count = len(self.tool_calls or [])
        message_count = 0
        for index, request in enumerate(self.requests or []):
            valid_positions = {position for position in request.dropped if 0 <= position < message_count}
            if request.dropped != sorted(valid_positions):
                raise ValueError(f"requests[{index}].dropped must list earlier messages, in order")
            message_count += len(request.added)
            for message in request.added:
                if message.call is not None and not 0 <= message.call < call_count:
                    raise ValueError(f"requests[{index}] names call {message.call}, which tool_calls lacks")
        for setting in self.later_settings:
            if getattr(self, setting.facet) is None:
                raise ValueError(f"later_settings changes {setting.facet}, which the trace lacks")
        return self

    @property
    def endings(self) -> list[Ending]:
        """Every turn's ending, the last one included."""
        last = Ending(settle_phase=self.settle_phase, exit_code=self.exit_code, final_text=self.final_text)
        return [*(self.earlier_turns or []), last]

    @property
    def captures(self) -> Mapping[str, Screen | Page]:
        """The captured screens or pages, by name."""
        return self.screens or self.pages or {}

    @property
    def with_conversations(self) -> list["Trace"]:
        """This trace, followed by those of its conversations."""
        return [self, *(self.conversations or {}).values()]

    @property
    def is_run(self) -> bool:
        """Whether the trace has the fields that `parity` fills for a run which it watched itself."""
        return None not in (self.earlier_turns, self.requests, self.session_node_source)

    def to_json(self) -> str:
        return jsontext.dumps(self.to_document(), indent=True) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Read a trace or an ATIF trajectory. Raises ParityError, naming the key at fault."""
        if isinstance(text, bytes):
            text = text.decode("utf-8", "surrogateescape")
        return cls._parse(text.removeprefix("\ufeff"), "trace")

    @classmethod
    def from_file(cls, path: Path) -> Self:
        return cls._parse(read_text(path, max_bytes=MAX_TRACE_BYTES), display_path(path), path.parent)

    @classmethod
    def _parse(cls, text: str, source: str, folder: Path | None = None) -> Self:
        document = parse_json(text, source)
        if not isinstance(document, dict):
            raise ParityError(f"{source}: a trace is a JSON object with {', '.join(CORE)}. Give one.")
        document.pop(EDITOR_KEY, None)
        if atif.is_trajectory(document):
            document = atif.trace_document(document, source, folder)
        version = document.get("schema")
        if type(version) is int and version > SCHEMA:
            raise ParityError(f"{source}: schema {version} is newer than this parity reads. Upgrade it.")
        trace = validate(cls, document, source)
        # Two files that both lack a field would otherwise match on what little is left.
        for key in CORE:
            if key not in document:
                raise ParityError(f'{source}: the key "{key}" is missing. Give all of {", ".join(CORE)}.')
        return trace

    def to_document(self, *, with_all_metadata: bool = False) -> dict[str, Json]:
        """Return the trace as plain data, without the fields that are at their default.

        The core fields are always there, for readers in other languages. The metadata that varies by chance
        is there only with `with_all_metadata`, so that two runs of a deterministic agent give the same bytes.
        """
        metadata = self.aside
        if not with_all_metadata:
            constant_ids = {name: digest for name, digest in metadata.ids.items() if ALWAYS in name}
            metadata = RunMetadata(
                ids=constant_ids,
                readings=steady_readings(metadata.readings),
                racing_events=metadata.racing_events,
                unknown_paths=metadata.unknown_paths,
                unserved=metadata.unserved,
                install_folders=metadata.install_folders,
            )
        fields = to_plain_data(self.model_copy(update={"aside": metadata}))
        if self.tool_calls:
            always_written = {"name": "", "args": "{}", "is_error": None}
            fields["tool_calls"] = [always_written | call for call in fields["tool_calls"]]
        names = [name for name in type(self).model_fields if name in fields or name in CORE]
        return {"schema": SCHEMA} | {name: fields.get(name) for name in names}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Trace) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> str:
        """Return what `==` compares. It is text, because Python holds that True == 1 and that NaN != NaN."""
        document = self.to_document()
        document.pop("recorded_from", None)
        document.pop("aside", None)
        document.pop("played", None)
        for call in document["tool_calls"] or []:
            call["args"] = jsontext.canonical_text(call["args"])
        return jsontext.canonical(document)


# Every field but these is a facet, and has a file of its name in `parity/compare/facets/`.
_NOT_FACETS = {
    "format",
    "normalized",
    "recorded_from",
    "session_node_source",
    "earlier_turns",
    "never_asked",
    "later_settings",
    "provider_refuses",
    "sandbox_refusals",
    "printed_errors",
    "aside",
    "played",
}
_FACET_FIELDS = [name for name in Trace.model_fields if name not in _NOT_FACETS]
# The facets, in the order in which they are masked and compared. What the model was sent comes first, since
# other facets repeat it.
FACET_NAMES = tuple(dict.fromkeys(["tool_calls", "tool_results", "requests", *_FACET_FIELDS]))
if TYPE_CHECKING:
    FacetName = str
else:
    FacetName = Literal[FACET_NAMES]
