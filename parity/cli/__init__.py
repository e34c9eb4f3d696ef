"""The `parity` command. Each subcommand imports what it needs when it runs, so that `--help` is quick."""

import gc
import os
import sys
from contextlib import suppress
from typing import Any, NoReturn

import click

from parity.base.errors import ParityError
from parity.base.visible import visible_lines
from parity.cli import (
    baselines,
    bisecting,
    cassettes,
    formats,
    fuzzing,
    importing,
    judging,
    projects,
    running,
    serving,
)
from parity.cli.options import config_option


class _Commands(click.Group):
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
            _stop(2, f"{error.filename or 'parity'}: {error.strerror or error}.")
        except MemoryError:
            _stop(2, "parity ran out of memory.")
        except Exception:
            # Python's own status for an error is 1, which here would claim a divergence.
            sys.excepthook(*sys.exc_info())
            _stop(2, "This is a bug in parity, and says nothing about your agents.")
        except KeyboardInterrupt:
            _stop(130, "Interrupted.")

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def _stop(status: int, message: str) -> NoReturn:
    """The status holds even where the output goes to a full disk."""
    with suppress(OSError):
        click.echo(visible_lines(message), err=True, nl=bool(message))
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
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


for _command in (
    projects.demo,
    projects.init,
    projects.doctor,
    running.run,
    judging.accept,
    judging.judge,
    bisecting.bisect,
    fuzzing.fuzz,
    importing.import_,
    running.diff,
    formats.report,
    running.gate,
    baselines.record,
    baselines.review,
    cassettes.cassette,
    serving.serve,
    formats.schema,
    projects.pack,
):
    main.add_command(_command)
