"""The model of the whole config file, and finding and loading a project by that file."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from parity.base import Json, jsontext
from parity.base.errors import ParityError, require_known, suggestion
from parity.base.storage import MB, display_path, lookalike_hint, read_text
from parity.base.validation import StrictModel, validate
from parity.config.agent import AgentConfig
from parity.config.inheritance import resolve_inheritance
from parity.config.policy import Check, Fuzz, Gate, Level, Milestone, Waiver, Words
from parity.config.profiles import profile_masks
from parity.config.real_model import Live, ReplayOptions, Upstream
from parity.config.services import ServiceConfig, ServiceName
from parity.trace.masking import Mask
from parity.trace.model import FacetName

FILE_NAME = "parity.toml"
# tomllib needs time and memory in the square of a dotted key's length, so a long key is refused before it.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{jsontext.MAX_DEPTH}}}"


class Rules(StrictModel):
    """What counts as a difference."""

    compare: dict[FacetName, Level] = {}
    """Sets the level of a facet, such as `exit_code = "note"`. A `note` is shown and fails nothing."""
    checks: dict[Check, Literal["fail", "warn", "off"]] = {}
    """Sets the level of a check on one run, such as `silent_failure = "fail"`. Checks only warn by
    default."""
    masks: list[Mask] = []
    """These rules hide text that changes from run to run."""
    waivers: list[Waiver] = []
    """These let known differences pass."""
    live: Live = Live()
    """Says how live scenarios are judged."""


class Config(Rules):
    reference: str
    """Names the agent that is taken to be right. It may have a version, as in `app@main`."""
    candidate: str
    """Names the agent that is held against the reference. It may be the same one."""
    scenarios: list[Words] = ["scenarios"]
    """Lists the files, folders and built-in packs to run, such as `pack:quick` or `pack:core/retries/*`.
    A name or a glob after `!` leaves those scenarios out."""
    agents: dict[str, AgentConfig]
    """Describes each agent, under a name of your choice."""
    milestones: list[Milestone] = []
    """These group the scenarios, in order, for reports and the gate."""
    gate: Gate = Gate()
    """Says what the gate lets pass."""
    fuzz: Fuzz = Fuzz()
    """Says what the fuzzer tries. The built-in packs heed its `allow` and `values` too."""
    upstream: Upstream | None = None
    """Names the real model that cassettes and live scenarios use."""
    cassettes: ReplayOptions = ReplayOptions()
    """Says how cassettes are replayed."""
    services: dict[ServiceName, ServiceConfig] = {}
    """Describes each API, MCP server or database that the agents call, under a name of your choice."""

    advice = "To see every key and what it takes: parity schema config"

    @model_validator(mode="wrap")
    @classmethod
    def _resolve_inheritance(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        """Write out each agent's `like` and `profile`, and add the masks of the profiles in use."""
        agents = data.get("agents") if isinstance(data, dict) else None
        if not isinstance(agents, dict):
            return check(data)
        config = check(data | {"agents": resolve_inheritance(agents)})
        tables = [table for table in agents.values() if isinstance(table, dict)]
        profiles = {table["profile"] for table in tables if "profile" in table}
        masks = profile_masks(*sorted(profiles))
        if not masks:
            return config
        # The profiles' masks come first, since a mask of the user's could change the text that they look for.
        all_masks = list(dict.fromkeys([*masks, *config.masks]))
        return config.model_copy(update={"masks": all_masks})

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        self._check_agent_names()
        self._add_reference_and_candidate()
        self._check_no_agent_gets_an_upstream_key()
        self._check_milestone_ids()
        return self

    def _check_agent_names(self) -> None:
        for name in self.agents:
            if "/" in name or not name.isprintable() or not name.strip("."):
                raise ValueError(f"agents: {name!a} cannot name an agent, since it also names a folder")

    def _add_reference_and_candidate(self) -> None:
        """Give both an entry under `agents`, which a name such as `app@main` does not have yet."""
        for role, name in (("reference", self.reference), ("candidate", self.candidate)):
            try:
                self.agents[name] = self.agent(name)
            except ParityError as error:
                raise ValueError(f"{role}: {error}") from None

    def _check_no_agent_gets_an_upstream_key(self) -> None:
        upstreams = [self.upstream, *(service.upstream for service in self.services.values())]
        key_variables = {upstream.key_env for upstream in upstreams if upstream}
        for name, agent in self.agents.items():
            for variable in agent.pass_env:
                if variable in key_variables:
                    raise ValueError(
                        f"agents.{name}.pass_env: {variable} is the upstream's key, which no agent "
                        "is given. It gets a dummy one"
                    )

    def _check_milestone_ids(self) -> None:
        ids = [milestone.id for milestone in self.milestones]
        for milestone_id in ids:
            if ids.count(milestone_id) > 1:
                raise ValueError(f'milestones: the id "{milestone_id}" is repeated')

    def agent(self, name: str) -> AgentConfig:
        """Return an agent's settings. `NAME@VERSION` has those of `NAME`, unless it has its own table."""
        if name in self.agents:
            return self.agents[name]
        base, _, version = name.partition("@")
        if base not in self.agents:
            raise ParityError(f'there is no agent "{base}". {suggestion(base, self.agents)}')
        problem = self.agents[base].why_not_at(version)
        if problem:
            raise ParityError(f"{name[:200]}: {problem}.")
        return self.agents[base]

    @property
    def pair(self) -> list[AgentConfig]:
        """The settings of the reference and of the candidate."""
        return [self.agents[self.reference], self.agents[self.candidate]]


@dataclass(frozen=True)
class ProjectFolder:
    """A loaded config, and the path of its file."""

    path: Path
    config: Config
    # A cache, by agent name, of the release that its version resolved to.
    releases: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def upstream(self) -> Upstream:
        if self.config.upstream is None:
            raise ParityError(
                f'{display_path(self.path)} names no real model. Add [upstream], with "url" and "key_env".'
            )
        return self.config.upstream

    def with_versions(self, names: Sequence[str]) -> "ProjectFolder":
        """Return a copy whose agents include `names`, each of which is an agent or a version of one."""
        agents = self.config.agents
        require_known("agent", [self._table_name(name) for name in names], agents)
        added = {name: self.config.agent(name) for name in names}
        return replace(self, config=self.config.model_copy(update={"agents": agents | added}))

    def with_agents(self, reference: str | None, candidate: str | None) -> "ProjectFolder":
        """Return a copy with this reference and this candidate. None keeps the config's own."""
        names = {
            "reference": reference or self.config.reference,
            "candidate": candidate or self.config.candidate,
        }
        for role, name in names.items():
            table_name = self._table_name(name)
            if table_name not in self.config.agents:
                hint = suggestion(table_name, self.config.agents)
                raise ParityError(f'--{role}: {display_path(self.path)} has no agent "{table_name}". {hint}')
        config = self.with_versions(list(names.values())).config
        return replace(self, config=config.model_copy(update=names))

    def _table_name(self, name: str) -> str:
        """Return the key under `agents` that would describe `name`: itself, or the part before its `@`."""
        return name if name in self.config.agents else name.partition("@")[0]


def find_config() -> Path | None:
    """Return the config file in the current folder, or in the nearest one above it."""
    for folder in [Path.cwd(), *Path.cwd().parents]:
        path = folder / FILE_NAME
        if path.is_file():
            return path
    return None


def parse_toml(text: str, source: str) -> Json:
    too_deep = ParityError(f"{source}: it nests deeper than {jsontext.MAX_DEPTH} levels. Flatten it.")
    if re.search(_DEEP_KEY, text):
        raise too_deep
    try:
        document = tomllib.loads(text, parse_float=jsontext.number)
    except ValueError as error:
        position = re.search(r"at line (\d+)", str(error))
        hint = lookalike_hint(text, int(position[1])) if position else ""
        raise ParityError(f"{source}: not valid TOML: {error}.{hint} Fix that line.") from None
    except RecursionError:
        raise too_deep from None
    if jsontext.nests_deeper(document):
        raise too_deep
    return document


def load_project(path: Path | None = None) -> ProjectFolder:
    """Load the config at `path`, which is the file or its folder. Without a path, look for the file."""
    path = path or find_config()
    if path is None:
        raise ParityError(f"There is no {FILE_NAME} here or above. Start one with: parity init")
    if path.is_dir():
        path = path / FILE_NAME
    document = parse_toml(read_text(path, max_bytes=4 * MB), display_path(path))
    if not document:
        raise ParityError(
            f'{display_path(path)}: the file is empty. It needs "reference", "candidate" and "agents".'
            " Write them, or delete it and run: parity init"
        )
    config = validate(Config, document, display_path(path))
    return ProjectFolder(path.parent.resolve() / path.name, config)
