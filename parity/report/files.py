"""The report files, and where each goes."""

import os
import re
from collections.abc import Callable
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.locks import locked
from parity.base.printable_text import print_notice, visible
from parity.base.storage import MB, display_path, read_text, write_together
from parity.gate.decision import Decision
from parity.report.html import html_report
from parity.report.junit import junit_report
from parity.report.markdown import markdown_report
from parity.store.excluded_files import (
    HTML_REPORT,
    JSON_REPORT,
    JUNIT_REPORT,
    MARKDOWN_REPORT,
    OTHER_JUNIT_REPORT,
)
from parity.store.state_folder import clear_project_drafts
from parity.suite.results import Results
from parity.suite.stored_results import StoredResults

# What each release has written near the start of each format. Git may have put a conflict's mark ahead of it.
_OUR_STARTS = {
    ".md": r"(?m)^# Parity report\n",
    ".html": r"default-src 'none';",
    ".json": r'\A\{\s*"schema": ?\d',
    ".xml": r'<testsuites name="parity"',
}
FORMATS: dict[str, Callable[[StoredResults, Decision], str]] = {
    MARKDOWN_REPORT: lambda run, decision: markdown_report(run.results, decision),
    HTML_REPORT: html_report,
    JSON_REPORT: lambda run, decision: run.results.to_json(),
    JUNIT_REPORT: lambda run, decision: junit_report(run.results, run.seconds),
}
_MAX_DIFF_LINES = 40


def write_reports(run: StoredResults, decision: Decision, root: Path) -> list[Path]:
    # Without the lock, two commands at once would each write some of the reports.
    with locked(root, wait=True):
        texts = {_destination(root, name): render(run, decision) for name, render in FORMATS.items()}
        clear_project_drafts(root)
        write_together(texts)
    return list(texts)


def _destination(root: Path, name: str) -> Path:
    """Return where the report goes. A file that some other tool or a person wrote is never overwritten."""
    path = root / name
    if _may_overwrite(path):
        return path
    if name == JUNIT_REPORT:
        other = _destination(root, OTHER_JUNIT_REPORT)
        print_notice(
            f"{display_path(path)} is another tool's, so the JUnit report goes to {display_path(other)}."
        )
        return other
    raise ParityError(
        f"{display_path(path)} was not written by parity, so no report is written. Rename or remove it."
    )


def _may_overwrite(path: Path) -> bool:
    if not path.is_file():
        return True
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(2000)
    return not start.strip() or bool(re.search(_OUR_STARTS[path.suffix], start))


def outdated_lines(results: Results, decision: Decision, root: Path) -> list[str]:
    """Return how the Markdown report on disk differs from a new one, or nothing if it does not."""
    path = root / MARKDOWN_REPORT
    if not path.exists():
        return [f"There is no {MARKDOWN_REPORT}."]
    old = read_text(path, max_bytes=256 * MB).split("\n")
    new = markdown_report(results, decision).split("\n")
    lines = unified_diff(old, new, MARKDOWN_REPORT, "the last results", n=1, lineterm="")
    return [visible(line) for line in islice(lines, _MAX_DIFF_LINES)]


def append_step_summary(results: Results, decision: Decision) -> None:
    """Add the Markdown report to the summary of a step of GitHub Actions, when run in one."""
    path = os.environ.get("GITHUB_STEP_SUMMARY")
    if path:
        with Path(path).open("ab") as file:
            file.write(markdown_report(results, decision).encode())
