"""What to tell a user whose agent did not start, or did not finish."""

import shlex
from collections.abc import Iterator

import click

from parity.base.patterns import fill
from parity.base.safe_text import visible, visible_lines
from parity.config.project import ProjectFolder
from parity.run.process.output import last_words
from parity.suite.results import Result, RunInfo

_STDERR_LINES = 8
_LINE_WIDTH = 200
_FAILED = ("failed", "crashed", "timeout", "runaway")


def troubled_runs(result: Result, names: tuple[str, str]) -> Iterator[tuple[str, RunInfo]]:
    """The runs whose own words help to explain the verdict."""
    # An earlier turn may be the one that failed.
    endings = [(each.reference, each.candidate) for each in result.findings if each.facet == "settle_phase"]
    for side, run in enumerate((result.reference_run, result.candidate_run)):
        phases = {run and run.settle_phase, *(each[side] for each in endings if each[side] in _FAILED)}
        if run and (not run.reached_model or phases - {"completed", None}):
            yield names[side], run


def failure_lines(result: Result, project: ProjectFolder, explained: set[object]) -> Iterator[str]:
    """`explained` holds the failures that were shown before, which would otherwise fill the screen."""
    for agent, run in troubled_runs(result, (project.config.reference, project.config.candidate)):
        if (failure := (agent, run.exit_code, run.stderr_tail)) in explained:
            continue
        explained.add(failure)
        if not run.reached_model:
            yield from start_failure(project, agent, run)
        # A finding on screens has already shown them.
        elif not any(finding.facet == "screens" and finding.blocks for finding in result.findings):
            yield from last_output(project, agent, run, _STDERR_LINES)


def how_it_ended(run: RunInfo) -> str:
    if run.exit_code is None and run.settle_phase != "timeout":
        return f"settled as {run.settle_phase}"
    if run.settle_phase == "completed" and run.exit_code:
        return "was closed"
    return "timed out" if run.settle_phase == "timeout" else f"exited with status {run.exit_code}"


def start_failure(project: ProjectFolder, agent: str, run: RunInfo) -> Iterator[str]:
    yield f"  {agent} {how_it_ended(run)} without reaching the model."
    yield from start_advice(project, agent, run)
    yield "         Then check the set-up with: parity doctor"


def start_advice(project: ProjectFolder, agent: str, run: RunInfo) -> Iterator[str]:
    release = project.releases.get(agent)
    places = {"root": str(project.root)} | ({"install": str(release.folder)} if release else {})
    words = [fill(word, places) for word in project.config.agents[agent].command]
    yield f"    command: {visible(shlex.join(words))}"
    yield from last_output(project, agent, run, _STDERR_LINES, "    ")
    if project.config.agents[agent].pip and "ModuleNotFoundError" in run.stderr_tail:
        yield "    try: adding or pinning that package under pip. An old release gets today's dependencies."
    elif _has_screen(project, agent):
        yield "    try: parity run --interactive, to watch it. Settings in home_files can spare it the"
        yield "         questions of a first start, and env or home_files must point it at {base_url}."
    elif project.config.agents[agent].driver == "acp":
        yield "    try: its flag for ACP, and pointing it at {base_url} with env or home_files."
    elif project.config.agents[agent].driver == "http":
        yield "    try: giving it {listen_port} and {base_url} with env, and putting the path and body"
        yield "         that it takes under request."
    elif project.config.agents[agent].attach:
        yield "    try: giving it {listen_port} in its command, and {base_url} with env. As root, an Electron"
        yield "         app also needs --no-sandbox."
    elif project.config.agents[agent].driver == "browser":
        yield "    try: giving it {listen_port} and {base_url} with env, and the path of its chat as page."
    elif run.settle_phase == "timeout":
        yield "    try: pointing it at {base_url}, its headless flag, or a longer timeout."
    elif run.exit_code:
        yield "    try: the command by hand. It starts in an empty folder, with a new HOME and none of your"
        yield "         variables: use {root} in paths, and pass_env, env or home_files for what it needs."
    else:
        yield "    try: pointing it at {base_url} with env or home_files, and passing it {prompt}."


def last_output(
    project: ProjectFolder, agent: str, run: RunInfo, most: int, indent: str = "  "
) -> Iterator[str]:
    if _has_screen(project, agent):
        return _dimmed(f"the last screen of {agent}:", run.stderr_tail.splitlines(), indent)
    return stderr_lines(agent, run, most, indent)


def stderr_lines(agent: str, run: RunInfo, most: int = _STDERR_LINES, indent: str = "  ") -> Iterator[str]:
    return _dimmed(f"stderr of {agent} ends:", last_words(run.stderr_tail, most), indent)


def _has_screen(project: ProjectFolder, agent: str) -> bool:
    return project.config.agents[agent].driver == "terminal"


def _dimmed(title: str, lines: list[str], indent: str) -> Iterator[str]:
    if lines:
        yield indent + title
        yield from (click.style(f"{indent}  {visible_lines(line[:_LINE_WIDTH])}", dim=True) for line in lines)
