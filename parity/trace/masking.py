"""Masking the texts of a trace: volatile values, the user's masks and secrets become placeholders."""

import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Self

from pydantic import model_validator

from parity.base import Json, jsontext
from parity.base.patterns import find_all
from parity.base.secret_detection import is_password_name
from parity.base.secret_masking import Secrets, without_digests
from parity.base.validation import Regex, StrictModel, to_plain_data
from parity.trace.id_numbering import IdNumbering, without_collisions
from parity.trace.model import FacetName, RunMetadata
from parity.trace.path_masking import PathMasker, replace_temp_folders
from parity.trace.placeholders import escape_lookalikes, minutes_of, placeholder
from parity.trace.readings import CLOCK_KINDS, FACETS_WITH_READINGS, Reading, TextWithReadings
from parity.trace.timestamps import RunTime, moment_of
from parity.trace.volatile_values import Volatile, may_hold_volatile, replace_random_parts, replace_volatile

MASKED = "<MASKED>"
_WHOLE_PLACEHOLDER = re.compile(r"(<(?:UUID|DURATION) [^<> ]+>)")
# In these facets a value's key is the name of a header or a field, and may mark the value as a credential.
_FACETS_OF_REQUESTS = ("request_params", "tool_schemas", "requests", "instructions")
_FACETS_WITH_FIELD_NAMES = ("service_calls", "http_replies", "request_params", "databases", "probes")
# Makes `"a": 1`, `a=1` and their escaped spellings the same text.
_WITHOUT_PUNCTUATION = str.maketrans({'"': None, "'": None, "\\": None, " ": None, "=": ":"})


class Mask(StrictModel):
    """A user's rule. Where the pattern has groups, only they are masked."""

    pattern: Regex
    """What this Python regex matches becomes `<MASKED>` on both sides. If it has groups, only they do."""
    facet: FacetName | None = None
    """Limits the mask to one facet."""
    key: str | None = None
    """Limits the mask to the values under this JSON key, or to the file or capture with this name."""

    @model_validator(mode="after")
    def _check_pattern(self) -> Self:
        if not self.pattern:
            raise ValueError("the pattern is empty")
        return self


def masks_stamp(masks: Sequence[Mask]) -> dict[str, str]:
    """Return the entry for a trace's `recorded_from` that keeps it from getting the same masks twice."""
    return {"masks": jsontext.digest(to_plain_data(list(masks)))}


class Masker:
    """Masks the texts of one trace, in these stages:

    1. `redact`, which is for the secrets that are the same in every run.
    2. The built-in rules for paths, ids, times and durations. They know the run from `places` and `clock`,
       the time at which it began. Without those they go by what values look like.
    3. The user's `rules`.
    4. `secrets`. They come last, since a rule may be there to mask a secret that is new in each run.

    A value that occurs in `supplied`, the scenario's own data, is never masked. With `is_coarse`,
    placeholders carry no details, as in stored cassettes.
    """

    def __init__(
        self,
        *,
        places: PathMasker | None = None,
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
        self._start = clock
        self._now = now
        # When the value that is being masked was sent, if that is known.
        self._sent_at: float | None = None
        self._is_coarse = is_coarse
        self._supplied_text = "\n".join(scalars(supplied, ""))
        self._supplied_bare = self._supplied_text.translate(_WITHOUT_PUNCTUATION)
        self.rules = rules
        self._redact = redact
        self._secrets = Secrets() if secrets is None else secrets
        self._ids = IdNumbering()
        self._cache: dict[tuple[str, str | None, str | None, int], tuple[str, Sequence[Volatile]]] = {}

    def text(self, text: str, facet: str | None, key: str | None = None) -> str:
        """Return `text` masked. `facet` and `key` say where in the trace it is."""
        # A secret that has been learned since may change the result.
        cache_key = (text, facet, key, len(self._secrets))
        if cache_key not in self._cache:
            hidden: list[Volatile] = []
            masked = self._apply_built_in_rules(text, facet, hidden)
            masked = self._apply_user_rules(masked, facet, key)
            if facet != "screens":
                # After the user's rules, so that a baseline that has one for these still fits.
                masked = replace_random_parts(masked, self._is_supplied)
            self._cache[cache_key] = self.without_secrets(masked, facet, key), tuple(hidden)
        return self._with_readings(*self._cache[cache_key])

    def without_secrets(self, text: str, facet: str | None = None, key: str | None = None) -> str:
        """Return `text` with its secrets hidden. A value that the scenario supplies is no secret."""
        field_name = key if key and facet in _FACETS_WITH_FIELD_NAMES else ""
        hidden = self._secrets.hide(text, field_name, self._is_supplied)
        if hidden != text:
            hidden = self._apply_user_rules(hidden, facet, key)
        return without_digests(hidden) if self._is_coarse else hidden

    def value(self, value: Json, facet: str, key: str | None = None) -> Json:
        """Return a copy of the JSON `value` with its keys, strings and numbers masked."""
        if facet in _FACETS_WITH_FIELD_NAMES:
            self._secrets.study(value, key or "")
        if facet in _FACETS_OF_REQUESTS:
            self._secrets.study_settings(value)
        return self._mask_value(value, facet, key)

    def value_sent_at(self, moment: float | None, value: Json, facet: str) -> Json:
        """Return what `value` does. The `moment` of sending tells more exactly how far ahead a time is."""
        self._sent_at = moment
        try:
            return self.value(value, facet)
        finally:
            self._sent_at = None

    def _mask_value(self, value: Json, facet: str, key: str | None) -> Json:
        if isinstance(value, str):
            return self.text(value, facet, key)
        if isinstance(value, list):
            return [self._mask_value(item, facet, key) for item in value]
        if isinstance(value, dict):
            entries = []
            for name in sorted(value):
                masked_name = str(self.text(name, facet))
                entries.append((masked_name, self._mask_value(value[name], facet, name)))
            return without_collisions(entries)
        if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            return self._mask_number(value, facet, key)
        return value

    def arguments(self, args: str) -> str:
        """Return a tool call's arguments masked, and in their canonical spelling if they are JSON."""
        try:
            value = jsontext.loads(args)
        except ValueError:
            return self.text(args, "tool_calls")
        return jsontext.canonical(self.value(value, "tool_calls"))

    def aside(self, unknown_paths: list[str]) -> RunMetadata:
        """Return the metadata of the run so far: how long it has taken, and digests of its ids."""
        run = self._run_time()
        seconds = math.ceil(run.seconds) if run else None
        return RunMetadata(seconds=seconds, ids=self._ids.digests(), unknown_paths=unknown_paths)

    def fragments(self, screen: str) -> Iterable[range]:
        """Return the spans of volatile values that a screen's layout broke up, so that `text` misses them."""
        return self._places.fragments(screen) if self._places else ()

    def _mask_number(self, value: int | float | Decimal, facet: str, key: str | None) -> Json:
        digits = jsontext.canonical(value)
        masked = digits
        hidden: list[Volatile] = []
        # In a call, a duration in seconds is mostly one that was asked for, as of a timer or a clip.
        is_duration = key == "duration" or (key == "duration_seconds" and digits.isdigit())
        if not (is_duration and facet == "tool_calls"):
            # The key decides whether a number is volatile, so the two are masked as one text.
            labelled = self._apply_built_in_rules(f"{key or ''}: {digits}", facet, hidden)
            masked = labelled.rpartition(": ")[2]
        if "<" in masked:
            # The placeholder is a string, and must not equal that of a time which was a string already.
            masked = re.sub(r"(as unix \w+)>", r"\1, a number>", masked)
        masked = self._apply_user_rules(masked, facet, key)
        if facet in _FACETS_WITH_FIELD_NAMES and key and is_password_name(key):
            masked = self.without_secrets(masked, facet, key)
        return value if masked == digits else self._with_readings(masked, hidden)

    def _with_readings(self, masked: str, hidden: Sequence[Volatile]) -> str:
        if not hidden:
            return masked
        return TextWithReadings.of(masked, [self._reading(found) for found in hidden])

    def _reading(self, found: Volatile) -> Reading:
        if found.kind == "DURATION":
            return Reading(durations=[found.value + found.unit])
        run = self._run_time()
        if not run:
            return Reading()
        moment, is_whole_minute = moment_of(found.value, run)
        # The agent may have rounded its clock either way.
        least = moment - (self._sent_at or self._now()) - 1
        most = moment - run.start + 1
        return Reading(least=round(least, 1), most=round(most, 1), is_whole_minute=is_whole_minute)

    def _run_time(self) -> RunTime | None:
        if self._start is None:
            return None
        # A stopwatch may round up to the next second.
        return RunTime(self._start, self._now() - self._start + 1)

    def _apply_built_in_rules(self, text: str, facet: str | None, hidden: list[Volatile]) -> str:
        """Return the text masked. The values of clocks that are worth a reading are added to `hidden`."""
        # On a screen a value is covered cell for cell, which leaves no room for details.
        is_coarse = self._is_coarse or facet == "screens"
        text = jsontext.join_surrogates(text)
        if self._places and not is_coarse:
            text = escape_lookalikes(text)
        text = self._redact(text)
        text = self._ids.adopt(text)
        if self._places:
            text = self._places.replace(text, self._is_supplied, with_forms=not is_coarse)
        else:
            text = replace_temp_folders(text, self._temp_placeholder_for)
        if not may_hold_volatile(text):
            return text

        def replace(found: Volatile) -> str:
            if is_coarse:
                return self._bare_placeholder_for(found)
            masked = self._placeholder_for(found)
            if facet in FACETS_WITH_READINGS and found.kind in CLOCK_KINDS and masked != found.value:
                hidden.append(found)
            return masked

        if self._places:
            return replace_volatile(text, self._run_time(), replace)
        # A trace from elsewhere may hold placeholders already, whose details must not be masked again.
        # Those are at the odd indexes.
        pieces = _WHOLE_PLACEHOLDER.split(text)
        for index in range(0, len(pieces), 2):
            pieces[index] = replace_volatile(pieces[index], self._run_time(), replace)
        return "".join(pieces)

    def _temp_placeholder_for(self, path: str) -> str:
        return self._placeholder_for(Volatile("TEMP", path, path))

    def _bare_placeholder_for(self, found: Volatile) -> str:
        return self._placeholder_for(found._replace(details=()))

    def _placeholder_for(self, found: Volatile) -> str:
        """Return the placeholder for a volatile value, or the value itself if the scenario supplied it."""
        if self._supplied_bare and (self._is_supplied(found.evidence) or self._is_respelled(found)):
            return found.value
        if found.kind in ("UUID", "ULID", "TEMP") and not found.details:
            return self._ids.placeholder(found.kind, found.value)
        return placeholder(found.kind, *found.details)

    def _apply_user_rules(self, text: str, facet: str | None, key: str | None) -> str:
        for rule in self.rules:
            if rule.facet in (None, facet) and rule.key in (None, key):
                masked = apply_mask(rule.pattern, text, self._is_supplied)
                if masked != text:
                    self.used_rules.add(rule)
                text = masked
        return text

    def _is_supplied(self, evidence: str) -> bool:
        """Return whether the scenario's own data holds this text, whatever its quotes and spaces."""
        bare = evidence.translate(_WITHOUT_PUNCTUATION)
        if not bare or bare not in self._supplied_bare:
            return False
        if len(bare) > 7:
            return True
        # A short value such as `5ms` must not be found inside `15ms`.
        return bool(re.search(rf"(?<![\d.]){re.escape(bare)}(?!\d)", self._supplied_bare))

    def _is_respelled(self, found: Volatile) -> bool:
        """Return whether `found` is a timestamp of the scenario's, written in another form.

        Such a timestamp is not masked, since its placeholder would hide that the agent lost the seconds.
        """
        minutes = _minutes_from_run(found)
        if not minutes:
            return False
        return not self._supplied_minutes.isdisjoint(range(minutes - 1, minutes + 2))

    @cached_property
    def _supplied_minutes(self) -> set[int]:
        """How many minutes from the run each of the scenario's timestamps is."""
        minutes = set()

        def note(found: Volatile) -> str:
            minutes.add(_minutes_from_run(found))
            return ""

        replace_volatile(self._supplied_text, self._run_time(), note)
        return minutes - {0}


def _minutes_from_run(found: Volatile) -> int:
    """Return a timestamp's offset in minutes. It is zero within the run, and for any other kind of value."""
    if found.kind == "TIMESTAMP" and found.details:
        return minutes_of(found.details[0])
    return 0


class UserRulesMasker(Masker):
    """A masker without the built-in rules, for a trace that is already normalized.

    Only the trace's own run knew which values to keep.
    """

    def _apply_built_in_rules(self, text: str, facet: str | None, hidden: list[Volatile]) -> str:
        return text


def apply_mask(pattern: str, text: str, keep: Callable[[str], bool] = lambda found: False) -> str:
    """Replace each match of `pattern`, or only its groups, with `<MASKED>`. What `keep` accepts stays."""
    pieces = []
    position = 0
    for match in find_all(pattern, text):
        if not match[0] or keep(match[0]):
            continue
        groups = range(1, match.re.groups + 1) if match.re.groups else [0]
        for group in groups:
            start, end = match.span(group)
            # Skip a group that took no part, lies inside an earlier one, or looks beyond the match.
            if start >= max(position, match.start()) and end <= match.end():
                pieces += [text[position:start], MASKED]
                position = end
    pieces.append(text[position:])
    return "".join(pieces)


def scalars(value: Json, key: str) -> Iterator[str]:
    """Yield every key and string in `value`, and each number or boolean as `key:value`."""
    if isinstance(value, dict):
        for name, item in value.items():
            yield name
            yield from scalars(item, name)
    elif isinstance(value, list):
        for item in value:
            yield from scalars(item, key)
    elif isinstance(value, str):
        yield value
    elif value is not None:
        yield f"{key}:{jsontext.canonical(value)}"
