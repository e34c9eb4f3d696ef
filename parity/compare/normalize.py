"""Normalizing a whole trace: masking it, then numbering its ids in one fixed order."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from parity.base import Json, jsontext
from parity.base.secret_masking import Secrets
from parity.compare.facets.registry import FACETS
from parity.compare.facets.shared import Rewriter
from parity.compare.facets.shared.settings import rewrite_later_settings
from parity.trace.id_numbering import IdNumbering, keys_in_order, without_collisions
from parity.trace.masking import Mask, Masker, UserRulesMasker, masks_stamp
from parity.trace.model import Trace
from parity.trace.placeholders import ALWAYS
from parity.trace.readings import readings_in

# Raise this when a rule changes what is masked, and add a downgrade to `migrations/traces.py`.
RULES_VERSION = 3


def normalize(trace: Trace, *, supplied: Json = None, masks: Sequence[Mask] = ()) -> Trace:
    """Return the trace masked, and with its ids numbered. Values that are in `supplied` are kept.

    A trace that is already normalized gets only the user's masks, since its run knew what to keep.
    """
    document = trace.to_document(with_all_metadata=True)
    readings = readings_in(vars(trace))
    if trace.normalized is None:
        rewrite(document, Masker(supplied=supplied, rules=masks, secrets=sent_secrets(trace)))
        readings = readings_in(document)
    elif masks:
        rewrite(document, UserRulesMasker(supplied=supplied, rules=masks))
    numberer = IdNumberer(has_canonical_arguments=trace.normalized is None)
    rewrite(document, numberer)
    ids = document.get("aside", {}).get("ids")
    if ids:
        document["aside"]["ids"] = numberer.renumber_digests(ids)
    if readings:
        document.setdefault("aside", {})["readings"] = readings
    document.setdefault("normalized", RULES_VERSION)
    return Trace.model_validate(document)


def rewrite(document: dict[str, Json], rewriter: Rewriter) -> None:
    """Pass every text of a trace, or of some of its fields, through the rewriter, in place."""
    for facet in FACETS.values():
        facet.rewrite(document, rewriter)
    rewrite_later_settings(document, rewriter)


def sent_secrets(trace: Trace, given: Iterable[str] = ()) -> Secrets:
    """Return the `given` secrets, with the credentials that the agent sent to its services."""
    secrets = Secrets(given)
    for call in trace.service_calls or []:
        secrets.study(call.sent)
    return secrets


def ensure_normalized(traces: Sequence[Trace], supplied: Json) -> list[Trace]:
    """Return the traces, with those normalized that are not yet."""
    checked = []
    for trace in traces:
        # A trace that was marked as normalized by hand may still spell its arguments in any way.
        is_marked_by_hand = trace.normalized is not None and not trace.is_run
        checked.append(normalize(trace) if is_marked_by_hand else trace)
    return _normalize_pending(checked, lambda trace: trace.normalized is not None, (), supplied)


def ensure_masked(traces: Sequence[Trace], masks: Sequence[Mask], supplied: Json) -> list[Trace]:
    """Return the traces, with the user's masks applied to those that were not recorded under them."""
    if not masks:
        return list(traces)
    stamp = masks_stamp(masks).items()

    def has_masks(trace: Trace) -> bool:
        return stamp <= (trace.recorded_from or {}).items()

    return _normalize_pending(traces, has_masks, masks, supplied)


def _normalize_pending(
    traces: Sequence[Trace], is_done: Callable[[Trace], bool], masks: Sequence[Mask], supplied: Json
) -> list[Trace]:
    """Normalize the traces that are not done.

    What a run kept in a trace that is done, such as a date from its scenario, is kept in the others too.
    """
    if all(map(is_done, traces)):
        return list(traces)
    kept = [supplied]
    kept += [trace.to_document() | {"recorded_from": None} for trace in traces if is_done(trace)]
    return [trace if is_done(trace) else normalize(trace, supplied=kept, masks=masks) for trace in traces]


def with_constant_ids(*sides: Sequence[Trace], assume_all: bool = False) -> list[list[Trace]]:
    """Return each side's runs, with the digest of each constant id written into its placeholder.

    An id that recurs in two runs of one agent is not random, so it matters which id it is.
    """
    constant = set()
    for side in sides:
        runs_with_digest = Counter[str]()
        for trace in side:
            runs_with_digest.update(set(trace.aside.ids.values()))
            constant |= {digest for name, digest in trace.aside.ids.items() if ALWAYS in name}
        constant |= {digest for digest, runs in runs_with_digest.items() if runs > 1 or assume_all}
    return [[_with_digests(trace, constant) for trace in side] for side in sides]


def _with_digests(trace: Trace, constant: set[str]) -> Trace:
    replacements = {}
    for placeholder, digest in trace.aside.ids.items():
        if digest in constant and ALWAYS not in placeholder:
            replacements[placeholder] = f"{placeholder[:-1]} {ALWAYS}{digest}>"
    if not replacements:
        return trace
    text = jsontext.dumps(trace.to_document(with_all_metadata=True))
    text = re.sub(r"<[A-Z]+:\d+>", lambda match: replacements.get(match[0], match[0]), text)
    return Trace.from_json(text)


class IdNumberer:
    """A rewriter that numbers the placeholders of ids in the order in which it meets them."""

    def __init__(self, *, has_canonical_arguments: bool = False) -> None:
        self._ids = IdNumbering()
        self._has_canonical_arguments = has_canonical_arguments

    def text(self, text: str, facet: str, key: str | None = None) -> str:
        return self._ids.adopt(jsontext.join_surrogates(text))

    def value(self, value: Json, facet: str, key: str | None = None) -> Json:
        if isinstance(value, str):
            return self.text(value, facet)
        if isinstance(value, list):
            return [self.value(item, facet) for item in value]
        if isinstance(value, dict):
            items = (
                (self.text(name, facet), self.value(value[name], facet)) for name in keys_in_order(value)
            )
            return without_collisions(items)
        return value

    def arguments(self, args: str) -> str:
        has_placeholder = "<" in args
        if self._has_canonical_arguments and not has_placeholder:
            return args
        try:
            value = jsontext.loads(args)
        except ValueError:
            return self.text(args, "tool_calls")
        if has_placeholder:
            value = self.value(value, "tool_calls")
        return jsontext.canonical(value)

    def renumber_digests(self, digests: dict[str, str]) -> dict[str, str]:
        """Return the digests of the placeholders that were met so far, under their new numbers."""
        met = self._ids.placeholders()
        renumbered = {}
        for old, digest in digests.items():
            new = self._ids.adopt(old)
            without_details = new.partition(" ")[0] + ">"
            if new in met or without_details in met:
                renumbered[new] = digest
        return renumbered
