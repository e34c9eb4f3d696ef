"""Comparing traces that come from elsewhere, so normalizing them is part of the work."""

import json
import random
import sys
import uuid

from benchmarks.speed.measure import FIRST_RELEASE, PARITY, Row, best, command, seconds

_DEEPDIFF = """
import deepdiff, json, sys
assert deepdiff.DeepDiff(*(json.load(open(path)) for path in sys.argv[1:]))
"""
# Less than DeepDiff takes on an easy pair of that size.
_WORST_SECONDS = 5


def calls(count, seed=0):
    chance = random.Random(seed)
    return [
        {
            "name": chance.choice(["read", "write", "edit", "bash"]),
            "args": {"path": f"src/module_{seed}_{n}/main.py", "limit": chance.randrange(500)},
            "is_error": chance.random() < 0.1,
            "result": f"Read {chance.randrange(900)} lines of module {n}.",
        }
        for n in range(count)
    ]


def write_pair(folder, reference, candidate):
    for name, side in (("a.json", reference), ("b.json", candidate)):
        trace = {"tool_calls": side, "final_text": "Done.", "settle_phase": "completed"}
        (folder / name).write_text(json.dumps(trace | {"session_node_count": None}))
    return [folder / "a.json", folder / "b.json"]


def one_inserted(folder, count):
    reference = calls(count)
    return write_pair(folder, reference, [*reference[: count // 20], *calls(1, 1), *reference[count // 20 :]])


def whole_process(folder):
    paths = one_inserted(folder, 10_000)
    ours, first, theirs = best(
        3,
        *(command(program, "diff", *paths, cwd=folder, status=1) for program in (PARITY, FIRST_RELEASE)),
        command(sys.executable, "-c", _DEEPDIFF, *paths, cwd=folder),
    )
    work, ratio = "`parity diff` on 10,000 calls, whole process", theirs / ours
    beside = f"DeepDiff {seconds(theirs)}; first release {seconds(first)}"
    yield Row(work, seconds(ours), beside, f"{ratio:.1f} times as fast as DeepDiff", "8 times", ratio >= 8)


def worst_inputs(folder):
    many, [one] = calls(10_000), calls(1)
    line = " ".join(f"word{n}" for n in range(1_100_000))[:10_000_000]
    cases = {
        "10,000 calls, all alike": ([one] * 10_000, [one] * 10_001),
        "10,000 calls, all different": (many, calls(10_000, 1)),
        "10,000 calls, reversed": (many, many[::-1]),
        "a result of 10 MB in one line": [[one | {"result": line + end}] for end in (" one", " another")],
        "a result of 10 MB, all fresh UUIDs, with one more": [
            [one | {"result": start + _uuids()}] for start in ("", f"{uuid.uuid4()} is new\n")
        ],
    }
    for name, sides in cases.items():
        paths = write_pair(folder, *sides)
        ours, first = best(
            2,
            *(command(program, "diff", *paths, cwd=folder, status=1) for program in (PARITY, FIRST_RELEASE)),
        )
        beside, is_quick = f"first release {seconds(first)}", ours <= _WORST_SECONDS
        yield Row(
            f"`parity diff`, {name}", seconds(ours), beside, seconds(ours), f"{_WORST_SECONDS} s", is_quick
        )


def _uuids():
    return "".join(f"{uuid.uuid4()}\n" for _ in range(270_000))
