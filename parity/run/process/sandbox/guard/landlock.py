"""Landlock: the kernel lets this process, and all that it starts, write only in the given places."""

import errno
import os
import struct
from collections.abc import Iterable
from contextlib import suppress

from parity.run.process.sandbox.guard.seccomp import checked, libc

# From linux/landlock.h. The calls have these numbers on every processor.
_CREATE_RULESET = 444
_ADD_RULE = 445
_RESTRICT_SELF = 446
_ASK_VERSION = 1
_PATH_BENEATH = 1
_WRITE_FILE = 1 << 1
_REFER = 1 << 13
_TRUNCATE = 1 << 14
_REMOVE_AND_MAKE = sum(1 << bit for bit in range(4, 13))
_SCOPE_SIGNAL = 1 << 1
_CAPABILITY_VERSION_3 = 0x20080522


def restrict(writable: Iterable[str]) -> None:
    version = libc.syscall(_CREATE_RULESET, None, 0, _ASK_VERSION)
    if version < 2:
        # The first version lets no file be moved from one folder to another.
        raise OSError(errno.ENOSYS, "it is switched off, or this Linux is older than 5.19")
    on_files = _WRITE_FILE | (_TRUNCATE if version >= 3 else 0)
    on_folders = on_files | _REMOVE_AND_MAKE | _REFER
    scopes = _SCOPE_SIGNAL if version >= 6 else 0
    handled = struct.pack("=QQQ", on_folders, 0, scopes)
    ruleset = checked(libc.syscall(_CREATE_RULESET, handled, len(handled), 0))
    for path in writable:
        with suppress(FileNotFoundError):
            descriptor = os.open(path, os.O_PATH)
            rule = struct.pack("=Qi", on_folders if os.path.isdir(path) else on_files, descriptor)
            checked(libc.syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0))
            os.close(descriptor)
    checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)
    # Root could otherwise still reboot the machine, or change its network.
    checked(libc.capset(struct.pack("=Ii", _CAPABILITY_VERSION_3, 0), bytes(24)))
