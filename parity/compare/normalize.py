"""Normalizing a whole trace: masking it, then numbering its ids in one fixed order."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial

from parity.base import Json, jsontext
from parity.base.secrets import Secrets
from parity.compare.facets.shared import Rewriter
from parity.compare.facets.shared.settings import rewrite_later_settings
from parity.compare.facets.table import FACETS
from parity.trace.ids import Ids, keys_in_order, without_collisions
from parity.trace.masking import Mask, Masker, RulesOnly, masks_stamp
from parity.trace.model import RunMetadata, Trace
from parity.trace.placeholders import ALWAYS, coarse

# Raise this when a rule changes what is masked, and add the step down to the version before.
RULES_VERSION = 3
_FIRST_TO_HIDE_SECRETS = 3


def normalize(trace: Trace, *, supplied: Json = None, masks: Sequence[Mask] = ()) -> Trace:
    """A trace that is already normalized gets only the user's masks: its run knew what to keep."""
    document = trace.to_document(with_chance=True)
    if trace.normalized is None:
        rewrite(document, Masker(supplied=supplied, rules=masks, secrets=_sent_secrets(trace)))
    elif masks:
        rewrite(document, RulesOnly(supplied=supplied, rules=masks))
    numberer = _Numberer(is_canonical=trace.normalized is None)
    rewrite(document, numberer)
    if ids := document.get("aside", {}).get("ids"):
        document["aside"]["ids"] = numberer.renamed(ids)
    document.setdefault("normalized", RULES_VERSION)
    return Trace.model_validate(document)


def is_known(trace: Trace) -> bool:
    """Whether this release knows the rules that normalized it."""
    return trace.normalized in (None, RULES_VERSION, *_STEPS_DOWN)


def normalize_alike(traces: Sequence[Trace], masks: Sequence[Mask], supplied: Json = None) -> list[Trace]:
    """All through the same masks, and under the oldest of their rules.

    What a run kept on one side, such as a date from its scenario, is kept on the other too.
    """
    # One that was marked as normalized by hand may still spell its arguments in any way.
    done = [trace if trace.normalized is None or trace.is_run else normalize(trace) for trace in traces]
    done = _brought_up(done, lambda trace: trace.normalized is not None, (), supplied)
    done = [with_secrets_hidden(trace, supplied) for trace in done]
    if masks:
        stamp = masks_stamp(masks).items()
        done = _brought_up(done, lambda trace: stamp <= (trace.recorded_from or {}).items(), masks, supplied)
    oldest = min(trace.normalized or RULES_VERSION for trace in done)
    return [_stepped_down(trace, oldest) for trace in done] if all(map(is_known, done)) else done


def with_secrets_hidden(trace: Trace, supplied: Json, given: Iterable[str] = ()) -> Trace:
    """For a trace from the rules that stored credentials as they were, unless they came from `pass_env`."""
    if (trace.normalized or RULES_VERSION) >= _FIRST_TO_HIDE_SECRETS:
        return trace
    document = trace.to_document(with_chance=True)
    rewrite(document, RulesOnly(supplied=supplied, secrets=_sent_secrets(trace, given)))
    return Trace.model_validate(document)


def _sent_secrets(trace: Trace, given: Iterable[str] = ()) -> Secrets:
    secrets = Secrets(given)
    for call in trace.service_calls or []:
        secrets.study(call.sent)
    return secrets


def with_constant_ids(*sides: Sequence[Trace], assume_all: bool = False) -> list[list[Trace]]:
    """An id that recurs in two runs of one agent is not random, so its placeholder says which it is."""
    constant = set()
    for side in sides:
        seen = Counter(digest for trace in side for digest in set(trace.aside.ids.values()))
        constant |= {digest for digest, runs in seen.items() if runs > 1 or assume_all}
        constant |= {digest for trace in side for name, digest in trace.aside.ids.items() if ALWAYS in name}
    return [[_with_ids_named(trace, constant) for trace in side] for side in sides]


def _with_ids_named(trace: Trace, constant: set[str]) -> Trace:
    ids = trace.aside.ids.items()
    names = {n: f"{n[:-1]} {ALWAYS}{digest}>" for n, digest in ids if digest in constant and ALWAYS not in n}
    if not names:
        return trace
    return Trace.from_json(
        re.sub(
            r"<[A-Z]+:\d+>",
            lambda found: names.get(found[0], found[0]),
            jsontext.dumps(trace.to_document(with_chance=True)),
        )
    )


def rewrite(document: dict[str, Json], rewriter: Rewriter) -> None:
    """Visit every text of a trace, or of some of its fields."""
    for facet in FACETS.values():
        facet.rewrite(document, rewriter)
    rewrite_later_settings(document, rewriter)


def _brought_up(
    traces: Sequence[Trace], is_done: Callable[[Trace], bool], masks: Sequence[Mask], supplied: Json
) -> list[Trace]:
    if all(map(is_done, traces)):
        return list(traces)
    kept = [supplied, *(trace.to_document() | {"recorded_from": None} for trace in traces if is_done(trace))]
    return [trace if is_done(trace) else normalize(trace, supplied=kept, masks=masks) for trace in traces]


def _stepped_down(trace: Trace, oldest: int) -> Trace:
    for version in reversed(range(oldest, trace.normalized or RULES_VERSION)):
        trace = _STEPS_DOWN[version](trace).model_copy(update={"normalized": version})
    return trace


class _Numberer:
    def __init__(self, *, is_canonical: bool = False) -> None:
        """`is_canonical` says that all arguments have their one spelling already."""
        self._ids, self._is_canonical = Ids(), is_canonical

    def text(self, text: str, facet: str, key: str | None = None) -> str:
        return self._ids.adopt(jsontext.join_surrogates(text))

    def renamed(self, table: dict[str, str]) -> dict[str, str]:
        """The entries of those placeholders that it has met, under their new numbers."""
        met = self._ids.placeholders()
        renamed = zip(map(self._ids.adopt, table), table.values(), strict=True)
        return {new: value for new, value in renamed if new in met or f"{new.partition(' ')[0]}>" in met}

    def value(self, value: Json, facet: str, key: str | None = None) -> Json:
        if isinstance(value, str):
            return self.text(value, facet)
        if isinstance(value, list):
            return [self.value(item, facet) for item in value]
        if isinstance(value, dict):
            return without_collisions(
                (self.text(k, facet), self.value(value[k], facet)) for k in keys_in_order(value)
            )
        return value

    def arguments(self, args: str) -> str:
        if self._is_canonical and "<" not in args:
            return args
        try:
            value = jsontext.loads(args)
        except ValueError:
            return self.text(args, "tool_calls")
        return jsontext.canonical(self.value(value, "tool_calls") if "<" in args else value)


class _Coarsener(_Numberer):
    def text(self, text: str, facet: str, key: str | None = None) -> str:
        # Above every number that a run gives, until all are numbered anew.
        fixed = partial(self._fixed.placeholder, "UUID")
        return super().text(coarse(text, lambda value: fixed(value).replace(":", ":99999")), facet, key)

    @cached_property
    def _fixed(self) -> Ids:
        return Ids()


def _under_rules_1(trace: Trace) -> Trace:
    """They had bare placeholders only, and did not read some parts of a request."""
    document = trace.to_document()
    document.pop("aside", None)
    rewrite(document, _Coarsener())
    for request in document.get("requests", []):
        request.pop("empty_replies", None)
        for message in request.get("added", []):
            message |= {"name": None, "phase": None}
    unread = ("cache_control", "anthropic-beta", "system_names")
    later = [each for each in document.get("later_settings", []) if each["name"] not in unread]
    for key in unread:
        document.get("request_params", {}).pop(key, None)
    tools = [each.get("value") for each in later if each["facet"] == "tool_schemas"]
    for tool in [*document.get("tool_schemas", {}).values(), *tools]:
        if isinstance(tool, dict) and tool.get("strict") is False:
            del tool["strict"]
    aside = RunMetadata(unknown_paths=trace.aside.unknown_paths)
    return Trace.model_validate(document | {"later_settings": later, "aside": aside})


# For each older version: from a trace of the next to the one that its own rules would have given.
# Secrets are the exception: they are hidden in the older trace instead.
_STEPS_DOWN: dict[int, Callable[[Trace], Trace]] = {1: _under_rules_1, 2: lambda trace: trace}
