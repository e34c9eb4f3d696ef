"""The `parity` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import gc
import os
import sys
from contextlib import suppress
from itertools import chain
from typing import Any, NoReturn

import click

from parity.base.errors import ParityError
from parity.base.printable_text import visible_lines
from parity.cli import (
    accept,
    bisect,
    cassette,
    coverage,
    demo,
    diff,
    doctor,
    fuzz,
    gate,
    import_,
    init,
    judge,
    pack,
    record,
    report,
    review,
    run,
    schema,
    serve,
)
from parity.cli.options import config_option

# The commands, under the headings that `--help` gives them.
JOBS: dict[str, list[click.Command]] = {
    "Get started": [demo.demo, init.init, doctor.doctor],
    "Compare two agents": [run.run, accept.accept, judge.judge, coverage.coverage, bisect.bisect, diff.diff],
    "Get more scenarios": [pack.pack, import_.import_, fuzz.fuzz, cassette.cassette],
    "Decide on a release": [gate.gate, report.report, record.record, review.review],
    "Work with other tools": [serve.serve, schema.schema],
}


class _Commands(click.Group):
    """Turns every error into a message and the documented exit status, and lists the commands by job."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except ParityError as error:
            _stop(2, str(error))
        except (click.ClickException, click.Abort, click.exceptions.Exit):
            raise
        except BrokenPipeError:
            # As a shell reports SIGPIPE. Click's own status is 1.
            _stop(141, "")
        except OSError as error:
            _stop(2, f"{error.filename or 'parity'}: {error.strerror or error}. Fix that, and try again.")
        except MemoryError:
            _stop(2, "parity ran out of memory. Run fewer agents at once, with -j.")
        except Exception:
            # Python's own status for an error is 1, which here would claim a divergence.
            sys.excepthook(*sys.exc_info())
            _stop(
                2,
                "This is a bug in parity, and no verdict. Please report it, with the lines above.",
            )
        except KeyboardInterrupt:
            _stop(130, "Interrupted.")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for job, commands in JOBS.items():
            with formatter.section(job):
                rows = [(f"{command.name:{width}}", command.get_short_help_str(200)) for command in commands]
                formatter.write_dl(rows)


def _stop(status: int, message: str) -> NoReturn:
    """Print the message and exit. The status holds even where the output goes to a full disk."""
    with suppress(OSError):
        click.echo(visible_lines(message), err=True, nl=bool(message))
    for stream in (sys.stdout, sys.stderr):
        try:
            if stream:
                stream.flush()
        except OSError:
            # Python would try again as it exits, and then exit 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    sys.exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="agent-parity", message="parity %(version)s")
@config_option
def main() -> None:
    """Check that a ported, rewritten or upgraded AI agent still behaves the same.

    \b
    Exit status: 0 parity holds, 1 something diverged, 2 wrong usage or input,
    3 nothing diverged but something could not be judged.
    """
    # Traces are many small objects with no cycles. At the default, a third of a large diff is collection.
    gc.set_threshold(50_000)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")


for _command in chain(*JOBS.values()):
    main.add_command(_command)
