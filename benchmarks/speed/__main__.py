"""usage: python -m benchmarks.speed [GROUP...]

Prints a Markdown table, and exits 1 if a row misses its target.
"""

import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

import parity
from benchmarks.speed import coverage, diffs, growth, imports, interfaces, pairs, search, suites, warm
from benchmarks.speed.measure import FIRST_COMMIT, FIRST_RELEASE, install_release

GROUPS = {
    "quick": pairs.quick_pack,
    "sdk": pairs.sdk_releases,
    "haystack": warm.haystack,
    "llama-index": warm.llama_index,
    "search-python": search.python_sdks,
    "search-node": search.node_sdks,
    "search-http": search.http_app,
    "search-cli": search.coding_cli,
    "search-scaling": search.scaling,
    "search-long": search.ten_minutes,
    "cli": pairs.gemini_and_qwen,
    "traced": coverage.examples,
    "traced-sdk": coverage.sdk_releases,
    "change": coverage.large_change,
    "bisect": suites.bisecting,
    "diff": diffs.whole_process,
    "worst": diffs.worst_inputs,
    "refusal": suites.refusing,
    "import": imports.importing,
    "suite": suites.overhead,
    "judge": suites.judging,
    "interfaces": interfaces.small_and_large,
    "help": suites.start,
    "growth": growth.tenfold,
}

install_release(FIRST_RELEASE, FIRST_COMMIT)
# As after an install. An editable one under PYTHONDONTWRITEBYTECODE would compile at every start.
compileall.compile_dir(Path(parity.__file__).parent, quiet=2, maxlevels=3)
print(
    f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n"
)
print("| Work | `parity` | Beside | Result | Target |\n|---|---|---|---|---|")
missed = False
for group in sys.argv[1:] or GROUPS:
    with tempfile.TemporaryDirectory() as folder:
        for row in GROUPS[group](Path(folder)):
            print(row, flush=True)
            missed |= not row.met
sys.exit(missed)
