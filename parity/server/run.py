"""One open run: a stage on which the client, and not parity, drives the agent."""

import asyncio
import re
import secrets
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

from aiohttp import web

from parity.compare.facets.shared.facet import Launch
from parity.config.agent import AgentConfig, Traits
from parity.config.project import Config
from parity.model import delivery
from parity.model.dialects import provider_variables
from parity.model.player import NO_RETRY
from parity.model.server import headers_of
from parity.run.folders import throwaway_folders
from parity.run.process.environment import machine_folders
from parity.run.stage import Stage
from parity.scenario.model import Scenario
from parity.server.bodies import read_bytes
from parity.server.catalog import Catalog
from parity.server.messages import ClosedRun, NewRun, RunState, TurnEnding
from parity.server.refusal import Refusal
from parity.suite.safety_checks import why_not_allowed

MODEL_PREFIX = "/model-"


@dataclass(frozen=True)
class Order:
    """A request for a run, with its names looked up."""

    asked: NewRun
    catalog: Catalog
    scenario: Scenario
    agent: AgentConfig | None

    @classmethod
    def of(cls, asked: NewRun, catalog: Catalog) -> "Order":
        scenario = catalog.scenario(asked.scenario)
        agent = catalog.agent(asked.agent)
        if reason := why_unplayable(scenario, agent):
            raise Refusal("unplayable", f"The scenario cannot be played over HTTP: {reason}.")
        # Whoever starts the agent, it is not in our sandbox.
        allow = catalog.rules.fuzz.allow if isinstance(catalog.rules, Config) else []
        if unsafe := why_not_allowed(scenario, [Traits()], allow):
            raise Refusal("unplayable", f"The scenario cannot be played over HTTP: {unsafe.text}.")
        return cls(asked, catalog, scenario, agent)

    @property
    def traits(self) -> Traits:
        # The client says what the final text is, and an agent with a home of its own has its store there.
        unread = {"final_text": None} | ({} if self.asked.workspace else {"session": None})
        return self.agent.model_copy(update=unread) if self.agent else Traits()


def why_unplayable(scenario: Scenario, agent: AgentConfig | None = None) -> str | None:
    if scenario.tier != "scripted":
        return f"it is a {scenario.tier} scenario, and the service plays only scripted ones"
    if any(turn.permissions for turn in scenario.all_turns):
        return "it answers permission requests, which only the ACP driver sees"
    if any(step.interrupt for step in scenario.steps):
        return "it interrupts the agent, and the service has no process to signal"
    own = agent.probes if agent else {}
    if scenario.setup or any(own.get(name, probe).command for name, probe in scenario.probes.items()):
        return "it has commands, and the service runs none"
    if scenario.services or scenario.needs_a_server:
        return "it has services or sessions, which need parity to start the agent"
    return None


class OpenRun:
    def __init__(self, order: Order, host: str, port: int) -> None:
        """`host` is the service as the client names it, and `port` the one that it listens on."""
        self.id = secrets.token_hex(16)
        # Not the id, so that an agent cannot end its own run.
        self.key = secrets.token_hex(16)
        self._asked = order.asked
        self._base_url = f"http://{host}{MODEL_PREFIX}{self.key}"
        self._turns = order.scenario.all_turns
        self._turn = 0
        self._connections: set[asyncio.Transport] = set()
        with ExitStack() as stack:
            self._stage = Stage(
                order.traits,
                order.scenario,
                stack.enter_context(throwaway_folders()),
                port,
                masks=order.catalog.rules.masks,
                machine=machine_folders(order.agent.command if order.agent else [], order.catalog.root),
                redact=_as_the_runner_spells_it(host, self.key, port),
                uses_folders=order.asked.workspace,
            )
            self._stage.effects.allow_for_own_umask()
            self._stage.begin_turn(self._turns[0])
            self._folders = stack.pop_all()

    @property
    def is_answering(self) -> bool:
        return bool(self._connections)

    def state(self) -> RunState:
        folders, turn, shown = self._stage.folders, self._turns[self._turn], self._asked.workspace
        return RunState(
            id=self.id,
            base_url=self._base_url,
            env=provider_variables(self._base_url),
            workspace=str(folders.workspace) if shown else None,
            home=str(folders.home) if shown else None,
            temp=str(folders.temp) if shown else None,
            turn=self._turn + 1,
            turns=len(self._turns),
            prompt=turn.prompt,
            stdin=turn.stdin,
        )

    async def answer(self, request: web.BaseRequest, path: str, max_mb: int) -> web.StreamResponse:
        """Play the model. `path` is what follows the base URL."""
        if (connection := request.transport) is None:
            raise asyncio.CancelledError
        self._connections.add(connection)
        try:
            try:
                data = await read_bytes(request, max_mb)
            except Refusal:
                data = b""  # The player then refuses it, and the trace shows that it was sent.
            if connection.is_closing():
                raise asyncio.CancelledError  # Its turn ended while it was being read.
            return await delivery.send(request, self._play(request, path, data))
        finally:
            self._connections.discard(connection)

    def next_turn(self, ending: TurnEnding) -> None:
        if self._turn + 1 == len(self._turns):
            raise Refusal("wrong_turn", f"This is the last turn. End it with: POST /v1/runs/{self.id}/close")
        self._end_turn(ending)
        self._turn += 1
        self._stage.begin_turn(self._turns[self._turn])

    def end_last_turn(self, ending: TurnEnding) -> None:
        # Two runs that both left out the later turns would agree, and prove nothing about them.
        if self._turn + 1 < len(self._turns):
            where = f"This is turn {self._turn + 1} of {len(self._turns)}."
            raise Refusal("wrong_turn", f"{where} End it with: POST /v1/runs/{self.id}/next")
        self._end_turn(ending)

    def outcome(self) -> ClosedRun:
        recording = self._stage.recording()
        # Folders that the agent never saw are unchanged whatever it did.
        unseen = {} if self._asked.workspace else {"files": None, "probes": None}
        return ClosedRun(
            scenario=self._asked.scenario,
            agent=self._asked.agent,
            unknown_paths=recording.unknown_paths,
            trace=recording.trace.model_copy(update=unseen).to_document(),
        )

    def discard(self) -> None:
        self._hang_up()
        self._folders.close()

    def _play(self, request: web.BaseRequest, path: str, data: bytes) -> delivery.Answer:
        player = self._stage.player
        # Where the runner would stop the agent the trace stops too, but the agent must not be left waiting.
        if not player.scripts[-1].is_hopeless:
            headers = headers_of(request)
            if isinstance(answer := player.answer(request.method, path, headers, data)[0], delivery.Answer):
                return answer
        words = "parity: this turn's script is over, and the agent keeps asking."
        raise Refusal("wrong_turn", words, NO_RETRY)

    def _end_turn(self, ending: TurnEnding) -> None:
        self._hang_up()
        overran = self._stage.player.scripts[-1].overruns and ending.settle_phase != "timeout"
        phase = "runaway" if overran else ending.settle_phase
        self._stage.end_turn(Launch(phase, ending.exit_code, ending.final_text, ""))

    def _hang_up(self) -> None:
        for connection in self._connections:
            connection.abort()


def _as_the_runner_spells_it(host: str, key: str, port: int) -> Callable[[str], str]:
    """An agent may quote its base URL. A baseline has it with no path, and no trace may hold the key."""
    pattern = rf"({re.escape(host)})?(?:\\*/|%2[Ff])?{MODEL_PREFIX[1:]}{key}"

    def respell(text: str) -> str:
        if key not in text:
            return text
        return re.sub(pattern, lambda match: f"127.0.0.1:{port}" if match[1] else "", text)

    return respell
