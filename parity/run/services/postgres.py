"""PostgreSQL: a database for each run, copied from a template."""

import shutil
from functools import partial
from pathlib import Path

from parity.base.event_loops import in_thread
from parity.run.services.base import RunResources, Service
from parity.run.services.database_rows import Tables
from parity.run.services.postgres_isolation import join_in_database
from parity.run.services.relay import join, relay_to
from parity.run.services.server_process import configured_url
from parity.scenario.services import Routes

# Debian, Fedora and Homebrew keep the server's programs off PATH.
_BIN_FOLDER_PATTERNS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")


class Postgres(Service):
    extra = "psycopg", "postgres"

    def why_absent(self) -> str | None:
        if configured_url(self.config.url) or _find_programs():
            return None
        return "PostgreSQL is not installed (apt install postgresql, brew install postgresql)"

    async def open(self, resources: RunResources, script: str | Routes | None) -> dict[str, str]:
        from parity.run.services.postgres_notifications import ChannelGuesses
        from parity.run.services.postgres_server import PostgresError, SetupFile, server_for

        # The name starts with the run's, so that it is masked like the run's folder.
        self._database = f"{resources.folders.run.name}_{len(resources.network.ports)}"
        url = configured_url(self.config.url)
        setup = SetupFile(self.config.setup or "", self.config.read_file(self.root))
        try:
            self._server = await in_thread(server_for, url, _find_programs())
            resources.stack.push_async_callback(in_thread, self._server.drop, self._database)
            await in_thread(self._server.create, self._database, setup, str(script or ""))
        except PostgresError as error:
            raise self.error(f"{str(error).strip().rstrip('.')}. Fix what it names") from None
        self._guesses = ChannelGuesses()
        connector = partial(join_in_database, self._database, self._guesses.note) if url else join
        port = resources.network.serve_on(relay_to(*self._server.address, connector), serves_commands=True)
        return {
            "": f"postgresql://{self._server.login}@127.0.0.1:{port}/{self._database}",
            ".port": str(port),
        }

    def tables(self) -> Tables:
        return self._server.tables(self._database, self._guesses)


def _find_programs() -> Path | None:
    """Return the folder that has both `initdb` and `postgres`, if PostgreSQL is installed."""
    folders = []
    on_path = shutil.which("postgres")
    if on_path:
        folders.append(Path(on_path).resolve().parent)
    for pattern in _BIN_FOLDER_PATTERNS:
        folders += sorted(Path("/").glob(pattern), reverse=True)
    for folder in folders:
        if (folder / "initdb").exists() and (folder / "postgres").exists():
            return folder
    return None
