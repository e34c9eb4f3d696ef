"""Ten times the work, as whole commands."""

import sys

from benchmarks.speed.diffs import one_inserted
from benchmarks.speed.measure import PARITY, Row, best, command, seconds
from tests.projects import ECHO, HELLO, SOUND, Project

_MOST_MEGABYTES = 300
# A process starts with its parent's peak, so a small parent measures it.
_WITH_PEAK = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024), file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def _calls(folder, count):
    return command(PARITY, "diff", *one_inserted(folder, count), cwd=folder, status=1)


def _run(folder, scenarios, agent=SOUND):
    Project(folder).set_up(agent, agent, scenarios)
    return command(sys.executable, "-S", "-c", _WITH_PEAK, PARITY, "run", "-j2", cwd=folder)


def _steps(folder, count):
    steps = [{"calls": [{"tool": "echo", "args": {"text": f"step {n}"}}]} for n in range(count)]
    return _run(folder, {"long": ECHO | {"model": [*steps, {"text": "Done."}]}})


def _scenarios(folder, count):
    return _run(folder, {f"s{n}": ECHO for n in range(count)})


def _files(folder, count):
    writes = f"for n in range({count}): open(f'made{{n}}.txt', 'w').write(f'line {{n}}\\n' * 20)\n"
    return _run(
        folder, {"wide": HELLO | {"files": {f"src/{n}.txt": "given\n" for n in range(count)}}}, writes + SOUND
    )


def _output(folder, kilobytes):
    prints = (
        f"for n in range({kilobytes * 20}): print(f'{{n:8}} is a line of an answer that goes on and on')\n"
    )
    return _run(folder, {"loud": HELLO}, prints + SOUND)


_KINDS = {
    "calls": (_calls, 10_000),
    "steps": (_steps, 50),
    "scenarios": (_scenarios, 200),
    "workspace files": (_files, 1000),
    "KB of output": (_output, 500),
}


def tenfold(folder):
    for name, (prepare, size) in _KINDS.items():
        runs, peaks = [], []
        for count in (size, 10 * size):
            (own := folder / f"{name} {count}").mkdir()
            runs.append(prepare(own, count))
        usual, large = best(
            1 if name == "scenarios" else 2, *(lambda r=run, p=peaks: p.append(r()) for run in runs)
        )
        beside, ratio = f"{size:,}: {seconds(usual)}", large / usual
        yield Row(
            f"{10 * size:,} {name}",
            seconds(large),
            beside,
            f"{ratio:.1f} times the time",
            "12 times",
            ratio <= 12,
        )
        if name == "scenarios":
            # The lines before the last are those of its progress.
            peaks = [float(stderr.splitlines()[-1]) for stderr in peaks]
            peak, is_small = f"{peaks[-1]:.0f} MB", peaks[-1] <= _MOST_MEGABYTES
            yield Row(
                "Their peak memory",
                peak,
                f"{size:,}: {peaks[0]:.0f} MB",
                peak,
                f"{_MOST_MEGABYTES} MB",
                is_small,
            )
