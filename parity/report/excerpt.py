"""The part of a finding's two values that a person needs to see."""

import unicodedata
from dataclasses import dataclass

from rapidfuzz.distance import Prefix

from parity.base import Json, jsontext
from parity.base.safe_text import visible
from parity.compare.facets.shared import Edit, Finding
from parity.compare.facets.table import FACETS
from parity.report.sketch import sketch_lines

_WIDTH = 100
_LEAD = 30
_MAX_LISTED = 20


@dataclass(frozen=True)
class Excerpt:
    """One printable line for each side, and where in the values it is."""

    reference: str
    candidate: str
    where: str = ""


def excerpt(finding: Finding, edit: Edit | None = None) -> Excerpt:
    """Of the first difference, or else of `edit`."""
    if edit and edit.at and len(finding.edits) > 1:
        return _around(str(finding.reference), str(finding.candidate), edit.at)
    ours, theirs = FACETS[finding.facet].shown(finding)
    if finding.kind in ("missing", "extra"):
        present = ours if finding.kind == "missing" else theirs
        text = _line(present if isinstance(present, str) else jsontext.dumps(present), 0)
        absent = FACETS[finding.facet].absent(finding)
        return Excerpt(text, absent) if finding.kind == "missing" else Excerpt(absent, text)
    if isinstance(ours, str) and isinstance(theirs, str):
        return _of_texts(ours, theirs)
    return _of_texts(_as_json(ours), _as_json(theirs))


def remark(finding: Finding, shown: Excerpt) -> str:
    """What to say after the path."""
    return visible(", ".join(filter(None, [finding.summary, shown.where])))


def finding_lines(finding: Finding, reference: str, candidate: str, edit: Edit | None = None) -> list[str]:
    """The path, then each agent's name and value, then any screens."""
    shown, width = excerpt(finding, edit), max(len(reference), len(candidate))
    words = remark(finding, shown)
    return [
        f"  {visible(finding.path)}" + (f"  ({words})" if words else ""),
        f"    {reference:{width}}  {shown.reference}",
        f"    {candidate:{width}}  {shown.candidate}",
        *(f"  {line}" for line in sketch_lines(finding, (reference, candidate))),
    ]


def listed_lines(findings: list[Finding], reference: str, candidate: str) -> list[str]:
    """The first findings in full, and how many more there are."""
    lines = [line for each in findings[:_MAX_LISTED] for line in finding_lines(each, reference, candidate)]
    if len(findings) > _MAX_LISTED:
        lines.append(f"  ... and {len(findings) - _MAX_LISTED:,} more")
    return lines


def _as_json(value: Json) -> str:
    return jsontext.dumps(value).replace('","', '", "')


def _of_texts(ours: str, theirs: str) -> Excerpt:
    first = Prefix.similarity(ours, theirs)
    start = ours.rfind("\n", 0, first) + 1
    number = ours.count("\n", 0, start) + 1
    left, right = ours[start:], theirs[start:]
    where = f"line {number}" if number > 1 else ""
    if left.count("\n") == right.count("\n") > 0:
        pairs = list(zip(left.split("\n"), right.split("\n"), strict=True))
        left, right = (text[: text.index("\n") + 1] for text in (left, right))
        if more := sum(a != b for a, b in pairs[1:]):
            where = f"line {number} and {more:,} more"
    skip = first - start - _LEAD if first - start > _WIDTH - _LEAD else 0
    # Text that would be drawn alike, such as é in one code point and in two, is shown by its code points.
    alike = len({unicodedata.normalize("NFKC", text[: skip + 2 * _WIDTH]) for text in (left, right)}) == 1
    lines = ["(no such line)" if start and not text else _line(text, skip, alike) for text in (left, right)]
    return Excerpt(lines[0], lines[1], where)


def _around(ours: str, theirs: str, at: list[int]) -> Excerpt:
    lines = []
    for text, offset in zip((ours, theirs), at, strict=True):
        start = text.rfind("\n", 0, offset) + 1
        line = text[start : text.find("\n", offset) + 1 or None]
        skip = offset - start - _LEAD if offset - start > _WIDTH - _LEAD else 0
        lines.append("(no such line)" if start and not line else _line(line, skip))
    number = ours.count("\n", 0, at[0]) + 1
    return Excerpt(lines[0], lines[1], f"line {number}" if number > 1 else "")


def _line(text: str, skip: int, ascii_only: bool = False) -> str:
    if not text:
        return "(empty)"
    part = text[skip : skip + _WIDTH]
    body = part.rstrip("\r\n")
    # Spaces at either end of a line cannot be seen.
    lead, trail = len(body) - len(body.lstrip(" ")), len(body.lstrip(" ")) - len(body.strip(" "))
    core = visible(body.strip(" "), ascii_only=ascii_only)
    shown = "·" * lead + core + "·" * trail + visible(part[len(body) :])
    return ("…" if skip else "") + shown + ("…" if len(text) > skip + _WIDTH else "")
