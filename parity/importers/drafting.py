"""From a session to the scenario that plays it again."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from parity.base import Json, jsontext
from parity.base.documents import parsed_if_json
from parity.base.safe_text import some
from parity.base.userfile import plain
from parity.base.words import literal
from parity.config.agent import Tool
from parity.config.profiles import profile_keys
from parity.importers.commands import leaves_workspace
from parity.importers.files import starting_files
from parity.importers.messages import ATTACHMENT
from parity.importers.session import LoggedCall, LoggedReply, LoggedSession, LoggedTurn, SubAgent
from parity.model.infer_bindings import Occasion, Taker
from parity.model.mapping import ToolMap
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step, Take

_LAST_WORDS = "The session ends here."
_RETRIED = (408, 409, 429)


@dataclass(frozen=True)
class Target:
    """What is known of the project that the scenarios are for. None where there is no project."""

    # The reference's.
    tools: Mapping[str, Tool] | None = None
    # By the name of each declared MCP server, its tools.
    mcp: Mapping[str, Collection[str]] | None = None
    wants_sandbox: bool = True


@dataclass
class Rebuilt:
    scenario: Scenario
    # For each turn by its number, and each conversation by its name: the replies that its steps were made of.
    replies: dict[int | str, list[LoggedReply]]
    taken: dict[str, Json]
    gaps: list[str] = field(default_factory=list)


def rebuild(session: LoggedSession, target: Target, left_alone: Collection[str] = ()) -> Rebuilt:
    """Raises ValueError for a session that no scenario can hold."""
    return _Builder(replace(session, gaps=[*session.gaps]), target, left_alone).build()


class _Builder:
    def __init__(self, session: LoggedSession, target: Target, left_alone: Collection[str]) -> None:
        self._session, self._target = session, target
        folder = (session.folder or "").rstrip("/")
        # A folder such as `/app` is also found in addresses and in longer paths.
        self._folder = re.compile(
            rf"(?:(?<=\\[nrt])|(?<![\w.-])){re.escape(folder)}(?![\w-]|\.\w)" if folder else "(?!)"
        )
        self._tools = ToolMap(_tools(session, target), {"workspace": folder} if folder else {})
        self._files = {path: self._relative(text) for path, text in starting_files(session).items()}
        self._taker = Taker("\n".join([*self._files, *self._files.values()]), left_alone)
        is_taken = any("{workspace}" in call.args for call in session.calls)
        self._workspace = "workspace_folder" if is_taken else "workspace"
        self._taker.values[self._workspace] = folder
        self._is_unsafe = False

    def build(self) -> Rebuilt:
        session = self._session
        replies: dict[int | str, list[LoggedReply]] = {
            at: turn.replies for at, turn in enumerate(session.turns)
        }
        scripts = self._scripts(session.turns)
        turns = [
            {"prompt": self._relative(turn.prompt), "model": steps}
            for turn, steps in zip(session.turns, scripts, strict=True)
        ]
        conversations = {}
        for name, (when, own) in self._conversations().items():
            conversations[name] = {
                "when": when,
                "model": [step for steps in self._scripts(own) for step in steps],
            }
            replies[name] = [reply for turn in own for reply in turn.replies]
        if any(ATTACHMENT in turn.prompt for turn in session.turns):
            session.gaps.append("Attachments are left out.")
        if any(turn.is_open for turn in session.all_turns):
            session.gaps.append("A turn was cut off, and is given a last reply.")
        document = (turns[0] if len(turns) == 1 else {"turns": turns}) | {
            "tags": ["imported", *(["failure"] if any(call.failed for call in session.calls) else [])],
            "files": self._files,
            "services": self._services(),
            "conversations": conversations,
            **_leave_to_fail(session),
            "needs_sandbox": self._is_unsafe and self._target.wants_sandbox,
        }
        del self._taker.values[self._workspace]
        return Rebuilt(
            Scenario.model_validate(document), replies, self._taker.values, [*dict.fromkeys(session.gaps)]
        )

    def _relative(self, text: str) -> str:
        return re.sub(f"{self._folder.pattern}(/(?=[\\w.]))?", lambda found: "" if found[1] else ".", text)

    def _placed(self, text: str) -> str:
        return self._folder.sub(f"{{{self._workspace}}}", text)

    def _scripts(self, turns: list[LoggedTurn]) -> list[list[Step]]:
        occasions, sizes = [], []
        for turn in turns:
            results: list[str] = []
            for reply in turn.replies:
                occasions.append(Occasion(self._step(reply, reply is turn.replies[-1]), results, turn.prompt))
                results = [call.result or "" for call in reply.calls]
            occasions += [Occasion(Step(text=_LAST_WORDS))] if turn.is_open else []
            sizes.append(len(turn.replies) + turn.is_open)
        steps = self._taker.steps(occasions)
        slot = f"{{{self._workspace}}}"
        if (
            at := next((at for at, step in enumerate(steps) if slot in jsontext.dumps(plain(step))), None)
        ) is not None:
            steps[at] = steps[at].model_copy(
                update={"take": {self._workspace: Take(folder="workspace")} | steps[at].take}
            )
        remaining = iter(steps)
        return [[next(remaining) for _ in range(size)] for size in sizes]

    def _step(self, reply: LoggedReply, is_last: bool) -> Step:
        if reply.status:
            # A client's own retries leave no mark in a log.
            is_retried = is_last and (reply.status >= 500 or reply.status in _RETRIED)
            return Step(status=reply.status, repeat="forever" if is_retried else None)
        text = self._placed(reply.text) or (None if reply.calls else "")
        return Step(text=text, calls=[*map(self._call, reply.calls)])

    def _call(self, call: LoggedCall) -> Call:
        name, text = self._tools.to_scenario("", call.name, call.args)
        text = self._placed(text)
        args = parsed_if_json(text)
        scripted = (
            Call(tool=name, args=args or None) if isinstance(args, dict) else Call(tool=name, raw_args=text)
        )
        self._is_unsafe |= leaves_workspace(scripted)
        return scripted

    def _mcp(self, call: LoggedCall) -> tuple[str, str] | None:
        if self._target.mcp is None:
            return call.mcp
        pairs = [(server, tool) for server, tools in self._target.mcp.items() for tool in tools]
        named = call.mcp[1] if call.mcp else call.name
        fitting = [pair for pair in pairs if named in (pair[1], "_".join(pair), "__".join(pair))]
        return call.mcp if call.mcp in pairs else next(iter(fitting), None)

    def _services(self) -> dict[str, dict[str, list[Json]]]:
        services: defaultdict[str, dict[str, list[Json]]] = defaultdict(dict)
        undeclared = []
        for call in self._session.calls:
            if (mcp := self._mcp(call)) and call.gave is not None:
                reply = {"text": self._relative(call.gave)} | ({"is_error": True} if call.failed else {})
                services[mcp[0]].setdefault(mcp[1], []).append(reply)
            if call.mcp and (self._target.mcp is None or not mcp):
                undeclared.append(".".join(call.mcp))
        if undeclared:
            then = ", and import again" if self._target.mcp is not None else ""
            tools = some([*dict.fromkeys(undeclared)])
            self._session.gaps.append(f"It calls the MCP tools {tools}. Declare them under [services]{then}.")
        return services

    def _conversations(self) -> dict[str, tuple[dict[str, str], list[LoggedTurn]]]:
        session = self._session
        systems = Counter(each.system for each in session.sub_agents)
        grouped: dict[tuple[tuple[str, str], ...], list[SubAgent]] = {}
        for helper in session.sub_agents:
            when = {"system": _telling(helper.system, [session.system, *(systems.keys() - {helper.system})])}
            if systems[helper.system] > 1 or not when["system"]:
                others = {turn.prompt for turn in session.all_turns} - {helper.turn.prompt}
                others |= set() if when["system"] else {turn.prompt for turn in session.turns}
                when["prompt"] = _telling(helper.turn.prompt, others)
            if conditions := tuple((key, value) for key, value in when.items() if value):
                grouped.setdefault(conditions, []).append(helper)
            else:
                session.gaps.append(
                    "A sub-agent's requests cannot be told from the others, and are left out."
                )
        names: Counter[str] = Counter()
        conversations = {}
        # The first that fits answers, so those with more conditions go ahead.
        for conditions, helpers in sorted(grouped.items(), key=lambda each: -len(each[0])):
            name = re.sub(r"^[^a-z]+|[^a-z0-9_]", "", helpers[0].name.lower())[:30] or "helper"
            names[name] += 1
            numbered = f"{name}-{names[name]}" if names[name] > 1 else name
            conversations[numbered] = dict(conditions), [each.turn for each in helpers]
        return conversations


def _telling(text: str, others: Collection[str]) -> str:
    """A pattern for a few words that only this text has. Digits and paths may be new in each run."""
    pieces = (piece.strip() for piece in re.split(r"\n|\S*[\d/]\S*", text))
    phrases = [found[0] for piece in pieces for found in re.finditer(r"\S.{0,58}(?<! )(?= |$)", piece)]
    ranked = [*sorted(phrases, key=lambda phrase: len(phrase) < 12), *([text] if 0 < len(text) < 500 else [])]
    return next((literal(each) for each in ranked if not any(each in other for other in others)), "")


def _tools(session: LoggedSession, target: Target) -> dict[str, Tool]:
    """Calls get the scenario's names where the reference can spell those back."""
    profiled = profile_keys(session.profile).get("tools", {}) if session.profile else {}
    known = {name: Tool.model_validate(tool) for name, tool in profiled.items()}
    if target.tools is None:
        return known
    called = {call.name for call in session.calls}
    own = {
        name: tool for name, tool in target.tools.items() if (tool.name or name) in called and not tool.text
    }
    return {name: tool for name, tool in known.items() if name in target.tools} | own


def _leave_to_fail(session: LoggedSession) -> dict[str, Json]:
    """Where a turn ended on a failed call, an agent may stop too, but only once it has come as far."""
    results = 0
    for turn in session.turns:
        last = [] if turn.is_open else turn.replies[-1].calls
        # The model is never shown what came of a call that ends its turn.
        results += sum(len(reply.calls) for reply in turn.replies) - len(last)
        if any(call.failed for call in last):
            return {"may_fail": True, "expect": {"tool_results": [""] * results or None}}
    return {}
