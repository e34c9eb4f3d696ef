"""How to start one agent and how to read what it did."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from parity.base import jsontext
from parity.base.patterns import fill_json
from parity.base.validation import InsidePath, JmesPath, JsonValue, Regex, Sql, StrictModel, to_plain_data
from parity.config.http_request import Keep, TurnRequest
from parity.config.policy import matches
from parity.config.services import Host
from parity.scenario.conversations import Conditions
from parity.scenario.probe import Probe
from parity.scenario.step import Name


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
DriverName = Literal["headless", "repl", "terminal", "acp", "http", "browser"]
Command = Annotated[list[Word], Field(min_length=1)]
Packages = Annotated[list[Word], Field(min_length=1)]
SOURCES = ("git", "npm", "pip")
_COMMANDS = ("command", "resume", "terminal")
_BROWSER_KEYS = ["page", "attach", "capabilities"]
_HTTP_KEYS = ["request", "requests", "keep", "ignore_events"]
# By driver, the keys that have no meaning for it.
UNUSED_BY = {
    "headless": ["ready", *_HTTP_KEYS, *_BROWSER_KEYS],
    "repl": ["ready", "warm", *_HTTP_KEYS, *_BROWSER_KEYS],
    "terminal": [
        "resume",
        "stdin",
        "final_text",
        "usage",
        "ready",
        "warm",
        "terminal",
        *_HTTP_KEYS,
        *_BROWSER_KEYS,
    ],
    "acp": ["resume", "stdin", "ready", *_HTTP_KEYS, *_BROWSER_KEYS],
    "http": ["resume", "stdin", *_BROWSER_KEYS],
    "browser": ["resume", "stdin", "final_text", "usage", "warm", *_HTTP_KEYS],
}
# A version that cannot be mistaken for an option, or for a range of commits.
_VERSION = re.compile(r"(?!.*\.\.)\w[\w.+!~^*/@{}-]{0,150}")
ANSWER_SLOT = re.compile(r"\{text(?:\.json|\.shell)?\}")


class Tool(StrictModel):
    """The agent's name and arguments for one of the scenario's tools, or the text that stands for a call."""

    name: str | None = None
    """Gives the agent's own name for the tool."""
    args: dict[str, JsonValue] = {}
    """Gives the agent's own arguments, in which `{x}` stands for the scenario's argument `x`."""
    text: str | None = Field(default=None, pattern=r"\S")
    """Spells the whole call as text, for an agent that offers its model no tools."""

    short_form = "name"

    @model_validator(mode="after")
    def _check_text_is_alone(self) -> Self:
        if self.text and (self.name or self.args):
            raise ValueError('"text" is the whole call, so it takes no "name" or "args"')
        return self


class SideCall(Conditions):
    """A request that is not part of the conversation."""

    name: str
    """Results count such requests under this name."""
    reply: str = "ok"
    """The model answers with this text."""


class AnswerCall(StrictModel):
    name: str
    """Names the tool that takes the answer."""
    args: dict[str, JsonValue]
    """Gives its arguments, with `{text}` in them."""


class AnswerForm(StrictModel):
    """How this agent's model spells a final text, which `{text}` stands for."""

    text: str | None = None
    """The answer is this text, with `{text}` in it."""
    json_: JsonValue = Field(default=None, alias="json")
    """The answer is this JSON, with `{text}` in it."""
    call: AnswerCall | None = None
    """The answer is a call of this tool."""

    @model_validator(mode="after")
    def _check_one_form(self) -> Self:
        given = to_plain_data(self)
        if len(given) != 1 or not ANSWER_SLOT.search(jsontext.dumps(given)):
            raise ValueError('give one of "text", "json" and "call", with "{text}" in it')
        return self


class FinalText(StrictModel):
    """Where the agent's answer or its usage is: stdout or a file, narrowed by a regex or a JMESPath."""

    file: InsidePath | None = None
    """Reads this file in the place of stdout. It is a path or glob in the workspace, or in the home after
    `~/`."""
    regex: Regex | None = None
    """Takes the last match of this regex, or that match's first group. It applies after `jmespath`."""
    jmespath: JmesPath | None = None
    """Searches the list of JSON lines, or a list that holds the one JSON document."""

    @model_validator(mode="after")
    def _check_not_empty(self) -> Self:
        if not (self.file or self.regex or self.jmespath):
            raise ValueError('give "file", "regex" or "jmespath"')
        return self


class SessionStore(StrictModel):
    """The agent's own store of messages: JSON lines with a filter, or SQLite with a query."""

    file: InsidePath
    """Names a file of JSON lines or an SQLite database. It is a path or glob in the workspace, or in the home
    after `~/`."""
    filter: JmesPath | None = None
    """This JMESPath condition picks the lines that are messages."""
    sql: Sql | None = None
    """This query gives the count, or one row for each message."""

    @model_validator(mode="after")
    def _check_one_query(self) -> Self:
        if self.filter and self.sql:
            raise ValueError('give "filter" or "sql", not both')
        return self


class AgentTraits(StrictModel):
    """How to serve an agent and read what it did, however it is started."""

    timeout: float = Field(default=60, gt=0, le=86_400)
    """The agent gets this many seconds for each turn, or for a whole session in a terminal or on a page."""
    port: int | None = Field(default=None, ge=1024, le=65535)
    """Serves the model on this port, for an agent that takes no address. Except under bubblewrap, its runs
    then take turns, and a port that is taken is an error."""
    pace: float = Field(default=0, ge=0, le=60)
    """Puts this many seconds between the events of a stream, for an agent that loses those that come at
    once."""
    tools: dict[str, Tool] = {}
    """Gives the agent's own name and arguments for each tool that the scenarios call."""
    side_calls: list[SideCall] = []
    """Picks out requests that are no part of the conversation, such as those for a title."""
    final_text: FinalText | None = None
    """Says where the answer is. Without it, the answer is stdout less its trailing line breaks, or the body
    of the response."""
    tool_error: Regex | None = None
    """This regex finds the results of failed calls, in a dialect that has no error flag."""
    session: SessionStore | None = None
    """Names the agent's own store of messages, from which `session_node_count` is then counted."""
    probes: dict[str, Probe] = {}
    """Replaces the scenarios' probe of the same name, for an agent that keeps that state elsewhere."""
    ignore: list[str] = []
    """Lists paths in the workspace that are not compared on either side. `*` matches anything, and a folder
    takes all that is in it. The scenario's own files are always compared."""
    answer: AnswerForm | None = None
    """Says how this agent's model spells a final answer, if that is not plain text."""
    usage: FinalText | None = None
    """Says where the agent reports its tokens or cost, which are then compared for each turn."""

    @property
    def answer_place(self) -> FinalText | None:
        return self.final_text

    @property
    def wants_sandbox(self) -> bool:
        return False

    def ignores(self, path: str) -> bool:
        """Return whether `ignore` names the path, or a folder that it is in."""
        folders = [path[:index] for index, character in enumerate(path) if character == "/"]
        for pattern in self.ignore:
            if any(matches(pattern.rstrip("/"), name) for name in [path, *folders]):
                return True
        return False


class AgentConfig(AgentTraits):
    driver: DriverName = "headless"
    """Says how the agent is given its prompts. With `headless` it is started once for each turn, and with
    `repl` it reads one prompt after another from its stdin."""
    command: Command
    """Gives the program and its arguments. There is no shell."""
    resume: Command | None = None
    """Gives the command for the turns after the first. Without it, `command` is used again."""
    terminal: Command | None = None
    """Gives the command of a second, interactive mode, which plays the scenarios that have `terminal`
    actions."""
    version: Command | None = None
    """The first line that this command prints is shown as the agent's version."""
    stdin: str | None = None
    """This text is sent to stdin, such as `"{prompt}\\n"`. Without it, stdin is empty."""
    env: dict[Variable, Word] = {}
    """Sets these environment variables."""
    pass_env: list[Variable] = []
    """Passes these variables of your own on to the agent."""
    home_files: dict[InsidePath, str] = {}
    """Puts these files into the agent's home, by path."""
    sandbox: bool | None = None
    """The sandbox keeps the agent off the network and away from your files. Without this key, it is used
    wherever one works. `true` demands it, and `false` does without it."""
    writable: list[Word] = []
    """The sandbox lets the agent change these files and folders. The changes are real, and are not
    compared."""
    ready: str | None = Field(default=None, pattern="^/")
    """For `http` and `browser`, this path is asked until its status is below 400. Without it, the agent is
    ready when its port accepts a connection."""
    request: TurnRequest | None = None
    """For `http`, this is the request that carries a prompt."""
    requests: dict[Name, TurnRequest] = {}
    """For `http`, `next` is the request for a session's later turns. A turn names any other with `send`."""
    keep: dict[Name, Keep] = {}
    """For `http`, these values are taken from each response. The session's requests can use them by name."""
    ignore_events: list[str] = []
    """For `http`, events with one of these names or types are not compared. `*` matches anything."""
    ignore_hosts: list[str] = []
    """The sandbox refuses calls to these hosts, and they are not compared. `*` matches anything."""
    model_hosts: list[Host] = []
    """Serves the model at these providers' hosts, for an agent that has one built in. This needs the
    sandbox."""
    cloud: Cloud | None = None
    """Sets this cloud's variables, for an agent that reaches its model there."""
    git: Annotated[Word, Field(min_length=1)] | None = None
    """Takes versions from this repository, which is a folder or a URL."""
    npm: Packages | None = None
    """Takes versions from these npm packages, such as `["some-cli@{version}"]`."""
    pip: Packages | None = None
    """Takes versions from these Python packages, such as `["some-sdk=={version}"]`."""
    build: list[Command] = []
    """These commands run in `{install}` once a version has been fetched."""
    inputs: list[Word] = []
    """Lists all the files that make up the agent. While they are unchanged, its stored runs are used
    again."""
    warm: bool = False
    """Forks each launch of a Python agent from a process that has already imported its libraries.

    `parity fuzz` needs no setting. With `false`, it starts the agent anew for each launch.
    """
    coverage: bool = True
    """Traces which lines of a Python or Node agent run. `false` starts it with no tracer."""
    emulator: Literal["tmux", "kitty"] | None = None
    """Picks the terminal that it runs in. Without it, that is tmux."""
    page: str | None = Field(default=None, pattern="^/")
    """For `browser`, this is the path that is opened. Without it, that is `/`."""
    attach: Literal["devtools", "webdriver"] | None = None
    """For a desktop app, this says which protocol answers on `{listen_port}`."""
    capabilities: dict[str, JsonValue] | None = None
    """A WebDriver is asked for the app with these capabilities."""

    @property
    def wants_sandbox(self) -> bool:
        return self.sandbox is not False

    @property
    def has_source(self) -> bool:
        return bool(self.git or self.npm or self.pip)

    @property
    def commands(self) -> dict[str, list[str]]:
        """Each command that starts the agent, by its key."""
        return {key: getattr(self, key) for key in _COMMANDS if getattr(self, key)}

    @property
    def in_terminal(self) -> Self:
        """The agent as its `terminal` command starts it."""
        unused = {key: type(self).model_fields[key].default for key in UNUSED_BY["terminal"]}
        return self.model_copy(update=unused | {"driver": "terminal", "command": self.terminal})

    def ignores_host(self, host: str) -> bool:
        return any(matches(pattern, host) for pattern in self.ignore_hosts)

    def why_not_at(self, version: str) -> str | None:
        """Return why the agent cannot be named with this version, if it cannot."""
        if not self.has_source:
            return 'to name a version, say where the agent comes from, with "git", "npm" or "pip"'
        return None if _VERSION.fullmatch(version) else f"{version[:60]!a} cannot be a version"

    def installed_at(self, folder: Path) -> Self:
        """Return the agent with `{install}` filled in."""
        keys = {*_COMMANDS, "version", "stdin", "env", "home_files", "capabilities", "writable"}
        return self.model_copy(update=fill_json(self.model_dump(include=keys), {"install": str(folder)}))

    @property
    def answer_place(self) -> FinalText | None:
        if self.final_text or not self.request:
            return self.final_text
        query = self.request.resolved.final_text
        return FinalText(jmespath=query) if query else None

    @model_validator(mode="after")
    def _check_driver_keys(self) -> Self:
        given = [key for key in UNUSED_BY[self.driver] if getattr(self, key) not in (None, False, [], {})]
        if given:
            raise ValueError(f'"{given[0]}" has no meaning with driver = "{self.driver}"')
        taken = sorted(self.keep.keys() & {"prompt", "session", "turn", "messages"})
        if taken:
            raise ValueError(f'keep: "{taken[0]}" already has a meaning in a request. Choose another name')
        if self.driver == "http" and self.final_text and self.final_text.file:
            raise ValueError(
                'with driver = "http", "final_text" is read from the response, and takes no "file"'
            )
        return self

    @model_validator(mode="after")
    def _check_terminal_and_browser_keys(self) -> Self:
        if self.emulator and not (self.driver == "terminal" or self.terminal):
            raise ValueError('"emulator" needs driver = "terminal", or a "terminal" command')
        if self.attach and self.page:
            raise ValueError('with "attach" the app opens its own page, so leave "page" out')
        if self.capabilities is not None and self.attach != "webdriver":
            raise ValueError('"capabilities" needs attach = "webdriver"')
        return self

    @model_validator(mode="after")
    def _check_versions_differ(self) -> Self:
        """Refuse a config in which all versions start the same program, since those would always match."""
        sources = [key for key in SOURCES if getattr(self, key)]
        if len(sources) > 1 or (self.build and not sources):
            raise ValueError('give one of "git", "npm" and "pip"')
        packages = self.npm or self.pip
        if packages and not any("{version}" in each for each in packages):
            example = "some-cli@{version}" if self.npm else "some-sdk=={version}"
            raise ValueError(f'"{sources[0]}" needs a package that takes the version, such as "{example}"')
        settings = [*self.env.values(), *self.home_files.values(), str(self.capabilities)]
        for key, words in self.commands.items():
            if sources and "{install}" not in "".join([*words, *settings]):
                raise ValueError(
                    f'with "{sources[0]}", "{key}" must use {{install}}, or all versions run the same program'
                )
        return self

    @field_validator("build", mode="before")
    @classmethod
    def _check_build_has_no_shell(cls, value: Any) -> Any:
        commands = value if isinstance(value, list) else [value]
        if any(isinstance(command, str) for command in commands):
            raise ValueError('there is no shell, so give a list of commands, such as [["npm", "ci"]]')
        return value

    @field_validator(*_COMMANDS, "version", mode="before")
    @classmethod
    def _check_command_has_no_shell(cls, value: Any) -> Any:
        if isinstance(value, str):
            raise ValueError('there is no shell, so give a list, such as ["python3", "agent.py", "{prompt}"]')
        return value
