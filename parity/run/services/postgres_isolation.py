"""Leading each connection to the user's PostgreSQL server into the run's own database, whichever it names."""

import asyncio
import ssl
import struct
from collections.abc import Callable

from parity.run.services.relay import Streams, join

# The codes of the messages that a connection may open with, from the protocol's "Message Formats".
_CANCEL = 80877102
_TLS = 80877103
_GSS = 80877104
_MAX_OPENING_BYTES = 10_000
_TLS_BOUND_LOGIN = b"SCRAM-SHA-256-PLUS\0"


async def join_in_database(
    database: str, on_sent: Callable[[bytes], None], client: Streams, server: Streams
) -> None:
    """Join a client to the server, with `database` in place of the one that its startup message names.

    The client is refused TLS, under which that message could not be read. The server still gets TLS.
    """
    client_reader, client_writer = client
    server_reader, server_writer = server
    while True:
        size, code = struct.unpack("!II", await client_reader.readexactly(8))
        if not 8 <= size <= _MAX_OPENING_BYTES:
            return
        body = await client_reader.readexactly(size - 8)
        if code not in (_TLS, _GSS):
            break
        client_writer.write(b"N")
    await _start_tls(server_reader, server_writer)
    if code != _CANCEL:
        words = body.split(b"\0")[:-2]
        settings = dict(zip(words[::2], words[1::2], strict=False)) | {b"database": database.encode()}
        body = b"".join(b"%b\0%b\0" % each for each in settings.items()) + b"\0"
    server_writer.write(struct.pack("!II", len(body) + 8, code) + body)
    # A client with no TLS of its own refuses a server that offers a login which is bound to it.
    kind, size = struct.unpack("!cI", await server_reader.readexactly(5))
    first_reply = await server_reader.readexactly(size - 4)
    first_reply = first_reply.replace(_TLS_BOUND_LOGIN, b"")
    client_writer.write(struct.pack("!cI", kind, len(first_reply) + 4) + first_reply)
    await join(client, server, on_sent)


async def _start_tls(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Use TLS if the server has it, unverified. That is `sslmode=prefer`, which the agent's address gives."""
    writer.write(struct.pack("!II", 8, _TLS))
    if await reader.readexactly(1) == b"S":
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
        await writer.start_tls(context)
