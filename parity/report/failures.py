"""What to tell a user whose agent did not start, or did not finish."""

import shlex
from collections.abc import Iterator

import click

from parity.base.patterns import fill
from parity.base.printable_text import visible, visible_lines
from parity.config.project import ProjectFolder
from parity.run.process.output import last_words
from parity.suite.results import Result, RunInfo

_STDERR_LINES = 8
_LINE_WIDTH = 200
_FAILED = ("failed", "crashed", "timeout", "runaway")


def failed_runs(result: Result, names: tuple[str, str]) -> Iterator[tuple[str, RunInfo]]:
    """Yield each agent whose run failed or never reached the model. Its output may explain the verdict."""
    # An earlier turn may be the one that failed.
    endings = [finding for finding in result.findings if finding.facet == "settle_phase"]
    sides = [
        (names[0], result.reference_run, [finding.reference for finding in endings]),
        (names[1], result.candidate_run, [finding.candidate for finding in endings]),
    ]
    for name, run, phases in sides:
        if run is None:
            continue
        has_failed = run.settle_phase not in ("completed", None) or any(phase in _FAILED for phase in phases)
        # A server may outlive its crash, and answer as if all were well.
        has_new_traceback = run is result.candidate_run and any(
            finding.facet == "tracebacks" and finding.kind == "extra" for finding in result.findings
        )
        if has_failed or has_new_traceback or not run.reached_model:
            yield name, run


def failure_lines(result: Result, project: ProjectFolder, explained: set[object]) -> Iterator[str]:
    """Yield the last output of each agent that failed.

    A failure is shown once and then added to `explained`, since its repeats would fill the screen.
    """
    yield from (f"  {visible(sentence)}" for sentence in failure_sentences(result, project))
    for agent, run in failed_runs(result, (project.config.reference, project.config.candidate)):
        failure = (agent, run.exit_code, run.stderr_tail)
        if failure in explained:
            continue
        explained.add(failure)
        if not run.reached_model:
            yield from start_failure(project, agent, run)
        # A finding on screens has already shown the last output.
        elif not any(finding.facet == "screens" and finding.blocks for finding in result.findings):
            yield from _last_output(project, agent, run, "  ")


def failure_sentences(result: Result, project: ProjectFolder) -> Iterator[str]:
    """Yield what an agent hung in and for how long, or else the last reply if both agents failed."""
    names = project.config.reference, project.config.candidate
    runs = zip(names, (result.reference_run, result.candidate_run), strict=True)
    stopped = [(name, run) for name, run in runs if run and run.settle_phase == "timeout" and run.last_reply]
    hangs = [(project.config.agents[name].timeout, run.last_reply) for name, run in stopped]
    subjects = [f"{name} was" for name, _ in stopped]
    if len(hangs) == 2 and hangs[0] == hangs[1]:
        subjects = ["Both agents were"]
    for subject, (seconds, reply) in zip(subjects, hangs, strict=False):
        yield f"{subject} stopped after {seconds:g} s, at this reply: {reply}"
    if hangs:
        yield 'If that takes so long, raise "timeout" in the config.'
    elif result.both_failed and result.reference_run and result.reference_run.last_reply:
        yield f"Both agents failed. The last reply to {names[0]} was: {result.reference_run.last_reply}"


def how_it_ended(run: RunInfo) -> str:
    """Return words that follow the agent's name, such as "timed out"."""
    if run.settle_phase == "timeout":
        return "timed out"
    if run.exit_code is None:
        return f"settled as {run.settle_phase}"
    if run.settle_phase == "completed" and run.exit_code:
        return "was closed"
    return f"exited with status {run.exit_code}"


def start_failure(project: ProjectFolder, agent: str, run: RunInfo) -> Iterator[str]:
    """Yield the whole message for an agent that never reached the model."""
    yield f"  {agent} {how_it_ended(run)} without reaching the model."
    yield from start_advice(project, agent, run)
    yield "         Then check the set-up with: parity doctor"


def start_advice(project: ProjectFolder, agent: str, run: RunInfo) -> Iterator[str]:
    """Yield the command and last output of an agent that never reached the model, and what to try."""
    config = project.config.agents[agent]
    placeholders = {"root": str(project.root)}
    release = project.releases.get(agent)
    if release:
        placeholders["install"] = str(release.folder)
    command = [fill(word, placeholders) for word in config.command]
    yield f"    command: {visible(shlex.join(command))}"
    yield from _last_output(project, agent, run, "    ")
    if config.pip and "ModuleNotFoundError" in run.stderr_tail:
        yield "    try: adding or pinning that package under pip. An old release gets today's dependencies."
    elif config.driver == "terminal":
        yield "    try: parity run --interactive, to watch it. Settings in home_files can spare it the"
        yield "         questions of a first start, and env or home_files must point it at {base_url}."
    elif config.driver == "acp":
        yield "    try: its flag for ACP, and pointing it at {base_url} with env or home_files."
    elif config.driver == "http":
        yield "    try: giving it {listen_port} and {base_url} with env, and putting the path and body"
        yield "         that it takes under request."
    elif config.driver == "repl" and not run.exit_code:
        yield "    try: pointing it at {base_url} with env or home_files. It must read prompts from stdin."
    elif config.attach:
        yield "    try: giving it {listen_port} in its command, and {base_url} with env. As root, an Electron"
        yield "         app also needs --no-sandbox."
    elif config.driver == "browser":
        yield "    try: giving it {listen_port} and {base_url} with env, and the path of its chat as page."
    elif run.settle_phase == "timeout":
        yield "    try: pointing it at {base_url}, its headless flag, or a longer timeout."
    elif run.exit_code:
        yield "    try: the command by hand. It starts in an empty folder, with a new HOME and none of your"
        yield "         variables: use {root} in paths, and pass_env, env or home_files for what it needs."
    else:
        yield "    try: pointing it at {base_url} with env or home_files, and passing it {prompt}."
    if config.driver == "headless" and (run.settle_phase == "timeout" or not run.exit_code):
        yield '         If it reads one prompt after another from stdin, set driver = "repl".'


def _last_output(project: ProjectFolder, agent: str, run: RunInfo, indent: str) -> Iterator[str]:
    """Yield the last screen of an agent in a terminal, or the end of any other agent's stderr."""
    if project.config.agents[agent].driver == "terminal":
        return _dimmed_block(f"the last screen of {agent}:", run.stderr_tail.splitlines(), indent)
    return stderr_lines(agent, run, indent=indent)


def stderr_lines(agent: str, run: RunInfo, most: int = _STDERR_LINES, indent: str = "  ") -> Iterator[str]:
    lines = last_words(run.stderr_tail, most)
    # After a timeout, the last lines of stdout follow.
    stream = "the output" if any(line.startswith("stdout: ") for line in lines) else "stderr"
    return _dimmed_block(f"{stream} of {agent} ends:", lines, indent)


def _dimmed_block(title: str, lines: list[str], indent: str) -> Iterator[str]:
    if lines:
        yield indent + title
    for line in lines:
        yield click.style(f"{indent}  {visible_lines(line[:_LINE_WIDTH])}", dim=True)
