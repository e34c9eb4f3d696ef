"""`parity serve`."""

import math

import click

from parity.cli import options
from parity.server.limits import Limits


@click.command(context_settings={"show_default": True})
@click.option("--host", default="127.0.0.1", metavar="ADDRESS", help="Any but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=7274, metavar="N", help="0 picks a free one.")
@click.option(
    "--token",
    envvar="PARITY_TOKEN",
    show_envvar=True,
    metavar="TOKEN",
    help="What clients must send as a bearer token.",
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Another name that clients call this machine by. May be repeated.",
)
@click.option(
    "--max-body", type=click.IntRange(min=1), default=Limits.body_mb, metavar="MB", help="The largest body."
)
@click.option(
    "--max-runs", type=click.IntRange(min=1), default=Limits.runs, metavar="N", help="Runs open at once."
)
@click.option(
    "--idle-timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=Limits.idle_seconds,
    metavar="SECONDS",
    help="How long a run may go without a request.",
)
@options.config_option
def serve(
    host: str,
    port: int,
    token: str | None,
    hosts: tuple[str, ...],
    max_body: int,
    max_runs: int,
    idle_timeout: float,
) -> None:
    """Serve scripted models and comparisons over HTTP.

    Prints its URL once it listens, and runs until it is interrupted. /v1/openapi.json describes the routes.
    """
    import asyncio

    from parity.server.access import Access
    from parity.server.listener import listen, serve_until_signalled, url_of

    if not math.isfinite(idle_timeout):
        raise click.BadParameter(
            "it must be a number of seconds. Give one such as 600.", param_hint="--idle-timeout"
        )
    config = options.project().path if options.has_project() else None
    access = Access(token or None, (host, *hosts))
    limits = Limits(max_body, max_runs, idle_timeout)
    with listen(host, port, access) as listener:
        url = url_of(listener)
        asyncio.run(serve_until_signalled(listener, config, access, limits, lambda: click.echo(url)))
