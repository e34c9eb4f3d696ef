"""Config lines guessed from what an agent sent and printed."""

import re
from collections.abc import Hashable, Iterable, Iterator

from parity.base import Json, jsontext
from parity.base.word_diff import literal_regex, tokens
from parity.compare.facets.shared import Finding
from parity.config.agent import SideCall
from parity.model.conversation import ModelRequest

# The keys that say what kind of event an object is.
_EVENT_KEYS = ("type", "role", "kind", "event")
_FIRST_WORDS = re.compile(r"\W*((?:[A-Za-z',:-]+ ?){1,8})")
_MIN_PHRASE_LENGTH = 8


def guess_side_call(request: ModelRequest, main: ModelRequest) -> SideCall | None:
    """Return a rule that picks out `request`, and never the conversation's request `main`."""
    phrases = {
        "system": _distinct_phrase(request.system_text, main.system_text),
        "prompt": _distinct_phrase(request.last_prompt, main.last_prompt),
    }
    for key, phrase in phrases.items():
        if phrase:
            last_words = re.findall("[a-z]+", phrase.lower())[-3:]
            return SideCall.model_validate({"name": "-".join(last_words), key: phrase})
    model = request.params.get("model")
    if model != main.params.get("model"):
        return SideCall(name="other-model", model=f"^{re.escape(str(model))}$")
    if main.tools and not request.tools:
        return SideCall(name="no-tools", has_tools=False)
    return None


def guess_final_text(stdout: str, answer: str) -> dict[str, str] | None:
    """Return a `final_text` setting that finds `answer` in `stdout`."""
    expression = _guess_jmespath(stdout, answer)
    if expression:
        return {"jmespath": expression}
    pattern = _guess_regex(stdout, answer)
    if pattern:
        return {"regex": pattern}
    return None


def without_reorderings(noise: list[Finding]) -> list[Finding]:
    """Leave out the findings in which values only changed places. A mask would hide those steady values."""
    by_place: dict[Hashable, list[Finding]] = {}
    for finding in noise:
        parts = finding.path.parts
        # The items of one list count as one place.
        place = parts[:-1] if isinstance(parts[-1], int) else parts
        by_place.setdefault(place, []).append(finding)
    kept = []
    for findings in by_place.values():
        first_run = _sorted_words(finding.reference for finding in findings)
        second_run = _sorted_words(finding.candidate for finding in findings)
        if first_run != second_run:
            kept += findings
    return kept


def _sorted_words(values: Iterable[Json]) -> list[str]:
    return sorted(token for value in values for token in tokens(str(value)))


def _distinct_phrase(text: str, other: str) -> str | None:
    """Return the first words of a line of `text` that `other` does not hold."""
    for line in text.split("\n"):
        match = _FIRST_WORDS.match(line)
        phrase = match[1].strip() if match else ""
        if len(phrase) >= _MIN_PHRASE_LENGTH and phrase not in other:
            return phrase
    return None


def _guess_jmespath(stdout: str, answer: str) -> str | None:
    """Look for the answer in each line as JSON, from the last one up, and then in the whole output."""
    for text in reversed([stdout, *stdout.split("\n")]):
        try:
            document = jsontext.loads(text)
        except ValueError:
            continue
        # Some agents print all their events as one array.
        is_array = isinstance(document, list)
        events = document if is_array else [document]
        for event in reversed(events):
            selector = _selector(event, answer)
            if selector:
                return f"[] | {selector}" if is_array else selector
    return None


def _selector(event: Json, answer: str) -> str | None:
    """Return an expression that takes the answer from the last event of this kind, if `event` holds it."""
    if not isinstance(event, dict):
        return None
    path = next(_paths_to(answer, event), None)
    if not path:
        return None
    conditions = []
    for key in _EVENT_KEYS:
        value = str(event.get(key) or "")
        if re.fullmatch(r"[\w./-]+", value):
            conditions.append(f"{key}=='{value}'")
    first_key = path[1:].partition(".")[0]
    member = event.get(first_key)
    if isinstance(member, dict) and member.get("type"):
        conditions.append(f"{first_key}.type=='{member['type']}'")
    event_filter = "?" + " && ".join(conditions) if conditions else ""
    return f"[{event_filter}]{path} | [-1]"


def _paths_to(answer: str, value: Json, path: str = "") -> Iterator[str]:
    if value == answer:
        yield path
    elif isinstance(value, dict):
        for key, item in value.items():
            quoted = key if key.isidentifier() else jsontext.dumps(key)
            yield from _paths_to(answer, item, f"{path}.{quoted}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _paths_to(answer, item, f"{path}[{index}]")


def _guess_regex(stdout: str, answer: str) -> str | None:
    before, found, after = stdout.rpartition(answer)
    if not found:
        return None
    pattern = f"(?s){_pattern_before(before)}(.*?){_pattern_after(after)}"
    match = re.search(pattern, stdout)
    if match and match[1].rstrip("\n") == answer:
        return pattern
    return None


def _pattern_before(text: str) -> str:
    """Anchor on the last words before the answer that hold no digit, or else count the lines before it."""
    words = re.search(r"[^\d\n]{0,30}\n*\Z", text)
    if words and words[0].strip():
        return ".*" + literal_regex(words[0])
    return r"\A" + r"[^\n]*\n" * text.count("\n")


def _pattern_after(text: str) -> str:
    """Anchor on the first words after the answer that hold no digit, or else count the lines after it."""
    words = re.match(r"\s*[^\d\n]{0,20}", text)
    if words and words[0].strip():
        return literal_regex(words[0])
    lines = text.rstrip("\n").count("\n")
    return r"\n[^\n]*" * lines + r"\n*\Z"
