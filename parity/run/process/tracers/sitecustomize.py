"""Starts the tracer in an agent's Python, which finds a copy of this file through `PYTHONPATH`.

A wrapper may start a Python that is too old for the tracer. This file must then still load, and do no harm.
"""

import os
import sys

_folder = os.path.dirname(__file__)
sys.path[:] = [each for each in sys.path if each != _folder]

if sys.version_info >= (3, 7):  # noqa: UP036
    with open(os.path.join(_folder, "settings"), "rb") as _file:
        _tracer_folder, _wrappers, _watched, _ = os.fsdecode(_file.read()).split("\0")
    _had_bytecode_off = sys.dont_write_bytecode
    # The sandbox would refuse to write it.
    sys.dont_write_bytecode = True
    sys.path.insert(0, _tracer_folder)
    _tracer = __import__("parity_python_tracer")
    del sys.path[0]
    sys.dont_write_bytecode = _had_bytecode_off
    _tracer.start(_folder, _wrappers.split(), _watched.split())

# This file has taken the place of the agent's own.
_this_module = sys.modules.pop(__name__)
try:
    __import__(__name__)
except ImportError:
    sys.modules[__name__] = _this_module
