"""Every kind of service."""

from parity.config.services import ServiceKind
from parity.run.services.base import Service
from parity.run.services.mcp import Mcp
from parity.run.services.postgres import Postgres
from parity.run.services.redis import Redis
from parity.run.services.rest import Rest
from parity.run.services.sqlite import Sqlite

KINDS: dict[ServiceKind, type[Service]] = {
    "http": Rest,
    "mcp": Mcp,
    "sqlite": Sqlite,
    "postgres": Postgres,
    "redis": Redis,
}
