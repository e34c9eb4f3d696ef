"""PARITY_REPORT.md."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import click
from tabulate import tabulate

from parity.base.safe_text import counted, visible
from parity.compare.causes import Cause
from parity.compare.judgement import PASSING
from parity.gate.decision import Decision
from parity.report import summary
from parity.report.causes import other_lines
from parity.report.excerpt import excerpt, finding_lines
from parity.report.failures import stderr_lines, troubled_runs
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
_REST = "`reports/parity.html`"


def text(words: str) -> str:
    """Prose from users or agents, which must not become markup, a link or a mention."""
    markup = r"[\\`*\[\]|~#$@!]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\."
    escaped = re.sub(markup, r"\\\g<0>", visible(words))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def code(words: str) -> str:
    """A code span, or escaped prose where a table or a careless renderer could break out of one."""
    words = visible(words)
    return text(words) if re.search(r"[`|<]|^\s|\s$|^$", words) else f"`{words}`"


def markdown_report(results: Results, decision: Decision) -> str:
    """Less and less is listed until it fits."""
    causes = results.causes
    for most in (1000, 100, 40, 15, 5, 1):
        report = _Report(results, decision, causes, most).render()
        if len(report.encode()) <= _MAX_BYTES:
            return report
    return report[: report.rfind("\n\n", 0, _MAX_BYTES // 4)] + f"\n\nThe rest is in {_REST}.\n"


def _fenced(lines: list[str], language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for line in lines for run in re.findall("`+", line))])
    return "\n".join([fence + language, *lines, fence])


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MAX_NAMED:,} more" if len(names) > _MAX_NAMED else ""
    return ", ".join(map(code, names[:_MAX_NAMED])) + more


@dataclass(frozen=True)
class _Report:
    results: Results
    decision: Decision
    causes: list[Cause]
    # Causes in full, and a fifth of the rows of a table.
    most: int

    def render(self) -> str:
        sections = (
            self._opening(),
            self._causes(),
            self._not_judged(),
            self._milestones(),
            self._live(),
            self._waivers(),
            self._warnings(),
            self._notes(),
            self._gaps(),
            self._scenarios(),
        )
        return "\n\n".join(block for section in sections for block in section) + "\n"

    def _table(self, headers: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
        shown = rows[: 5 * self.most]
        # Without padding, which depends on wcwidth and would let one long cell rewrite every row.
        drawn = tabulate(shown, headers, tablefmt="github", disable_numparse=True, stralign=None).split("\n")
        more = ["", f"{len(rows) - len(shown):,} more are in {_REST}."] if rows[len(shown) :] else []
        return "\n".join([drawn[0], "|" + "---|" * len(headers), *drawn[2:], *more])

    def _opening(self) -> Iterator[str]:
        results, decision = self.results, self.decision
        yield "# Parity report"
        if results.not_run:
            left_out = counted(len(results.not_run), "scenario")
            yield f"> **Partial run.** {left_out} of the project did not run."
        icon = {0: "✅", 1: "❌"}.get(results.exit_status or decision.status, "⚠️")
        count = f" {counted(len(self.causes), 'cause')}." if self.causes else ""
        yield f"{icon} **{summary.headline(results, decision)}.** {summary.tally(results.counts)}.{count}"
        yield f"**The gate is {'blocked' if decision.status else 'open'}** for {text(decision.scope)}."
        reasons = [blocker.reason for blocker in decision.blockers] or [decision.held]
        yield "\n".join(f"- {text(line)}" for line in reasons[: 5 * self.most])

        def row(role: str, agent: AgentInfo) -> list[str]:
            return [role, code(agent.name), code(agent.version) if agent.version else "not given"]

        reference = "Reference (from baselines)" if results.from_baseline else "Reference"
        rows = [row(reference, results.reference), row("Candidate", results.candidate)]
        yield self._table(["Role", "Agent", "Version"], rows)

    def _causes(self) -> Iterator[str]:
        if self.causes:
            yield from ["## Causes", "The most harmful come first, each with its smallest example."]
        for number, cause in enumerate(self.causes[: self.most], 1):
            yield f"### {number}. {text(cause.title)}"
            yield f"{code(cause.id)}: {text(summary.about(cause))}: {_names(cause.scenarios)}."
            yield _fenced([*self._example(cause)])
        if rest := self.causes[self.most :]:
            rows = [[code(c.id), text(c.title), text(summary.about(c))] for c in rest]
            yield self._table(["Other causes", "Edit", "Harm"], rows)
        if meant := next((cause for cause in self.causes if cause.can_be_accepted), None):
            yield "Mend each cause, or accept it by its id if it is meant:"
            yield _fenced([summary.accept_command(meant)], "sh")

    def _example(self, cause: Cause) -> Iterator[str]:
        name, finding, edit = cause.example
        result, names = self.results.by_name[name], self.results.names
        lines = [*finding_lines(finding, *names, edit), *other_lines(cause.others, _MAX_OTHERS)]
        for agent, run in troubled_runs(result, names) if cause.shows_ending else ():
            lines += map(click.unstyle, stderr_lines(agent, run))
        yield from (line.removeprefix("  ") for line in lines)
        yield from ["", f"rerun: {visible(self.results.rerun(result))}"]

    def _not_judged(self) -> Iterator[str]:
        rows = [
            [verdict, _names([each.scenario for each in own]), text(why), text(summary.next_step(own[0]))]
            for (verdict, why), own in summary.unjudged(self.results).items()
        ]
        if rows:
            yield from ["## Not judged", self._table(["Verdict", "Scenarios", "Why", "Next step"], rows)]

    def _milestones(self) -> Iterator[str]:
        rows = [
            [
                text(": ".join(filter(None, [each.id, each.title]))),
                f"{_ICONS[each.state]} {each.state}",
                f"{each.passed} of {each.total}",
                ", ".join(f"{n} {verdict}" for verdict, n in each.counts.items() if verdict != "match"),
            ]
            for each in summary.milestones(self.results)
        ]
        if self.results.milestones:
            yield from [
                "## Milestones",
                self._table(["Milestone", "State", "Passed", "Other than match"], rows),
            ]

    def _live(self) -> Iterator[str]:
        if live := [result for result in self.results.results if result.live]:
            yield "## Live runs"
        for result in live[: self.most]:
            headers, *rows = ([*map(text, row)] for row in summary.ratio_rows(result, self.results.names))
            yield from [f"{code(result.scenario)}: {result.verdict}", self._table(headers, rows)]

    def _waivers(self) -> Iterator[str]:
        rows = [
            [
                code(waiver.scenario),
                code(waiver.subject if waiver.is_exact else waiver.path),
                text(waiver.reason),
                text(waiver.owner or ""),
                waiver.expires or "",
                summary.waiver_state(waiver) if waiver.state == "used" else f"**{waiver.state}**",
            ]
            for waiver in self.results.waivers
        ]
        if rows:
            headers = ["Scenario", "Path", "Reason", "Owner", "Expires", "State"]
            yield from ["## Waivers", self._table(headers, rows)]

    def _warnings(self) -> Iterator[str]:
        rows = [
            [code(each.check), text(summary.who(each, self.results)), text(each.message), _names(names)]
            for each, names in summary.warnings(self.results)
        ]
        if rows:
            yield from ["## Warnings", self._table(["Check", "Agent", "First seen", "Scenarios"], rows)]
            yield 'Mend the agent, or if a fault does no harm, set its check to `"off"` under `[checks]`.'

    def _notes(self) -> Iterator[str]:
        rows = []
        for note in summary.notes(self.results):
            shown = excerpt(note.finding)
            more = f" and {len(note.paths) - 1:,} more like it" if len(note.paths) > 1 else ""
            rows.append([code(note.finding.path) + more, code(shown.reference), code(shown.candidate)])
        if rows:
            table = self._table(["Path", *map(text, self.results.names)], rows)
            yield from [
                "## Notes",
                f"<details><summary>{counted(len(rows), 'note')}. These fail nothing.</summary>",
            ]
            yield from [table, "</details>"]

    def _gaps(self) -> Iterator[str]:
        gaps = summary.gaps(self.results)
        if lines := [f"- {title}: {_names(names)} {text(why)}".rstrip() for title, names, why in gaps]:
            yield from ["## Not compared or not covered", "\n".join(lines)]

    def _scenarios(self) -> Iterator[str]:
        results = self.results.results
        if len(results) > 5 * self.most:
            results = sorted(results, key=lambda result: result.verdict in PASSING)
        if rows := [[code(r.scenario), text(r.milestone or ""), summary.label(r)] for r in results]:
            yield "## Scenarios"
            yield f"<details><summary>All {counted(len(rows), 'verdict')}</summary>"
            yield from [self._table(["Scenario", "Milestone", "Verdict"], rows), "</details>"]
