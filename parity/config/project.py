"""The config file as a whole, and where it is found."""

import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from parity.base import Json, jsontext
from parity.base.errors import ParityError, require_known, suggestion
from parity.base.storage import MB, lookalike_hint, read_text, shown
from parity.base.userfile import Strict, validate
from parity.config.agent import AgentConfig
from parity.config.inheriting import with_inherited
from parity.config.policy import Check, Fuzz, Gate, Level, Milestone, Waiver, Words
from parity.config.profiles import profile_masks
from parity.config.real_model import Live, ReplayOptions, Upstream
from parity.config.services import ServiceConfig, ServiceName
from parity.trace.masking import Mask
from parity.trace.model import FacetName

FILE_NAME = "parity.toml"
# tomllib takes the square of a dotted key's length in time and memory, so a long one is not given to it.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = rf"(?m)(?:^|[\[{{,])(?:{_KEY_PART}\.){{{jsontext.MAX_DEPTH}}}"


class Rules(Strict):
    """What counts as a difference."""

    compare: dict[FacetName, Level] = {}
    """Sets the level of a facet, such as `instructions = "fail"`. A `note` is shown and fails nothing."""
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
    """Lists the files, folders and built-in packs to run, such as `pack:quick` or `pack:core/retries/*`."""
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
    def _inherit(cls, data: Any, check: ModelWrapValidatorHandler[Self]) -> Self:
        if not (isinstance(data, dict) and isinstance(agents := data.get("agents"), dict)):
            return check(data)
        config = check(data | {"agents": with_inherited(agents)})
        names = sorted(
            {own["profile"] for own in agents.values() if isinstance(own, dict) and "profile" in own}
        )
        # First, since a mask of the user's could change the text that they look for.
        if masks := profile_masks(*names):
            return config.model_copy(update={"masks": [*dict.fromkeys([*masks, *config.masks])]})
        return config

    @model_validator(mode="after")
    def _names_are_sound(self) -> Self:
        for name in self.agents:
            if "/" in name or not name.isprintable() or not name.strip("."):
                raise ValueError(f"agents: {name!a} cannot name an agent, since it also names a folder")
        for role, name in (("reference", self.reference), ("candidate", self.candidate)):
            try:
                self.agents[name] = self.agent(name)
            except ParityError as error:
                raise ValueError(f"{role}: {error}") from None
        upstreams = [self.upstream, *(service.upstream for service in self.services.values())]
        keys = {each.key_env for each in upstreams if each}
        for name, agent in self.agents.items():
            if key := next(filter(keys.__contains__, agent.pass_env), None):
                raise ValueError(
                    f"agents.{name}.pass_env: {key} is the upstream's key, which no agent "
                    "is given. It gets a dummy one"
                )
        ids = [milestone.id for milestone in self.milestones]
        if repeated := [each for each in ids if ids.count(each) > 1]:
            raise ValueError(f'milestones: the id "{repeated[0]}" is repeated')
        return self

    def agent(self, name: str) -> AgentConfig:
        """`NAME@VERSION` has the keys of `NAME`, unless it has a table of its own."""
        if name in self.agents:
            return self.agents[name]
        base, _, version = name.partition("@")
        if base not in self.agents:
            raise ParityError(f'there is no agent "{base}". {suggestion(base, self.agents)}')
        if problem := self.agents[base].why_not_at(version):
            raise ParityError(f"{name[:200]}: {problem}.")
        return self.agents[base]

    @property
    def pair(self) -> list[AgentConfig]:
        return [self.agents[self.reference], self.agents[self.candidate]]


@dataclass(frozen=True)
class ProjectFolder:
    path: Path
    config: Config
    # What each agent's version has been found to be.
    releases: dict[str, Any] = field(default_factory=dict, compare=False, repr=False)

    @property
    def root(self) -> Path:
        return self.path.parent

    @property
    def upstream(self) -> Upstream:
        if self.config.upstream is None:
            raise ParityError(
                f'{shown(self.path)} names no real model. Add [upstream], with "url" and "key_env".'
            )
        return self.config.upstream

    def knowing(self, names: Sequence[str]) -> "ProjectFolder":
        """With these among its agents, where they are versions of one."""
        agents = self.config.agents
        require_known("agent", [name if name in agents else name.partition("@")[0] for name in names], agents)
        more = {name: self.config.agent(name) for name in names}
        return replace(self, config=self.config.model_copy(update={"agents": agents | more}))

    def with_agents(self, reference: str | None, candidate: str | None) -> "ProjectFolder":
        names = {
            "reference": reference or self.config.reference,
            "candidate": candidate or self.config.candidate,
        }
        agents = self.config.agents
        for role, name in names.items():
            if name not in agents and (base := name.partition("@")[0]) not in agents:
                hint = suggestion(base, agents)
                raise ParityError(f'--{role}: {shown(self.path)} has no agent "{base}". {hint}')
        return replace(self, config=self.knowing([*names.values()]).config.model_copy(update=names))


def find_config() -> Path | None:
    folders = [Path.cwd(), *Path.cwd().parents]
    return next((folder / FILE_NAME for folder in folders if (folder / FILE_NAME).is_file()), None)


def _parse_toml(text: str, source: str) -> Json:
    try:
        if not re.search(_DEEP_KEY, text):
            document = tomllib.loads(text, parse_float=jsontext.number)
            if not jsontext.nests_deeper(document):
                return document
    except ValueError as error:
        hint = lookalike_hint(text, int(at[1])) if (at := re.search(r"at line (\d+)", str(error))) else ""
        raise ParityError(f"{source}: not valid TOML: {error}.{hint} Mend that line.") from None
    except RecursionError:
        pass
    raise ParityError(f"{source}: it nests deeper than {jsontext.MAX_DEPTH} levels. Flatten it.")


def load_project(path: Path | None = None) -> ProjectFolder:
    path = path or find_config()
    if path is None:
        raise ParityError(f"There is no {FILE_NAME} here or above. Start one with: parity init")
    path = path / FILE_NAME if path.is_dir() else path
    document = _parse_toml(read_text(path, max_bytes=4 * MB), shown(path))
    if not document:
        raise ParityError(
            f'{shown(path)}: the file is empty. It needs "reference", "candidate" and "agents".'
            " Write them, or delete it and run: parity init"
        )
    return ProjectFolder(path.parent.resolve() / path.name, validate(Config, document, shown(path)))
