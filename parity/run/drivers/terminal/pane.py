"""The first process in the terminal. It is a script of its own, and imports nothing of `parity`.

It waits for its order, so the agent's arguments and environment never pass through the emulator. When the
agent has ended it writes `exit CODE` or `error TEXT`, and stays, so that the last screen does.

Given a socket, it first makes the terminal itself, and sends its other end there.
"""

import fcntl
import marshal
import os
import signal
import sys
import termios
import threading
import time

# Backspace erases a whole character. Python has no name for it.
_IUTF8 = 0o40000


def main(order: str, outcome: str, unread: str, door: str = "") -> None:
    if door:
        _make_terminal(int(door))
    # Keys such as C-c signal us along with the agent. A handler, unlike SIG_IGN, is not inherited.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    while not os.access(order, os.R_OK):
        time.sleep(0.005)
    with open(order, "rb") as file:  # noqa: PTH123
        argv, environment, folder, size = marshal.load(file)
    os.unlink(order)  # noqa: PTH108
    # tmux passes a new size on with a delay.
    while tuple(os.get_terminal_size(0)) != size:
        time.sleep(0.005)
    try:
        os.chdir(folder)
        agent = os.posix_spawn(argv[0], argv, environment, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
        threading.Thread(target=_watch_input, args=[unread], daemon=True).start()
        report = f"exit {os.waitstatus_to_exitcode(os.waitpid(agent, 0)[1])}"
    except OSError as error:
        report = f"error {error.strerror}"
    os.write(os.open(outcome, os.O_WRONLY | os.O_CREAT), report.encode())
    while True:
        signal.pause()


def _make_terminal(door: int) -> None:
    """It is made here because a sandbox has a /dev of its own, in which the agent may look for it."""
    import socket

    far, near = os.openpty()
    modes = termios.tcgetattr(near)
    modes[0] |= _IUTF8
    termios.tcsetattr(near, termios.TCSANOW, modes)
    os.login_tty(near)
    with socket.socket(fileno=door) as channel:
        socket.send_fds(channel, [b"terminal"], [far])
    os.close(far)


def _watch_input(unread: str) -> None:
    """Keeps in that file how many typed bytes wait to be read."""
    file = os.open(unread, os.O_WRONLY | os.O_CREAT)
    while True:
        os.pwrite(file, fcntl.ioctl(0, termios.FIONREAD, bytes(4)), 0)
        time.sleep(0.02)


if __name__ == "__main__":
    main(*sys.argv[1:])
