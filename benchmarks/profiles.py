"""Install a release of each program that has a profile, and hold it to one scenario.

    python -m benchmarks.profiles [PROFILE[@VERSION]...]

It needs npm, Node 22+ and uv. Exits 1 unless each uses its tools, resumes, gives the model's
answer as its final text, and matches itself.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from parity.config.profiles import profile_keys, profile_names

RELEASES = {
    "aider": "0.86.2",
    "claude-code": "2.1.358",
    "cline": "3.0.76",
    "codex": "0.177.3",
    "continue": "1.5.47",
    "copilot": "1.0.102",
    "gemini-cli": "0.72.0",
    "opencode": "1.19.5",
    "pi": "1.11.0",
    "qwen-code": "0.24.4",
}
# Each call, and the files that show it was made.
CALLS = {
    "bash": ({"command": "echo made > made.txt"}, {"made.txt": "made\n"}),
    "read": ({"path": "note.txt"}, {}),
    "edit": ({"path": "note.txt", "old": "alpha", "new": "beta"}, {"note.txt": "beta\n"}),
    "write": ({"path": "new.txt", "content": "new\n"}, {"new.txt": "new\n"}),
}
# aider can write, but its edit block adds a line end.
LEFT_OUT = {"cline": {"edit", "write"}, "codex": {"read", "edit", "write"}, "aider": {"bash", "write"}}


def scenario(name: str) -> dict:
    calls = {tool: call for tool, call in CALLS.items() if tool not in LEFT_OUT.get(name, ())}
    steps = [{"calls": [{"tool": tool, "args": args}]} for tool, (args, _) in calls.items()]
    turns = [{"prompt": "Tidy up.", "model": [*steps, {"text": "It is tidy."}]}]
    expect = {
        "does": "do all that its profile is for",
        "files": {path: text for _, files in calls.values() for path, text in files.items()},
        "model_saw": ["Tidy up.", *(["alpha"] if "read" in calls else [])],
    }
    if "resume" in profile_keys(name):
        turns.append({"prompt": "Is it?", "model": [{"text": "It is tidy."}]})
        expect["remembers"] = True
    if name != "aider":
        expect["final_text"] = "It is tidy."
    return {"files": {"note.txt": "alpha\n"}, "turns": turns, "only_if": expect}


def works(name: str, version: str) -> bool:
    agent = f"{name}@{version}"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "parity.toml").write_text(
            f'reference = "{agent}"\ncandidate = "{agent}"\nscenarios = ["tidy.json"]\n'
            f'[agents.{name}]\nprofile = "{name}"\n'
        )
        Path(folder, "tidy.json").write_text(json.dumps(scenario(name)))
        command = [sys.executable, "-m", "parity", "run"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    # Some of them check for updates or send telemetry, which the sandbox refuses.
    is_sound = done.stdout.startswith("MATCH") and not re.search(
        "WARNING +(?!sandbox_refused)\\w", done.stdout
    )
    print(f"works  {agent}" if is_sound else f"FAILED {agent}\n{done.stdout}{done.stderr}", flush=True)
    return is_sound


if __name__ == "__main__":
    chosen = [each.partition("@") for each in sys.argv[1:] or profile_names()]
    outcomes = [works(name, version or RELEASES[name]) for name, _, version in chosen]
    sys.exit(not all(outcomes))
