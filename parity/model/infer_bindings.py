"""Finding the values that a real model took from tool results, so that a replay takes them anew."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from parity.base import Json, jsontext
from parity.base.documents import documents_in
from parity.base.userfile import plain
from parity.base.words import literal
from parity.model.filling import take
from parity.scenario.step import Step, Take
from parity.trace.masking import scalars
from parity.trace.volatile import DASHED_UUID

_ID_KEY = re.compile(r"(?i:(?:^|[_-])(?:id|uuid|ref|number|handle|cursor|token)s?$)|[a-z]I[dD]s?$")
_WORD = re.compile(r"[A-Za-z0-9][\w.:=+/-]{0,200}", re.ASCII)
_PIECE = re.compile("[A-Za-z0-9]+")
# In free text only what looks made up on the spot counts. A file's name is found again in any run.
_FRESH = re.compile(
    rf"{DASHED_UUID}"
    r"|(?<![\w.-])(?:[A-Za-z]{1,12}[_-])?(?=(?:[A-Za-z]*+\d){2})[A-Za-z0-9]{5,64}(?![\w-]|\.\w)"
    r"|(?<![\w.-])[A-Z]{1,6}-\d++(?![\w-]|\.\w)"
    r"|(?:(?<=[Ii][Dd] )|(?<=[Ii][Dd]: )|(?<=[Ii][Dd]=)|(?<=#))\d++(?![\w-]|\.\w)",
    re.ASCII,
)
# A shorter value is met by chance. One of the longer length is itself even inside another word.
_SHORT, _LONG = 3, 12
# How many steps a short value is looked for in.
_NEAR = 5


class Occasion(NamedTuple):
    """A step, and what was new to the model when it gave it."""

    step: Step
    results: Sequence[str] = ()
    prompt: str = ""


class _Candidate(NamedTuple):
    label: str
    value: Json
    where: dict[str, Json]

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else jsontext.dumps(self.value)


def pattern_of(text: str) -> str:
    """Finds a value where it stands by itself."""
    if len(text) >= _LONG:
        return re.escape(text)
    return rf"(?:(?<=\\[nrt])|(?<![\w-])(?<!\w[.,])){re.escape(text)}(?![\w-]|[.,]\d)"


class Taker:
    """For one scenario, whose conversations share the names."""

    def __init__(self, given: str, left_alone: Collection[str] = ()) -> None:
        """`given` is the scenario's own text. Values that are `left_alone` stay as they were."""
        self._given, self._left_alone = given, left_alone
        # By name, as they were in the real run.
        self.values: dict[str, Json] = {}

    def steps(self, occasions: Sequence[Occasion]) -> list[Step]:
        steps, known = [each.step for each in occasions], [self._given]
        said = [_said(step) for step in steps]
        self._given += "".join(re.findall(r"\{[\w-]+\}", "".join(said)))
        last_said = {word: at for at, text in enumerate(said) for word in _PIECE.findall(text)}
        for at, occasion in enumerate(occasions):
            known.append(occasion.prompt)
            is_used = partial(_is_said, last_said, at)
            for candidate in _candidates(occasion.results, is_used):
                if (text := candidate.text) in self._left_alone:
                    continue
                if not any(text in each and re.search(pattern_of(text), each) for each in known):
                    end = len(steps) if len(text) >= _SHORT else min(len(steps), at + _NEAR)
                    places = [at, *(later for later in range(at + 1, end) if text in said[later])]
                    taking = self._taking(candidate, occasion.results, [steps[place] for place in places])
                    for place, step in zip(places, taking, strict=True):
                        steps[place] = step
            known.append(said[at])
        return steps

    def _free_name(self, label: str) -> str:
        label = re.sub(r"^[^A-Za-z]+|\W", "", label.replace("-", "_"), flags=re.ASCII)[:30] or "value"
        names = (f"{label}_{number}" if number > 1 else label for number in range(1, 10**6))
        return next(name for name in names if name not in self.values and f"{{{name}}}" not in self._given)

    def _taking(self, candidate: _Candidate, results: Sequence[str], steps: list[Step]) -> list[Step]:
        name = self._free_name(candidate.label)
        rewriter = _Slotter(candidate, f"{{{name}}}")
        rewritten = [rewriter.step(step) for step in steps]
        if rewritten == steps:
            return steps
        natural = "text" if isinstance(candidate.value, str) else "number"
        where = candidate.where | ({} if rewriter.kind in (None, natural) else {"as": rewriter.kind})
        # The call is named only where another result would be mistaken for it.
        for way in ({key: each for key, each in where.items() if key != "call"}, where):
            found = take(taken := Take.model_validate(way), results)
            if found is not None and candidate._replace(value=found).text == candidate.text:
                self.values[name] = found
                first = rewritten[0].model_copy(update={"take": rewritten[0].take | {name: taken}})
                return [first, *rewritten[1:]]
        return steps


class _Slotter:
    def __init__(self, candidate: _Candidate, slot: str) -> None:
        self._text, self._slot = candidate.text, slot
        self._label = candidate.label.lower().removesuffix("id").strip("_-") or "id"
        self._pattern = re.compile(pattern_of(self._text))
        # Of the arguments that are only this value. A take has one type.
        self.kind: str | None = None

    def step(self, step: Step) -> Step:
        calls = [
            call.model_copy(update={key: self._value(getattr(call, key), "") for key in ("args", "raw_args")})
            for call in step.calls
        ]
        text = self._in_text(step.text) if isinstance(step.text, str) else step.text
        return step.model_copy(update={"text": text, "calls": calls}) if text or calls else step

    def _value(self, value: Json, key: str) -> Json:
        if isinstance(value, dict):
            return {name: self._value(each, name) for name, each in value.items()}
        if isinstance(value, list):
            return [self._value(each, key) for each in value]
        if value is None or isinstance(value, bool):
            return value
        kind, text = ("text", value) if isinstance(value, str) else ("number", jsontext.dumps(value))
        if text != self._text:
            return self._in_text(value) if kind == "text" else value
        is_meant = len(text) >= _SHORT or self._label in key.lower() or _ID_KEY.search(key)
        if not is_meant or self.kind not in (None, kind):
            return value
        self.kind = kind
        return self._slot

    def _in_text(self, text: str) -> str:
        def one(found: re.Match[str]) -> str:
            before = text[max(0, found.start() - 24) : found.start()].lower()
            is_meant = len(self._text) >= _SHORT or self._label in before or before.endswith("#")
            return self._slot if is_meant else found[0]

        return self._pattern.sub(one, text) if self._text in text else text


def _said(step: Step) -> str:
    return "\n".join(scalars([step.text, [plain(call) | {"tool": None} for call in step.calls]], ""))


def _is_said(last_said: dict[str, int], since: int, text: str) -> bool:
    """A quick test that rules out most values of a long result."""
    return all(last_said.get(word, -1) >= since for word in _PIECE.findall(text))


def _candidates(results: Sequence[str], is_used: Callable[[str], bool]) -> list[_Candidate]:
    """Each value once, and the longest first, since it may hold another."""
    found: dict[str, _Candidate] = {}
    for call, result in enumerate(results):
        documents = [each for each in documents_in(result) if isinstance(each, dict | list)]
        leaves = (each for each in _in_json(documents, "", "value") if is_used(each.text))
        for each in (*leaves, *_in_text(result, is_used)):
            found.setdefault(each.text, each._replace(where=each.where | {"call": call}))
    return sorted(found.values(), key=lambda each: -len(each.text))


def _in_json(value: Json, path: str, key: str) -> Iterator[_Candidate]:
    if isinstance(value, dict):
        for name, each in value.items():
            quoted = name if re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) else jsontext.dumps(name)
            yield from _in_json(each, f"{path}.{quoted}", name) if name else ()
    elif isinstance(value, list):
        for at, each in enumerate(value):
            yield from _in_json(each, f"{path}[{at}]", key)
    elif isinstance(value, str):
        if _WORD.fullmatch(value) and (_ID_KEY.search(key) or re.search(r"\d", value)):
            yield _Candidate(key, value, {"jmespath": path})
    elif type(value) in (int, float, Decimal):
        yield _Candidate(key, value, {"jmespath": path})


def _in_text(result: str, is_used: Callable[[str], bool]) -> Iterator[_Candidate]:
    for found in (each for each in _FRESH.finditer(result) if is_used(each[0])):
        line = result[max(0, found.start() - 40) : found.start()].rpartition("\n")[2]
        # The words that lead up to it, as far back as they hold no number of their own.
        lead = re.split(r"\S*\d\S*", line)[-1][-24:].lstrip()
        prefix = re.match(r"[A-Za-z]{1,12}[_-](?!\w{4}-)|", found[0])
        assert prefix
        shape = r"\d+" if found[0].isdigit() else prefix[0] + r"[\w-]+"
        if not lead and not prefix[0]:
            shape = rf"\b[\w-]{{{len(found[0])}}}\b"
        words = [word for word in re.findall("[A-Za-z]+", lead) if word.lower() not in ("is", "id", "as")]
        yield _Candidate((words or ["id"])[-1].lower(), found[0], {"regex": f"{literal(lead)}({shape})"})
