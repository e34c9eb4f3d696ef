"""The writes and connections that the sandbox refused to an agent."""

import re
from typing import Literal

from parity.base.validation import StrictModel
from parity.trace.known_hosts import is_provider, is_telemetry

# How the usual runtimes word a write or a connection that the sandbox refused.
READS_AS_REFUSAL = re.compile(
    r"(?i)read-only file system|EROFS|readonly database|unable to open database|network is unreachable"
    r"|ENETUNREACH|name resolution|EAI_AGAIN|could not resolve|ECONNREFUSED|connection refused|fetch failed"
    r"|connection attempts failed"
)


class SandboxRefusal(StrictModel):
    # None where only the tool's result told of it.
    action: Literal["write", "connect"] | None = None
    # A path, a host's name, or an address.
    target: str = ""
    # The tool that was running, if it was a tool's doing.
    tool: str | None = None

    def __str__(self) -> str:
        return f"the sandbox did not let {self.tool or 'it'} {self.attempt}"

    @property
    def attempt(self) -> str:
        """What was refused, in words that follow "did not let it"."""
        if self.action == "write":
            return f"write {self.target}"
        if self.action == "connect":
            return f"reach {self.target}"
        return "write or connect"

    @property
    def is_of_telemetry(self) -> bool:
        """Whether it is one that the user need not hear of, since nothing should allow it."""
        return self.action == "connect" and self.tool is None and is_telemetry(self.target)

    @property
    def remedy(self) -> str:
        """Advice on how to allow what was refused."""
        if self.action == "connect" and is_provider(self.target):
            # Without the sandbox, the agent would reach the real provider.
            return (
                'If it asks a model there, point it at {base_url} or list the host under "model_hosts".'
                " That list does not work for a client that ignores proxies, such as fetch before Node 22.21."
                ' If it needs no answer, list the host under "ignore_hosts"'
            )
        remedies = {
            "write": 'list its folder under "writable" in the agent\'s config',
            "connect": "declare it under [services], or set sandbox = false",
        }
        remedy = remedies[self.action] if self.action else ", or ".join(remedies.values())
        return f"To allow that, {remedy}"
