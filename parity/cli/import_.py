"""`parity import`."""

import sys
from pathlib import Path

import click

from parity.base.errors import ParityError
from parity.cli import options


def _check_patterns(context: click.Context, _: click.Parameter, patterns: tuple[str, ...]) -> tuple[str, ...]:
    from parity.base.validation import valid_regex

    try:
        return tuple(map(valid_regex, patterns))
    except ValueError as error:
        raise click.BadParameter(f"{error}. Fix the pattern.") from None


@click.command("import")
@click.argument(
    "files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path), metavar="FILE..."
)
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where to write the scenarios.",
)
@click.option(
    "--limit",
    default=50,
    show_default=True,
    type=click.IntRange(min=1),
    metavar="N",
    help="The most scenarios to write.",
)
@click.option(
    "--redact",
    "patterns",
    multiple=True,
    metavar="REGEX",
    callback=_check_patterns,
    help="Also replace what this matches. May be repeated.",
)
@click.option("--no-sandbox", is_flag=True, help="Let the sessions' commands run outside a sandbox.")
@options.jobs_option
@options.reference_option
@options.config_option
def import_(
    files: tuple[Path, ...],
    out: Path,
    limit: int,
    patterns: tuple[str, ...],
    no_sandbox: bool,
    jobs: int | None,
    reference: str | None,
) -> None:
    """Turn real sessions into scenarios.

    It reads OpenTelemetry spans, Langfuse and LangSmith exports, ATIF, and the session files of Codex,
    Claude Code and Gemini CLI, or folders of them. In a project, it plays each scenario on the reference.
    """
    from parity.base.event_loops import run_to_end
    from parity.cli.progress import progress
    from parity.importers.import_sessions import ScenarioWriter, load_sessions
    from parity.report.imports import import_lines, reading_lines

    project = options.project(reference) if reference or options.has_project() else None
    found = load_sessions(files, limit, patterns)
    options.echo_lines(reading_lines(found))
    if not found.kept:
        raise ParityError("No session was found. For the formats that are read: parity import --help")
    writer = ScenarioWriter(out, project, options.pool(jobs), wants_sandbox=not no_sandbox)
    with progress(len(found.kept)) as advance:
        outcomes = run_to_end(writer.write_all(found, advance))
    click.echo()
    options.echo_lines(import_lines(found, outcomes, writer.why_unchecked))
    sys.exit(3 if any(outcome.state in ("fails", "refused") for outcome in outcomes) else 0)
