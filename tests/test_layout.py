"""What the import contract cannot hold."""

import ast
import re

from parity.compare.judgement import ReasonCode
from tests.programs import REPO

PACKAGE = REPO / "parity"
SOURCES = {
    path: ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py") if "project" not in path.parts[-3:-1]
}


def test_only_the_judge_sets_a_verdict():
    setters = {
        path.parent.name
        for path in SOURCES
        if re.search(r'\bverdict=(?!judgement\.)|[{ ]"verdict": (?!result\.|_STATUS)', path.read_text())
    }
    assert setters == {"compare"}


def test_the_contributors_pages_name_every_package_and_only_files_that_exist():
    page = "".join((REPO / f"docs/{name}.md").read_text() for name in ("contributing", "architecture"))
    packages = [path.parent.name for path in PACKAGE.glob("*/__init__.py")]
    assert [name for name in packages if f"`{name}`" not in page] == []
    files = re.findall(r"`([\w/]+(?:\.py|/))`", page)
    assert files
    assert [name for name in files if not ((PACKAGE / name).exists() or (REPO / name).exists())] == []


def test_every_reason_code_is_documented():
    page = (REPO / "docs/reference/verdicts.md").read_text()
    assert [code for code in ReasonCode if f"`{code}`" not in page] == []
