"""The `parity` command in a process that is forked with its imports made, which are most of a small run."""

import atexit
import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from parity.cli import main

_STREAMS = ("stdin", "stdout", "stderr")
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    ["pytest", "parity.cli", "parity.suite.execute", "parity.suite.rejudge", "parity.report.terminal"]
)


def forked(words, cwd, env, stdin, timeout):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in _STREAMS]
        files[0].write_text(stdin)
        process = _FORKS.Process(target=_play, args=(words, cwd, env, files))
        process.start()
        process.join(timeout)
        if process.is_alive():
            process.kill()
            raise subprocess.TimeoutExpired(words, timeout)
        return subprocess.CompletedProcess(words, process.exitcode, *(f.read_text() for f in files[1:]))


def _play(words, cwd, env, files):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = ["parity", *words]
    for number, (name, path) in enumerate(zip(_STREAMS, files, strict=True)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
        setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
    try:
        main(prog_name="parity")
    finally:
        # multiprocessing leaves them out.
        atexit._run_exitfuncs()
