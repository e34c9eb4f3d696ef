"""An example's pair of agents in a folder of its own, apart from the example's stored runs."""

import json
import subprocess
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
SIDES = ("reference", "candidate")


@dataclass
class Suite:
    seconds: float
    results: list[dict]
    stderr: str

    @property
    def verdicts(self):
        return {each["scenario"]: each["verdict"] for each in self.results}

    def reused(self, side):
        return sum(bool((each[f"{side}_run"] or {}).get("reused")) for each in self.results)

    def unlike(self, other):
        """The scenarios that the two judged differently."""
        pairs = zip(self.verdicts.items(), other.verdicts.values(), strict=True)
        return [f"{name} ({ours}, {theirs})" for (name, ours), theirs in pairs if ours != theirs]


def linked(example, folder):
    """Installs the example, links its files into `folder`, and returns the text of its config."""
    subprocess.run([ROOT / "examples/install.sh", example], check=True, stdout=subprocess.DEVNULL)
    # The pair of SDKs is the repository's own project.
    source = ROOT if example == "openai-agents" else ROOT / "examples" / example
    folder.mkdir(parents=True, exist_ok=True)
    for path in source.iterdir():
        if path.name not in ("parity.toml", ".parity", ".git"):
            (folder / path.name).symlink_to(path)
    return (source / "parity.toml").read_text()


def configure(folder, config, *, warm=(), more=""):
    """Each side gets the keys in `more`, and as `inputs` a file of its name, which stands for its code."""
    names = tomllib.loads(config)
    for side in SIDES:
        (folder / side).write_text(side)
        config = config.replace(f'{side} = "{names[side]}"', f'{side} = "{side}"', 1)
        config += f'\n[agents.{side}]\nlike = "{names[side]}"\ninputs = ["{side}"]\n{more}'
        config += "warm = true\n" if side in warm else ""
    (folder / "parity.toml").write_text(config)


def run(program, folder, *arguments):
    start = time.perf_counter()
    done = subprocess.run([program, "run", "--json", *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode in (0, 1, 3), done.stderr
    return Suite(time.perf_counter() - start, json.loads(done.stdout)["results"], done.stderr)
