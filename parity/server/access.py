"""Access control: the bearer token, and the checks of Host and Origin that keep web pages out."""

import hmac
import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address

from aiohttp import web

from parity.base.errors import ParityError
from parity.server.refusal import Refusal

_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d{1,5})?", re.ASCII)
_LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Access:
    token: str | None = None
    # Further names of this machine, beyond loopback and the address that a request arrives at.
    hosts: Sequence[str] = ()

    def check_address(self, address: str) -> None:
        """Raise ParityError if strangers could use a server at this address, or if nobody could."""
        if self.token is None and not ip_address(address).is_loopback:
            raise ParityError(
                f"Other machines can reach {address}, so the service needs a token. Set PARITY_TOKEN."
            )
        if self.token is not None and not re.fullmatch("[!-~]+", self.token):
            raise ParityError(
                "The token goes in a header, so it must be printable ASCII with no spaces. Choose another."
            )

    def check_host_and_origin(self, request: web.BaseRequest) -> None:
        """Refuse a request that names another host or comes from another origin.

        A web page can send requests to loopback, and can point its own domain name there.
        """
        host = host_of(request)
        address, _ = local_address(request)
        own_names = [*_LOOPBACK_NAMES, address, *(name.lower() for name in self.hosts)]
        match = _HOST.fullmatch(host)
        if match is None or (match["ipv6"] or match["name"]) not in own_names:
            raise Refusal(
                "forbidden", f"The Host {host[:100]!a} is not this service. --allow-host adds a name for it."
            )
        for origin in request.headers.getall("origin", []):
            if origin.lower() not in (f"http://{host}", f"https://{host}"):
                raise Refusal("forbidden", f"Requests from the Origin {origin[:100]!a} are not served.")

    def check_token(self, request: web.BaseRequest) -> None:
        if self.token is None:
            return
        scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
        sent_token = credentials.strip().encode("utf-8", "surrogateescape")
        is_correct = hmac.compare_digest(sent_token, self.token.encode())
        if scheme.lower() != "bearer" or not is_correct:
            message = 'Send the service\'s token as "Authorization: Bearer <token>".'
            raise Refusal("unauthorized", message, {"www-authenticate": "Bearer"})


def host_of(request: web.BaseRequest) -> str:
    """Return the server's host and port as the client names them.

    An HTTP/1.0 client may send no Host. No browser does that, so the local address is a safe default.
    """
    address, port = local_address(request)
    return request.headers.get("host", authority(address, port)).lower()


def authority(address: str, port: int) -> str:
    """Return the address and port as they are written in a URL."""
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def local_address(request: web.BaseRequest) -> tuple[str, int]:
    """Return the address and port that the request arrived at, or ("", 0) once the client has hung up."""
    address, port, *_ = request.get_extra_info("sockname") or ("", 0)
    return address, port
