"""What `parity doctor` prints."""

from collections.abc import Iterator

import click

from parity.base.printable_text import counted, short_list, visible
from parity.base.storage import display_path
from parity.base.tomltext import assignment, toml_key
from parity.compare.facets.shared.captures import noun_for, why_unsettled
from parity.config.editing import ConfigEditor
from parity.config.project import ProjectFolder
from parity.doctor.checkup import Checkup
from parity.doctor.greeting import ANSWER
from parity.doctor.proposals import Keys, Written, proposed_keys, proposed_masks
from parity.generate.pack_tools import PACK_TOOLS
from parity.report.app_map import map_lines
from parity.report.excerpt import excerpt
from parity.report.failures import how_it_ended, start_advice
from parity.report.snippets import mask_snippet
from parity.suite.safety_checks import WORKSPACE_ADVICE
from parity.trace.page import Page
from parity.trace.screen import Screen

# A mark, and what was observed.
_Observation = tuple[str, str]

_MARK_COLOURS = {"ok": "green", "fix": "red", "hint": "yellow"}
_UNSERVED_ADVICE = 'If both agents do and need no answer, set unknown_path = "warn" under [checks].'
_MAX_LISTED = 5
_CAPTURE_TITLES = {
    "screen": "Its last screen, to pick the text of a wait from:",
    "page": "Its page. A wait takes any text of it, and a click a name in quotes:",
}


def checkup_lines(
    checkups: list[Checkup], project: ProjectFolder, written: Written | None = None
) -> Iterator[str]:
    """Yield what the doctor found in each agent, the config that it proposes or wrote, and what is next."""
    editor = ConfigEditor(project)
    told: set[tuple[str, str]] = set()
    for checkup in checkups:
        yield from _agent_lines(checkup, project)
        table = editor.table_of(checkup.agent.name)
        done = written.keys.get(table, {}) if written else {}
        to_add = {key: value for key, value in proposed_keys(checkup, project).items() if key not in done}
        blocks = {"Written": [*_key_lines(done)], "Add": [*_server_lines(checkup), *_key_lines(to_add)]}
        for verb, lines in blocks.items():
            # Several versions of an agent may share one table.
            if lines and (table, repr(lines)) not in told:
                told.add((table, repr(lines)))
                yield from ["", f"{verb} under [agents.{toml_key(table)}]:", "", *lines]
        yield ""
    yield from _mismatch_lines(checkups, project)

    services = {name: keys for checkup in checkups for name, keys in checkup.new_services.items()}
    if services:
        yield "To give these hosts real replies, add this to parity.toml and fill in each json:"
    for name, keys in services.items():
        yield from ["", f"[services.{name}]", 'kind = "http"', *assignment(("host",), keys["host"])]
        for route, reply in keys["routes"].items():
            yield from assignment(("routes", route), reply)
    if services:
        yield ""

    masks = proposed_masks(checkups)
    written_masks = written.masks if written else []
    masks_to_add = [mask for mask in masks if mask not in written_masks]
    for verb, shown in (("Written", written_masks), ("Add", masks_to_add)):
        if shown:
            yield f"{verb} at the end of parity.toml, if what varies is only noise:"
            for mask in shown:
                yield from ["", *mask_snippet(mask)]
            yield ""

    has_proposals = bool(masks) or any(proposed_keys(checkup, project) for checkup in checkups)
    if written:
        if written.keys or written.masks:
            yield f"What was written is in {display_path(project.path)}. These are guesses, so read them."
        yield from (f"Left for you to add: {visible(line)}" for line in written.left)
    elif has_proposals:
        yield "To have these lines written for you: parity doctor --write"

    if has_proposals or any(checkup.status for checkup in checkups):
        yield "Then again: parity doctor"
    elif any(map(_has_open_hint, checkups)):
        yield f"Next: {_first_run(checkups, project)}"
    else:
        yield f"All is set. Next: {_first_run(checkups, project)}"


def _agent_lines(checkup: Checkup, project: ProjectFolder) -> Iterator[str]:
    agent = checkup.agent
    title = click.style(agent.name, bold=True)
    if agent.version:
        title += f"  {visible(agent.version)}"
    yield title
    for mark, words in _observations(checkup):
        label = click.style(f"{mark:4}", fg=_MARK_COLOURS[mark])
        yield f"  {label}  {visible(words)}"
    if not (checkup.error or checkup.listens_on or checkup.run.reached_model):
        yield from start_advice(project, agent.name, checkup.run)

    # For a terminal that never reached the model, the advice has already shown the screen.
    is_unshown = checkup.run.reached_model or isinstance(checkup.screen, Page)
    if is_unshown and checkup.screen and checkup.screen.lines:
        yield ""
        yield f"  {_CAPTURE_TITLES[noun_for(checkup.screen)]}"
        for line in checkup.screen.lines:
            yield f"    │{visible(line)}"

    if checkup.app and checkup.app.agents:
        yield ""
        yield from map_lines(checkup.app)


def _has_open_hint(checkup: Checkup) -> bool:
    """Return whether the doctor found something that may spoil a run, and that no proposal fixes."""
    has_failed_call = checkup.trial and checkup.trial[1]
    was_unserved = checkup.unknown_paths or checkup.refused_hosts
    return bool(checkup.hides_answer or was_unserved or checkup.lacks_sandbox or has_failed_call)


def _mismatch_lines(checkups: list[Checkup], project: ProjectFolder) -> Iterator[str]:
    """Warn if the agents ask in different ways. They then differ in many scenarios, and no cause says why."""
    pair = (project.config.reference, project.config.candidate)
    protocols = {_protocol(each) for each in checkups if each.agent.name in pair and each.dialects}
    if len(protocols) > 1:
        yield "The two differ in their dialect or in streaming. Unless that is meant, make them alike first."
        yield ""


def _protocol(checkup: Checkup) -> str:
    streaming = "streamed" if checkup.streams else "not streamed"
    return f"the {' and '.join(checkup.dialects)} dialect, {streaming}"


def _first_run(checkups: list[Checkup], project: ProjectFolder) -> str:
    # The pack has no actions for a terminal or a page.
    for checkup in checkups:
        if checkup.screen:
            return f'write a scenario with "{checkup.driver}" actions, and then: parity run'
    # The pack's made-up arguments seldom get as far as an agent's services.
    if project.config.services or any(checkup.lacks_sandbox for checkup in checkups):
        return "write a scenario that calls one of your tools, and then: parity run"
    return "parity run pack:quick"


def _observations(checkup: Checkup) -> Iterator[_Observation]:
    run = checkup.run
    if checkup.error:
        yield "fix", checkup.error
        return
    yield from _observe_refusals(checkup)
    if checkup.listens_on:
        port = checkup.listens_on[0]
        yield "fix", f"It is a server: it listened on port {port}, and asked the model nothing."
        yield "hint", "In the lines below, put its own variable for the port, and its own path and body."
    elif run.reached_model:
        yield from _observe_conversation(checkup)
    else:
        yield "fix", f"It never reached the model, and {how_it_ended(run)}."
        if isinstance(checkup.screen, Page):
            yield from _observe_capture(checkup.screen)


def _observe_refusals(checkup: Checkup) -> Iterator[_Observation]:
    """Yield what the model, the proxy or the sandbox refused the agent."""
    for reason in checkup.refusals:
        yield "fix", f"A request was {reason}"
    if checkup.unknown_paths:
        paths = short_list(checkup.unknown_paths)
        yield "hint", f"It asked for {paths}, which parity does not serve. {_UNSERVED_ADVICE}"
    if checkup.refused_hosts:
        hosts = short_list(checkup.refused_hosts)
        yield "hint", f"It tried to reach {hosts}, and was refused. {_UNSERVED_ADVICE}"
    if checkup.new_services:
        hosts = short_list([str(keys["host"]) for keys in checkup.new_services.values()])
        advice = 'If that is only telemetry, list it under "ignore_hosts".'
        yield "hint", f"It calls {hosts}. Such calls get an empty reply, and are compared. {advice}"
    for refusal in checkup.sandbox_refusals[:_MAX_LISTED]:
        yield "hint", f"The sandbox did not let {refusal.tool or 'it'} {refusal.attempt}. {refusal.remedy}."
    if checkup.lacks_sandbox:
        yield "hint", "No sandbox works here. Built-in and generated scenarios need one, or sandbox = false."
    for objection in checkup.objections:
        yield "hint", f"The real provider would refuse {objection}"


def _observe_conversation(checkup: Checkup) -> Iterator[_Observation]:
    """Yield the observations on an agent that reached the model."""
    run = checkup.run
    yield "ok", f"It reached the model in {_protocol(checkup)}."
    if not checkup.got_prompt:
        place = {"headless": "command or stdin", "http": "request"}.get(checkup.driver)
        advice = f' Put "{{prompt}}" into {place}.' if place else ""
        yield "fix", f"The prompt did not reach the model.{advice}"
    if run.settle_phase != "completed":
        last = run.stderr_tail.rpartition("\n")[2]
        yield "fix", f"It did not complete: {run.settle_phase}, exit status {run.exit_code}. {last[:200]}"
    if checkup.new_model_hosts:
        yield "hint", "Its model's address is built in. A line below serves the model under that name."
    if checkup.new_request:
        yield "hint", "The request below is from its OpenAPI document."
    if checkup.not_kept:
        yield "fix", f'"keep" found no {checkup.not_kept} in its response, which a second turn needs.'
    yield from _observe_tools(checkup)
    yield from _observe_side_calls(checkup)
    if checkup.new_pace:
        yield "hint", "It printed the answer only when the stream was paced."
    if checkup.screen:
        yield from _observe_capture(checkup.screen)
    else:
        yield from _observe_final_text(checkup)
    if checkup.may_be_a_repl:
        yield "hint", 'If it reads one prompt after another, set driver = "repl".'
    elif not checkup.resumes:
        yield "hint", 'If it has a command that continues a conversation, give that as "resume".'
    if checkup.files:
        yield "hint", f"With nothing to do, it wrote {short_list(checkup.files)} into the workspace."
    for finding in checkup.noise[:_MAX_LISTED]:
        both = excerpt(finding)
        yield "hint", f"{finding.path} varies between two runs: {both.reference} and then {both.candidate}"
    if run.settle_phase == "completed" and not checkup.noise:
        yield "ok", "Nothing varies between two runs."


def _observe_final_text(checkup: Checkup) -> Iterator[_Observation]:
    if checkup.final_text == ANSWER:
        yield "ok", "Its final text is the model's answer."
    elif checkup.traceback:
        yield "fix", f"It printed a traceback and not the model's answer: {checkup.traceback}"
    elif checkup.final_text is None:
        yield "fix", '"final_text" in its config found nothing.'
    elif checkup.new_final_text:
        yield "hint", "It prints more than the answer. The final_text line below picks the answer out."
    else:
        start = checkup.final_text[:80]
        yield "hint", f'Its final text is "{start}", not the answer alone. See final_text.'


def _observe_capture(screen: Screen | Page) -> Iterator[_Observation]:
    if screen.stopped_at:
        yield "fix", f"The run stopped at {screen.stopped_at}."
    elif screen.unsettled:
        how = why_unsettled(screen)
        yield "fix", f"After the answer its {noun_for(screen)} {how}. Mask what moves, or switch it off."
    else:
        yield "ok", f"It showed the answer to a typed prompt, and its {noun_for(screen)} settled."
    if isinstance(screen, Page):
        for error in screen.errors:
            yield "hint", f"Its page threw an uncaught error: {error}"


def _observe_tools(checkup: Checkup) -> Iterator[_Observation]:
    if checkup.tools:
        yield "ok", f"Its tools: {short_list(checkup.tools, 30)}."
    else:
        yield "ok", "It offers no tools. If it has some, switch them on."
    for name in checkup.misnamed_tools:
        yield "fix", f"tools.{name} in its config names a tool that it does not offer."
    if checkup.new_answer:
        yield "hint", "It ends a turn only on an answer in a form of its own, which a line below gives."
    if any(tool.text for tool in checkup.new_tools.values()):
        yield "hint", f"It asks for calls in text. The lines below spell {', '.join(checkup.new_tools)} so."
    elif checkup.new_tools:
        yield "hint", f"The lines below map the pack's {', '.join(checkup.new_tools)} to its tools."
    lacking = [name for name in PACK_TOOLS if name not in [*checkup.working_tools, *checkup.new_tools]]
    if lacking and not checkup.screen:
        names = ", ".join(lacking)
        yield "hint", f"No tool looks like the pack's {names}. Scenarios use another tool, or are skipped."
    if checkup.trial:
        tool, wrong = checkup.trial
        if wrong is None:
            yield "ok", f"It ran a scripted {tool} call and sent the result back."
        elif checkup.acts_elsewhere:
            yield "fix", f"Its {tool} tool does not act in the workspace. It told the model: {wrong[:200]}"
            yield "hint", f"{WORKSPACE_ADVICE}."
        else:
            yield "hint", f"A scripted {tool} call did not read a file. It told the model: {wrong[:200]}"


def _observe_side_calls(checkup: Checkup) -> Iterator[_Observation]:
    known = checkup.run.side_calls
    rules = checkup.new_side_calls
    if known:
        counts = ", ".join(f"{name} ({count})" for name, count in known.items())
        yield "ok", f"Side calls with a rule: {counts}."
    if rules:
        calls = counted(len(rules), "side call")
        yield "hint", f"It made {calls} that would use up the script. Rules are below."
    if checkup.extra_requests:
        yield "hint", f"It made {counted(checkup.extra_requests, 'more request')} after a plain answer."
    if checkup.has_side_agents:
        advice = 'Give your own scenarios "fit_answers: true" for that.'
        yield "ok", f"It has guardrails or classifiers, which built-in scenarios answer and compare. {advice}"
    elif not (known or rules or checkup.extra_requests):
        yield "ok", "It made no side calls."


def _server_lines(checkup: Checkup) -> Iterator[str]:
    """Yield the lines for a server. The user must fill them in, so they are never written."""
    if checkup.listens_on:
        yield 'driver = "http"'
        yield 'env = { PORT = "{listen_port}" }'
        yield 'request = { path = "/chat", json = { session = "{session}", message = "{prompt}" } }'


def _key_lines(proposed: Keys) -> Iterator[str]:
    for keys, value in proposed.items():
        yield from assignment(keys, value)
