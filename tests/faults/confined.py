"""The real command, under a cap on memory or inside bubblewrap."""

import json
import os
import resource
import subprocess
import sys

from tests.programs import require_bubblewrap
from tests.projects import less_progress

PARITY = [sys.executable, "-m", "parity"]


def capped(*words, cwd, megabytes=400, before=(), env=None, **streams):
    """Linux holds the cap, on `parity` and on each agent."""

    def cap():
        if sys.platform == "linux":
            resource.setrlimit(resource.RLIMIT_DATA, (megabytes * 2**20,) * 2)

    done = subprocess.run(
        [*map(str, before), *PARITY, *map(str, words)],
        cwd=cwd,
        env=os.environ | (env or {}),
        preexec_fn=cap,
        text=True,
        timeout=300,
        check=False,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams,
    )
    assert "Traceback" not in (done.stderr or ""), done.stderr
    return done


def results(project, **options):
    """Each scenario's result by name, from a run that left its temp folder empty."""
    (temp := project.root / "temp").mkdir(exist_ok=True)
    done = capped("run", "--json", cwd=project.root, env={"TMPDIR": str(temp)}, **options)
    assert (less_progress(done.stderr), list(temp.iterdir())) == ("", []), done.stderr
    return {each["scenario"]: each for each in json.loads(done.stdout)["results"]}


def bubblewrap(*options):
    """The machine as it is, but without root's right to read everything."""
    require_bubblewrap()
    return ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL", *options]


def by_prompt(project, faults, scenario, **more):
    """A scenario for each fault, which both agents commit. `side` tells them apart."""
    code = f"exec({faults!r}[prompt])\nprint(loop())"
    scenarios = {name: scenario | {"prompt": name} for name in faults}
    return project.set_up(f"side = 'old'\n{code}", f"side = 'new'\n{code}", scenarios, **more)


def verdicts(found):
    return {name: result["verdict"] for name, result in found.items()}
