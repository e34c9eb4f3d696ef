"""The findings on single sentences of a prompt, which the waivers of earlier releases name.

Those had a path such as `instructions[0].sentences[3]`. How this file splits a text may never change.
"""

import math
import re
from functools import lru_cache

from parity.compare.edits import edits_of, is_changed_prompt
from parity.compare.facets.shared import Edit, Finding
from parity.compare.prompt_edits import changed_passages
from parity.compare.text_changes import TextChange
from parity.trace.placeholders import PlaceholderMatcher

_ATTACHMENT = r"\[[\w.+/-]+ sha256:[0-9a-f]{16}(?: \{[^\n]*?\})?\]"
_BREAK = re.compile(rf"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|(?<=[。！？])|({_ATTACHMENT})")
_SOFT_WRAP = re.compile(r"(?<=[\w,])[ \t]*\r?\n[ \t]*(?=[a-z]+[ ,.])")
_LIST_MARK = re.compile(r"^\s*(?:[-*•#>]+|\d{1,3}[.)])\s+")


def sentence_findings(finding: Finding) -> list[tuple[Edit, Finding | None]]:
    """Return each edit of a changed or lost instruction with the finding that it was, if it was one."""
    is_lost = finding.facet == "instructions" and finding.kind == "missing"
    if is_changed_prompt(finding):
        passages = _passages(finding.reference, finding.candidate)
    elif is_lost and isinstance(finding.path.parts[-1], int):
        passages = [TextChange(str(finding.reference), "", (0, 0))]
    else:
        return []
    edits = edits_of(finding)
    if len(edits) != len(passages):
        return []
    return [(edit, _as_finding(passage, finding)) for edit, passage in zip(edits, passages, strict=True)]


@lru_cache(maxsize=64)
def _passages(reference: str, candidate: str) -> list[TextChange]:
    return changed_passages(reference, candidate, PlaceholderMatcher((math.inf, math.inf)).same)


def _as_finding(passage: TextChange, whole: Finding) -> Finding | None:
    old = " ".join(_sentences(passage.removed))
    new = " ".join(_sentences(passage.added))
    if not old:
        return None
    number = len(_sentences(whole.reference[: passage.at[0]]))
    return Finding(
        facet=whole.facet,
        level=whole.level,
        path=whole.path.below("sentences", number),
        reference=old,
        candidate=new or None,
        kind="changed" if new else "missing",
    )


def _sentences(text: str) -> list[str]:
    sentences = []
    for line in _SOFT_WRAP.sub(" ", text).splitlines():
        for piece in _BREAK.split(_LIST_MARK.sub("", line)):
            # A rule or a fence, which has no letter or digit outside tags, was no sentence.
            if piece and re.search(r"[^\W_]", re.sub(r"</?[a-z_-]+>", "", piece)):
                sentences.append(piece.strip())
    return sentences
