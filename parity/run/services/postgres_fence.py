"""Leading each connection to the user's PostgreSQL server into the run's own database, whichever it names."""

import ssl
import struct

from parity.run.services.network import Streams, join

# The codes of the messages that a connection may open with, from the protocol's "Message Formats".
_CANCEL, _TLS, _GSS = 80877102, 80877103, 80877104
_MAX_OPENING_BYTES = 10_000
_BOUND_TO_TLS = b"SCRAM-SHA-256-PLUS\0"


async def join_in(database: str, near: Streams, far: Streams) -> None:
    """The agent is refused TLS, under which its opening could not be read. The server still gets TLS."""
    while True:
        size, code = struct.unpack("!II", await near[0].readexactly(8))
        if not 8 <= size <= _MAX_OPENING_BYTES:
            return
        rest = await near[0].readexactly(size - 8)
        if code not in (_TLS, _GSS):
            break
        near[1].write(b"N")
    await _start_tls(far)
    if code != _CANCEL:
        words = rest.split(b"\0")[:-2]
        settings = dict(zip(words[::2], words[1::2], strict=False)) | {b"database": database.encode()}
        rest = b"".join(b"%b\0%b\0" % each for each in settings.items()) + b"\0"
    far[1].write(struct.pack("!II", len(rest) + 8, code) + rest)
    # A client with no TLS of its own refuses a server that offers a login which is bound to it.
    kind, size = struct.unpack("!cI", await far[0].readexactly(5))
    first = (await far[0].readexactly(size - 4)).replace(_BOUND_TO_TLS, b"")
    near[1].write(struct.pack("!cI", kind, len(first) + 4) + first)
    await join(near, far)


async def _start_tls(server: Streams) -> None:
    """As `sslmode=prefer` does, which is what the agent's address gives it."""
    server[1].write(struct.pack("!II", 8, _TLS))
    if await server[0].readexactly(1) == b"S":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        await server[1].start_tls(context)
