"""Stands in for the supervisor of a warm launch: it hands its descriptors to the forker, and waits.

It is a script of its own. Its arguments are the control socket and the forker's socket.
"""

import os
import socket
import sys

if __name__ == "__main__":
    handed, forker = [0, 1, 2, int(sys.argv[1])], socket.socket(fileno=int(sys.argv[2]))
    socket.send_fds(forker, [b"\0"], handed)
    for descriptor in handed:
        os.close(descriptor)
    sys.exit(forker.recv(1) != b"\0")
