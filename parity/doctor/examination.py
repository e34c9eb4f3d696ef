"""Starting an agent on a trivial script, to learn what its config needs."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.event_loops import gather_or_cancel, run_to_end
from parity.compare.diff import diff
from parity.compare.facets.shared import Role
from parity.compare.facets.shared.event_order import with_pooled_event_races
from parity.compare.facets.tracebacks import tracebacks
from parity.compare.noise import propose_masks
from parity.config.agent import Tool
from parity.config.http_request import TurnRequest
from parity.config.project import ProjectFolder
from parity.doctor.app_checkup import AppCheckup, services_for
from parity.doctor.checkup import Checkup
from parity.doctor.conventions import guess_convention
from parity.doctor.greeting import (
    ANSWER,
    GREETING,
    PROMPT,
    TYPED_GREETINGS,
    holds_prompt,
    is_asked_to_decide,
    main_request,
    prints_answer,
    requests_in,
    was_turned_away,
)
from parity.doctor.guesses import guess_final_text, guess_side_call, without_reorderings
from parity.doctor.openapi_request import request_from_openapi
from parity.generate.offered_tools import OfferedTools
from parity.generate.pack_tools import PACK_TOOLS
from parity.model.text_calls import text_tools
from parity.run.recording import Recording
from parity.run.runner import Runner
from parity.scenario.model import Scenario, Turn
from parity.suite.execute import run_info
from parity.suite.pool import Pool
from parity.suite.results import AgentInfo
from parity.suite.safety_checks import NOTE, NOTE_FILES, note_step
from parity.suite.sides import Sides
from parity.suite.trial import Trial
from parity.trace.known_hosts import is_provider
from parity.trace.model import Trace

# Called with what is tried next, and on which agent.
OnStep = Callable[[str, str], None]
_PACE = 0.05
_FIRST_TRY_SECONDS = 10


def examine(project: ProjectFolder, names: Sequence[str], jobs: int | None, on_step: OnStep) -> list[Checkup]:
    """Try the named agents, or else the reference and the candidate."""
    chosen = dict.fromkeys(names or [project.config.reference, project.config.candidate])
    project = project.with_versions(names)
    pool = Pool(jobs, is_suite=False)
    first = next(iter(chosen))
    checkups = [_examine(project, name, pool, on_step, with_map=name == first) for name in chosen]
    return run_to_end(gather_or_cancel(*checkups))


async def _examine(
    project: ProjectFolder, name: str, pool: Pool, on_step: OnStep, *, with_map: bool
) -> Checkup:
    try:
        checkup = Checkup(AgentInfo(name=name))
        examination = _Examination(checkup, Runner.of(project, name), project, pool)
        await examination.run(on_step)
        if with_map and checkup.status == 0 and checkup.driver not in TYPED_GREETINGS:
            on_step("mapping it", name)
            await examination.map_the_app()
    except ParityError as error:
        return Checkup(AgentInfo(name=name), error=str(error))
    return checkup


class _Examination:
    """Fills in one checkup. Each proposal is applied to the runner, so it is tried before it is printed."""

    def __init__(self, checkup: Checkup, runner: Runner, project: ProjectFolder, pool: Pool) -> None:
        self._checkup = checkup
        self._runner = runner
        self._config = project.config
        self._pool = pool
        self._greeting = GREETING

    async def run(self, on_step: OnStep) -> None:
        checkup = self._checkup
        name = checkup.agent.name
        agent = self._config.agents[name]
        checkup.driver = agent.driver
        if agent.driver == "http" and not agent.request:
            await self._propose_request()
        self._pool.check(self._runner)
        checkup.agent = AgentInfo(name=name, version=await self._runner.version())
        checkup.lacks_sandbox = self._runner.agent.wants_sandbox and not self._runner.sandbox
        on_step("greeting", name)
        if checkup.driver in TYPED_GREETINGS:
            await self._greet_by_typing()
            return

        greeting = await self._first_greeting()
        if was_turned_away(greeting) and not checkup.new_request and await self._propose_request():
            greeting = await self._pool.run(self._runner, self._greeting)
        if not greeting.exchanges:
            greeting = await self._try_serving_provider(greeting) or greeting
        if self._propose_convention(greeting):
            self._apply_proposals()
            greeting = await self._pool.run(self._runner, self._greeting)
        if any(map(is_asked_to_decide, requests_in(greeting))):
            conversations = await AppCheckup(self._runner, self._config, self._pool).side_conversations()
            checkup.has_side_agents = bool(conversations)
            self._greeting = GREETING.model_copy(update={"conversations": conversations})
            greeting = await self._pool.run(self._runner, self._greeting)
        if greeting.exchanges and not self._runner.agent.pace and not prints_answer(greeting):
            greeting = await self._try_slower_stream() or greeting
        self._read_greeting(greeting)
        checkup.resumes = checkup.driver in ("acp", "http", "repl") or agent.resume is not None
        checkup.may_be_a_repl = not checkup.resumes and "{prompt}" in (agent.stdin or "")

        if checkup.run.reached_model and checkup.run.settle_phase == "completed":
            on_step("trying it twice", name)
            self._apply_proposals()
            await self._try_a_tool_twice()

    async def map_the_app(self) -> None:
        checkup = self._checkup
        app_checkup = AppCheckup(self._runner, self._config, self._pool)
        if not app_checkup.may_call_tools:
            return
        checkup.app = await app_checkup.whole_map()
        traces = await app_checkup.two_runs_with_every_tool(checkup.app)
        if traces:
            checkup.new_services |= services_for(traces[0])
            checkup.sandbox_refusals += [
                each for each in traces[0].sandbox_refusals if each not in checkup.sandbox_refusals
            ]
            self._read_noise(*traces)

    async def _propose_request(self) -> bool:
        """Propose the request that the agent's OpenAPI document gives. Return whether there is one."""
        request = await request_from_openapi(self._runner, self._pool.run)
        if request:
            self._checkup.new_request = request
            self._runner = self._runner_with(request=TurnRequest.model_validate(request))
        return request is not None

    async def _first_greeting(self) -> Recording:
        if self._checkup.driver != "headless":
            return await self._pool.run(self._runner, GREETING)
        # A server never ends, and need not be waited for until its whole timeout.
        timeout = self._runner.agent.timeout
        hurried = self._runner_with(timeout=min(timeout, _FIRST_TRY_SECONDS))
        greeting = await self._pool.run(hurried, GREETING)
        self._checkup.listens_on = greeting.listened_on
        was_cut_short = greeting.trace.settle_phase == "timeout" and timeout > _FIRST_TRY_SECONDS
        if was_cut_short and not greeting.listened_on:
            return await self._pool.run(self._runner, GREETING)
        return greeting

    async def _try_serving_provider(self, failed: Recording) -> Recording | None:
        """Return a greeting with the model served under a provider's name, if the agent has that built in."""
        tried = [each.target for each in failed.trace.aside.refusals if each.action == "connect"]
        hosts = [host for host in tried if is_provider(host) and ":" not in host]
        if not hosts:
            return None
        served = self._runner_with(model_hosts=[*self._config.agent(self._runner.name).model_hosts, *hosts])
        greeting = await self._pool.run(served, self._greeting)
        if not greeting.exchanges:
            return None
        self._runner = served
        self._checkup.new_model_hosts = hosts
        return greeting

    async def _try_slower_stream(self) -> Recording | None:
        """Return a paced greeting if that works, since some agents lose events that all come at once."""
        paced = self._runner_with(pace=_PACE)
        greeting = await self._pool.run(paced, self._greeting)
        if not prints_answer(greeting):
            return None
        self._runner = paced
        self._checkup.new_pace = _PACE
        return greeting

    async def _greet_by_typing(self) -> None:
        """Greet an agent in a terminal or a browser. No tool is tried: only a person could approve it."""
        checkup = self._checkup
        first, second = await self._run_twice(TYPED_GREETINGS[checkup.driver])
        self._read_greeting(first)
        checkup.screen = list(first.trace.captures.values())[-1]
        checkup.refused_hosts = first.trace.refused_hosts or []
        # How far a start has come at a given moment is chance, so the earlier captures are not compared.
        self._read_noise(_with_last_capture_only(first.trace), _with_last_capture_only(second.trace))

    async def _try_a_tool_twice(self) -> None:
        """Have a tool read a note, if there is such a tool, and compare two runs to find the noise."""
        checkup = self._checkup
        available = [*checkup.working_tools, *checkup.new_tools]
        tool = next((name for name in ("bash", "read") if name in available), None)
        steps = [note_step(tool)] if tool else []
        turns = [Turn(prompt=PROMPT, model=[*steps, *GREETING.steps])]
        if checkup.driver == "http":
            # A second turn shows whether the values under `keep` are found.
            turns.append(Turn(prompt="Please go on.", model=GREETING.steps))
        changes = {"files": NOTE_FILES, "turns": turns, "prompt": None, "model": None}
        first, second = await self._run_twice(self._greeting.model_copy(update=changes))
        checkup.new_services = services_for(first.trace)
        lacking = [reply["lacks"] for reply in first.trace.http_replies or [] if "lacks" in reply]
        checkup.not_kept = lacking[0] if lacking else None
        checkup.sandbox_refusals = [*first.trace.sandbox_refusals, *checkup.sandbox_refusals]
        if tool:
            self._read_tool_run(tool, first)
        checkup.objections = _objections(first.trace) or checkup.objections
        self._read_noise(first.trace, second.trace)

    def _propose_convention(self, greeting: Recording) -> bool:
        """Propose the form of calls and answers that the instructions ask for. Return whether it is new."""
        main = main_request(greeting)
        if not main:
            return False
        spelled_as_text = text_tools(main.tools)
        native = {name: tool for name, tool in main.tools.items() if name not in spelled_as_text}
        convention = guess_convention(replace(main, tools=native))
        if not self._runner.agent.tools:
            self._checkup.new_tools = convention.tools
        if not self._runner.agent.answer:
            self._checkup.new_answer = convention.answer
        return bool(self._checkup.new_tools or self._checkup.new_answer)

    def _read_greeting(self, greeting: Recording) -> None:
        checkup = self._checkup
        trace = greeting.trace
        checkup.run = run_info(greeting, GREETING)
        checkup.refusals = sorted({str(each.served) for each in greeting.exchanges if each.request is None})
        checkup.unknown_paths = greeting.unknown_paths
        checkup.sandbox_refusals = [each for each in trace.aside.refusals if not each.is_of_telemetry]
        checkup.objections = _objections(trace)
        main = main_request(greeting)
        if not main:
            return

        checkup.dialects = sorted({exchange.dialect for exchange in greeting.exchanges})
        checkup.streams = main.stream
        checkup.got_prompt = holds_prompt(main)
        # Guardrails and other agents are compared, which a rule for a side call would prevent.
        others = [each for each in requests_in(greeting) if each is not main and not is_asked_to_decide(each)]
        rules = [guess_side_call(request, main) for request in others]
        checkup.new_side_calls = list({rule.name: rule for rule in rules if rule}.values())
        checkup.extra_requests = rules.count(None)
        # The trace has the tools of the first request, which may be a side call that has no rule yet.
        self._read_tools(OfferedTools(main.tools, self._runner.agent.tools))
        checkup.final_text = trace.final_text
        checkup.files = list(trace.files or {})
        if trace.final_text != ANSWER and checkup.driver not in TYPED_GREETINGS:
            self._look_for_answer(greeting)

    def _read_tools(self, offered: OfferedTools) -> None:
        checkup = self._checkup
        checkup.tools = offered.own_names
        checkup.misnamed_tools = offered.misnamed
        for name in PACK_TOOLS:
            mapping = offered.missing_mapping(name)
            if mapping == Tool():
                checkup.working_tools.append(name)
            elif mapping:
                checkup.new_tools[name] = mapping

    def _look_for_answer(self, greeting: Recording) -> None:
        checkup = self._checkup
        stdout = greeting.launches[-1].stdout
        checkup.new_final_text = guess_final_text(stdout, ANSWER)
        checkup.hides_answer = not prints_answer(greeting) and not checkup.new_final_text
        errors = [*(greeting.trace.tracebacks or []), *tracebacks(stdout)]
        if errors and checkup.hides_answer:
            checkup.traceback = errors[0]

    def _read_tool_run(self, tool: str, recording: Recording) -> None:
        checkup = self._checkup
        calls = recording.trace.tool_calls or []
        proposed = checkup.new_tools.get(tool)
        if proposed and proposed.text and not calls:
            # The form was only an example in the instructions, and the agent does not act on it.
            checkup.new_tools = {}
            checkup.tools = []
            checkup.working_tools = []
            return

        result = "(no result)"
        if calls and calls[0].result:
            result = calls[0].result
        texts = [result]
        if tool in text_tools(recording.trace.tool_schemas):
            # An agent that reads by adding a file to its context puts the text there, and not in a result.
            texts = [item.text for request in requests_in(recording) for item in request.items]
        found_note = any(NOTE in text for text in texts)
        checkup.trial = (tool, None if found_note else result)

    def _read_noise(self, first: Trace, second: Trace) -> None:
        first, second = with_pooled_event_races([first, second])
        noise = diff(first, second, self._config.compare).findings
        self._checkup.noise += noise
        masks = propose_masks(without_reorderings(noise))
        self._checkup.masks += [mask for mask in masks if mask not in self._checkup.masks]

    def _apply_proposals(self) -> None:
        checkup = self._checkup
        agent = self._runner.agent
        changes: dict[str, Json] = {
            "tools": agent.tools | checkup.new_tools,
            "answer": checkup.new_answer or agent.answer,
            "side_calls": [*agent.side_calls, *checkup.new_side_calls],
            "final_text": checkup.new_final_text or agent.final_text,
        }
        self._runner = replace(self._runner, agent=type(agent).model_validate(vars(agent) | changes))

    def _runner_with(self, **settings: Json) -> Runner:
        return replace(self._runner, agent=self._runner.agent.model_copy(update=settings))

    async def _run_twice(self, scenario: Scenario) -> list[Recording]:
        trial = Trial(Sides(self._pool, self._config, self._runner), "", scenario)
        return await trial.run(Role.REFERENCE, Role.REFERENCE)


def _objections(trace: Trace) -> list[str]:
    return list((trace.provider_refuses or {}).values())


def _with_last_capture_only(trace: Trace) -> Trace:
    last = dict(list(trace.captures.items())[-1:])
    return trace.model_copy(update={"pages" if trace.pages else "screens": last})
