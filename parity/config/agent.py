"""How to start one agent and how to read what it did."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from parity.base import jsontext
from parity.base.patterns import fill_json
from parity.base.userfile import InsidePath, JmesPath, JsonValue, Regex, Sql, Strict, plain
from parity.config.policy import matches
from parity.config.request import TurnRequest
from parity.config.services import Host
from parity.scenario.conversations import Conditions
from parity.scenario.probe import Probe


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("a command or environment cannot hold NUL")
    return text


def _variable_name(name: str) -> str:
    if not name or "=" in name or "\0" in name:
        raise ValueError(f"{name!r} cannot be the name of an environment variable")
    return name


Word = Annotated[str, AfterValidator(_without_nul)]
Variable = Annotated[str, AfterValidator(_variable_name)]
Cloud = Literal["azure", "bedrock", "vertex"]
DriverName = Literal["headless", "terminal", "acp", "http", "browser"]
Command = Annotated[list[Word], Field(min_length=1)]
Packages = Annotated[list[Word], Field(min_length=1)]
SOURCES = ("git", "npm", "pip")
_COMMANDS = ("command", "resume", "terminal")
_OF_A_PAGE = ["page", "attach", "capabilities"]
UNUSED_BY = {
    "headless": ["ready", "request", *_OF_A_PAGE],
    "terminal": [
        "resume",
        "stdin",
        "final_text",
        "usage",
        "ready",
        "request",
        "warm",
        "terminal",
        *_OF_A_PAGE,
    ],
    "acp": ["resume", "stdin", "ready", "request", *_OF_A_PAGE],
    "http": ["resume", "stdin", *_OF_A_PAGE],
    "browser": ["resume", "stdin", "final_text", "usage", "request", "warm"],
}
# It cannot be taken for an option, or for a range of commits.
_VERSION = re.compile(r"(?!.*\.\.)\w[\w.+!~^*/@{}-]{0,150}")
ANSWER_SLOT = re.compile(r"\{text(?:\.json|\.shell)?\}")


class Tool(Strict):
    """The agent's name and arguments for one of the scenario's tools, or the text that stands for a call."""

    name: str | None = None
    args: dict[str, JsonValue] = {}
    text: str | None = Field(default=None, pattern=r"\S")

    short_form = "name"

    @model_validator(mode="after")
    def _one_spelling(self) -> Self:
        if self.text and (self.name or self.args):
            raise ValueError('"text" is the whole call, so it takes no "name" or "args"')
        return self


class SideCall(Conditions):
    """A request that is not part of the conversation."""

    name: str
    reply: str = "ok"


class AnswerCall(Strict):
    name: str
    args: dict[str, JsonValue]


class AnswerForm(Strict):
    """How this agent's model spells a final text, which `{text}` stands for."""

    text: str | None = None
    json_: JsonValue = Field(default=None, alias="json")
    call: AnswerCall | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if len(given := plain(self)) != 1 or not ANSWER_SLOT.search(jsontext.dumps(given)):
            raise ValueError('give one of "text", "json" and "call", with "{text}" in it')
        return self


class FinalText(Strict):
    """Where the agent's answer or its usage is: stdout or a file, narrowed by a regex or a JMESPath."""

    file: InsidePath | None = None
    regex: Regex | None = None
    jmespath: JmesPath | None = None

    @model_validator(mode="after")
    def _says_where(self) -> Self:
        if not (self.file or self.regex or self.jmespath):
            raise ValueError('give "file", "regex" or "jmespath"')
        return self


class SessionStore(Strict):
    """The agent's own store of messages: JSON lines with a filter, or SQLite with a query."""

    file: InsidePath
    filter: JmesPath | None = None
    sql: Sql | None = None

    @model_validator(mode="after")
    def _one_query(self) -> Self:
        if self.filter and self.sql:
            raise ValueError('give "filter" or "sql", not both')
        return self


class Traits(Strict):
    """How to serve an agent and read what it did, however it is started."""

    timeout: float = Field(default=60, gt=0, le=86_400)
    port: int | None = Field(default=None, ge=1024, le=65535)
    pace: float = Field(default=0, ge=0, le=60)
    tools: dict[str, Tool] = {}
    side_calls: list[SideCall] = []
    final_text: FinalText | None = None
    tool_error: Regex | None = None
    session: SessionStore | None = None
    probes: dict[str, Probe] = {}
    ignore: list[str] = []
    answer: AnswerForm | None = None
    usage: FinalText | None = None

    @property
    def answer_place(self) -> FinalText | None:
        return self.final_text

    def ignores(self, path: str) -> bool:
        folders = [path[:at] for at, character in enumerate(path) if character == "/"]
        return any(matches(each.rstrip("/"), name) for each in self.ignore for name in [path, *folders])


class AgentConfig(Traits):
    driver: DriverName = "headless"
    command: Command
    resume: Command | None = None
    # A second mode, for scenarios with `terminal` actions.
    terminal: Command | None = None
    version: Command | None = None
    stdin: str | None = None
    env: dict[Variable, Word] = {}
    pass_env: list[Variable] = []
    home_files: dict[InsidePath, str] = {}
    sandbox: bool = False
    ready: str | None = Field(default=None, pattern="^/")
    request: TurnRequest | None = None
    # The providers' own hosts, for an agent that takes no base URL.
    model_hosts: list[Host] = []
    cloud: Cloud | None = None
    # Where `NAME@VERSION` comes from.
    git: Annotated[Word, Field(min_length=1)] | None = None
    npm: Packages | None = None
    pip: Packages | None = None
    build: list[Command] = []
    # While these files are unchanged, stored runs serve.
    inputs: list[Word] = []
    # Fork each launch from a Python process that has imported its libraries.
    warm: bool = False
    # The terminal that it runs in. Without one, tmux.
    emulator: Literal["tmux", "kitty"] | None = None
    # The path that the browser opens. Without one, `/`.
    page: str | None = Field(default=None, pattern="^/")
    # What answers on `{listen_port}`, for an app that brings its own window.
    attach: Literal["devtools", "webdriver"] | None = None
    # With which a WebDriver is asked for the app.
    capabilities: dict[str, JsonValue] | None = None

    @property
    def has_source(self) -> bool:
        return bool(self.git or self.npm or self.pip)

    @property
    def commands(self) -> dict[str, list[str]]:
        """Each way in which it is started, by its key."""
        return {key: words for key in _COMMANDS if (words := getattr(self, key))}

    @property
    def in_terminal(self) -> Self:
        """For an agent that has a `terminal` command."""
        unused = {key: type(self).model_fields[key].default for key in UNUSED_BY["terminal"]}
        return self.model_copy(update=unused | {"driver": "terminal", "command": self.terminal})

    def why_not_at(self, version: str) -> str | None:
        if not self.has_source:
            return 'to name a version, say where the agent comes from, with "git", "npm" or "pip"'
        return None if _VERSION.fullmatch(version) else f"{version[:60]!a} cannot be a version"

    def installed_at(self, folder: Path) -> Self:
        keys = {*_COMMANDS, "version", "stdin", "env", "home_files", "capabilities"}
        return self.model_copy(update=fill_json(self.model_dump(include=keys), {"install": str(folder)}))

    @property
    def answer_place(self) -> FinalText | None:
        query = self.request and self.request.resolved.final_text
        return self.final_text or (FinalText(jmespath=query) if query else None)

    @model_validator(mode="after")
    def _keys_suit_the_driver(self) -> Self:
        if given := [key for key in UNUSED_BY[self.driver] if getattr(self, key) not in (None, False)]:
            raise ValueError(f'"{given[0]}" has no meaning with driver = "{self.driver}"')
        if self.driver == "http" and not self.request:
            example = '{ path = "/chat", json = { message = "{prompt}" } }'
            raise ValueError(f'driver = "http" needs "request", such as {example}')
        if self.driver == "http" and self.final_text and self.final_text.file:
            raise ValueError(
                'with driver = "http", "final_text" is read from the response, and takes no "file"'
            )
        return self

    @model_validator(mode="after")
    def _keys_suit_the_face(self) -> Self:
        if self.emulator and not (self.driver == "terminal" or self.terminal):
            raise ValueError('"emulator" needs driver = "terminal", or a "terminal" command')
        if self.attach and self.page:
            raise ValueError('with "attach" the app opens its own page, so leave "page" out')
        if self.capabilities is not None and self.attach != "webdriver":
            raise ValueError('"capabilities" needs attach = "webdriver"')
        return self

    @model_validator(mode="after")
    def _versions_differ(self) -> Self:
        """Two versions that started the same program would match whatever had changed."""
        sources = [key for key in SOURCES if getattr(self, key)]
        if sources[1:] or (self.build and not sources):
            raise ValueError('give one of "git", "npm" and "pip"')
        if (packages := self.npm or self.pip) and not any("{version}" in each for each in packages):
            example = "some-cli@{version}" if self.npm else "some-sdk=={version}"
            raise ValueError(f'"{sources[0]}" needs a package that takes the version, such as "{example}"')
        for key, words in self.commands.items():
            if sources and "{install}" not in "".join(
                [*words, *self.env.values(), *self.home_files.values(), str(self.capabilities)]
            ):
                raise ValueError(
                    f'with "{sources[0]}", "{key}" must use {{install}}, or all versions run the same program'
                )
        return self

    @field_validator("build", mode="before")
    @classmethod
    def _commands(cls, value: Any) -> Any:
        if isinstance(value, str) or (isinstance(value, list) and str in map(type, value)):
            raise ValueError('there is no shell, so give a list of commands, such as [["npm", "ci"]]')
        return value

    @field_validator(*_COMMANDS, "version", mode="before")
    @classmethod
    def _no_shell(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError('there is no shell, so give a list, such as ["python3", "agent.py", "{prompt}"]')
        return value
