"""Options that several commands share."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from parity.config.project import ProjectFolder
    from parity.suite.pool import Pool

_WORKFLOW_COMMAND = re.compile(r"(?m)^[^\S\n]*::|##\[")


def _remember_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is not None:
        context.meta["config"] = path


# Taken before the subcommand or after it.
config_option = click.option(
    "--config",
    type=click.Path(path_type=Path),
    callback=_remember_config,
    expose_value=False,
    help="The config file.  [default: parity.toml, here or above]",
)
jobs_option = click.option(
    "-j",
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="Agent processes at once.  [default: one a core, and more while they wait]",
)
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run the agents on this Dask cluster.")
results_argument = click.argument(
    "results_files", nargs=-1, type=click.Path(path_type=Path), metavar="[RESULTS]..."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only the results, as JSON.")
brief_option = click.option(
    "--brief", is_flag=True, help="Print only what to act on, for a coding agent. It goes with --json too."
)
reference_option = click.option("--reference", metavar="NAME", help="Use this agent as the reference.")
candidate_option = click.option("--candidate", metavar="NAME", help="Use this agent as the candidate.")
baseline_option = click.option(
    "--baseline", is_flag=True, help="Compare with the stored traces of the reference."
)
tags_option = click.option(
    "--tag", "tags", multiple=True, metavar="TAG", help="Only scenarios with this tag. May be repeated."
)
scenarios_argument = click.argument("scenarios", nargs=-1, metavar="[NAME|GLOB|FILE]...")


def named_config() -> Path | None:
    path: Path | None = click.get_current_context().meta.get("config")
    return path


def project(reference: str | None = None, candidate: str | None = None) -> "ProjectFolder":
    from parity.config.project import load_project

    return load_project(named_config()).with_agents(reference, candidate)


def pool(jobs: int | None, scheduler: str | None = None, *, is_live: bool = False) -> "Pool":
    if scheduler == "":
        raise click.BadParameter(
            "the address is empty. Give one such as tcp://127.0.0.1:8786.", param_hint="--scheduler"
        )
    if scheduler:
        from parity.suite.dask_pool import DaskPool

        return DaskPool(scheduler, jobs)
    from parity.suite.pool import Pool

    # Agents that wait for a real model leave the processor idle, but more of them would meet its limits.
    return Pool(jobs, adapts=not is_live)


def config_words() -> list[str]:
    """Return the `--config` option, if a rerun from the user's folder needs it."""
    config = named_config()
    return ["--config", str(config)] if config else []


def agent_words(reference: str | None, candidate: str | None) -> list[str]:
    """Return the options that name these agents."""
    words = []
    if reference:
        words += ["--reference", reference]
    if candidate:
        words += ["--candidate", candidate]
    return words


def has_project() -> bool:
    """Return whether `--config` was given, or there is a config here or above."""
    from parity.config.project import find_config

    return bool(named_config() or find_config())


def echo_lines(lines: Iterable[str], *, err: bool = False) -> None:
    text = "\n".join(lines).strip("\n")
    if os.environ.get("GITHUB_ACTIONS") and _WORKFLOW_COMMAND.search(click.unstyle(text)):
        text = _without_workflow_commands(text)
    click.echo(text, err=err)


def _without_workflow_commands(text: str) -> str:
    """Keep GitHub's runner from obeying a line that an agent printed. JSON stays the same document."""
    if text.startswith("{"):
        return text.replace("##[", "#\\u0023[")
    token = os.urandom(16).hex()
    return f"::stop-commands::{token}\n{text}\n::{token}::"
