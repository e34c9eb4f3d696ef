"""Telling a difference between two agents from one between two runs of the same agent."""

import re
from collections.abc import Callable
from typing import NamedTuple

from parity.base.word_diff import MAX_TOKENIZED, differs_beyond_noise, literal_regex, noisy_spans, tokens
from parity.compare.diff import Diff
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Finding
from parity.trace.masking import Mask, apply_mask
from parity.trace.model import Trace

# From narrow to wide. A mask gets the first that fits every value seen.
_CHARACTER_CLASSES = (r"\d", "[0-9a-f]", "[0-9a-z]", "[0-9A-Za-z]", r"[\w.+/=-]")
_CONTEXT_TOKENS = 5
_MAX_MASKS = 5
_LETTER = re.compile(r"[^\W\d_]")
# The end of a pattern whose masked group has a prefix of its own.
_CODE_WITH_PREFIX = re.compile(r"\b[A-Za-z]{2,}[-_]\([^()]+\)$")
# A finding in these can stand in for one elsewhere, so noise in any facet can make it come and go.
_DERIVED_FACETS = {"exit_code", "final_text", "session_node_count", "requests"}


class _NoisyValue(NamedTuple):
    """A part of a text that differs between two runs."""

    # The steady text around it, on its line.
    before: str
    after: str
    # Its length, if that is the same in both runs.
    length: int | None


def mark_flaky(
    findings: list[Finding],
    reference: Trace,
    rerun: Trace,
    candidate: Trace,
    compare: Callable[[Trace, Trace], Diff],
) -> tuple[list[Finding], list[Mask]]:
    """Mark the findings in which the reference disagrees with its own rerun. Also return masks for those."""
    noise = [finding for finding in compare(reference, rerun).findings if finding.level == "fail"]
    if not noise:
        return findings, []
    # The places at which the candidate differs from the rerun too.
    persistent = {(finding.facet, finding.path) for finding in compare(rerun, candidate).findings}
    noise_by_place = {(finding.facet, finding.path): finding for finding in noise}
    noisy_facets = {finding.facet for finding in noise} | _DERIVED_FACETS
    renamed_files = _renamed_files(noise)
    # The reference sends these as their calls finish, so their order is not behaviour.
    racing_results = set(filter(None, map(_results_out_of_order, noise)))

    def is_flaky(finding: Finding) -> bool:
        place = (finding.facet, finding.path)
        if place in noise_by_place:
            return _is_within_noise(finding, noise_by_place[place])
        if place not in persistent:
            return finding.facet in noisy_facets
        if finding.facet == "files" and finding.kind == "extra":
            return any(not differs_beyond_noise(old, new, _file_name(finding)) for old, new in renamed_files)
        return False

    marked = []
    for finding in findings:
        if _results_out_of_order(finding) in racing_results:
            finding = finding.model_copy(update={"level": "note", "flaky": False, "edits": []})
        elif finding.level == "fail" and is_flaky(finding):
            finding = finding.model_copy(update={"flaky": True})
        marked.append(finding)
    return marked, propose_masks(noise)


def _results_out_of_order(finding: Finding) -> frozenset[str]:
    """Return the results of one request, if the finding is that they came in another order."""
    is_about_order = (finding.facet, finding.kind) == ("tool_results", "order")
    return frozenset(finding.reference if is_about_order else ())


def _is_within_noise(finding: Finding, noise: Finding) -> bool:
    if not FACETS[finding.facet].is_noise(finding, noise):
        return False
    # Where masks would steady the reference, a value that they do not hide is no noise.
    patterns = [mask.pattern for mask in propose_masks([noise])]
    return not patterns or _makes_equal(patterns, str(finding.reference), str(finding.candidate))


def _makes_equal(patterns: list[str], first: str, second: str) -> bool:
    for pattern in patterns:
        first = apply_mask(pattern, first)
        second = apply_mask(pattern, second)
    return first == second


def propose_masks(noise: list[Finding]) -> list[Mask]:
    """Return the narrowest masks that hide what differs between two runs of one agent."""
    masks = []
    for finding in noise:
        key = FACETS[finding.facet].mask_key(finding)
        if finding.kind != "changed" or key is None:
            continue
        if all(type(value) in (str, int, float) for value in (finding.reference, finding.candidate)):
            patterns = _mask_patterns(str(finding.reference), str(finding.candidate), has_key=bool(key))
            masks += [Mask(pattern=pattern, facet=finding.facet, key=key or None) for pattern in patterns]
    for old, new in _renamed_files(noise):
        masks += [Mask(pattern=pattern, facet="files") for pattern in _mask_patterns(old, new, has_key=False)]
    return _with_one_for_each_code(list(dict.fromkeys(masks)))[:_MAX_MASKS]


def _with_one_for_each_code(masks: list[Mask]) -> list[Mask]:
    """Put one mask in the place of those for a code such as `CASE-1234`, if it shows in several places."""
    by_code: dict[object, list[Mask]] = {}
    for mask in masks:
        code = _CODE_WITH_PREFIX.search(mask.pattern)
        by_code.setdefault(code[0] if code else mask, []).append(mask)
    return [same[0] if len(same) == 1 else Mask(pattern=str(code)) for code, same in by_code.items()]


def _file_name(finding: Finding) -> str:
    return str(finding.path.item("files"))


def _renamed_files(noise: list[Finding]) -> list[tuple[str, str]]:
    """Pair the files that only one run has with those that only the other has."""
    on_files = [finding for finding in noise if finding.facet == "files"]
    missing = [_file_name(finding) for finding in on_files if finding.kind == "missing"]
    extra = [_file_name(finding) for finding in on_files if finding.kind == "extra"]
    return list(zip(missing, extra, strict=False))


def _mask_patterns(first: str, second: str, *, has_key: bool) -> list[str]:
    """Return patterns that make two texts equal, or none if that would hide a whole value with no key."""
    if max(len(first), len(second)) > MAX_TOKENIZED:
        return []
    values = _noisy_values(first, second)
    for characters in _CHARACTER_CLASSES:
        may_fix_length = characters != r"\d" and len(first) == len(second)
        patterns = []
        for value in values:
            repeat = f"{{{value.length}}}" if may_fix_length and value.length is not None else "+"
            pattern = _anchored_pattern(f"({characters}{repeat})", value, has_key=has_key)
            if pattern:
                patterns.append(pattern)
        patterns = list(dict.fromkeys(patterns))
        if patterns and _makes_equal(patterns, first, second):
            return patterns
    return []


def _noisy_values(first: str, second: str) -> list[_NoisyValue]:
    first_tokens = tokens(first)
    second_tokens = tokens(second)
    spans = noisy_spans(first_tokens, second_tokens)
    values = []
    for index, (span, other_span) in enumerate(spans):
        # The context stops short of the noisy values on either side.
        steady_start = spans[index - 1][0].stop if index else 0
        steady_stop = spans[index + 1][0].start if index + 1 < len(spans) else len(first_tokens)
        context_start = max(steady_start, span.start - _CONTEXT_TOKENS)
        context_stop = min(steady_stop, span.stop + _CONTEXT_TOKENS)
        before = "".join(first_tokens[context_start : span.start]).rpartition("\n")[2]
        after = "".join(first_tokens[span.stop : context_stop]).partition("\n")[0]
        length = len("".join(first_tokens[span.start : span.stop]))
        other_length = len("".join(second_tokens[other_span.start : other_span.stop]))
        values.append(_NoisyValue(before, after, length if length == other_length else None))
    return values


def _anchored_pattern(group: str, value: _NoisyValue, *, has_key: bool) -> str | None:
    """Return `group` tied to a word beside the value, or to its whole line if the mask has a key."""
    if _LETTER.search(value.before):
        return literal_regex(value.before.lstrip()) + group
    if _LETTER.search(value.after):
        return group + literal_regex(value.after.rstrip())
    if has_key:
        return f"(?m)^{literal_regex(value.before)}{group}{literal_regex(value.after)}$"
    return None
