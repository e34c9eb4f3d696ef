"""The Markdown report, PARITY_REPORT.md."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import click
from tabulate import tabulate

from parity.base.printable_text import counted, visible
from parity.compare.causes import Cause
from parity.compare.judgement import PASSING
from parity.compare.waivers import WaiverUse
from parity.gate.decision import Decision
from parity.report import coverage, summary
from parity.report.causes import other_edit_lines
from parity.report.excerpt import excerpt, finding_lines
from parity.report.failures import failed_runs, stderr_lines
from parity.suite.results import AgentInfo, Results

_ICONS = {
    "green": "✅",
    "diverged": "❌",
    "not judged": "⚠️",
    "partly run": "⏳",
    "not run": "⏳",
    "empty": "⚪",
}
_MAX_NAMED = 12
_MAX_OTHERS = 6
# GitHub takes a comment of 65,536 characters.
_MAX_BYTES = 60_000
_FULL_REPORT = "`reports/parity.html`"


def escape(words: str) -> str:
    """Escape text from users or agents, so that it cannot become markup, a link or a mention."""
    markup = r"[\\`*\[\]|~#$@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
    escaped = re.sub(markup, r"\\\g<0>", visible(words))
    escaped = escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # GitHub finds mentions and issues in the rendered text, so only a zero-width space stops it.
    return re.sub(r"(?i)@(?=\w)|(#|\bGH-)(?=\d)", r"\g<0>&#8203;", escaped)


def code_span(words: str) -> str:
    """Return a code span, or escaped prose where a table or a careless renderer could break out of one."""
    words = visible(words)
    return escape(words) if re.search(r"[`|<]|^\s|\s$|^$", words) else f"`{words}`"


def markdown_report(results: Results, decision: Decision) -> str:
    """Return the report, with fewer and fewer entries listed until it fits into a GitHub comment."""
    causes = results.causes
    for max_causes in (1000, 100, 40, 15, 5, 1):
        report = _Report(results, decision, causes, max_causes).render()
        if len(report.encode()) <= _MAX_BYTES:
            return report
    # A character takes at most four bytes.
    cut = report.rfind("\n\n", 0, _MAX_BYTES // 4)
    return f"{report[:cut]}\n\nThe rest is in {_FULL_REPORT}.\n"


def _fenced(lines: list[str], language: str = "text") -> str:
    """Return a code block whose fence is longer than any run of backticks in it."""
    longest = max(map(len, re.findall("`+", "\n".join(lines))), default=0)
    fence = "`" * max(3, longest + 1)
    return "\n".join([fence + language, *lines, fence])


def _name_list(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(map(code_span, names[:_MAX_NAMED])) + more


@dataclass(frozen=True)
class _Report:
    """The report at one length. Each section is a method that yields its blocks of Markdown."""

    results: Results
    decision: Decision
    causes: list[Cause]
    # How many causes are shown in full.
    max_causes: int

    @property
    def max_rows(self) -> int:
        return 5 * self.max_causes

    def render(self) -> str:
        sections = (
            self._opening(),
            self._causes(),
            self._not_judged(),
            self._milestones(),
            self._coverage(),
            self._live(),
            self._waivers(),
            self._warnings(),
            self._notes(),
            self._gaps(),
            self._scenarios(),
        )
        return "\n\n".join(block for section in sections for block in section) + "\n"

    def _table(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        shown = rows[: self.max_rows]
        # Without padding, which depends on wcwidth and would let one long cell rewrite every row.
        drawn = tabulate(shown, headers, tablefmt="github", disable_numparse=True, stralign=None)
        header, _, *body = drawn.split("\n")
        lines = [header, "|" + "---|" * len(headers), *body]
        if len(rows) > len(shown):
            lines += ["", f"{len(rows) - len(shown):,} more are in {_FULL_REPORT}."]
        return "\n".join(lines)

    def _opening(self) -> Iterator[str]:
        results = self.results
        decision = self.decision
        yield "# Parity report"
        if results.not_run:
            left_out = counted(len(results.not_run), "scenario")
            yield f"> **Partial run.** {left_out} of the project did not run."
        icon = {0: "✅", 1: "❌"}.get(results.exit_status or decision.status, "⚠️")
        count = f" {counted(len(self.causes), 'cause')}." if self.causes else ""
        headline = f"{icon} **{summary.headline(results, decision)}.**"
        covered = coverage.coverage_sentence(results.coverage)
        yield f"{headline} {summary.tally(results.counts)}.{count} {covered}".rstrip()

        state = "blocked" if decision.status else "open"
        yield f"**The gate is {state}** for {escape(decision.scope)}."
        reasons = [blocker.reason for blocker in decision.blockers] or [decision.held]
        reasons += [f"Warning: {warning}" for warning in decision.warnings]
        yield "\n".join(f"- {escape(reason)}" for reason in reasons[: self.max_rows])

        reference = "Reference (from baselines)" if results.from_baseline else "Reference"
        rows = [_agent_row(reference, results.reference), _agent_row("Candidate", results.candidate)]
        yield self._table(["Role", "Agent", "Version"], rows)

    def _causes(self) -> Iterator[str]:
        if not self.causes:
            return
        yield "## Causes"
        yield "The most harmful come first, each with its smallest example."
        for number, cause in enumerate(self.causes[: self.max_causes], 1):
            impact = escape(summary.describe_impact(cause))
            yield f"### {number}. {escape(cause.title)}"
            yield f"{code_span(cause.id)}: {impact}: {_name_list(cause.scenarios)}."
            yield _fenced(self._example_lines(cause))
        rows = [
            [code_span(cause.id), escape(cause.title), escape(summary.describe_impact(cause))]
            for cause in self.causes[self.max_causes :]
        ]
        if rows:
            yield self._table(["Other causes", "Edit", "Harm"], rows)
        acceptable = [cause for cause in self.causes if cause.can_be_accepted]
        if acceptable:
            yield "Fix each cause, or accept it by its id if it is meant:"
            yield _fenced([summary.accept_command(acceptable[0])], "sh")

    def _example_lines(self, cause: Cause) -> list[str]:
        scenario, finding, edit = cause.example
        result = self.results.by_name[scenario]
        names = self.results.names
        lines = finding_lines(finding, *names, edit)
        lines += other_edit_lines(cause.others, _MAX_OTHERS)
        lines += coverage.suspect_lines(cause, self.results)
        if cause.shows_ending:
            for agent, run in failed_runs(result, names):
                lines += map(click.unstyle, stderr_lines(agent, run))
        lines = [line.removeprefix("  ") for line in lines]
        return [*lines, "", f"rerun: {visible(self.results.rerun(result))}"]

    def _not_judged(self) -> Iterator[str]:
        rows = []
        for (verdict, reason), results in summary.unjudged(self.results).items():
            scenarios = _name_list([result.scenario for result in results])
            rows.append([verdict, scenarios, escape(reason), escape(summary.next_step(results[0]))])
        if rows:
            yield "## Not judged"
            yield self._table(["Verdict", "Scenarios", "Why", "Next step"], rows)

    def _milestones(self) -> Iterator[str]:
        if not self.results.milestones:
            return
        rows = []
        for milestone in summary.milestones(self.results):
            state = f"{_ICONS[milestone.state]} {milestone.state}"
            passed = f"{milestone.passed} of {milestone.total}"
            others = [
                f"{count} {verdict}" for verdict, count in milestone.counts.items() if verdict != "match"
            ]
            rows.append([escape(milestone.heading), state, passed, ", ".join(others)])
        yield "## Milestones"
        yield self._table(["Milestone", "State", "Passed", "Other than match"], rows)

    def _coverage(self) -> Iterator[str]:
        covered = self.results.coverage
        if covered is None:
            return
        blocks = list(map(escape, coverage.remarks(covered)))
        rows = [
            [
                code_span(block.place),
                escape(coverage.agent_of(block.side, self.results)),
                code_span(block.guard or ""),
            ]
            for block in coverage.blocks_to_show(covered)
        ]
        if rows:
            blocks.append(self._table(["Changed lines that did not run", "Agent", "Guard"], rows))
        reference = covered.reference_lines
        if reference and covered.is_port:
            tables = {
                "Milestone": list(reference.milestones.items()),
                "File": coverage.least_covered(reference.files),
            }
            for heading, shares in tables.items():
                rows = [[code_span(name), str(share), share.percent] for name, share in shares]
                if rows:
                    blocks.append(self._table([heading, "Lines of the reference that ran", "Share"], rows))
        if blocks:
            yield "## Coverage"
            yield from blocks

    def _live(self) -> Iterator[str]:
        live = [result for result in self.results.results if result.live]
        if live:
            yield "## Live runs"
        for result in live[: self.max_causes]:
            table = summary.ratio_rows(result, self.results.names)
            headers, *rows = [list(map(escape, row)) for row in table]
            yield f"{code_span(result.scenario)}: {result.verdict}"
            yield self._table(headers, rows)

    def _waivers(self) -> Iterator[str]:
        rows = [_waiver_row(waiver) for waiver in self.results.waivers]
        if rows:
            yield "## Waivers"
            yield self._table(["Scenario", "Path", "Reason", "Owner", "Expires", "State"], rows)

    def _warnings(self) -> Iterator[str]:
        rows = []
        for warning, scenarios in summary.warnings(self.results):
            agent = escape(summary.warned_agent(warning, self.results))
            rows.append([code_span(warning.check), agent, escape(warning.message), _name_list(scenarios)])
        if rows:
            yield "## Warnings"
            yield self._table(["Check", "Agent", "First seen", "Scenarios"], rows)
            yield 'Fix the agent, or if a fault does no harm, set its check to `"off"` under `[checks]`.'

    def _notes(self) -> Iterator[str]:
        rows = []
        for note in summary.notes(self.results):
            path = code_span(note.finding.path)
            if len(note.paths) > 1:
                path += f" and {len(note.paths) - 1:,} more like it"
            values = excerpt(note.finding)
            rows.append([path, code_span(values.reference), code_span(values.candidate)])
        if rows:
            yield "## Notes"
            yield f"<details><summary>{counted(len(rows), 'note')}. These fail nothing.</summary>"
            yield self._table(["Path", *map(escape, self.results.names)], rows)
            yield "</details>"

    def _gaps(self) -> Iterator[str]:
        gaps = summary.gaps(self.results)
        lines = [f"- {title}: {_name_list(names)} {escape(reason)}".rstrip() for title, names, reason in gaps]
        if lines:
            yield "## Not compared or not covered"
            yield "\n".join(lines)

    def _scenarios(self) -> Iterator[str]:
        results = self.results.results
        if len(results) > self.max_rows:
            # The table is cut short, so what did not pass goes first.
            results = sorted(results, key=lambda result: result.verdict in PASSING)
        rows = [
            [code_span(result.scenario), escape(result.milestone or ""), summary.label(result)]
            for result in results
        ]
        if rows:
            yield "## Scenarios"
            yield f"<details><summary>All {counted(len(rows), 'verdict')}</summary>"
            yield self._table(["Scenario", "Milestone", "Verdict"], rows)
            yield "</details>"


def _agent_row(role: str, agent: AgentInfo) -> list[str]:
    version = code_span(agent.version) if agent.version else "not given"
    return [role, code_span(agent.name), version]


def _waiver_row(waiver: WaiverUse) -> list[str]:
    place = waiver.subject if waiver.is_exact else waiver.path
    state = summary.waiver_state(waiver) if waiver.state == "used" else f"**{waiver.state}**"
    return [
        code_span(waiver.scenario),
        code_span(place),
        escape(waiver.reason),
        escape(waiver.owner or ""),
        waiver.expires or "",
        state,
    ]
