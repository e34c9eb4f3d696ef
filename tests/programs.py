"""Programs that some tests need."""

import os
import shutil
from pathlib import Path

import pytest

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
