"""The scenario file format."""

import base64
import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, field_validator, model_validator

from parity.base import jsontext, yamltext
from parity.base.errors import suggestion
from parity.base.validation import EDITOR_KEY, InsidePath, JsonValue, StrictModel, to_plain_data
from parity.scenario.adaptation import NEXT_TURN, Adaptation, OwnTools
from parity.scenario.browser_actions import PageAction
from parity.scenario.conversations import Conversation
from parity.scenario.enums import ModerationCategory, Origin, Tier
from parity.scenario.probe import CommandLine, Probe
from parity.scenario.services import ServiceScript
from parity.scenario.short_forms import use_short_forms
from parity.scenario.step import Call, Name, Step
from parity.scenario.terminal_actions import Action, check_actions

# An answer to an agent that asks over ACP whether it may go on.
Permission = Literal["allow", "allow_always", "deny", "deny_always", "cancel"]
MAIN_SESSION = "main"
# The keys that hold a person's actions. Each is also the name of a tier and of a driver.
_UI_KEYS = ("terminal", "browser")
# The tags that `parity fuzz` and `parity import` give to what they write, and the origin that each implies.
_ORIGIN_TAGS = {"fuzz": "generated", "imported": "imported"}

_Vector = Annotated[list[Annotated[float, Field(ge=-1e30, le=1e30)]], Field(min_length=1)]


class File(StrictModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    text: str | None = None
    """The file holds this text."""
    base64: str | None = None
    """The file holds these bytes."""
    mode: str = "644"
    """Sets its permissions, in octal."""

    short_form = "text"

    @field_validator("mode")
    @classmethod
    def _check_mode(cls, mode: str) -> str:
        if not re.fullmatch("(0o?)?[0-7]{3}", mode):
            raise ValueError('expected three octal digits, such as "755"')
        return mode[-3:]

    @model_validator(mode="after")
    def _check_content(self) -> Self:
        if (self.text is None) == (self.base64 is None):
            raise ValueError('give one of "text" and "base64"')
        try:
            self.content()
        except UnicodeEncodeError:
            raise ValueError('the text holds a lone surrogate. Give the bytes as "base64"') from None
        except ValueError:
            raise ValueError('"base64" is not valid base64') from None
        return self

    def content(self) -> bytes:
        if self.text is not None:
            return self.text.encode()
        without_spaces = "".join((self.base64 or "").split())
        return base64.b64decode(without_spaces, validate=True)


class InputLine(StrictModel):
    """A line for the agent's stdin, sent at once or when `wait` shows in its output."""

    line: str
    """This is sent, with a line break after it."""
    wait: str | None = Field(default=None, min_length=1)
    """The line is held back until the agent prints this text."""

    short_form = "line"


class Turn(StrictModel):
    prompt: str
    """The user says this. A turn that has `send` needs none."""
    model: list[Step] = []
    """These are the model's steps for this turn."""
    stdin: list[InputLine] = []
    """These lines go to the agent's stdin."""
    permissions: list[Permission] = []
    """These answer the requests for permission of an ACP agent, in order."""
    session: str = Field(default=MAIN_SESSION, min_length=1)
    """For an HTTP agent, this is what `{session}` stands for."""
    restart: bool = False
    """An HTTP agent is stopped and started again before this turn."""
    overlap: bool = False
    """An HTTP agent is given this turn in the middle of the one before."""
    send: Name | None = None
    """An HTTP agent is sent the request that has this name under `requests` in its config."""

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Let a turn with `send` go without a prompt."""
        return {"prompt": ""} | data if isinstance(data, dict) and data.get("send") else data

    @model_validator(mode="after")
    def _check_playable(self) -> Self:
        _check_turn(self.prompt, self.model, self.stdin)
        return self


class Expect(StrictModel):
    """What must be true of each side, whatever the other does."""

    final_text: str | None = None
    """The answer is exactly this."""
    final_text_contains: str | None = None
    """The answer contains this."""
    settle_phase: str | None = None
    """The last turn ends in this way, such as `completed` or `failed`."""
    exit_code: int | None = None
    """The agent exits with this status."""
    session_node_count: int | None = None
    """The session has this many messages."""
    tool_calls: list[str] | None = None
    """The agent calls these tools, in this order."""
    files: dict[InsidePath, str | None] = {}
    """Each of these files holds this text. With `null`, there is no such file."""
    probes: dict[str, JsonValue] = {}
    """Each of these probes has this value."""
    tool_results: list[str] | None = None
    """The result of each call, in order, contains this text. An empty text asks only that there is a
    result."""
    model_saw: list[str] = []
    """Some request contains each of these texts, in a message, an instruction, a tool or a setting."""
    model_never_saw: list[str] = []
    """No request contains any of these. Side calls are not searched, and nor is what a placeholder hides."""


class Precondition(Expect):
    """What the reference must show for it to mean anything that the two agree."""

    does: str
    """Says what is asked for, in words that follow "the reference does not"."""
    remembers: bool | None = None
    """Its last request still holds the first prompt."""
    streams: bool | None = None
    """It asks for a stream."""
    dialect: str | None = None
    """It speaks this dialect."""


class Scenario(StrictModel):
    description: str = ""
    """Reports show this."""
    milestone: str | None = None
    """Names the milestone that it belongs to."""
    tags: list[str] = []
    """`--tag` and milestones pick scenarios by these."""
    tier: Tier = "scripted"
    """Says where the replies and the evidence come from. The keys `terminal` and `browser` set it by
    themselves."""
    requires: list[str] = []
    """The scenario is skipped unless the reference offers these tools."""
    files: dict[InsidePath, File] = {}
    """The workspace starts with these files, by path."""
    prompt: str | None = None
    """The user says this."""
    model: list[Step] | None = None
    """These are the model's steps. Each answers one request, in order."""
    stdin: list[InputLine] = []
    """These lines go to the agent's stdin."""
    permissions: list[Permission] = []
    """These answer the requests for permission of an ACP agent, in order."""
    turns: list[Turn] | None = Field(default=None, min_length=1)
    """Gives several turns, in the place of `prompt` and `model`. They share one workspace and one home."""
    terminal: Annotated[list[Action], AfterValidator(check_actions)] | None = None
    """These actions are done in a terminal, in the place of `prompt`."""
    probes: dict[str, Probe] = {}
    """This state is read after the last turn and compared, by name."""
    expect: Expect = Expect()
    """This must be true of each agent, whatever the other does."""
    may_fail: bool = False
    """Lets both agents stop early or fail, and still match."""
    # High enough to reach the turn limits that agents set themselves, which are mostly 10 to 50.
    max_requests: int = Field(default=100, ge=1, le=100_000)
    """A step with `repeat: forever` ends after this many requests in a turn."""
    only_if: Precondition | None = None
    """The scenario is skipped, and does not match, unless the reference shows this."""
    setup: list[CommandLine] = []
    """These commands prepare the workspace before the agent starts."""
    services: dict[str, ServiceScript] = {}
    """Gives the routes of an API or MCP server, or the commands that seed a database, by service."""
    conversations: dict[Name, Conversation] = {}
    """Gives the steps for sub-agents and for requests that race, by name."""
    embeddings: dict[str, _Vector] = {}
    """Gives the vector for a text, in the place of the one that is derived from it."""
    moderations: dict[str, list[ModerationCategory]] = {}
    """A moderation finds these categories in any input that holds the text."""
    other_permissions: Literal["allow", "deny"] = "deny"
    """This is the answer to an ACP agent once a turn's `permissions` are used up."""
    own_tools: OwnTools | None = None
    """Lets the reference's own tools take the place of a required one that it lacks."""
    fit_answers: bool = False
    """Puts each plain answer into the reference's output schema, and gives its guardrails and classifiers
    steady answers."""
    tour: Literal["agents", "tools"] | None = None
    """The steps are made from the map of the reference. They reach each of its `agents`, or call each of its
    `tools` with many values."""
    needs_sandbox: bool = False
    """The scenario is skipped unless both agents run in the sandbox. `parity import` sets this."""
    origin: Origin = "user"
    """Says who chose the calls. Outside the sandbox, only those of `user` may go to any tool. The tags `fuzz`
    and `imported` set it by themselves."""
    allow: list[str] = []
    """Outside the sandbox, its calls may also go to these tools. `parity fuzz --allow` sets this."""
    browser: Annotated[list[PageAction], AfterValidator(check_actions)] | None = None
    """These actions are done on a page, in the place of `prompt`."""

    advice = "To see every key and what it takes: parity schema scenario"

    @classmethod
    def expand(cls, data: Any) -> Any:
        """Drop the keys that have no value, and fill in the origin and the tier that other keys imply."""
        if not isinstance(data, dict):
            return data
        # In YAML a key with nothing after it is null, and means as much as no key.
        empty = {key for key in cls.model_fields if data.get(key) is None}
        given = {key: value for key, value in data.items() if key not in empty and key != EDITOR_KEY}
        tags = given.get("tags")
        for tag, origin in _ORIGIN_TAGS.items():
            if isinstance(tags, list) and tag in tags:
                given.setdefault("origin", origin)
        for key in _UI_KEYS:
            if key in given:
                given.setdefault("tier", key)
        return given

    @field_validator("files", mode="before")
    @classmethod
    def _check_each_file_is_named_once(cls, files: Any) -> Any:
        if not isinstance(files, dict):
            return files
        names: dict[PurePosixPath, str] = {}
        for name in map(str, files):
            first = names.setdefault(PurePosixPath(name), name)
            if first != name:
                raise ValueError(f'"{first}" and "{name}" name the same file')
        return files

    @field_validator("files")
    @classmethod
    def _check_no_file_is_a_folder(cls, files: dict[str, File]) -> dict[str, File]:
        for path in files:
            for parent in map(str, PurePosixPath(path).parents):
                if parent in files:
                    raise ValueError(f'"{parent}" is a file, so "{path}" cannot be inside it')
        return files

    @model_validator(mode="after")
    def _check_ui_keys(self) -> Self:
        if self.terminal and self.browser:
            raise ValueError('give "terminal" or "browser", not both')
        for key in _UI_KEYS:
            has_key = getattr(self, key) is not None
            if has_key != (self.tier == key):
                raise ValueError(f'the key "{key}" and the tier "{key}" go together')
        return self

    @model_validator(mode="after")
    def _check_turns(self) -> Self:
        """Check that the scenario has exactly one of these: actions, several turns, or one prompt."""
        has_input = self.prompt is not None or bool(self.stdin or self.permissions)
        needs_steps = self.tier == "scripted"
        if self.actions:
            if has_input or self.turns:
                raise ValueError(
                    f'"{self.tier}" takes the place of "prompt", "turns", "stdin" and "permissions"'
                )
        elif self.turns is not None:
            if has_input or self.model is not None:
                raise ValueError(
                    'with "turns", put "prompt", "model", "stdin" and "permissions" inside each turn'
                )
        elif self.prompt is None or (needs_steps and self.model is None):
            missing = "prompt" if self.prompt is None else "model"
            raise ValueError(f'the key "{missing}" is missing. Give "prompt" and "model", or "turns"')

        for index, turn in enumerate(self.turns or []):
            if needs_steps and "model" not in turn.model_fields_set:
                raise ValueError(f'turns[{index}]: the key "model" is missing')
        _check_turn(self.prompt or "", self.model or [], self.stdin)
        return self

    @model_validator(mode="after")
    def _check_expected_probes(self) -> Self:
        unknown = self.expect.probes.keys() - self.probes.keys()
        if unknown:
            name = min(unknown)
            raise ValueError(f'expect.probes: unknown probe "{name}". {suggestion(name, self.probes)}')
        return self

    @model_validator(mode="after")
    def _check_overlaps(self) -> Self:
        turns = self.turns or []
        for index, turn in enumerate(turns):
            if not turn.overlap:
                continue
            previous = turns[index - 1] if index > 0 else None
            if previous is None or previous.overlap or turn.restart:
                raise ValueError(
                    f'turns[{index}]: "overlap" needs a turn before it that has none, and no "restart"'
                )
            if turn.prompt == previous.prompt:
                raise ValueError(f"turns[{index}]: two turns that overlap are told apart by their prompts")
        return self

    @model_validator(mode="after")
    def _check_tier(self) -> Self:
        if self.tier in ("cassette", "live") and (self.steps or self.conversations):
            raise ValueError(f'a {self.tier} scenario has no "model": the replies are a real model\'s')
        if self.tour and (self.tier != "scripted" or self.turns):
            raise ValueError('"tour" makes the turns of a scripted scenario, and takes only "prompt"')
        if self.own_tools and (self.tier != "scripted" or not self.requires):
            raise ValueError('"own_tools" takes the place of tools under "requires", in a scripted scenario')
        if self.tier == "live":
            if self.expect == Expect():
                raise ValueError('a live scenario is judged on "expect" alone, so it needs one')
            without_value = self.probes.keys() - self.expect.probes.keys()
            if without_value:
                name = min(without_value)
                raise ValueError(f'in a live scenario the probe "{name}" needs a value under expect.probes')
        return self

    @property
    def actions(self) -> Sequence[Action]:
        """What a person does in the agent's terminal or on its page. Empty for any other scenario."""
        return self.terminal or self.browser or ()

    @property
    def all_turns(self) -> list[Turn]:
        """The turns, however they were written. A terminal or browser session is one with an empty prompt."""
        if self.turns:
            return self.turns
        only_turn = Turn.model_construct(
            prompt=self.prompt or "", model=self.model or [], stdin=self.stdin, permissions=self.permissions
        )
        return [only_turn]

    def with_steps(self, steps: list[list[Step]]) -> "Scenario":
        """Return a copy with these steps, which are given as one list for each turn."""
        if self.turns is None:
            return self.model_copy(update={"model": steps[0]})
        turns = [
            turn.model_copy(update={"model": turn_steps})
            for turn, turn_steps in zip(self.turns, steps, strict=True)
        ]
        return self.model_copy(update={"turns": turns})

    def adapted(self, adaptation: Adaptation | None) -> "Scenario":
        """Return the scenario as it is played, with the steps and files of `adaptation`."""
        if adaptation is None:
            return self
        played = self._in_sessions(adaptation) if adaptation.sessions else self.with_steps(adaptation.steps)
        replaced_tools = {call.tool for call in self.calls} - {call.tool for call in played.calls}
        added_files = {path: File(text=text) for path, text in adaptation.files.items()}
        changes: dict[str, Any] = {
            "only_if": _adapt_premise(self.only_if, adaptation, replaced_tools),
            "files": added_files | self.files,
            "requires": [tool for tool in self.requires if tool not in replaced_tools],
            "origin": self.origin,
            "conversations": self.conversations | adaptation.conversations | self.conversations,
        }
        if (replaced_tools or (self.tour and played.calls)) and self.origin == "user":
            # The user did not choose the calls that replace theirs.
            changes["origin"] = "generated"
        return played.model_copy(update=changes)

    def _in_sessions(self, adaptation: Adaptation) -> "Scenario":
        """Return a copy with a turn and a session for each of the adaptation's lists of steps."""
        turns: list[Turn] = []
        for number, steps in enumerate(adaptation.steps, 1):
            send = adaptation.sends.get(str(number))
            if send == NEXT_TURN and turns:
                turns.append(Turn(prompt="Please go on.", model=steps, session=turns[-1].session))
            elif send and turns:
                turns.append(Turn(prompt="", model=steps, session=turns[-1].session, send=send))
            else:
                restart = adaptation.sessions == "restart" and number > 1
                prompt = self.all_turns[0].prompt
                turns.append(Turn(prompt=prompt, model=steps, session=f"session-{number}", restart=restart))
        return self.model_copy(
            update={"turns": turns, "prompt": None, "model": None, "stdin": [], "permissions": []}
        )

    def supplies(self, path: str) -> bool:
        """Return whether the workspace starts with this file or folder.

        An agent's `ignore` never hides a change to one of those.
        """
        return path in self.files or any(name.startswith(path + "/") for name in self.files)

    def to_yaml(self) -> str:
        """Return the text of a file that loads as this scenario."""
        document = to_plain_data(self)
        implied_origins = [_ORIGIN_TAGS[tag] for tag in self.tags if tag in _ORIGIN_TAGS]
        if self.origin in implied_origins:
            del document["origin"]
        elif implied_origins:
            # Even the default must be written, or a tag would replace it.
            document["origin"] = self.origin
        if self.tier == "scripted":
            for turn in document.get("turns", []):
                turn.setdefault("model", [])
        use_short_forms(document)
        return yamltext.write(document)

    def behaviour(self) -> JsonValue:
        """Return all that bears on a run, as plain data. Labels and expectations are left out.

        So are `other_permissions`, which the whole pack has, and the keys for adapting, whose outcome is
        stored.
        """
        data = {
            "turns": [{"model": [], "stdin": []} | to_plain_data(turn) for turn in self.all_turns],
            "files": to_plain_data(self.files),
            "probes": to_plain_data(self.probes),
            "cap": self.max_requests,
        }
        # These keys count only where they are used, so that the digests in older baselines hold.
        for key in (*_UI_KEYS, "setup", "services", "conversations", "embeddings", "moderations"):
            value = to_plain_data(getattr(self, key))
            if value:
                data[key] = value
        return data

    @property
    def may_wait(self) -> bool:
        """Whether the model fails or is slow at some step, so that an agent may spend its run waiting."""
        return any(step.status or step.cut or step.delay for step in self.steps)

    @property
    def needs_a_server(self) -> bool:
        """Whether a turn uses a key that only an HTTP agent can follow."""
        return any(
            turn.restart or turn.overlap or turn.send or turn.session != MAIN_SESSION
            for turn in self.all_turns
        )

    @property
    def steps(self) -> list[Step]:
        """The steps of every turn, without those of `conversations`."""
        return [step for turn in self.all_turns for step in turn.model]

    @property
    def calls(self) -> list[Call]:
        return [call for step in self.steps for call in step.calls]

    @property
    def tools(self) -> set[str]:
        """The names of the tools that the scenario calls, in any conversation."""
        steps = self.steps
        for conversation in self.conversations.values():
            steps += conversation.model
        return {call.tool for step in steps for call in step.calls}


def _adapt_premise(
    premise: Precondition | None, adaptation: Adaptation, replaced_tools: set[str]
) -> Precondition | None:
    """Return `premise` without the demands that the adapted steps can no longer meet."""
    if premise is None:
        return None
    changes: dict[str, Any] = {}
    if replaced_tools and (premise.tool_results or premise.files):
        # What another tool says and writes is not known, so ask only that each call has a result.
        changes["tool_results"] = ["" for _ in premise.tool_results or [""]]
        changes["files"] = {}
        if not premise.remembers:
            changes["does"] = "tell the model what came of the call"
    expected_text = premise.final_text_contains
    # An output schema may have had no place for the text.
    if expected_text and expected_text not in jsontext.dumps(to_plain_data(adaptation.steps)):
        changes["final_text_contains"] = None
    return premise.model_copy(update=changes)


def _check_turn(prompt: str, steps: list[Step], stdin: list[InputLine]) -> None:
    if "\0" in prompt:
        raise ValueError("the prompt holds NUL, which no command line can carry")
    typed = [prompt, *(entry.line + (entry.wait or "") for entry in stdin)]
    if any(map(jsontext.SURROGATE.search, typed)):
        raise ValueError("the prompt or stdin holds a lone surrogate, which cannot be sent as UTF-8")
    if any(step.repeat == "forever" for step in steps[:-1]):
        raise ValueError('the steps after "repeat: forever" would never be played')
