"""`parity import` on 10,000 sessions. They are the tests' real ones, with other ids, words and tools."""

import os
import random
import re
import subprocess
import time

from benchmarks.speed.measure import PARITY, Row, seconds
from tests.importers.logs import SAMPLES

_SESSIONS = 10_000
# Each sample of spans holds this many.
_IN_A_SAMPLE = 5
_TOOLS = (b"get_orders", b"open_ticket", b"search_help")
_WORDS = (b"Please", b"teapot", b"oolong", b"kettle", b"Street", b"Where ", b"the typo")


def _varied(data, number, ids):
    """Lengths stay the same, since protobuf states them."""
    chance = random.Random(number)
    for tool in _TOOLS:
        data = data.replace(tool, b"%s%02d" % (tool[:-2], chance.randrange(40)))
    for word in _WORDS:
        data = data.replace(word, b"%0*d" % (len(word), number))
    for old in ids:
        data = data.replace(old, b"%08d" % number + old[8:])
    return data


def importing(folder):
    for name, form, trace_id in (
        ("ai-sdk.jsonl", "OTLP JSON lines", rb'"traceId":"(\w+)'),
        ("pydantic-ai.binpb", "OTLP protobuf", rb"(?s)\n\x10(.{16})\x12\x08"),
    ):
        data = (SAMPLES / name).read_bytes()
        ids = {*re.findall(trace_id, data), *re.findall(rb"(?s)conversation\.id.{4}(.{36})", data)}
        with (folder / name).open("wb") as file:
            file.writelines(_varied(data, number, ids) for number in range(_SESSIONS // _IN_A_SAMPLE))
        yield _row(folder, name, f"{form}, {(folder / name).stat().st_size / 2**20:.0f} MB")
        (folder / name).unlink()
    data = (SAMPLES / "codex.jsonl").read_bytes()
    (folder / "codex").mkdir()
    for number in range(_SESSIONS):
        own = _varied(data, number, []).replace(b"ls missing", b"tool%d" % (number % 3000))
        (folder / "codex" / f"{number}.jsonl").write_bytes(own)
    yield _row(folder, "codex", f"Codex files, {len(data) * _SESSIONS / 2**20:.0f} MB")


def _row(folder, name, form):
    start = time.perf_counter()
    child = subprocess.Popen(
        [PARITY, "import", name, "--out", f"from-{name}"], cwd=folder, stdout=subprocess.PIPE
    )
    printed = child.stdout.read().decode()
    _, status, usage = os.wait4(child.pid, 0)
    took, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
    assert status == 0 and f"Read {_SESSIONS:,} sessions" in printed, printed
    ours, is_met = f"{seconds(took)}, {megabytes:.0f} MB", took < 60 and megabytes < 500
    return Row(f"`parity import` on {_SESSIONS:,} sessions: {form}", ours, "", ours, "1 min, 500 MB", is_met)
