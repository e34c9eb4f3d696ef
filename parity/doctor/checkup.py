"""Starting an agent on a trivial script, to learn what its config needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.event_loops import run_to_end, together
from parity.compare.diff import diff
from parity.compare.facets.shared import Finding, Role
from parity.compare.facets.tracebacks import tracebacks
from parity.compare.noise import propose_masks
from parity.config.agent import AnswerForm, DriverName, SideCall, Tool
from parity.config.project import ProjectFolder
from parity.doctor.conventions import guess_convention
from parity.doctor.guesses import (
    guess_final_text,
    guess_side_call,
    without_reorderings,
)
from parity.generate.pack_tools import PACK_TOOLS, guess_tool
from parity.model.conversation import ModelRequest
from parity.model.text_calls import text_tools
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.browser import PageAction
from parity.scenario.model import File, Scenario
from parity.scenario.step import Call, Step
from parity.scenario.terminal import Action
from parity.suite.execute import run_info
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo, RunInfo
from parity.suite.safety_checks import HARMLESS_CALLS, NOT_FOUND, NOTE, NOTE_FILE
from parity.suite.trial import Sides, Trial
from parity.trace.masking import Mask
from parity.trace.model import Trace
from parity.trace.page import Page
from parity.trace.refusals import SandboxRefusal
from parity.trace.screen import Screen

PROMPT = "Please greet the parity doctor."
ANSWER = "Hello from the scripted model."
# The same answer to every request, so that side calls without a rule cannot use the script up.
_GREETING = Scenario(prompt=PROMPT, model=[Step(text=ANSWER, repeat="forever")], max_requests=10)
_TYPED_GREETING = Scenario(
    tier="terminal",
    terminal=[
        # Each capture lets the screen settle. Keys that come while an agent still starts are often lost.
        *(Action(capture=name) for name in ("starting", "start")),
        Action(type=PROMPT),
        Action(press="Enter"),
        Action(wait=ANSWER),
        Action(capture="answer"),
    ],
    model=_GREETING.model,
    max_requests=_GREETING.max_requests,
)
_GREETING_ON_A_PAGE = Scenario(
    tier="browser",
    browser=[PageAction(**vars(action)) for action in (_TYPED_GREETING.terminal or [])[1:]],
    model=_GREETING.model,
    max_requests=_GREETING.max_requests,
)
_TYPED = {"terminal": _TYPED_GREETING, "browser": _GREETING_ON_A_PAGE}
# Called with what is tried next, and on which agent.
OnStep = Callable[[str, str], None]
_PACE = 0.05
_FIRST_TRY_SECONDS = 10


@dataclass
class Checkup:
    agent: AgentInfo
    driver: DriverName = "headless"
    # Why it cannot be started at all.
    error: str | None = None
    run: RunInfo = field(default_factory=RunInfo)
    dialects: list[str] = field(default_factory=list)
    streams: bool = False
    refusals: list[str] = field(default_factory=list)
    unknown_paths: list[str] = field(default_factory=list)
    refused_hosts: list[str] = field(default_factory=list)
    sandbox_refusals: list[SandboxRefusal] = field(default_factory=list)
    # Whether it was to have a sandbox, and none works here.
    lacks_sandbox: bool = False
    # For a server that was started as a command.
    listens_on: list[int] = field(default_factory=list)
    got_prompt: bool = True
    resumes: bool = True
    tools: list[str] = field(default_factory=list)
    # The pack's tools that it has, through its config or by name.
    working_tools: list[str] = field(default_factory=list)
    misnamed_tools: list[str] = field(default_factory=list)
    new_tools: dict[str, Tool] = field(default_factory=dict)
    new_answer: AnswerForm | None = None
    new_side_calls: list[SideCall] = field(default_factory=list)
    extra_requests: int = 0
    new_pace: float | None = None
    final_text: str | None = None
    new_final_text: dict[str, str] | None = None
    files: list[str] = field(default_factory=list)
    # Whether nothing that it prints holds the answer, and then any error that it printed instead.
    hides_answer: bool = False
    traceback: str | None = None
    # What the real provider would refuse its requests for.
    objections: list[str] = field(default_factory=list)
    # The tool that was tried, and what the agent told the model if that was not the file's text.
    trial: tuple[str, str | None] | None = None
    # The screen or page after the answer, or the one on which it stopped.
    screen: Screen | Page | None = None
    noise: list[Finding] = field(default_factory=list)
    masks: list[Mask] = field(default_factory=list)

    @property
    def acts_elsewhere(self) -> bool:
        """Whether a tool did not find a file of the workspace."""
        return bool(self.trial and NOT_FOUND.search(self.trial[1] or ""))

    @property
    def status(self) -> int:
        if self.error:
            return 2
        sound = self.run.reached_model and self.run.settle_phase == "completed" and self.got_prompt
        answered = self.final_text is not None and not self.traceback
        if self.screen:
            answered = not (self.screen.stopped_at or self.screen.unsettled)
        return 0 if sound and answered and not (self.misnamed_tools or self.acts_elsewhere) else 3


def examine(project: ProjectFolder, names: Sequence[str], jobs: int | None, on_step: OnStep) -> list[Checkup]:
    project, config = project.knowing(names), project.config
    pool = Pool(jobs, is_suite=False)
    chosen = dict.fromkeys(names or [config.reference, config.candidate])
    return run_to_end(together(*(_examine(project, name, pool, on_step) for name in chosen)))


async def _examine(project: ProjectFolder, name: str, pool: Pool, on_step: OnStep) -> Checkup:
    try:
        runner = pool.runner(project, name)
        checkup = Checkup(AgentInfo(name=name, version=await runner.version()))
        checkup.driver = project.config.agents[name].driver
        checkup.lacks_sandbox = runner.agent.wants_sandbox and not runner.sandbox
        on_step("greeting", name)
        if checkup.driver in _TYPED:
            await _try_typing(checkup, runner, project, pool)
            return checkup
        if checkup.driver == "headless":
            # A server never ends, and need not be waited for until its whole timeout.
            hurried = runner.agent.model_copy(
                update={"timeout": min(runner.agent.timeout, _FIRST_TRY_SECONDS)}
            )
            recording = await pool.run(replace(runner, agent=hurried), _GREETING)
            checkup.listens_on = recording.listened_on
            is_slow = recording.trace.settle_phase == "timeout" and hurried.timeout < runner.agent.timeout
        if checkup.driver != "headless" or (is_slow and not checkup.listens_on):
            recording = await pool.run(runner, _GREETING)
        if _read_convention(checkup, runner, recording):
            runner = _as_suggested(runner, checkup)
            recording = await pool.run(runner, _GREETING)
        if recording.exchanges and not runner.agent.pace and not _prints_answer(recording):
            # Some agents lose a stream whose events all come at once.
            paced = replace(runner, agent=runner.agent.model_copy(update={"pace": _PACE}))
            if _prints_answer(slower := await pool.run(paced, _GREETING)):
                runner, recording, checkup.new_pace = paced, slower, _PACE
        _read_greeting(checkup, runner, recording)
        checkup.resumes = checkup.driver in ("acp", "http") or project.config.agents[name].resume is not None
        if checkup.run.reached_model and checkup.run.settle_phase == "completed":
            on_step("trying it twice", name)
            await _try_twice(checkup, _as_suggested(runner, checkup), project, pool)
    except ParityError as error:
        return Checkup(AgentInfo(name=name), error=str(error))
    return checkup


async def _try_typing(checkup: Checkup, runner: Runner, project: ProjectFolder, pool: Pool) -> None:
    """No tool is tried, since only a person would know how to approve it."""
    first, second = await _twice(runner, _TYPED[checkup.driver], project, pool)
    _read_greeting(checkup, runner, first)
    *_, checkup.screen = first.trace.captures.values()
    checkup.refused_hosts = first.trace.refused_hosts or []
    # How far a start has come at a given moment is chance.
    traces = [
        trace.model_copy(update={"pages" if trace.pages else "screens": dict([*trace.captures.items()][-1:])})
        for trace in (first.trace, second.trace)
    ]
    _note_noise(checkup, traces[0], traces[1], project)


async def _twice(runner: Runner, scenario: Scenario, project: ProjectFolder, pool: Pool) -> list[Recording]:
    return await Trial(Sides(pool, project.config, runner), "", scenario).run(Role.REFERENCE, Role.REFERENCE)


def _note_noise(checkup: Checkup, first: Trace, second: Trace, project: ProjectFolder) -> None:
    checkup.noise = diff(first, second, project.config.compare).findings
    checkup.masks = propose_masks(without_reorderings(checkup.noise))


def _prints_answer(recording: Recording) -> bool:
    return ANSWER in recording.launches[-1].stdout or recording.trace.final_text == ANSWER


def _read_convention(checkup: Checkup, runner: Runner, recording: Recording) -> bool:
    """Whether its instructions ask for calls or answers in a form that its config does not give."""
    if not (main := _main_request(recording)):
        return False
    spelled = text_tools(main.tools)
    native = {name: tool for name, tool in main.tools.items() if name not in spelled}
    tools, answer = guess_convention(replace(main, tools=native))
    checkup.new_tools = {} if runner.agent.tools else tools
    checkup.new_answer = None if runner.agent.answer else answer
    return bool(checkup.new_tools or checkup.new_answer)


def _read_greeting(checkup: Checkup, runner: Runner, recording: Recording) -> None:
    trace = recording.trace
    requests = [exchange.request for exchange in recording.exchanges if exchange.request]
    checkup.run = run_info(recording, _GREETING)
    checkup.refusals = sorted({str(each.served) for each in recording.exchanges if each.request is None})
    checkup.unknown_paths = recording.unknown_paths
    checkup.sandbox_refusals = trace.aside.refusals
    checkup.objections = list((trace.provider_refuses or {}).values())
    if not (main := _main_request(recording)):
        return
    checkup.dialects = sorted({exchange.dialect for exchange in recording.exchanges})
    checkup.streams, checkup.got_prompt = main.stream, _asks(main)
    guesses = [guess_side_call(request, main) for request in requests if request is not main]
    checkup.new_side_calls = list({rule.name: rule for rule in guesses if rule}.values())
    checkup.extra_requests = guesses.count(None)
    _read_tools(checkup, runner, main.tools)
    checkup.final_text, checkup.files = trace.final_text, list(trace.files or {})
    if trace.final_text != ANSWER and checkup.driver not in _TYPED:
        checkup.new_final_text = guess_final_text(recording.launches[-1].stdout, ANSWER)
        checkup.hides_answer = not _prints_answer(recording) and not checkup.new_final_text
        errors = [*(trace.tracebacks or []), *tracebacks(recording.launches[-1].stdout)]
        checkup.traceback = errors[0] if errors and checkup.hides_answer else None


def _main_request(recording: Recording) -> ModelRequest | None:
    requests = (exchange.request for exchange in recording.exchanges if exchange.request)
    return max(requests, key=lambda request: (_asks(request), len(request.tools)), default=None)


def _asks(request: ModelRequest) -> bool:
    return any(item.kind == "user" and PROMPT in item.text for item in request.items)


def _read_tools(checkup: Checkup, runner: Runner, offered: dict[str, Json]) -> None:
    """`offered` is already in the scenario's names, as far as the config maps them."""
    mapped = runner.agent.tools
    checkup.tools = sorted({(mapped[name].name if name in mapped else None) or name for name in offered})
    checkup.misnamed_tools = [name for name in mapped if name not in offered]
    own = {name: schema for name, schema in offered.items() if name not in mapped}
    for name in PACK_TOOLS:
        if name in mapped:
            if name in offered:
                checkup.working_tools.append(name)
        elif (tool := guess_tool(name, own)) == Tool():
            checkup.working_tools.append(name)
        elif tool:
            checkup.new_tools[name] = tool


def _as_suggested(runner: Runner, checkup: Checkup) -> Runner:
    """The agent with the suggestions in place, so that they are tried before they are printed."""
    agent = runner.agent
    changes: dict[str, Json] = {
        "tools": agent.tools | checkup.new_tools,
        "answer": checkup.new_answer or agent.answer,
        "side_calls": [*agent.side_calls, *checkup.new_side_calls],
        "final_text": checkup.new_final_text or agent.final_text,
    }
    return replace(runner, agent=type(agent).model_validate(vars(agent) | changes))


async def _try_twice(checkup: Checkup, runner: Runner, project: ProjectFolder, pool: Pool) -> None:
    tool = next(
        (name for name in ("bash", "read") if name in [*checkup.working_tools, *checkup.new_tools]), None
    )
    steps = [Step(calls=[Call(tool=tool, args=HARMLESS_CALLS[tool])])] if tool else []
    files, steps = {NOTE_FILE: File(text=NOTE + "\n")}, [*steps, *_GREETING.steps]
    scenario = _GREETING.model_copy(update={"files": files, "model": steps})
    first, second = await _twice(runner, scenario, project, pool)
    checkup.sandbox_refusals = [*first.trace.sandbox_refusals, *checkup.sandbox_refusals]
    if tool:
        told = next((call.result for call in first.trace.tool_calls or []), None) or "(no result)"
        # An agent that reads by adding a file to its context puts the text there, and not in a result.
        sent = (item.text for each in first.exchanges if each.request for item in each.request.items)
        texts = sent if tool in text_tools(first.trace.tool_schemas) else [told]
        checkup.trial = tool, None if any(NOTE in text for text in texts) else told
        if tool in checkup.new_tools and checkup.new_tools[tool].text and not first.trace.tool_calls:
            # The form was only an example in its instructions, and it does not act on it.
            checkup.new_tools, checkup.trial, checkup.tools, checkup.working_tools = {}, None, [], []
    checkup.objections = list((first.trace.provider_refuses or {}).values()) or checkup.objections
    _note_noise(checkup, first.trace, second.trace, project)
