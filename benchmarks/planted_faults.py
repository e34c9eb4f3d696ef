"""Run a pack against every planted fault and every harmless respelling.

    python -m benchmarks.planted_faults [SWITCH...] [--pack quick]

Exits 1 if a fault is missed or a respelling does not match on a scenario that suits its reference.
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.likeness import most_like_first
from parity.scenario.loading import built_in_scenarios
from tests.planted.catalogue import FAULTS, RESPELLINGS, SWITCHES, Switch
from tests.planted.project import compare, failing


def is_caught(fault: Switch, pack: str, folder: Path, jobs: int) -> bool:
    """Try what is most like the fault's own scenario, and the rest only if nothing there diverges."""
    [own] = built_in_scenarios([f"core/{fault.kind}/{fault.scenario}"])
    order = most_like_first(pack, own.path)
    for names in (order[:1], order[1:4], order[4:]):
        results = compare(folder, fault.base, [*fault.base, fault.name], names, jobs, pack)
        if diverged := [name for name, result in results.items() if result["verdict"] == "diverged"]:
            show("caught", fault, f"{len(diverged)} of {len(names)} diverged, first {diverged[0]}")
            return True
    show("MISSED", fault, fault.description)
    return False


def count_alarms(respelling: Switch, pack: str, folder: Path, jobs: int) -> int:
    """The number of scenarios, in the whole pack, that do not match although the reference suits them."""
    results = compare(folder, respelling.base, [*respelling.base, respelling.name], [], jobs, pack)
    results = {name: each for name, each in results.items() if each["reason_code"] != "premise_unmet"}
    alarms = {name: result for name, result in results.items() if result["verdict"] != "match"}
    show("ALARM" if alarms else "quiet", respelling, f"{len(results) - len(alarms)} of {len(results)} match")
    for name, result in alarms.items():
        print(f"          {result['verdict']} {name}:", *(finding["path"] for finding in failing(result)))
    return len(alarms)


def show(outcome: str, switch: Switch, detail: str) -> None:
    print(f"{outcome:7} {switch.kind:13} {switch.name:31} {detail}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("switches", nargs="*", metavar="SWITCH", help="only these; default: all")
    parser.add_argument("--pack", choices=["core", "quick"], default="core")
    parser.add_argument("-j", "--jobs", type=int, default=4, help="agent processes at once")
    options = parser.parse_args()
    if unknown := set(options.switches) - SWITCHES.keys():
        parser.error(f"not in tests/planted/catalogue.py: {', '.join(sorted(unknown))}")
    chosen = options.switches or SWITCHES
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        caught = [
            is_caught(each, options.pack, folder, options.jobs) for each in FAULTS if each.name in chosen
        ]
        alarms = [
            count_alarms(each, options.pack, folder, options.jobs)
            for each in RESPELLINGS
            if each.name in chosen
        ]
    print(f"\nFaults caught: {sum(caught)} of {len(caught)}")
    print(f"Respellings with a false alarm: {sum(map(bool, alarms))} of {len(alarms)}")
    print(f"False alarms: {sum(alarms)} in {len(alarms)} runs of the pack")
    machine = f"{os.cpu_count()} cores, {platform.machine()} {platform.system()}"
    print(
        f"{len(built_in_scenarios([options.pack]))} scenarios; "
        f"{time.monotonic() - started:.0f} s on {machine}"
    )
    return 0 if all(caught) and not any(alarms) else 1


if __name__ == "__main__":
    sys.exit(main())
