"""Which connections the guard lets through: those to the run's own servers, and to the agent's helpers."""

import errno
import os
import socket
import struct
from contextlib import suppress

from parity.run.process.sandbox.guard import event_log
from parity.run.process.sandbox.guard.event_log import EventLog
from parity.run.process.sandbox.guard.file_rules import FileRules, resolve_path
from parity.run.process.sandbox.guard.seccomp import SystemCall

CALLS = ("bind", "connect", "sendto", "sendmsg", "sendmmsg")
_DNS_PORT = 53
_DNS_HEADER_BYTES = 12
_MAX_ADDRESS_BYTES = 128
_MAX_QUERY_BYTES = 512
_TCP_LISTEN = "0A"
# The start of a `msghdr`: the address, its size, and the pieces of data.
_MSGHDR = struct.Struct("PIP")
_IOVEC = struct.Struct("PN")


class NetworkRules:
    def __init__(self, files: FileRules, log: EventLog, *, is_shared: bool) -> None:
        """With `is_shared`, loopback is the machine's own, with the user's servers and other runs on it."""
        self._files = files
        self._log = log
        self._is_shared = is_shared
        # The sandbox's sockets, as /proc names them, and those of them that are meant for a name server.
        self._sockets: set[str] = set()
        self._resolvers: set[str] = set()
        self._own_ports: set[int] = set()
        self._own_names: set[bytes] = set()
        self._refused: set[str] = set()
        self._locks: dict[int, socket.socket] = {}

    def check(self, call: SystemCall) -> int | None:
        """Return the errno for a call that is not to be carried out, or None to let it through."""
        address = _address_of(call)
        if not (address or self._resolvers):
            return None
        caller = call.link(f"fd/{call.integer(0)}")
        if not address:
            return self._refuse_lookup(call) if caller in self._resolvers else None
        self._sockets.add(caller)
        family = int.from_bytes(address[:2], "little")
        if family == socket.AF_UNIX:
            return self._check_unix(call, address[2:])
        if family in (socket.AF_UNSPEC, socket.AF_NETLINK):
            return None
        if family not in (socket.AF_INET, socket.AF_INET6):
            return self._refuse(f"an address of the family {family}", errno.ENETUNREACH)
        port = int.from_bytes(address[2:4], "big")
        if call.name == "bind":
            return self._claim_port(port)
        if port == _DNS_PORT and call.name == "connect":
            # The call seems to succeed, so that the query follows, which says what host is wanted.
            self._resolvers.add(caller)
            self._log.write(event_log.CONNECT, "")
            return 0
        if port == _DNS_PORT:
            return self._refuse_lookup(call)
        return self._check_host(_host_of(family, address), port)

    def _check_host(self, host: str, port: int) -> int | None:
        if not (host.startswith("127.") or host in ("::1", "::", "0.0.0.0")):
            target = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
            return self._refuse(target, errno.ENETUNREACH)
        # To sort the addresses of `localhost`, a resolver connects to each with no port.
        if not port:
            return None
        target = f"localhost:{port}"
        if not self._is_own_port(port):
            return self._refuse(target, errno.ECONNREFUSED)
        return self._allow(target)

    def _check_unix(self, call: SystemCall, name: bytes) -> int | None:
        if call.name == "bind":
            self._own_names.add(name)
            return None
        if name.startswith(b"\0"):
            target = "@" + os.fsdecode(name.replace(b"\0", b""))
            if name in self._own_names:
                return self._allow(target)
            return self._refuse(target, errno.ECONNREFUSED)
        path = resolve_path(call, os.fsdecode(name.partition(b"\0")[0]))
        if self._files.allows(path) or not os.path.exists(path):
            return None
        return self._refuse(path, errno.ECONNREFUSED)

    def _is_own_port(self, port: int) -> bool:
        if port in self._own_ports or port in self._log.ports()[0]:
            return True
        servers = _servers_on(port)
        if servers and servers <= self._sockets:
            self._own_ports.add(port)
        return port in self._own_ports

    def _claim_port(self, port: int) -> int | None:
        """Check a `bind`. Two runs cannot share a port of the machine, so that is locked and logged."""
        if not port or port in self._locks:
            return None
        if not self._is_shared:
            self._own_ports.add(port)
            return self._allow(f"localhost:{port}")
        if any(port in ports for ports in self._log.ports()):
            return None
        lock = socket.socket(socket.AF_UNIX)
        try:
            lock.bind(event_log.port_lock(port))
        except OSError:
            # The run whose turn it is may not have bound the port yet.
            lock.close()
            self._log.write(event_log.CONTESTED, str(port))
            return errno.EADDRINUSE
        self._locks[port] = lock
        self._log.write(event_log.BOUND, str(port))
        return None

    def _allow(self, target: str) -> int | None:
        if target in self._refused:
            self._refused.remove(target)
            self._log.write(event_log.REACHED, target)
        return None

    def _refuse(self, target: str, error: int) -> int:
        self._refused.add(target)
        self._log.write(event_log.CONNECT, target)
        return error

    def _refuse_lookup(self, call: SystemCall) -> int:
        query = _data_of(call)[_DNS_HEADER_BYTES:]
        labels = []
        while query and query[0]:
            label_end = 1 + query[0]
            labels.append(query[1:label_end].decode("ascii", "replace"))
            query = query[label_end:]
        return self._refuse(".".join(labels).replace("\0", ""), errno.ENETUNREACH)


def _address_of(call: SystemCall) -> bytes:
    """Return the call's socket address. It is empty for data sent over an existing connection."""
    if call.name in ("sendmsg", "sendmmsg"):
        start, size, _ = _MSGHDR.unpack(call.memory(call.arguments[1], _MSGHDR.size))
    else:
        index = 4 if call.name == "sendto" else 1
        start = call.arguments[index]
        size = call.integer(index + 1)
    if not start or size <= 0:
        return b""
    return call.memory(start, min(size, _MAX_ADDRESS_BYTES))


def _data_of(call: SystemCall) -> bytes:
    start, size = call.arguments[1:3]
    if call.name != "sendto":
        *_, iovecs = _MSGHDR.unpack(call.memory(start, _MSGHDR.size))
        start, size = _IOVEC.unpack(call.memory(iovecs, _IOVEC.size))
    return call.memory(start, min(size, _MAX_QUERY_BYTES))


def _host_of(family: int, address: bytes) -> str:
    if family == socket.AF_INET:
        return socket.inet_ntop(family, address[4:8])
    return socket.inet_ntop(family, address[8:24]).removeprefix("::ffff:")


def _servers_on(port: int) -> set[str]:
    """Return the sockets that would take a connection or a datagram on the port."""
    found = set()
    for table in ("tcp", "tcp6", "udp", "udp6"):
        with suppress(FileNotFoundError), open(f"/proc/net/{table}") as file:
            for fields in map(str.split, file):
                is_server = table.startswith("udp") or fields[3] == _TCP_LISTEN
                if is_server and fields[1].endswith(f":{port:04X}"):
                    found.add(f"socket:[{fields[9]}]")
    return found
