"""`parity diff`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from parity.cli import options

if TYPE_CHECKING:
    pass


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
    from parity.config.project import find_config
    from parity.report.terminal import pair_lines
    from parity.suite.results import Result, Results
    from parity.trace.model import Trace

    traces = Trace.from_file(reference), Trace.from_file(candidate)
    config = options.project().config if options.named_config() or find_config() else None
    results = Results(
        results=[Result.judged(judge_traces(*traces, config), f"{reference} against {candidate}")]
    )
    options.echo_lines([results.to_json()] if as_json else pair_lines(results))
    sys.exit(results.exit_status)
