"""Programs that some tests need."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from parity.base.errors import ParityError
from parity.run.drivers.terminal import EMULATORS
from parity.run.sandbox import bubblewrap

REPO = Path(__file__).parent.parent


def require(present, reason):
    """Skip unless `present`. Under PARITY_REQUIRE_ALL=1, fail instead."""
    if present:
        return
    if os.environ.get("PARITY_REQUIRE_ALL") == "1":
        pytest.fail(f"{reason} (PARITY_REQUIRE_ALL=1)")
    pytest.skip(reason)


def require_program(name):
    require(shutil.which(name), f"{name} is not installed")
    return shutil.which(name)


def require_emulator(name):
    absent = EMULATORS[name].why_absent()
    require(not absent, f"the test {absent}")
    return name


def require_sandbox():
    """Bubblewrap can be installed, but user namespaces cannot, so their lack is a skip in CI too."""
    require(sys.platform == "linux", "bubblewrap needs Linux")
    require_program("bwrap")
    try:
        return bubblewrap()
    except ParityError as error:
        pytest.skip(f"user namespaces are blocked here: {error}")
