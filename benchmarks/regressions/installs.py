"""Installing two releases of a framework, and writing the config that compares an agent on them."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).parent
SIDES = ("fixed", "buggy")


def install(bug: dict, side: str) -> Path:
    """With its dependencies as they were on the day after the fix."""
    packages, is_python = bug[side], bug["agent"].endswith(".py")
    folder = HERE / ".installed" / re.sub(r"[^\w.]+", "-", "-".join([*packages, bug["before"]]))
    if not (folder / "whole").exists():
        folder.mkdir(parents=True, exist_ok=True)
        if is_python:
            subprocess.run(["uv", "venv", "-q", "--clear", "-p", sys.executable, folder], check=True)
            command = ["uv", "pip", "install", "-q", "-p", folder, "--compile-bytecode", "--exclude-newer"]
        else:
            quiet = ["--no-audit", "--no-fund", "--loglevel=error"]
            command = ["npm", "install", "--prefix", folder, "--ignore-scripts", *quiet, "--before"]
        subprocess.run([*command, bug["before"], *packages], stdout=sys.stderr, check=True)
        (folder / "whole").touch()
    # Node looks for libraries beside the program.
    return Path(shutil.copy(HERE / "agents" / bug["agent"], folder / f"the_agent{Path(bug['agent']).suffix}"))


def configure(bug: dict, folder: Path, *, is_for_pack: bool = True) -> None:
    text = 'reference = "fixed"\ncandidate = "buggy"\nscenarios = ["pack:core"]\n'
    for side in SIDES:
        program = install(bug, side)
        is_python = program.suffix == ".py"
        runner = str(program.with_name("bin") / "python") if is_python else "node"
        command = json.dumps([runner, str(program), *bug.get("options", []), "{prompt}"])
        text += f"[agents.{side}]\ncommand = {command}\n"
        text += "warm = true\n" if is_python and is_for_pack else ""
        text += f"{bug.get('settings', '')}\n"
    (folder / "parity.toml").write_text(text + bug.get("config", ""))
