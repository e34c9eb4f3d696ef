import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

PARITY = str(Path(sys.executable).with_name("parity"))
FIRST_COMMIT = "13f8c1b"
FIRST_VENV = Path(__file__).parents[1] / ".venv"
FIRST_RELEASE = FIRST_VENV / "bin/parity"
SECOND_COMMIT = "a27a95a"
SECOND_RELEASE = FIRST_VENV / "second/bin/parity"


@dataclass
class Row:
    work: str
    ours: str
    beside: str
    result: str
    target: str
    met: bool

    def __str__(self):
        result = self.result if self.met else f"**{self.result}: missed**"
        return f"| {self.work} | {self.ours} | {self.beside} | {result} | {self.target} |"


def install_release(program, commit):
    if not program.exists():
        subprocess.run([sys.executable, "-m", "venv", program.parents[1]], check=True)
        source = f"git+{Path(__file__).parents[2].as_uri()}@{commit}"
        subprocess.run([program.with_name("pip"), "install", "-q", source], check=True)


def seconds(value):
    if value >= 120:
        return f"{value / 60:.1f} min"
    return f"{value * 1000:.0f} ms" if value < 1 else f"{value:.1f} s"


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def best(repeats, *works):
    """The quickest time of each. They take turns, so that a busy moment meets all alike."""
    return [*map(min, zip(*([timed(work) for work in works] for _ in range(repeats)), strict=True))]


def command(*words, cwd, status=0):
    """A function that runs the command, checks its status and returns its stderr."""

    def run():
        done = subprocess.run([*map(str, words)], cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        assert done.returncode == status, (words, done)
        return done.stderr

    return run
