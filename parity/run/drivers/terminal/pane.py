"""The first process in the terminal. It is a standalone script, and imports nothing of `parity`.

It reads the agent's command from a file, so that the arguments and environment never pass through the
emulator. When the agent has ended it writes `exit CODE` or `error TEXT`, and stays alive, so that the last
screen stays too.

Given a socket, it first makes the terminal itself, and sends the master end over that socket.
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


def main(command_file: str, outcome_file: str, unread_file: str, socket_descriptor: str = "") -> None:
    if socket_descriptor:
        _make_terminal(int(socket_descriptor))
    # Keys such as C-c signal us along with the agent. A handler, unlike SIG_IGN, is not inherited.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    while not os.access(command_file, os.R_OK):
        time.sleep(0.005)
    with open(command_file, "rb") as file:  # noqa: PTH123
        argv, environment, folder, size = marshal.load(file)
    os.unlink(command_file)  # noqa: PTH108
    # tmux passes a new size on with a delay.
    while tuple(os.get_terminal_size(0)) != size:
        time.sleep(0.005)
    try:
        os.chdir(folder)
        agent = os.posix_spawn(argv[0], argv, environment, setsigdef=[signal.SIGPIPE, signal.SIGXFSZ])
        threading.Thread(target=_watch_input, args=[unread_file], daemon=True).start()
        _, status = os.waitpid(agent, 0)
        report = f"exit {os.waitstatus_to_exitcode(status)}"
    except OSError as error:
        report = f"error {error.strerror}"
    os.write(os.open(outcome_file, os.O_WRONLY | os.O_CREAT), report.encode())
    while True:
        signal.pause()


def _make_terminal(socket_descriptor: int) -> None:
    """Make the terminal in here, since a sandbox has its own /dev in which the agent may look for it."""
    import socket

    master, slave = os.openpty()
    modes = termios.tcgetattr(slave)
    modes[0] |= _IUTF8
    termios.tcsetattr(slave, termios.TCSANOW, modes)
    os.login_tty(slave)
    with socket.socket(fileno=socket_descriptor) as channel:
        socket.send_fds(channel, [b"terminal"], [master])
    os.close(master)


def _watch_input(unread_file: str) -> None:
    """Keep writing to the file how many typed bytes wait to be read."""
    file = os.open(unread_file, os.O_WRONLY | os.O_CREAT)
    while True:
        os.pwrite(file, fcntl.ioctl(0, termios.FIONREAD, bytes(4)), 0)
        time.sleep(0.02)


if __name__ == "__main__":
    main(*sys.argv[1:])
