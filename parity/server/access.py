"""Who may talk to the service."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web

from parity.base.errors import ParityError
from parity.server.refusal import Refusal

_HOST = re.compile(r"(?:\[(?P<six>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?", re.ASCII)
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    token: str | None = None
    # Names of this machine, beyond loopback and the address that a request arrives at.
    hosts: Sequence[str] = ()

    def check_address(self, address: str) -> None:
        """Raise for a set-up in which strangers could use the service, or nobody could."""
        if self.token is None and not ip_address(address).is_loopback:
            raise ParityError(
                f"Other machines can reach {address}, so the service needs a token. Set PARITY_TOKEN."
            )
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise ParityError(
                "The token goes in a header, so it must be printable ASCII with no spaces. Choose another."
            )

    def check_source(self, request: web.BaseRequest) -> None:
        """A web page can send requests to loopback, and can point its own name there."""
        host = host_of(request)
        parts = _HOST.fullmatch(host)
        own = (*_LOOPBACK_NAMES, local_address(request)[0], *map(str.lower, self.hosts))
        if parts is None or (parts["six"] or parts["name"]) not in own:
            raise Refusal(
                "forbidden", f"The Host {host[:100]!a} is not this service. --allow-host adds a name for it."
            )
        for origin in request.headers.getall("origin", []):
            if origin.lower() not in (f"http://{host}", f"https://{host}"):
                raise Refusal("forbidden", f"Requests from the Origin {origin[:100]!a} are not served.")

    def check_token(self, request: web.BaseRequest) -> None:
        if self.token is None:
            return
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        fits = hmac.compare_digest(given.strip().encode("utf-8", "surrogateescape"), self.token.encode())
        if scheme.lower() != "bearer" or not fits:
            message = 'Send the service\'s token as "Authorization: Bearer <token>".'
            raise Refusal("unauthorized", message, {"www-authenticate": "Bearer"})


def host_of(request: web.BaseRequest) -> str:
    """The service as the client names it. A client of HTTP/1.0 need not, and no browser is one."""
    return request.headers.get("host", authority(*local_address(request))).lower()


def authority(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def local_address(request: web.BaseRequest) -> tuple[str, int]:
    """Where the request arrived. Nothing, once its sender has hung up."""
    address, port, *_ = request.get_extra_info("sockname") or ("", 0)
    return address, port
