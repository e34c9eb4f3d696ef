"""Just enough HTTP/1.1. Importing `http.client` would take as long as the rest of a run."""

import socket


class ModelError(Exception):
    """A request that gave no whole reply. `status` is None where the connection is to blame."""

    def __init__(self, message, status=None, retry_after=0.0):
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


def post(url, headers, body):
    """Yield the response's body, one network chunk at a time."""
    address, _, path = url.removeprefix("http://").partition("/")
    host, port = address.split(":")
    headers = {"host": address, "content-length": len(body), "connection": "close", **headers}
    lines = [f"POST /{path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    try:
        with socket.create_connection((host.encode(), int(port))) as link, link.makefile("rb") as wire:
            link.sendall("\r\n".join(lines).encode() + body)
            status, received = _head(wire)
            if status != 200:
                raise ModelError(f"HTTP {status}", status, float(received.get("retry-after", 0)))
            if "content-length" in received:
                yield _exactly(wire, int(received["content-length"]))
                return
            while size := int(_line(wire), 16):
                yield _exactly(wire, size)
                _line(wire)
    except OSError as error:
        raise ModelError(f"the connection failed: {error}") from None


def _head(wire):
    status = int(_line(wire).split()[1])
    headers = {}
    while line := _line(wire):
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return status, headers


def _line(wire):
    line = wire.readline()
    if not line.endswith(b"\n"):
        raise ModelError("the connection closed early")
    return line.decode().strip()


def _exactly(wire, size):
    data = wire.read(size)
    if len(data) < size:
        raise ModelError("the connection closed early")
    return data
