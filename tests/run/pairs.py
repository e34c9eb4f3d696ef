"""Two real runs, held against each other."""

from parity.compare.evidence import Evidence
from parity.compare.verdict import Judge
from parity.config.project import Rules
from parity.scenario.model import Scenario
from tests.projects import HELLO, record

PRELUDE = """
import subprocess
def sh(line): subprocess.run(line, shell=True, check=True, stdout=subprocess.DEVNULL)
"""


def after(folder, line, scenario=HELLO, **settings):
    """The trace of an agent that runs a line of shell, and then plays its script."""
    return record(folder, f"{PRELUDE}sh({line!r})\nprint(loop())", scenario, **settings).trace


def judged(reference, candidate, scenario=HELLO, **rules):
    judge = Judge(Rules(**rules), "one", Scenario.model_validate(scenario))
    return judge.judge([Evidence(reference)], [Evidence(candidate)])


def failures(reference, candidate, scenario=HELLO, **rules):
    judgement = judged(reference, candidate, scenario, **rules)
    found = [(each.path, each.reference, each.candidate) for each in judgement.findings if each.blocks]
    assert judgement.verdict == ("diverged" if found else "match"), judgement.reason
    return found
