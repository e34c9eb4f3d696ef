"""One run's folders and scripted model, and the recording that is made from them.

A `Stage` does not start the agent. A driver does that, or a client of the server.
"""

import socket
import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.errors import ParityError
from parity.base.validation import to_plain_data
from parity.base.value_extraction import parsed_if_json
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared.facet import Launch
from parity.compare.facets.tracebacks import printed_errors
from parity.compare.install_folders import with_install_noted
from parity.compare.normalize import RULES_VERSION, normalize, rewrite
from parity.compare.played_scenario import describe_played
from parity.config.agent import AgentConfig, AgentTraits
from parity.generate.structured_answers import fit_to_request
from parity.model.conversation_scripts import ConversationScripts
from parity.model.exchange import Exchange
from parity.model.player import Player
from parity.model.script import Script
from parity.model.server import ServerHooks, serve
from parity.model.tool_mapping import ToolMap
from parity.run.folders import Folders, put_file
from parity.run.held_replies import Concurrency
from parity.run.observe import probing
from parity.run.observe.file_effects import FileEffects
from parity.run.observe.model_requests import trace_exchanges
from parity.run.process.install import Install
from parity.run.process.launch import NO_LIMIT, Slot
from parity.run.process.output import last_words, without_folders
from parity.run.process.resident.skipped_waits import SkippedWaits
from parity.run.process.sandbox.confinement import Confinement
from parity.run.process.sandbox.guard.event_log import CONNECT
from parity.run.process.sandbox.refusals import (
    GuardEvents,
    attribute_refusals,
    read_guard_events,
    refusals_in_tool_results,
)
from parity.run.recording import RawRequests, Recording
from parity.run.services.service_set import ServiceSet
from parity.run.watchdog import Signal, Watchdog
from parity.scenario.model import Scenario, Turn
from parity.scenario.step import Step
from parity.trace.known_hosts import is_telemetry
from parity.trace.masking import Mask, Masker, UserRulesMasker, masks_stamp
from parity.trace.model import Ending, ServiceCall, Trace
from parity.trace.path_masking import PathMasker
from parity.trace.placeholders import unnumbered
from parity.trace.sandbox_refusals import READS_AS_REFUSAL, SandboxRefusal

_STDERR_LINES = 20
_STDOUT_LINES = 4
_STDERR_CHARACTERS = 4000


@dataclass(frozen=True)
class ModelContext:
    """What a model other than the scripted one must know about a run."""

    agent: AgentTraits
    tools: ToolMap
    # By the name of their placeholder.
    folders: dict[str, Path]
    places: PathMasker
    redact: Callable[[str], str]
    install: Install = field(default_factory=Install)


@dataclass(frozen=True)
class FinalState:
    """What the agent left in its folders, not yet masked."""

    facets: dict[str, Json]
    # Whoever runs the commands of probes adds their values.
    probes: dict[str, Json]
    session_nodes: int | None


ModelFactory = Callable[[ModelContext], Player]


def scripted_model(setting: ModelContext) -> Player:
    return Player(setting.tools, setting.agent.side_calls, setting.agent.pace, setting.agent.answer)


class Stage:
    """All that surrounds an agent in one run.

    Call `begin_turn` and `end_turn` for each turn of the scenario, and then `recording`.
    """

    def __init__(
        self,
        agent: AgentTraits,
        scenario: Scenario,
        folders: Folders,
        port: int,
        *,
        masks: Sequence[Mask] = (),
        machine: Sequence[tuple[str, Path]] = (),
        install: Install | None = None,
        redact: Callable[[str], str] = str,
        model: ModelFactory = scripted_model,
        slot: Slot = NO_LIMIT,
        uses_folders: bool = False,
        runs_commands: bool = False,
        services: ServiceSet | None = None,
        confinement: Confinement | None = None,
        waits: SkippedWaits | None = None,
    ) -> None:
        """`machine` names the folders that differ from one machine to the next, and `install` those that
        differ from one copy of the agent to the next.

        With `uses_folders` the agent is known to work in the run's folders, so all of them are watched. With
        `runs_commands` the caller runs the scenario's setup and the commands of its probes.
        """
        self.probes = {name: agent.probes.get(name, probe) for name, probe in scenario.probes.items()}
        if not runs_commands and (scenario.setup or any(probe.command for probe in self.probes.values())):
            raise ParityError(
                "The scenario has commands, which run only where parity starts the agent."
                " Use parity run for it."
            )
        if scenario.needs_sandbox and not runs_commands:
            raise ParityError(
                'The scenario has "needs_sandbox", so only parity may start the agent. Use parity run for it.'
            )
        self.scenario = scenario
        self.folders = folders
        self.port = port
        self.slot = slot
        self.base_url = f"http://127.0.0.1:{port}"
        self.paths = {"workspace": str(folders.workspace), "home": str(folders.home)}
        own_folders = {
            "WORKSPACE": folders.workspace,
            "HOME": folders.home,
            "TMP": folders.temp,
            "RUN": folders.run,
        }
        self.services = services or ServiceSet(agent, folders, AsyncExitStack())
        self.confinement = confinement
        copies = folders.code if confinement and confinement.copies else None
        ports = [port, *self.services.network.ports]
        self._install = install or Install()
        without_data = [(name, path) for name, path in machine if path != self._install.data_folder]
        places = PathMasker(own_folders, without_data, *ports, copies=copies)
        supplied = scenario.behaviour()
        secrets = self.services.log.secrets
        self.masker = Masker(
            places=places, clock=time.time(), supplied=supplied, rules=masks, redact=redact, secrets=secrets
        )
        secret_masker = UserRulesMasker(supplied=supplied, secrets=secrets)
        self._redact_given = redact
        self._redact: Callable[[str], str] = lambda text: secret_masker.without_secrets(redact(text))
        tools = ToolMap(agent.tools, self.paths)
        # Stored cassettes have `<AGENT>` for the folder of a data file too.
        model_places = PathMasker(own_folders, machine, *ports, copies=copies)
        self.player = model(
            ModelContext(agent, tools, own_folders, model_places, self._redact, self._install)
        )
        self.player.vectors = scenario.embeddings
        self.player.flagged = scenario.moderations
        self.player.conversations = ConversationScripts(scenario.conversations, scenario.max_requests)
        self.player.fit = partial(fit_to_request, is_sandboxed=confinement is not None)
        self.concurrency = Concurrency(self.player, self.services.log, waits)
        # A reference cycle would keep all that the run held in memory until a full collection.
        stage = weakref.proxy(self)
        self.services.log.turn = lambda: stage.player.turn
        self.services.log.on_flood = lambda: stage._stop_flood()
        # Fields of the trace that only the driver sees, already masked.
        self.driver_fields: dict[str, object] = {}
        # Screenshots, by the name of their capture.
        self.pictures: dict[str, bytes] = {}
        # The names of processes that outlived the agent. None until a launch has ended by itself.
        self.left_running: list[str] | None = None
        # The ports of an agent that was stopped before it had asked the model anything.
        self.listened_on: list[int] = []
        # Called for each request to the model, before the request is answered.
        self.on_request: Callable[[], None] = lambda: None
        self.effects = FileEffects(agent, scenario, folders, is_whole=uses_folders)
        self._agent = agent
        self._raw_requests = RawRequests()
        # By turn. There are two while turns overlap.
        self._watchdogs: dict[int, Watchdog] = {}
        self._launches: list[Launch] = []
        self._endings: list[Ending] = []
        self._usage: list[Json] = []
        for name, file in scenario.files.items():
            put_file(folders.workspace, name, file.content(), int(file.mode, 8))

    def sandbox_prefix(self, cache: Path | None = None) -> list[str]:
        """Return the arguments that go ahead of a command to put it into this run's sandbox."""
        return self.confinement.command_prefix(cache) if self.confinement else []

    def allow_ports(self) -> None:
        """Let a sandbox that shares this machine's network reach the model and the services."""
        if self.confinement:
            self.confinement.allow_ports([self.port, *self.services.network.ports])

    def relocated(self, text: str) -> str:
        """Return the text with paths into copied code replaced by the copies' paths."""
        return self.confinement.relocated(text) if self.confinement else text

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        """Serve the model and the services to the agent while the block runs."""
        listeners = ServerHooks(
            self._note_request,
            self._note_answer,
            self.concurrency.hold,
            self.concurrency.note_hang_up,
            self.concurrency.dismissal,
        )
        async with serve(self.player, listener, listeners) as model, self.services.serving(model):
            yield

    @asynccontextmanager
    async def serving_other_processes(self, listener: socket.socket) -> AsyncIterator[None]:
        """Serve a model that always says "ok", and the databases, to processes other than the agent.

        Their requests must neither hang nor wait for the agent's next turn.
        """
        player = Player(ToolMap({}, {}))
        player.begin_turn(Script([Step(text="ok", repeat="forever")]))
        async with serve(player, listener), self.services.serving(None):
            yield

    def begin_turn(self, turn: Turn) -> None:
        if not self.player.scripts:
            self.effects.begin()
        # If an earlier turn removed the workspace, the lost files still show in the files facet.
        self.folders.restore_workspace()
        self.player.begin_turn(Script(turn.model, self.scenario.max_requests))

    @contextmanager
    def watching(self, send: Callable[[Signal], None], timeout: float | None = None) -> Iterator[Watchdog]:
        """While the block runs, call `send` when this turn's agent is to be interrupted or stopped."""
        turn = len(self.player.scripts) - 1
        script = self.player.scripts[turn]
        self._watchdogs[turn] = Watchdog(script, self.folders.workspace, timeout or self._agent.timeout, send)
        try:
            yield self._watchdogs[turn]
        finally:
            self._watchdogs.pop(turn).close()

    def end_turn(self, launch: Launch) -> None:
        self.folders.check_disk_space()
        text = probing.final_text(self._agent.answer_place, launch.stdout, self.folders)
        if self.scenario.actions:
            # What a terminal or a page shows is compared by its captures.
            text = None
        elif text is not None:
            text = self.masker.text(text, "final_text")
        elif launch.settle_phase != "completed" or self.player.scripts[len(self._endings)].ended_without_text:
            # No answer was due, so a missing one is not a fault of the config.
            text = ""
        if self._agent.usage:
            used = probing.final_text(self._agent.usage, launch.stdout, self.folders)
            self._usage.append(used and parsed_if_json(used))
        self._launches.append(launch)
        self._endings.append(
            Ending(settle_phase=launch.settle_phase, exit_code=launch.exit_code, final_text=text)
        )

    @cached_property
    def final_state(self) -> FinalState:
        """What the agent left, read once after the last turn.

        Ask for it before any probe's command runs, since a command could change it.
        """
        facets = self.effects.facets()
        probes = {
            name: probing.file_probe_value(probe, self.folders)
            for name, probe in self.probes.items()
            if probe.file
        }
        session = self._agent.session
        session_nodes = probing.session_nodes(session, self.folders) if session else None
        return FinalState(facets, probes, session_nodes)

    @cached_property
    def guard_events(self) -> GuardEvents:
        """What the sandbox's guard logged. It is read once, so ask only when nothing runs any more."""
        return read_guard_events(self.folders) if self.confinement else GuardEvents()

    def holds_secret(self, text: str) -> bool:
        return self._redact(text) != text

    def recording(self) -> Recording:
        redact = self._redact
        trace = self._build_trace()
        played = describe_played(
            self.scenario, trace, self._agent.ignore, self.services.log.secrets, self._redact_given
        )
        trace = trace.model_copy(update={"played": played})
        stderr = "".join(launch.stderr for launch in self._launches)
        # What an agent waits for, such as an answer to a question, is mostly on stdout.
        stdout = "".join(launch.stdout for launch in self._launches if launch.settle_phase == "timeout")
        waiting = [f"stdout: {line}" for line in self._last_lines(stdout, _STDOUT_LINES)]
        tail = "\n".join([*self._last_lines(stderr, _STDERR_LINES), *waiting])
        return Recording(
            trace=trace,
            launches=[
                replace(each, stdout=redact(each.stdout), stderr=redact(each.stderr))
                for each in self._launches
            ],
            exchanges=self.player.exchanges,
            misses=self.player.misses,
            raw_requests=self._raw_requests.lines(redact),
            stderr_tail=tail[-_STDERR_CHARACTERS:],
            side_calls=dict(self.player.side_calls),
            used_masks=self.masker.used_rules,
            listened_on=self.listened_on,
            pictures=self.pictures,
        )

    def _last_lines(self, output: str, most: int) -> list[str]:
        return last_words(without_folders(self.masker.text(output[-4 * _STDERR_CHARACTERS :], None)), most)

    def _note_answer(self, exchange: Exchange) -> None:
        self.concurrency.note_answered(exchange)
        watchdog = self._watchdogs.get(exchange.turn)
        if watchdog:
            watchdog.react(exchange)

    def _stop_flood(self) -> None:
        self.player.script.overruns += 1
        for watchdog in self._watchdogs.values():
            watchdog.stop()

    def _note_request(self, method: str, path: str, body: bytes) -> None:
        self._raw_requests.add(method, path, body)
        self.concurrency.note_request()
        self.on_request()

    def _build_trace(self) -> Trace:
        # The masker numbers its placeholders as it meets them, so the order of these steps shows in a trace.
        masker = self.masker
        *earlier_endings, last_ending = [self._without_secrets(ending) for ending in self._endings]
        probes = {name: masker.value(self.final_state.probes[name], "probes", name) for name in self.probes}
        observed = self._observed_facets()
        service_calls = self._service_calls()
        databases = self.services.changed_rows(masker) | self.effects.changed_rows(masker)
        fields = {
            **vars(last_ending),
            **observed,
            **self.driver_fields,
            "normalized": RULES_VERSION,
            "recorded_from": masks_stamp(masker.rules) if masker.rules else None,
            "earlier_turns": earlier_endings,
            "probes": probes or None,
            "service_calls": service_calls or None,
            "databases": databases or None,
            "never_asked": bool(self.scenario.steps) and not self.player.exchanges,
        }
        if self._agent.session:
            count_if_empty = None if last_ending.settle_phase == "completed" else 0
            fields["session_node_count"] = self.final_state.session_nodes or count_if_empty
            fields["session_node_source"] = "store"
        trace = trace_exchanges(self.player.exchanges, self.scenario, self._agent, masker)
        unknown_paths = sorted(masker.text(path, None) for path in self.player.unknown_paths)
        tool_refusals, other_refusals = self._sandbox_refusals()
        fields["sandbox_refusals"] = tool_refusals
        timing_dependent = {"overlaps": sorted(self.concurrency.overlaps), "refusals": other_refusals}
        unserved = {"unserved": dict(self.player.unserved)}
        fields["aside"] = masker.aside(unknown_paths).model_copy(update=timing_dependent | unserved)
        return normalize(self._with_install_noted(trace.model_copy(update=fields)))

    def _with_install_noted(self, trace: Trace) -> Trace:
        # A mask that matches only a folder which the trace does not name is still unused.
        used_rules = set(self.masker.used_rules)
        folders = self._install.as_masked(lambda path: self.masker.text(path, None))
        self.masker.used_rules = used_rules
        expected = to_plain_data([self.scenario.expect, self.scenario.only_if])
        return with_install_noted(trace, folders, expected)

    def _without_secrets(self, ending: Ending) -> Ending:
        """Mask the final text again, since a later turn may have shown that some of it is a secret."""
        if not ending.final_text:
            return ending
        final_text = self.masker.without_secrets(ending.final_text, "final_text")
        return ending.model_copy(update={"final_text": final_text})

    def _observed_facets(self) -> dict[str, Json]:
        """Return the masked facets that come from the launches, the folders and the network."""
        observed = {name: facet.observe(self._launches) for name, facet in FACETS.items()}
        observed["printed_errors"] = printed_errors(self._launches)
        observed |= self.final_state.facets
        observed["left_running"] = None if self.left_running is None else sorted(self.left_running)
        observed["usage"] = self._usage or None
        observed["refused_hosts"] = self.services.refused_hosts
        present = {name: value for name, value in observed.items() if value is not None}
        rewrite(present, self.masker)
        return present

    def _sandbox_refusals(self) -> tuple[list[SandboxRefusal], list[SandboxRefusal]]:
        """Return the refusals that tools caused, and the other refusals."""
        exchanges = self.player.exchanges
        has_guard = not self.confinement or self.confinement.sandbox.has_guard
        reported = [] if has_guard else refusals_in_tool_results(exchanges)
        refused = self.guard_events.refused + self.services.refused_as_by_sandbox
        if isinstance(self._agent, AgentConfig):
            ignores = self._agent.ignores_host
            refused = [event for event in refused if not (event.kind == CONNECT and ignores(event.target))]
        if reported or not refused:
            return reported, []
        refused = [event._replace(target=self.masker.text(event.target, None)) for event in refused]
        has_failed = any(
            ending.settle_phase != "completed" or READS_AS_REFUSAL.search(ending.final_text or "")
            for ending in self._endings
        )
        # A library may send its tracing just while a tool runs.
        tracing = {event.target for event in refused if event.kind == CONNECT and is_telemetry(event.target)}
        return attribute_refusals(refused, exchanges, has_failed=has_failed, in_background=tracing)

    def _service_calls(self) -> list[ServiceCall]:
        inputs = [
            ServiceCall(service=service, turn=turn, sent=self.masker.value(sent, "service_calls"))
            for service, turn, sent in self.player.inputs
        ]
        inputs.sort(key=lambda call: (call.turn, unnumbered(jsontext.canonical(call.sent))))
        return self.services.log.traced(self.masker) + inputs
