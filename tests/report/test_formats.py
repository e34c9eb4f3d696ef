import json
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from parity.base.printable_text import visible
from parity.compare.verdict import judge_traces
from parity.config.policy import Gate
from parity.gate.decision import decide
from parity.report.files import FORMATS
from parity.report.markdown import code_span, escape, markdown_report
from parity.suite.history import finished_runs
from parity.suite.results import Result
from parity.trace.model import Trace
from tests.projects import Project
from tests.report.conftest import HOSTILE

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def read(project, name):
    return (project.root / name).read_bytes().decode("utf-8")


def test_the_markdown_report_says_it_all_once(reported):
    report = read(reported, "PARITY_REPORT.md")
    assert re.findall("^## (.*)", report, re.MULTILINE) == [
        *(
            "Causes",
            "Not judged",
            "Milestones",
            "Coverage",
            "Waivers",
            "Notes",
            "Not compared or not covered",
            "Scenarios",
        )
    ]
    for words in (
        "**Diverged.** 7 scenarios: 1 match, 1 waived, 1 skipped, 1 inconclusive, 3 diverged. 1 cause.",
        "**The gate is blocked** for everything.",
        "| Candidate | `new` | `v1.2` |",
        "| M1: Step 1 | ✅ green | 2 of 2 | 1 waived |",
        "| M2: Step 2 | ❌ diverged | 0 of 3 |",
        "| M3: Step 3 | ⚪ empty |",
        "| No milestone | ⚠️ not judged |",
        "### ",
        "in 3 scenarios: `echo/long`, `echo/pear`, `echo/plum`.",
        "  old  pear\n  new  Result: pear\n\nrerun: parity run echo/pear",
        "parity accept ",
        "request_params.n",
        "Tools never called: `spare`",
    ):
        assert report.count(words) == 1, words


def test_junit_counts_what_was_not_judged_as_an_error(reported):
    root = ElementTree.fromstring(read(reported, "reports/junit.xml"))
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["7", "3", "1", "1"]
    assert "Result: pear" in root.find(".//testcase[@name='echo/pear']/failure").text


def test_junit_gives_each_scenario_that_ran_its_time(reported):
    root = ElementTree.fromstring(read(reported, "reports/junit.xml"))
    times = {case.get("name"): float(case.get("time")) for case in root.iter("testcase")}
    assert min(time for name, time in times.items() if name != "skip") > 0
    assert float(root.get("time")) == pytest.approx(sum(times.values()), abs=0.01)


def test_the_markdown_of_many_causes_fits_a_pull_request_comment(reported):
    results = finished_runs(reported.root)[0].results()

    def result(number):
        words = "".join(chr(97 + int(digit)) for digit in str(number)) + "é"
        judgement = judge_traces(Trace(final_text="It is so."), Trace(final_text=f"It is {words * 40}."))
        return Result.judged(judgement, f"scenario-{number}")

    results = results.model_copy(update={"results": [*map(result, range(1000))]})
    report = markdown_report(results, decide(results, Gate(), None, None))
    assert 10_000 < len(report.encode()) < 65_536
    assert "1,000 causes." in report
    assert results.causes[0].id in report
    assert "more are in `reports/parity.html`" in report


def test_a_new_run_elsewhere_gives_the_same_bytes(reported, tmp_path):
    copy = Project(shutil.copytree(reported.root, tmp_path / "copy"))
    copy("run")
    assert copy("report", "--check").returncode == 0
    copy("report")

    def timeless(project, name):
        return re.sub(r' time="[\d.]+"', "", read(project, name))

    assert [name for name in FORMATS if timeless(copy, name) != timeless(reported, name)] == []


def test_a_partial_run_says_so_and_fails_the_check(reported, tmp_path):
    copy = Project(shutil.copytree(reported.root, tmp_path / "copy"))
    copy("run", "plain")
    done = copy("report", "--check")
    assert (done.returncode, "out of date" in done.stdout) == (1, True)
    assert read(copy, "PARITY_REPORT.md") == read(reported, "PARITY_REPORT.md")
    copy("report")
    report = read(copy, "PARITY_REPORT.md")
    assert report.startswith("# Parity report\n\n> **Partial run.** 6 scenarios")
    assert "| M1: Step 1 | ⏳ partly run | 1 of 2 |" in report


def test_a_report_needs_results(project):
    done = project.set_up()("report")
    assert (done.returncode, done.stderr) == (2, "There are no results yet. First: parity run\n")


def test_hostile_text_stays_text_in_markdown(hostile):
    page = MARKDOWN.render(read(hostile, "PARITY_REPORT.md"))
    tags = set(re.findall(r"<(\w+)", page))
    assert tags <= {
        "h1",
        "h2",
        "h3",
        "p",
        "strong",
        "code",
        "pre",
        "ul",
        "li",
        "details",
        "summary",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert (page.count("<h1>"), page.count("<strong>b</strong>")) == (1, 0)
    assert "&lt;script&gt;alert(1)" in page


@given(
    st.text(st.sampled_from("`|\\*_[]()<>&#!~:@$-+.=\"' \n\0aw1\ud83d"), min_size=1).filter(
        lambda words: words == words.strip(" ")
    )
)
def test_any_text_reads_back_from_a_markdown_table(words):
    for written in (escape(words), code_span(words)):
        tokens = MARKDOWN.parse(f"| h | h |\n|---|---|\n| {written} | end |")
        cells = [token.children for token in tokens if token.type == "inline"][2:]
        # A space of no width keeps "@name" from being a mention.
        texts = ["".join(part.content for part in cell).replace("\u200b", "") for cell in cells]
        assert texts == [visible(words), "end"]
        assert {part.type for part in cells[0]} <= {"text", "code_inline"}


def test_hostile_text_leaves_every_format_valid_and_the_terminal_alone(hostile):
    assert "]]>" in ElementTree.fromstring(read(hostile, "reports/junit.xml")).find(".//failure").text
    findings = json.loads(read(hostile, "reports/parity.json"))["results"][0]["findings"]
    assert HOSTILE in [finding["candidate"] for finding in findings]
    for content in [hostile.printed, *(read(hostile, name) for name in FORMATS)]:
        assert not re.search("[\0-\x08\x0b-\x1f]", content)


def test_no_report_or_trace_holds_a_path_of_the_machine(hostile):
    stored = [read(hostile, name) for name in FORMATS] + [
        path.read_text() for path in hostile.root.rglob("trace.json")
    ]
    assert "<WORKSPACE> <ROOT>/new.py" in read(hostile, "reports/parity.json")
    for path in (hostile.root, Path.home(), "/workspace"):
        assert not [content for content in stored if str(path) in content]
