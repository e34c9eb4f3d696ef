"""Replacing volatile values with placeholders."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Self

from pydantic import model_validator

from parity.base import Json, jsontext
from parity.base.credentials import is_password_name
from parity.base.patterns import find_all
from parity.base.secrets import Secrets, without_digests
from parity.base.userfile import Regex, Strict, plain
from parity.trace.ids import Ids, without_collisions
from parity.trace.model import FacetName, RunMetadata
from parity.trace.moments import Span
from parity.trace.placeholders import escaped, minutes_of, placeholder
from parity.trace.places import Places, replace_temp_folders
from parity.trace.volatile import Volatile, may_hold_volatile, replace_volatile

MASKED = "<MASKED>"
_WHOLE_PLACEHOLDER = re.compile(r"(<(?:UUID|DURATION) [^<> ]+>)")
# Where a text's key is the name of a header or a field, and may say that it is a credential.
_NAMED_FACETS = ("service_calls", "http_replies", "request_params", "databases", "probes")
_PUNCTUATION = str.maketrans({'"': None, "'": None, "\\": None, " ": None, "=": ":"})


class Mask(Strict):
    """A user's rule. Where the pattern has groups, only they are masked."""

    pattern: Regex
    """What this Python regex matches becomes `<MASKED>` on both sides. If it has groups, only they do."""
    facet: FacetName | None = None
    """Limits the mask to one facet."""
    key: str | None = None
    """Limits the mask to the values under this JSON key, or to the file or capture with this name."""

    @model_validator(mode="after")
    def _matches_something(self) -> Self:
        if not self.pattern:
            raise ValueError("the pattern is empty")
        return self


def masks_stamp(masks: Sequence[Mask]) -> dict[str, str]:
    """What a trace notes under `recorded_from`, so that it is not put through the same masks again."""
    return {"masks": jsontext.digest(plain(list(masks)))}


class Masker:
    """Masks the text of one trace.

    With `places` and `clock`, when it began, it knows the run. Without them it goes by what values look like.
    A coarse one writes bare placeholders, as stored cassettes have them.

    `redact` comes first, and is for the secrets that are the same in every run. `secrets` come last, since a
    rule may be there to mask one that is not.
    """

    def __init__(
        self,
        *,
        places: Places | None = None,
        clock: float | None = None,
        supplied: Json = None,
        rules: Sequence[Mask] = (),
        redact: Callable[[str], str] = str,
        secrets: Secrets | None = None,
        now: Callable[[], float] = time.time,
        is_coarse: bool = False,
    ) -> None:
        self.used_rules: set[Mask] = set()
        self._places = places
        self._clock, self._now, self._is_coarse = clock, now, is_coarse
        self._supplied_text = "\n".join(scalars(supplied, ""))
        self._supplied = self._supplied_text.translate(_PUNCTUATION)
        self.rules = rules
        self._redact = redact
        self._secrets = Secrets() if secrets is None else secrets
        self._ids = Ids()
        self._done: dict[tuple[str, str | None, str | None, int], str] = {}

    def text(self, text: str, facet: str | None, key: str | None = None) -> str:
        entry = (text, facet, key, len(self._secrets))
        if entry not in self._done:
            masked = self._apply_rules(self._built_in(text, facet), facet, key)
            self._done[entry] = self.without_secrets(masked, facet, key)
        return self._done[entry]

    def without_secrets(self, text: str, facet: str | None = None, key: str | None = None) -> str:
        """What the scenario supplies is no secret."""
        hidden = self._secrets.hide(text, key if key and facet in _NAMED_FACETS else "", self._is_supplied)
        if hidden != text:
            hidden = self._apply_rules(hidden, facet, key)
        return without_digests(hidden) if self._is_coarse else hidden

    def value(self, value: Json, facet: str, key: str | None = None) -> Json:
        if facet in _NAMED_FACETS:
            self._secrets.study(value, key or "")
        return self._value(value, facet, key)

    def _value(self, value: Json, facet: str, key: str | None) -> Json:
        if isinstance(value, str):
            return self.text(value, facet, key)
        if isinstance(value, list):
            return [self._value(item, facet, key) for item in value]
        if isinstance(value, dict):
            entries = ((self.text(k, facet), self._value(value[k], facet, k)) for k in sorted(value))
            return without_collisions(entries)
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return self._number(value, facet, key)
        return value

    def arguments(self, args: str) -> str:
        try:
            value = jsontext.loads(args)
        except ValueError:
            return self.text(args, "tool_calls")
        return jsontext.canonical(self.value(value, "tool_calls"))

    def aside(self, unknown_paths: list[str]) -> RunMetadata:
        seconds = math.ceil(run.seconds) if (run := self._run()) else None
        return RunMetadata(seconds=seconds, ids=self._ids.digests(), unknown_paths=unknown_paths)

    def fragments(self, screen: str) -> Iterable[range]:
        """Pieces of volatile values on a screen, too broken for `text` to know."""
        return self._places.fragments(screen) if self._places else ()

    def _number(self, value: int | float | Decimal, facet: str, key: str | None) -> Json:
        """A number is volatile or not by its key, so the two are masked as one text."""
        label, digits = f"{key or ''}: ", jsontext.canonical(value)
        # In a call, a duration in seconds is mostly one that was asked for, as of a timer or a clip.
        is_asked = facet == "tool_calls" and (
            key == "duration" or (key == "duration_seconds" and digits.isdigit())
        )
        masked = digits if is_asked else self._built_in(label + digits, facet).rpartition(": ")[2]
        # The placeholder is a text, and must not equal that of a time which was one.
        masked = re.sub(r"(as unix \w+)>", r"\1, a number>", masked) if "<" in masked else masked
        masked = self._apply_rules(masked, facet, key)
        if facet in _NAMED_FACETS and key and is_password_name(key):
            masked = self.without_secrets(masked, facet, key)
        return value if masked == digits else masked

    def _run(self) -> Span | None:
        # A stopwatch may round up to the next second.
        return None if self._clock is None else Span(self._clock, self._now() - self._clock + 1)

    def _built_in(self, text: str, facet: str | None) -> str:
        # On a screen a value is covered cell for cell, which leaves no room to say more.
        is_coarse = self._is_coarse or facet == "screens"
        text = jsontext.join_surrogates(text)
        text = escaped(text) if self._places and not is_coarse else text
        text = self._ids.adopt(self._redact(text))
        if self._places:
            text = self._places.replace(text, self._is_supplied, with_forms=not is_coarse)
        else:
            text = replace_temp_folders(text, lambda path: self._hidden(Volatile("TEMP", path, path)))
        if not may_hold_volatile(text):
            return text
        # A trace from elsewhere may hold placeholders already, and their details are no values.
        pieces = [text] if self._places else _WHOLE_PLACEHOLDER.split(text)
        hidden = self._hidden_coarsely if is_coarse else self._hidden
        pieces[::2] = [replace_volatile(piece, self._run(), hidden) for piece in pieces[::2]]
        return "".join(pieces)

    def _hidden_coarsely(self, found: Volatile) -> str:
        return self._hidden(found._replace(details=()))

    def _hidden(self, found: Volatile) -> str:
        if self._supplied and (self._is_supplied(found.evidence) or self._is_respelled(found)):
            return found.value
        if found.kind in ("UUID", "ULID", "TEMP") and not found.details:
            return self._ids.placeholder(found.kind, found.value)
        return placeholder(found.kind, *found.details)

    def _apply_rules(self, text: str, facet: str | None, key: str | None) -> str:
        for rule in self.rules:
            if rule.facet in (None, facet) and rule.key in (None, key):
                masked = apply_mask(rule.pattern, text, self._is_supplied)
                if masked != text:
                    self.used_rules.add(rule)
                text = masked
        return text

    def _is_supplied(self, evidence: str) -> bool:
        bare = evidence.translate(_PUNCTUATION)
        if not bare or bare not in self._supplied:
            return False
        # A short value such as `5ms` must not be found inside `15ms`.
        return len(bare) > 7 or bool(re.search(rf"(?<![\d.]){re.escape(bare)}(?!\d)", self._supplied))

    def _is_respelled(self, found: Volatile) -> bool:
        """A moment of the scenario's in another form. Its placeholder would hide seconds that were lost."""
        minutes = _minutes_away(found)
        return bool(minutes) and not self._supplied_minutes.isdisjoint(range(minutes - 1, minutes + 2))

    @cached_property
    def _supplied_minutes(self) -> set[int]:
        minutes = set()

        def note(found: Volatile) -> str:
            minutes.add(_minutes_away(found))
            return ""

        replace_volatile(self._supplied_text, self._run(), note)
        return minutes - {0}


def _minutes_away(found: Volatile) -> int:
    """Zero for what is no moment, or is one within the run."""
    return minutes_of(found.details[0]) if found.kind == "TIMESTAMP" and found.details else 0


class RulesOnly(Masker):
    """For a trace that is already normalized, whose run knew which values to keep."""

    def _built_in(self, text: str, facet: str | None) -> str:
        return text


def apply_mask(pattern: str, text: str, keep: Callable[[str], bool] = lambda found: False) -> str:
    pieces, done = [], 0
    for match in find_all(pattern, text):
        if match[0] and not keep(match[0]):
            for start, end in match.regs[1:] or [match.span()]:
                if max(done, match.start()) <= start and end <= match.end():
                    pieces += [text[done:start], MASKED]
                    done = end
    return "".join([*pieces, text[done:]])


def scalars(value: Json, key: str) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield name
            yield from scalars(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from scalars(item, key)
    elif value is not None:
        yield value if isinstance(value, str) else f"{key}:{jsontext.canonical(value)}"
