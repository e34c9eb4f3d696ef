"""The report files, and where each goes."""

import os
import re
from collections.abc import Callable
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.locks import locked
from parity.base.safe_text import tell, visible
from parity.base.storage import MB, read_text, shown, write_together
from parity.gate.decision import Decision
from parity.report.html import html_report
from parity.report.junit import junit_report
from parity.report.markdown import markdown_report
from parity.suite.history import clear_project_drafts
from parity.suite.results import Results
from parity.suite.shards import Stored

MARKDOWN = "PARITY_REPORT.md"
_JUNIT, _OTHER_JUNIT = "reports/junit.xml", "reports/parity-junit.xml"
# What each release has written near the start of each format. Git may have put a conflict's mark ahead of it.
_OUR_STARTS = {
    ".md": r"(?m)^# Parity report\n",
    ".html": r"default-src 'none';",
    ".json": r'\A\{\s*"schema": ?\d',
    ".xml": r'<testsuites name="parity"',
}
FORMATS: dict[str, Callable[[Stored, Decision], str]] = {
    MARKDOWN: lambda run, decision: markdown_report(run.results, decision),
    "reports/parity.html": lambda run, decision: html_report(run.results, decision, run.trace, run.picture),
    "reports/parity.json": lambda run, decision: run.results.to_json(),
    _JUNIT: lambda run, decision: junit_report(run.results, run.seconds),
}
_MAX_DIFF_LINES = 40


def write_reports(run: Stored, decision: Decision, root: Path) -> list[Path]:
    # Two at once would each write a part.
    with locked(root, wait=True):
        texts = {_free_place(root, name): render(run, decision) for name, render in FORMATS.items()}
        clear_project_drafts(root)
        write_together(texts)
    return list(texts)


def _free_place(root: Path, name: str) -> Path:
    """A file that some other tool or a person wrote is never overwritten."""
    paths = [root / each for each in ([name, _OTHER_JUNIT] if name == _JUNIT else [name])]
    for path in paths:
        if not path.is_file() or _is_ours(path):
            if path != paths[0]:
                tell(f"{shown(paths[0])} is another tool's, so the JUnit report goes to {shown(path)}.")
            return path
    raise ParityError(
        f"{shown(paths[-1])} was not written by parity, so no report is written. Rename or remove it."
    )


def _is_ours(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        start = file.read(2000)
    return not start.strip() or bool(re.search(_OUR_STARTS[path.suffix], start))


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
