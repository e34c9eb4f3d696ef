"""One agent on one scenario, from empty folders to a recording."""

import socket
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from parity.config.agent import Agent
from parity.errors import ParityError
from parity.model.mapping import ToolMap
from parity.model.player import Player
from parity.model.script import Script
from parity.model.server import listen
from parity.run import sandbox, state, workspace
from parity.run.environment import build_environment, find_program, machine_folders, redactor
from parity.run.folders import Folders, put_file, throwaway_folders
from parity.run.output import last_words, without_folders
from parity.run.process import Command
from parity.run.recording import RawRequests, Recording
from parity.run.tracing import trace_exchanges
from parity.run.turn import Launch, SandboxFailed, TurnRunner
from parity.scenario.model import InputLine, Scenario, Turn
from parity.template import fill
from parity.trace.masking import Mask, Masker, without_collisions
from parity.trace.model import BehaviorTrace, Ending, FileChange
from parity.trace.normalize import RULES_VERSION, normalize
from parity.trace.places import Places

_STDERR_LINES = 20
_STDERR_CHARACTERS = 4000


@dataclass(frozen=True)
class Runner:
    name: str
    agent: Agent
    root: Path
    masks: Sequence[Mask] = ()

    def check(self) -> None:
        """Raise now for a set-up in which no run could start."""
        for command in filter(None, [self.agent.command, self.agent.resume]):
            find_program(self.name, self.agent, command[0], self.root)
        if self.agent.sandbox:
            sandbox.bubblewrap()
        elif self.agent.port:
            self.listen().close()

    def listen(self) -> socket.socket:
        try:
            return listen(self.agent.port or 0)
        except OSError as error:
            raise ParityError(
                f"agents.{self.name}: cannot listen on port {self.agent.port or 0}: "
                f"{(error.strerror or '').partition(' (')[0]}. "
                "Stop what is using it, or set sandbox = true to give the agent a private one."
            ) from None

    async def run(self, scenario: Scenario) -> Recording:
        with throwaway_folders() as folders, ExitStack() as stack:
            listener = None if self.agent.sandbox else stack.enter_context(self.listen())
            return await _Run(self, scenario, folders, listener).play()

    async def version(self) -> str | None:
        """The first line that the `version` command prints, under the same limits as a run."""
        if self.agent.version is None:
            return None
        agent = self.agent.model_copy(
            update={"command": self.agent.version, "final_text": None, "stdin": None}
        )
        recording = await replace(self, agent=agent, masks=()).run(Scenario(prompt="", model=[]))
        launch = recording.launches[0]
        lines = (launch.stdout.strip() or launch.stderr.strip()).splitlines()
        return lines[0][:100] if lines and launch.exit_code == 0 else "unknown: the version command failed"


class _Run:
    def __init__(self, runner: Runner, scenario: Scenario, folders: Folders, listener: socket.socket | None):
        self._runner, self._agent = runner, runner.agent
        self._scenario, self._folders, self._listener = scenario, folders, listener
        port = listener.getsockname()[1] if listener else self._agent.port or sandbox.DEFAULT_PORT
        self._port: int = port
        self._places = {
            "root": str(runner.root),
            "workspace": str(folders.workspace),
            "home": str(folders.home),
            "base_url": f"http://127.0.0.1:{port}",
        }
        own_paths = {key: self._places[key] for key in ("workspace", "home")}
        self._player = Player(ToolMap(self._agent.tools, own_paths), self._agent.side_calls, self._agent.pace)
        self._raw = RawRequests(redactor(self._agent))
        own = {"WORKSPACE": folders.workspace, "HOME": folders.home, "TMP": folders.temp, "RUN": folders.run}
        self._masker = Masker(
            places=Places(own, machine_folders(self._agent, runner.root), port),
            clock=time.time(),
            supplied=scenario.behaviour(),
            rules=runner.masks,
            redact=self._raw.redact,
        )

    async def play(self) -> Recording:
        for name, file in self._scenario.files.items():
            put_file(self._folders.workspace, name, file.content(), int(file.mode, 8))
        for name, text in self._agent.home_files.items():
            put_file(self._folders.home, name, fill(text, self._places).encode("utf-8", "surrogateescape"))
        before = workspace.snapshot(self._folders.workspace, self._is_ignored)
        launches, endings = [], []
        for index, turn in enumerate(self._scenario.all_turns):
            launches.append(await self._launch(turn, index))
            endings.append(self._ending(launches[-1]))
        after = workspace.snapshot(self._folders.workspace, self._is_ignored)
        trace = self._trace(endings, workspace.changes(before, after, self._agent.ignore))
        redact = self._raw.redact
        stderr = "".join(launch.stderr for launch in launches)[-4 * _STDERR_CHARACTERS :]
        tail = "\n".join(last_words(without_folders(self._masker.text(stderr, None)), _STDERR_LINES))
        return Recording(
            trace=trace,
            launches=[
                replace(each, stdout=redact(each.stdout), stderr=redact(each.stderr)) for each in launches
            ],
            exchanges=self._player.exchanges,
            raw_requests=self._raw.lines,
            stderr_tail=tail[-_STDERR_CHARACTERS:],
            side_calls=dict(self._player.side_calls),
            unknown_paths=sorted(self._masker.text(path, None) for path in self._player.unknown_paths),
            used_masks=self._masker.used_rules,
        )

    def _is_ignored(self, path: str) -> bool:
        return self._agent.ignores(path) and not self._scenario.supplies(path)

    async def _launch(self, turn: Turn, index: int) -> Launch:
        agent, values = self._agent, self._places | {"prompt": turn.prompt}
        program, *words = (agent.resume or agent.command) if index else agent.command
        program = find_program(self._runner.name, agent, program, self._runner.root)
        stdin: list[str | InputLine] = [fill(agent.stdin, values)] if agent.stdin is not None else []
        stdin += turn.stdin
        if not self._folders.workspace.is_dir():
            # An earlier turn removed it. What is missing still shows in the files facet.
            self._folders.workspace.unlink(missing_ok=True)
            self._folders.workspace.mkdir(parents=True)
        self._player.begin_turn(Script(turn.model, self._scenario.max_requests))

        async def attempt() -> Launch:
            command = Command(
                argv=[fill(word, values) for word in [program, *words]],
                environment=build_environment(agent, self._folders, values),
                folder=self._folders.workspace,
                has_stdin=bool(stdin),
                sandbox=sandbox.sandbox_command(self._folders) if agent.sandbox else (),
                port=self._port if agent.sandbox else None,
            )
            return await TurnRunner(command, self._player, agent.timeout, stdin, self._raw.add).run(
                self._listener
            )

        try:
            return await attempt()
        except SandboxFailed:
            # A socket that was to be hidden can vanish while the sandbox starts. The agent has not run yet.
            return await attempt()

    def _ending(self, launch: Launch) -> Ending:
        text = state.final_text(self._agent.final_text, launch.stdout, self._folders)
        if text is not None:
            text = self._masker.text(text, "final_text")
        elif launch.settle_phase != "completed" or self._player.scripts[-1].ended_without_text:
            text = ""
        return Ending(settle_phase=launch.settle_phase, exit_code=launch.exit_code, final_text=text)

    def _trace(self, endings: list[Ending], files: dict[str, FileChange]) -> BehaviorTrace:
        agent, masker, last = self._agent, self._masker, endings[-1]
        probes = {
            name: masker.value(state.probed(agent.probes.get(name, probe), self._folders), "probes", name)
            for name, probe in self._scenario.probes.items()
        }
        fields = {
            **vars(last),
            "normalized": RULES_VERSION,
            "earlier_turns": endings[:-1],
            "probes": probes or None,
            "files": without_collisions(self._masked_file(path, file) for path, file in files.items()),
        }
        if agent.session:
            count = state.session_nodes(agent.session, self._folders)
            nothing = None if last.settle_phase == "completed" else 0
            fields |= {"session_node_count": count or nothing, "session_node_source": "store"}
        trace = trace_exchanges(self._player.exchanges, self._scenario, agent, masker)
        return normalize(trace.model_copy(update=fields))

    def _masked_file(self, path: str, file: FileChange) -> tuple[str, FileChange]:
        text = file.text and self._masker.text(file.text, "files", path)
        return self._masker.text(path, "files"), file.model_copy(update={"text": text})
