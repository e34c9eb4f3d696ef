"""PostgreSQL: a database for each run, copied from a template."""

import shutil
from functools import partial
from pathlib import Path

from parity.base.event_loops import in_thread
from parity.run.services.base import Service, Site
from parity.run.services.keeper import given_url
from parity.run.services.network import join, relay_to
from parity.run.services.postgres_fence import join_in
from parity.run.services.rows import Tables
from parity.scenario.services import Routes

# Debian, Fedora and Homebrew keep the server's programs off PATH.
_PLACES = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")


class Postgres(Service):
    extra = "psycopg", "postgres"

    def why_absent(self) -> str | None:
        if given_url(self.config.url) or _programs():
            return None
        return "PostgreSQL is not installed (apt install postgresql, brew install postgresql)"

    async def open(self, site: Site, script: str | Routes | None) -> dict[str, str]:
        from parity.run.services.postgres_server import PostgresError, server_for

        # With the run's name in it, so that it is masked like the run's folder.
        self._database = f"{site.folders.run.name}_{len(site.network.ports)}"
        setup = self.config.setup or "", self.config.read_file(self.root)
        try:
            self._server = await in_thread(server_for, given_url(self.config.url), _programs())
            site.stack.push_async_callback(in_thread, self._server.drop, self._database)
            await in_thread(self._server.create, self._database, setup, str(script or ""))
        except PostgresError as error:
            raise self.error(f"{str(error).strip().rstrip('.')}. Mend what it names") from None
        joining = partial(join_in, self._database) if given_url(self.config.url) else join
        port = site.network.serve_on(relay_to(*self._server.address, joining), to_all=True)
        return {
            "": f"postgresql://{self._server.login}@127.0.0.1:{port}/{self._database}",
            ".port": str(port),
        }

    def tables(self) -> Tables:
        return self._server.tables(self._database)


def _programs() -> Path | None:
    on_path = [Path(found).resolve().parent] if (found := shutil.which("postgres")) else []
    elsewhere = (folder for place in _PLACES for folder in sorted(Path("/").glob(place), reverse=True))
    has_both = (
        each for each in [*on_path, *elsewhere] if all((each / n).exists() for n in ("initdb", "postgres"))
    )
    return next(has_both, None)
