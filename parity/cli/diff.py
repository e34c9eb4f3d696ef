"""`parity diff`."""

import sys
from pathlib import Path

import click

from parity.cli import options


@click.command()
@click.argument("reference", type=click.Path(path_type=Path))
@click.argument("candidate", type=click.Path(path_type=Path))
@options.json_option
@options.config_option
def diff(reference: Path, candidate: Path, as_json: bool) -> None:
    """Compare two trace files or ATIF trajectories.

    Where there is a config, its levels, masks, checks and waivers for every scenario apply.
    """
    from parity.compare.verdict import judge_traces
    from parity.report.terminal import pair_lines
    from parity.suite.results import Result, Results
    from parity.trace.model import Trace

    reference_trace = Trace.from_file(reference)
    candidate_trace = Trace.from_file(candidate)
    config = options.project().config if options.has_project() else None
    judgement = judge_traces(reference_trace, candidate_trace, config, is_for_reading=not as_json)
    results = Results(results=[Result.judged(judgement, f"{reference} against {candidate}")])
    options.echo_lines([results.to_json()] if as_json else pair_lines(results))
    sys.exit(results.exit_status)
