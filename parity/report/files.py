"""The report files, and where each goes."""

import os
from collections.abc import Callable
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from parity.base.storage import MB, read_text, write_together
from parity.base.visible import visible
from parity.gate.decision import Decision
from parity.report.html import html_report
from parity.report.junit import junit_report
from parity.report.markdown import markdown_report
from parity.run.folders import locked
from parity.suite.results import Results
from parity.suite.shards import Stored
from parity.suite.store import clear_project_drafts

MARKDOWN = "PARITY_REPORT.md"
FORMATS: dict[str, Callable[[Stored, Decision], str]] = {
    MARKDOWN: lambda run, decision: markdown_report(run.results, decision),
    "reports/parity.html": lambda run, decision: html_report(run.results, decision, run.trace, run.picture),
    "reports/parity.json": lambda run, decision: run.results.to_json(),
    "reports/junit.xml": lambda run, decision: junit_report(run.results, run.seconds),
}
_MAX_DIFF_LINES = 40


def write_reports(run: Stored, decision: Decision, root: Path) -> list[Path]:
    texts = {root / name: render(run, decision) for name, render in FORMATS.items()}
    # Two at once would each write a part.
    with locked(root, wait=True):
        clear_project_drafts(root)
        write_together(texts)
    return list(texts)


def outdated_lines(results: Results, decision: Decision, root: Path) -> list[str]:
    """How the Markdown report on disk differs from a new one. Empty if it does not."""
    if not (root / MARKDOWN).exists():
        return [f"There is no {MARKDOWN}."]
    old, new = read_text(root / MARKDOWN, max_bytes=256 * MB), markdown_report(results, decision)
    lines = unified_diff(old.split("\n"), new.split("\n"), MARKDOWN, "the last results", n=1, lineterm="")
    return [visible(line) for line in islice(lines, _MAX_DIFF_LINES)]


def append_step_summary(results: Results, decision: Decision) -> None:
    if path := os.environ.get("GITHUB_STEP_SUMMARY"):
        with Path(path).open("ab") as file:
            file.write(markdown_report(results, decision).encode())
