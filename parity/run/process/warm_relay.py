"""Stands in for the supervisor of a warm launch: it hands its descriptors to the fork server, and waits.

It is a script of its own. Its arguments are the control socket and the fork server's socket.
"""

import os
import socket
import sys

if __name__ == "__main__":
    descriptors = [0, 1, 2, int(sys.argv[1])]
    fork_server = socket.socket(fileno=int(sys.argv[2]))
    socket.send_fds(fork_server, [b"\0"], descriptors)
    for descriptor in descriptors:
        os.close(descriptor)
    sys.exit(fork_server.recv(1) != b"\0")
