"""Telling a difference between two agents from one between two runs of the same agent."""

import re
from collections.abc import Callable

from parity.base.words import MAX_TOKENIZED, differs_beyond, literal, noisy_spans, tokens
from parity.compare.diff import Diff
from parity.compare.facets.shared import Finding
from parity.compare.facets.table import FACETS
from parity.trace.masking import Mask, apply_mask
from parity.trace.model import Trace

# From narrow to wide. A mask gets the first that fits every value seen.
_CLASSES = (r"\d", "[0-9a-f]", "[0-9a-z]", "[0-9A-Za-z]", r"[\w.+/=-]")
_CONTEXT_TOKENS = 5
_MAX_MASKS = 5


def mark_flaky(
    findings: list[Finding],
    reference: Trace,
    rerun: Trace,
    candidate: Trace,
    compare: Callable[[Trace, Trace], Diff],
) -> tuple[list[Finding], list[Mask]]:
    """The findings, flaky where the reference disagrees with itself, and masks that would steady it."""
    noise = [finding for finding in compare(reference, rerun).findings if finding.level == "fail"]
    if not noise:
        return findings, []
    still = {(each.facet, each.path) for each in compare(rerun, candidate).findings}
    noise_at = {(each.facet, each.path): each for each in noise}
    renamed = _renamed_files(noise)
    masks, marked = propose_masks(noise), []
    for finding in findings:
        place = finding.facet, finding.path
        if own := noise_at.get(place):
            flaky = FACETS[finding.facet].is_noise(finding, own) and _fits(finding, propose_masks([own]))
        elif finding.facet == "files" and finding.kind == "extra" and place in still:
            flaky = any(not differs_beyond(old, new, _file_name(finding)) for old, new in renamed)
        else:
            flaky = place not in still and finding.facet in {each.facet for each in noise} | _DERIVED
        marked.append(
            finding.model_copy(update={"flaky": True}) if flaky and finding.level == "fail" else finding
        )
    return marked, masks


# A finding in these can stand in for one elsewhere, so noise in any facet can make it come and go.
_DERIVED = {"exit_code", "final_text", "session_node_count", "requests"}


def _fits(finding: Finding, masks: list[Mask]) -> bool:
    """Where masks steady the reference, a value that they do not hide is no noise."""
    texts = [str(finding.reference), str(finding.candidate)]
    for mask in masks:
        texts = [apply_mask(mask.pattern, text) for text in texts]
    return not masks or texts[0] == texts[1]


def propose_masks(noise: list[Finding]) -> list[Mask]:
    """The narrowest rules that hide what differs between two runs of one agent."""
    masks = []
    for finding in noise:
        values = [finding.reference, finding.candidate]
        key = FACETS[finding.facet].mask_key(finding)
        if finding.kind == "changed" and key is not None:
            texts = [str(value) for value in values if type(value) in (str, int, float)]
            patterns = _patterns(texts, keyed=bool(key))
            masks += [Mask(pattern=each, facet=finding.facet, key=key or None) for each in patterns]
    for names in _renamed_files(noise):
        masks += [Mask(pattern=each, facet="files") for each in _patterns(list(names), keyed=False)]
    return list(dict.fromkeys(masks))[:_MAX_MASKS]


def _file_name(finding: Finding) -> str:
    return str(finding.path.item("files"))


def _renamed_files(noise: list[Finding]) -> list[tuple[str, str]]:
    names = [
        [_file_name(f) for f in noise if f.facet == "files" and f.kind == kind]
        for kind in ("missing", "extra")
    ]
    return list(zip(names[0], names[1], strict=False))


def _patterns(texts: list[str], *, keyed: bool) -> list[str]:
    """Patterns that make all `texts` equal. None where only hiding a whole unkeyed value would."""
    if len(texts) < 2 or max(map(len, texts)) > MAX_TOKENIZED:
        return []
    ours, again = tokens(texts[0]), tokens(texts[1])
    spans = noisy_spans(ours, again)
    for characters in _CLASSES:
        patterns = []
        for index, (span, other) in enumerate(spans):
            steady_from = spans[index - 1][0].stop if index else 0
            steady_to = spans[index + 1][0].start if index + 1 < len(spans) else len(ours)
            before = "".join(ours[max(steady_from, span.start - _CONTEXT_TOKENS) : span.start])
            before = before.rpartition("\n")[2]
            after = "".join(ours[span.stop : min(steady_to, span.stop + _CONTEXT_TOKENS)]).partition("\n")[0]
            sizes = {
                len("".join(ours[span.start : span.stop])),
                len("".join(again[other.start : other.stop])),
            }
            fixed = len(sizes) == 1 and characters != r"\d" and len({len(text) for text in texts}) == 1
            value = f"({characters}{{{sizes.pop()}}})" if fixed else f"({characters}+)"
            if re.search(r"[^\W\d_]", before):
                patterns.append(literal(before.lstrip()) + value)
            elif re.search(r"[^\W\d_]", after):
                patterns.append(value + literal(after.rstrip()))
            elif keyed:
                patterns.append(f"(?m)^{literal(before)}{value}{literal(after)}$")
        patterns = list(dict.fromkeys(patterns))
        masked = texts
        for pattern in patterns:
            masked = [apply_mask(pattern, text) for text in masked]
        if patterns and len(set(masked)) == 1:
            return patterns
    return []
