"""`parity coverage`."""

from pathlib import Path

import click

from parity.base.errors import ParityError
from parity.cli import options


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the coverage as JSON.")
@click.option(
    "--lcov",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write the lines of the agents' own code to this LCOV file.",
)
@options.results_argument
@options.config_option
def coverage(as_json: bool, lcov: Path | None, results_files: tuple[Path, ...]) -> None:
    """Show which tools and which changed lines the last run reached.

    RESULTS are files or folders of results to use in its place. Shards are joined.
    """
    from parity.base import jsontext
    from parity.base.validation import to_plain_data
    from parity.coverage.lcov import write_lcov
    from parity.report.coverage import coverage_lines, coverage_sentence
    from parity.suite.aggregate import coverage_of
    from parity.suite.stored_results import stored_results

    project = options.project()
    stored = stored_results(project, results_files)
    results = stored.results
    found = results.coverage
    if found is None:
        raise ParityError("These results have no coverage. Make them again with: parity run")
    lines = stored.lines
    if lines:
        whole = coverage_of(results, lines, found.tools, is_whole=True)
        found = whole.model_copy(update={"agents": found.agents, "min_coverage": found.min_coverage})
    if lcov:
        if not (lines and lines.files):
            reason = found.not_measured.get("changed_lines", "the runs behind these results are not here")
            raise ParityError(f"There are no lines to write to {lcov} ({reason}).")
        write_lcov(lcov, lines.only(results.compared), project.root)
    if as_json:
        options.echo_lines([jsontext.dumps({"coverage": to_plain_data(found, defaults=True)}, indent=True)])
        return
    results = results.model_copy(update={"coverage": found})
    options.echo_lines(filter(None, [coverage_sentence(found), *coverage_lines(results, is_whole=True)]))
