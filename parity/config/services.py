"""The services that an agent calls: its APIs, MCP servers and databases."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PlainValidator, StringConstraints, TypeAdapter, model_validator

from parity.base.errors import suggestion
from parity.base.storage import MB, read_text
from parity.base.validation import StrictModel
from parity.config.real_model import Upstream
from parity.scenario.model import Scenario
from parity.scenario.services import ROUTE, McpTools, Routes
from parity.scenario.step import Name

ServiceKind = Literal["http", "mcp", "sqlite", "postgres", "redis"]
Host = Annotated[str, StringConstraints(to_lower=True, pattern=r"^[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*$")]
# Calls to these endpoints of the model are traced as those of services with these names.
EMBEDDINGS, MODERATIONS = "embeddings", "moderations"
_KEYS: dict[ServiceKind, set[str]] = {
    "http": {"routes", "host", "openapi", "upstream"},
    "mcp": {"routes", "host", "tools", "page_size", "upstream"},
    "sqlite": {"setup"},
    "postgres": {"setup", "url"},
    "redis": {"setup", "url"},
}
_MAX_FILE_BYTES = 32 * MB


def _file_or_tools(given: Any) -> str | McpTools:
    return given if isinstance(given, str) else TypeAdapter(McpTools).validate_python(given)


class ServiceConfig(StrictModel):
    kind: ServiceKind
    """Says what the service is."""
    host: Host | None = None
    """For `http` and `mcp`, it is also served at this host, for an agent that has the address built in. This
    needs the sandbox."""
    routes: Routes = {}
    """For `http` and `mcp`, these are the replies by route or tool. A scenario's own routes come first."""
    openapi: str | None = None
    """For `http`, this OpenAPI file answers the calls that no route does."""
    tools: Annotated[
        str | McpTools, PlainValidator(_file_or_tools, json_schema_input_type=str | McpTools)
    ] = {}
    """For `mcp`, this is a table of tools with MCP's own keys, or a JSON file that holds a real server's
    answer to `tools/list`."""
    page_size: int | None = Field(default=None, ge=1)
    """For `mcp`, the tools are listed in pages of this size."""
    setup: str | None = None
    """For a database, this file makes it. It holds SQL, or for Redis one command a line."""
    url: str | None = None
    """For `postgres` and `redis`, this names a server that you started, or `$NAME` for a variable that
    does."""
    upstream: Upstream | None = None
    """For `http` and `mcp`, this is the real service, which is asked only while a cassette is recorded."""

    @model_validator(mode="after")
    def _check_keys_for_kind(self) -> Self:
        unsuited = sorted(self.model_fields_set - {"kind"} - _KEYS[self.kind])
        if unsuited:
            raise ValueError(f'"{unsuited[0]}" has no meaning with kind = "{self.kind}"')
        if self.kind == "mcp" and not self.tools:
            raise ValueError('an MCP server needs "tools"')
        problem = self.why_unsuited(self.routes) if self.routes else None
        if problem:
            raise ValueError(f"routes: {problem}")
        return self

    @property
    def file(self) -> str | None:
        """The file that describes the service. Each kind reads at most one."""
        tools_file = self.tools if isinstance(self.tools, str) else None
        return self.openapi or self.setup or tools_file

    def read_file(self, root: Path) -> str:
        return read_text(root / self.file, max_bytes=_MAX_FILE_BYTES) if self.file else ""

    def why_unsuited(self, script: str | Routes) -> str | None:
        """Return why this kind of service cannot take the script, if it cannot."""
        if "routes" not in _KEYS[self.kind]:
            if isinstance(script, str):
                return None
            return "a database takes the statements that seed it, as text"
        is_http = self.kind == "http"
        if isinstance(script, str):
            return f"expected replies by {'route' if is_http else 'tool'}, found text"
        for key in script:
            is_route = bool(ROUTE.fullmatch(key))
            if is_http and not is_route:
                return f'"{key}" is not a route, such as "GET /orders/*"'
            if is_route and not is_http:
                return f'"{key}" is not the name of a tool'
        return None


Services = Mapping[str, ServiceConfig]


def why_unmatched(scenario: Scenario, services: Services) -> str | None:
    """Return how a scenario's `services` do not fit those that are declared, if they do not."""
    for name, script in scenario.services.items():
        if name not in services:
            hint = suggestion(name, services) if services else f"Declare it under [services.{name}]."
            return f'services: no service "{name}" is declared. {hint}'
        problem = services[name].why_unsuited(script)
        if problem:
            return f"services.{name}: {problem}."
    return None


def _not_reserved(name: str) -> str:
    if name in (EMBEDDINGS, MODERATIONS):
        raise ValueError(f'the name "{name}" is taken by the model\'s own endpoint')
    return name


ServiceName = Annotated[Name, AfterValidator(_not_reserved)]
