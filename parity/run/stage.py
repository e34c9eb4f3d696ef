"""One run's folders and scripted model, and the recording made of them, whoever starts the agent."""

import socket
import time
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.base.errors import ParityError
from parity.compare.facets.shared.facet import Launch
from parity.compare.facets.table import FACETS
from parity.compare.normalize import RULES_VERSION, normalize, rewrite
from parity.config.agent import Traits
from parity.model.mapping import ToolMap
from parity.model.player import Exchange, Player
from parity.model.script import Script
from parity.model.server import Listeners, serve
from parity.run.concurrency import Concurrency
from parity.run.folders import Folders, put_file
from parity.run.observe import probing
from parity.run.observe.file_effects import Effects
from parity.run.observe.model_requests import trace_exchanges
from parity.run.process.launch import NO_LIMIT, Slot
from parity.run.process.output import last_words, without_folders
from parity.run.process.sandbox.confinement import Confinement
from parity.run.process.sandbox.refusals import Notes, read_notes, sort_refusals, told_refusals
from parity.run.recording import RawRequests, Recording
from parity.run.services.backends import Backends
from parity.run.watchdog import Signal, Watch
from parity.scenario.model import Scenario, Turn
from parity.scenario.step import Step
from parity.trace.masking import Mask, Masker, RulesOnly, masks_stamp
from parity.trace.model import Ending, ServiceCall, Trace
from parity.trace.placeholders import unnumbered
from parity.trace.places import Places
from parity.trace.refusals import READS_AS_REFUSAL, SandboxRefusal

_STDERR_LINES = 20
_STDERR_CHARACTERS = 4000


@dataclass(frozen=True)
class Setting:
    """What a model other than the script must know of a run."""

    agent: Traits
    tools: ToolMap
    # By the name of their placeholder.
    folders: dict[str, Path]
    places: Places
    redact: Callable[[str], str]


@dataclass(frozen=True)
class FinalState:
    """What the agent left in its folders, not yet masked."""

    facets: dict[str, Json]
    # Whoever runs the commands of probes adds their values.
    probes: dict[str, Json]
    session_nodes: int | None


Model = Callable[[Setting], Player]


def scripted(setting: Setting) -> Player:
    return Player(setting.tools, setting.agent.side_calls, setting.agent.pace, setting.agent.answer)


class Stage:
    """Call `begin_turn` and `end_turn` for each turn of the scenario, and then `recording`."""

    def __init__(
        self,
        agent: Traits,
        scenario: Scenario,
        folders: Folders,
        port: int,
        *,
        masks: Sequence[Mask] = (),
        machine: Sequence[tuple[str, Path]] = (),
        redact: Callable[[str], str] = str,
        model: Model = scripted,
        slot: Slot = NO_LIMIT,
        uses_folders: bool = False,
        runs_commands: bool = False,
        backends: Backends | None = None,
        confinement: Confinement | None = None,
    ) -> None:
        """`machine` names the folders that differ from one machine to the next.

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
        self.scenario, self.folders, self.port, self.slot = scenario, folders, port, slot
        self.base_url = f"http://127.0.0.1:{port}"
        self.paths = {"workspace": str(folders.workspace), "home": str(folders.home)}
        own = {"WORKSPACE": folders.workspace, "HOME": folders.home, "TMP": folders.temp, "RUN": folders.run}
        self.backends = backends or Backends(agent, folders, AsyncExitStack())
        self.confinement = confinement
        copies = folders.code if confinement and confinement.copies else None
        places = Places(own, machine, port, *self.backends.network.ports, copies=copies)
        supplied, secrets = scenario.behaviour(), self.backends.log.secrets
        self.masker = Masker(
            places=places, clock=time.time(), supplied=supplied, rules=masks, redact=redact, secrets=secrets
        )
        hider = RulesOnly(supplied=supplied, secrets=secrets)
        self._redact: Callable[[str], str] = lambda text: hider.without_secrets(redact(text))
        self.player = model(Setting(agent, ToolMap(agent.tools, self.paths), own, places, self._redact))
        self.player.vectors, self.player.flagged = scenario.embeddings, scenario.moderations
        self.player.conversations = {
            name: (each.when, Script(each.model, scenario.max_requests))
            for name, each in scenario.conversations.items()
        }
        self.concurrency = Concurrency(self.player, self.backends.log)
        # In a cycle, all that the run held would stay in memory until a full collection.
        stage, log = weakref.proxy(self), self.backends.log
        log.turn, log.on_flood = lambda: stage.player.turn, lambda: stage._stop_flood()
        # Fields of the trace that only the driver sees, already masked.
        self.seen: dict[str, object] = {}
        # Screenshots, by the name of their capture.
        self.pictures: dict[str, bytes] = {}
        # None until a launch has ended by itself.
        self.left_running: list[str] | None = None
        # The ports of an agent that was stopped before it had asked the model anything.
        self.listened_on: list[int] = []
        # Told of each request to the model, before it is answered.
        self.on_request: Callable[[], None] = lambda: None
        self.effects = Effects(agent, scenario, folders, is_whole=uses_folders)
        self._agent = agent
        self._raw = RawRequests()
        # By turn. There are two while turns overlap.
        self._watches: dict[int, Watch] = {}
        self._launches: list[Launch] = []
        self._endings: list[Ending] = []
        self._usage: list[Json] = []
        for name, file in scenario.files.items():
            put_file(folders.workspace, name, file.content(), int(file.mode, 8))

    def sandbox_words(self, cache: Path | None = None) -> list[str]:
        return self.confinement.words(cache) if self.confinement else []

    def relocated(self, text: str) -> str:
        return self.confinement.relocated(text) if self.confinement else text

    @asynccontextmanager
    async def serving(self, listener: socket.socket) -> AsyncIterator[None]:
        listeners = Listeners(
            self._note_request, self._react, self.concurrency.hold, self.concurrency.note_hang_up
        )
        async with serve(self.player, listener, listeners) as model, self.backends.serving(model):
            yield

    @asynccontextmanager
    async def serving_aside(self, listener: socket.socket) -> AsyncIterator[None]:
        """For processes other than the agent, whose requests must neither hang nor wait for its next turn."""
        player = Player(ToolMap({}, {}))
        player.begin_turn(Script([Step(text="ok", repeat="forever")]))
        async with serve(player, listener), self.backends.serving(None):
            yield

    def begin_turn(self, turn: Turn) -> None:
        if not self.player.scripts:
            self.effects.begin()
        # What an earlier turn removed with it still shows in the files facet.
        self.folders.restore_workspace()
        self.player.begin_turn(Script(turn.model, self.scenario.max_requests))

    @contextmanager
    def watching(self, send: Callable[[Signal], None], timeout: float | None = None) -> Iterator[Watch]:
        """While the block runs, `send` is told when this turn's agent is to be interrupted or stopped."""
        timeout, turn = timeout or self._agent.timeout, len(self.player.scripts) - 1
        self._watches[turn] = Watch(self.player.scripts[turn], self.folders.workspace, timeout, send)
        try:
            yield self._watches[turn]
        finally:
            self._watches.pop(turn).close()

    def end_turn(self, launch: Launch) -> None:
        self.folders.check_room()
        text = probing.final_text(self._agent.answer_place, launch.stdout, self.folders)
        if self.scenario.actions:
            text = None
        elif text is not None:
            text = self.masker.text(text, "final_text")
        elif launch.settle_phase != "completed" or self.player.scripts[len(self._endings)].ended_without_text:
            text = ""
        if self._agent.usage:
            used = probing.final_text(self._agent.usage, launch.stdout, self.folders)
            self._usage.append(used and parsed_if_json(used))
        self._launches.append(launch)
        self._endings.append(
            Ending(settle_phase=launch.settle_phase, exit_code=launch.exit_code, final_text=text)
        )

    @cached_property
    def remains(self) -> FinalState:
        """Read once, after the last turn. Ask for it before any command runs, which could change it."""
        session = self._agent.session
        return FinalState(
            self.effects.facets(),
            {name: probing.probed(probe, self.folders) for name, probe in self.probes.items() if probe.file},
            probing.session_nodes(session, self.folders) if session else None,
        )

    @cached_property
    def sandbox_notes(self) -> Notes:
        """Read once, when nothing runs any more."""
        return read_notes(self.folders) if self.confinement else Notes()

    def holds_secret(self, text: str) -> bool:
        return self._redact(text) != text

    def recording(self) -> Recording:
        redact = self._redact
        trace = self._trace()
        stderr = "".join(launch.stderr for launch in self._launches)[-4 * _STDERR_CHARACTERS :]
        tail = "\n".join(last_words(without_folders(self.masker.text(stderr, None)), _STDERR_LINES))
        return Recording(
            trace=trace,
            launches=[
                replace(each, stdout=redact(each.stdout), stderr=redact(each.stderr))
                for each in self._launches
            ],
            exchanges=self.player.exchanges,
            misses=self.player.misses,
            raw_requests=self._raw.lines(redact),
            stderr_tail=tail[-_STDERR_CHARACTERS:],
            side_calls=dict(self.player.side_calls),
            used_masks=self.masker.used_rules,
            listened_on=self.listened_on,
            pictures=self.pictures,
        )

    def _react(self, exchange: Exchange) -> None:
        self.concurrency.note_answered(exchange)
        if watch := self._watches.get(exchange.turn):
            watch.react(exchange)

    def _stop_flood(self) -> None:
        self.player.script.overruns += 1
        for watch in self._watches.values():
            watch.stop()

    def _note_request(self, method: str, path: str, body: bytes) -> None:
        self._raw.add(method, path, body)
        self.on_request()

    def _trace(self) -> Trace:
        agent, masker = self._agent, self.masker
        # A later turn may have shown that a text is a secret.
        *earlier, last = (
            each.model_copy(
                update={
                    "final_text": each.final_text and masker.without_secrets(each.final_text, "final_text")
                }
            )
            for each in self._endings
        )
        probes = {name: masker.value(self.remains.probes[name], "probes", name) for name in self.probes}
        observed = {name: facet.observe(self._launches) for name, facet in FACETS.items()}
        observed |= self.remains.facets
        observed["left_running"] = self.left_running and sorted(self.left_running)
        observed["usage"] = self._usage or None
        observed["refused_hosts"] = self.backends.refused_hosts
        unmasked = {name: value for name, value in observed.items() if value is not None}
        rewrite(unmasked, masker)
        fields = {
            **vars(last),
            **unmasked,
            **self.seen,
            "normalized": RULES_VERSION,
            "recorded_from": masks_stamp(masker.rules) if masker.rules else None,
            "earlier_turns": earlier,
            "probes": probes or None,
            "service_calls": self._service_calls() or None,
            "databases": self.backends.changed_rows(masker) | self.effects.changed_rows(masker) or None,
            "never_asked": bool(self.scenario.steps) and not self.player.exchanges,
        }
        if agent.session:
            count = self.remains.session_nodes
            nothing = None if last.settle_phase == "completed" else 0
            fields |= {"session_node_count": count or nothing, "session_node_source": "store"}
        trace = trace_exchanges(self.player.exchanges, self.scenario, agent, masker)
        paths = sorted(masker.text(path, None) for path in self.player.unknown_paths)
        fields["sandbox_refusals"], other_refusals = self._refusals()
        chance = {"overlaps": sorted(self.concurrency.overlaps), "refusals": other_refusals}
        aside = masker.aside(paths).model_copy(update=chance)
        return normalize(trace.model_copy(update=fields | {"aside": aside}))

    def _refusals(self) -> tuple[list[SandboxRefusal], list[SandboxRefusal]]:
        """Those of tools, and the others."""
        exchanges = self.player.exchanges
        if self.confinement and not self.confinement.sandbox.has_guard:
            return told_refusals(exchanges), []
        refused = self.sandbox_notes.refused
        if not refused:
            return [], []
        refused = [note._replace(target=self.masker.text(note.target, None)) for note in refused]
        has_failed = any(
            ending.settle_phase != "completed" or READS_AS_REFUSAL.search(ending.final_text or "")
            for ending in self._endings
        )
        return sort_refusals(refused, exchanges, has_failed=has_failed)

    def _service_calls(self) -> list[ServiceCall]:
        inputs = [
            ServiceCall(service=service, turn=turn, sent=self.masker.value(sent, "service_calls"))
            for service, turn, sent in self.player.inputs
        ]
        inputs.sort(key=lambda call: (call.turn, unnumbered(jsontext.canonical(call.sent))))
        return self.backends.log.traced(self.masker) + inputs
