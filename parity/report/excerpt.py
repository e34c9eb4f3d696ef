"""The part of a finding's two values that a person needs to see."""

import unicodedata
from dataclasses import dataclass

from rapidfuzz.distance import Prefix

from parity.base import Json, jsontext
from parity.base.printable_text import visible
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Edit, Finding
from parity.report.screen_diff import screen_diff_lines

_WIDTH = 100
# How many characters are shown before a difference that is far into its line.
_LEAD = 30
_MAX_LISTED = 20
_NO_SUCH_LINE = "(no such line)"
# These stand where there is no text, and a tool may answer with the very same words.
_LABELS = ("(empty)", "(nothing)", "(untouched)", _NO_SUCH_LINE)


@dataclass(frozen=True)
class Excerpt:
    """One printable line for each side, and where in the values it is."""

    reference: str
    candidate: str
    where: str = ""


def excerpt(finding: Finding, edit: Edit | None = None) -> Excerpt:
    """Return an excerpt of a finding's values around `edit`, or else around their first difference."""
    if edit and edit.at and len(finding.edits) > 1:
        return _excerpt_at(str(finding.reference), str(finding.candidate), edit.at)
    facet = FACETS[finding.facet]
    ours, theirs = facet.display_values(finding)
    if finding.kind == "missing":
        return Excerpt(_value_line(ours), facet.absent_label(finding))
    if finding.kind == "extra":
        return Excerpt(facet.absent_label(finding), _value_line(theirs))
    if isinstance(ours, str) and isinstance(theirs, str):
        return _excerpt_at_first_difference(ours, theirs)
    return _excerpt_at_first_difference(_spaced_json(ours), _spaced_json(theirs))


def remark(finding: Finding, values: Excerpt) -> str:
    """Return what to say after a finding's path: its summary, and where in the values the excerpt is."""
    parts = [part for part in (finding.summary, values.where) if part]
    return visible(", ".join(parts))


def finding_lines(finding: Finding, reference: str, candidate: str, edit: Edit | None = None) -> list[str]:
    """Return the lines that show a finding: the path, then each agent's name and value, then any screens."""
    values = excerpt(finding, edit)
    heading = f"  {visible(finding.path)}"
    words = remark(finding, values)
    if words:
        heading += f"  ({words})"
    width = max(len(reference), len(candidate))
    lines = [
        heading,
        f"    {reference:{width}}  {values.reference}",
        f"    {candidate:{width}}  {values.candidate}",
    ]
    if finding.input:
        lines.insert(1, f"    for: {visible(finding.input)}")
    lines += [f"  {line}" for line in screen_diff_lines(finding, (reference, candidate))]
    return lines


def finding_list_lines(findings: list[Finding], reference: str, candidate: str) -> list[str]:
    """Return the first findings in full, and how many more there are."""
    lines = []
    for finding in findings[:_MAX_LISTED]:
        lines += finding_lines(finding, reference, candidate)
    if len(findings) > _MAX_LISTED:
        lines.append(f"  ... and {len(findings) - _MAX_LISTED:,} more")
    return lines


def _value_line(value: Json) -> str:
    text = value if isinstance(value, str) else jsontext.dumps(value)
    return _printable_line(text, 0)


def _spaced_json(value: Json) -> str:
    return jsontext.dumps(value).replace('","', '", "')


def _excerpt_at_first_difference(ours: str, theirs: str) -> Excerpt:
    offset = Prefix.similarity(ours, theirs)
    line_start = ours.rfind("\n", 0, offset) + 1
    number = ours.count("\n", 0, line_start) + 1
    where = f"line {number}" if number > 1 else ""
    ours = ours[line_start:]
    theirs = theirs[line_start:]

    if "\n" in ours and ours.count("\n") == theirs.count("\n"):
        # The lines pair up, so the first is shown and the others that differ are counted.
        our_line, *our_rest = ours.split("\n")
        their_line, *their_rest = theirs.split("\n")
        more = sum(old != new for old, new in zip(our_rest, their_rest, strict=True))
        if more:
            where = f"line {number} and {more:,} more"
        ours = our_line + "\n"
        theirs = their_line + "\n"

    skip = _characters_to_skip(offset - line_start)
    # Text that would be drawn alike, such as é in one code point and in two, is shown by its code points.
    end = skip + 2 * _WIDTH
    look_alike = unicodedata.normalize("NFKC", ours[:end]) == unicodedata.normalize("NFKC", theirs[:end])

    def show(text: str) -> str:
        if line_start and not text:
            return _NO_SUCH_LINE
        return _printable_line(text, skip, ascii_only=look_alike)

    return Excerpt(show(ours), show(theirs), where)


def _excerpt_at(ours: str, theirs: str, offsets: list[int]) -> Excerpt:
    our_offset, their_offset = offsets
    number = ours.count("\n", 0, our_offset) + 1
    where = f"line {number}" if number > 1 else ""
    return Excerpt(_line_at(ours, our_offset), _line_at(theirs, their_offset), where)


def _line_at(text: str, offset: int) -> str:
    start = text.rfind("\n", 0, offset) + 1
    line_break = text.find("\n", offset)
    line = text[start:] if line_break < 0 else text[start : line_break + 1]
    if start and not line:
        return _NO_SUCH_LINE
    return _printable_line(line, _characters_to_skip(offset - start))


def _characters_to_skip(column: int) -> int:
    """Return how much of a line to leave out, so that a difference at `column` is in view."""
    return column - _LEAD if column > _WIDTH - _LEAD else 0


def _printable_line(text: str, skip: int, *, ascii_only: bool = False) -> str:
    """Return one line's worth of a text from `skip` on, with what cannot be seen spelled out."""
    if not text:
        return "(empty)"
    if text in _LABELS:
        return f'"{text}"'
    part = text[skip : skip + _WIDTH]
    body = part.rstrip("\r\n")
    line_end = part[len(body) :]
    # Spaces at either end of a line cannot be seen, so they are drawn as dots.
    core = body.strip(" ")
    leading = len(body) - len(body.lstrip(" "))
    trailing = len(body) - leading - len(core)
    line = "·" * leading + visible(core, ascii_only=ascii_only) + "·" * trailing + visible(line_end)
    if skip:
        line = "…" + line
    if len(text) > skip + _WIDTH:
        line += "…"
    return line
