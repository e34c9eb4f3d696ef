"""reports/junit.xml: a suite for each milestone, a case for each scenario."""

from collections import Counter
from collections.abc import Callable
from xml.etree import ElementTree

from parity.base.printable_text import visible
from parity.report import summary
from parity.report.coverage import coverage_sentence
from parity.report.excerpt import finding_lines
from parity.report.summary import ratio_lines
from parity.suite.results import Result, Results

# What could not be judged is an error, so that no CI shows it as passed.
_ELEMENTS = {"diverged": "failure", "flaky": "error", "inconclusive": "error", "skipped": "skipped"}
_MAX_FINDINGS = 50


def junit_report(results: Results, seconds: Callable[[str], float]) -> str:
    """Return the report. `seconds` gives how long the scenario of a name took."""
    times = {result.scenario: seconds(result.scenario) for result in results.results}
    root = ElementTree.Element("testsuites", _totals("parity", results.results, times))
    covered = coverage_sentence(results.coverage)
    for milestone in summary.milestones(results):
        name = visible(milestone.heading) if results.milestones else "parity"
        suite = ElementTree.SubElement(root, "testsuite", _totals(name, milestone.results, times))
        if covered:
            ElementTree.SubElement(
                ElementTree.SubElement(suite, "properties"), "property", name="coverage", value=covered
            )
        for result in milestone.results:
            case = ElementTree.SubElement(suite, "testcase", name=visible(result.scenario), classname=name)
            case.set("time", f"{times[result.scenario]:.3f}")
            if result.verdict in _ELEMENTS:
                _add_outcome(case, result, results)
    is_green = root.get("failures") == root.get("errors") == "0"
    if is_green and results.gaps:
        _add_gaps(root, results.gaps)
    ElementTree.indent(root)
    return '<?xml version="1.0" encoding="utf-8"?>\n' + ElementTree.tostring(root, encoding="unicode") + "\n"


def _add_gaps(root: ElementTree.Element, gaps: list[str]) -> None:
    """Add a case for what is left untested, so that no CI shows the suite as passed."""
    totals = {"tests": "1", "time": "0.000", "failures": "0", "errors": "1", "skipped": "0"}
    suite = ElementTree.SubElement(root, "testsuite", {"name": "gaps"} | totals)
    case = ElementTree.SubElement(
        suite, "testcase", name="nothing is untested", classname="gaps", time="0.000"
    )
    ElementTree.SubElement(case, "error", message=visible(". ".join(gaps)), type="inconclusive")
    for key in ("tests", "errors"):
        root.set(key, str(int(root.attrib[key]) + 1))


def _totals(name: str, results: list[Result], times: dict[str, float]) -> dict[str, str]:
    """Return the attributes of a suite."""
    counts = Counter(_ELEMENTS.get(result.verdict) for result in results)
    seconds = sum(times[result.scenario] for result in results)
    return {
        "name": name,
        "tests": str(len(results)),
        "time": f"{seconds:.3f}",
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
    }


def _add_outcome(case: ElementTree.Element, result: Result, results: Results) -> None:
    """Add the element that says why a case did not pass."""
    blocking = [finding for finding in result.findings if finding.blocks][:_MAX_FINDINGS]
    paths = ", ".join(finding.path for finding in blocking[:3])
    message = visible(result.reason or f"differs at {paths}")
    element = ElementTree.SubElement(case, _ELEMENTS[result.verdict], message=message)
    if result.verdict == "skipped":
        return
    element.set("type", result.verdict)
    lines = []
    for finding in blocking:
        lines += finding_lines(finding, *results.names)
    lines += ratio_lines(result, results.names)
    lines.append(f"rerun: {visible(results.rerun(result))}")
    element.text = "\n".join(lines)
