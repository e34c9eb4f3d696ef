"""Values that differ in every run, in spellings that real agents use."""

import os
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

_STARTED = time.perf_counter()
_SESSION = uuid.uuid4()


def stamp():
    now = datetime.now(UTC)
    seconds = time.perf_counter() - _STARTED
    slug = str(Path.cwd()).replace("/", "-")
    return (
        f"[{now:%Y-%m-%dT%H:%M:%S}.{now.microsecond // 1000:03}Z] session {_SESSION}, "
        f"event msg_{uuid.uuid4().hex}\n"
        f"Wall time: {seconds:.4f} seconds ({seconds * 1000:.0f} ms), at {int(now.timestamp() * 1000)}\n"
        f"in {Path.cwd()}, log {Path.home()}/.planted/{slug}/{now:%Y-%m-%dT%H-%M-%S}.log, "
        f"model at {os.environ['OPENAI_BASE_URL']}"
    )
