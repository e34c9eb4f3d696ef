"""Programs that some tests need."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from parity.run.drivers.terminal.driver import EMULATORS
from parity.run.process.sandbox.confinement import BUBBLEWRAP, LANDLOCK
from parity.run.process.sandbox.detection import why_unsound, working_sandbox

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


def python(version):
    """The interpreter, from PATH, from pyenv, or from where .ci/run puts it."""
    places = [*Path.home().glob(f".pyenv/versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    places += REPO.glob(f".venv/python{version}/bin/python")
    works = [str(each) for each in places if each and not subprocess.run([each, "-c", ""]).returncode]
    require(works, f"Python {version} is not installed")
    return works[0]


def require_emulator(name):
    absent = EMULATORS[name].why_absent()
    require(not absent, f"the test {absent}")
    return name


def require_sandbox():
    """What a sandbox needs of the kernel cannot be installed, so its lack is a skip in CI too."""
    if not working_sandbox():
        pytest.skip("no sandbox works here")


def require_bubblewrap():
    require(sys.platform == "linux", "bubblewrap needs Linux")
    require_program("bwrap")
    if working_sandbox() != BUBBLEWRAP:
        pytest.skip(f"bubblewrap is blocked here: {why_unsound(BUBBLEWRAP)}")


def require_landlock():
    if problem := "this is not Linux" if sys.platform != "linux" else why_unsound(LANDLOCK):
        pytest.skip(f"Landlock does not work here: {problem}")
