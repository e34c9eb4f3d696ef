"""Values for a tool's arguments that the app itself shows: in its schemas, its instructions and its results.

A made-up word gets no further than "no such order". These values are real, so they are only for an agent that
can change nothing outside its sandbox.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from parity.base import Json
from parity.base.json_schema import Schema, all_objects, list_at, object_at, properties
from parity.base.value_extraction import json_documents_in
from parity.generate.app_map import AppMap, MappedAgent
from parity.generate.argument_purposes import harmless_values, purpose_of, split_name

_MAX_CHARACTERS = 20_000
_PLAIN = re.compile(r"\w[\w .,@#:+*/()>-]{0,119}")
_CODE = r"(?<![\w<:-])(?=[\w-]*[A-Za-z])(?=[\w-]*\d)[A-Z0-9][\w-]{1,23}(?![\w-])"
_EXAMPLES = re.compile(
    r"(?i)(?:e\.g\.|for example|such as|like|example:)[ ,:]*([^;\n]{1,120}?)(?:\)|\.\s|\.?$)"
)
_QUOTED = re.compile(r"""(?<!\w)["'`]([^"'`\n]{1,60})["'`](?!\w)""")
_LISTED_WORDS = re.compile(r"[A-Za-z]{3,}(?:(?:, ?(?:and |or )?|/)[A-Za-z]{3,})+")
_LIST_HEADS = re.compile(r"(?m)^ *[-*] ([\w-]+)(?::|$)")
_PROPER_NAME = re.compile(r"(?<=[a-z,>)\d] )[A-Z][a-z]{2,}(?: [A-Z][a-z]{2,})?")
_NUMBER = re.compile(r"(?<![\w.-])\d{2,7}(?:\.\d{1,2})?(?![\w-])")
_ID_WORDS = {"id", "ids", "number", "no", "code", "key", "ref", "reference", "sku", "seat"}
_PROSE_WORDS = {
    "question",
    "query",
    "message",
    "text",
    "topic",
    "request",
    "reason",
    "input",
    "issue",
    "search",
}
# By a word in an argument's name, a value that gets past a parser.
_USUAL_VALUES = {
    "expression": "pi / 2",
    "date": "2020-01-02",
    "email": "ada@tides.example",
    "currency": "EUR",
}
_FRESH_ID = re.compile(r"<(UUID|ULID):\d+[^<>]*>")


class FreshId(NamedTuple):
    """An id that differs from run to run, and so is taken from the result of a call in the same run."""

    tool: str
    key: str


class KnownValues:
    def __init__(self, app: AppMap) -> None:
        self._app = app
        # By an argument's or a field's name, in lower case and with nothing between its words.
        self._by_name: dict[str, list[Json]] = defaultdict(list)
        results = [tool.result or "" for agent in app.agents for tool in agent.tools.values()]
        self._results = [result[:_MAX_CHARACTERS] for result in [*app.earlier_results, *results]]
        self._instructions = [agent.request.instructions[:_MAX_CHARACTERS] for agent in app.agents]
        for agent in app.agents:
            for declaration in agent.offered.values():
                for name, schema in properties(object_at(declaration, "parameters")).items():
                    self._by_name[_key(name)] += _examples_in(schema)
        for result in self._results:
            for name, value in _fields_in(result):
                self._by_name[_key(name)].append(value)

    def texts(self, agent: MappedAgent, tool: str, name: str, schema: Schema) -> list[str]:
        """Return the texts that an argument may take, the likeliest first."""
        if purpose_of(name) != "text" and split_name(name)[-1] != "email":
            return []
        usual = [_USUAL_VALUES[word] for word in split_name(name) if word in _USUAL_VALUES]
        is_id = not _ID_WORDS.isdisjoint(split_name(name)[-1:])
        in_description = _examples_in({"description": _description(agent, tool)})
        codes = re.findall(_CODE, " ".join(in_description)) if is_id else []
        found = [*self.choices(agent, tool, name), *_examples_in(schema), *self._named(name), *codes, *usual]
        if found and is_id:
            # Records are mostly numbered in a row, and differ in what a tool does with them.
            found += _next_in_a_row(str(found[0]))
        else:
            found += [*in_description, *self._from_prose(agent, tool, name)]
        return _plain_texts(found)

    def choices(self, agent: MappedAgent, tool: str, name: str) -> list[str]:
        """Return the texts that a description, the instructions or an error list as all that it takes."""
        if purpose_of(name) != "text":
            return []
        words = "[ _]".join(split_name(name))
        clause = r"[^.:\n]{0,60}"
        heading = rf"\b{words}\b{clause}\bone of{clause}|\bone of{clause}\b{words}s?"
        system = agent.request.system[:_MAX_CHARACTERS]
        found = re.findall(rf"(?im)^{words}: *(\S+)$", system)
        for text in [_description(agent, tool), system, *self._results]:
            for listed in re.findall(rf"(?i)(?:{heading}):((?:\n[-*] .+)+|.+)", text):
                found += [each.strip("\"'`[]. ") for each in re.split(r"\n[-*] |,(?: or| and)? ", listed)]
        # An error may list in lower case what a description has listed already.
        by_lower_case = {text.lower(): text for text in reversed(found)}
        return _plain_texts([by_lower_case[text.lower()] for text in found])

    def numbers(self, agent: MappedAgent, tool: str, name: str, schema: Schema) -> list[float]:
        """Return the numbers that an argument may take, with those on both sides of each stated limit."""
        found = [*_examples_in(schema), *self._named(name)]
        described = f"{schema.get('description', '')} {_description(agent, tool)} {agent.request.system}"
        for number in _NUMBER.findall(described[:_MAX_CHARACTERS])[:3]:
            found += [float(number), float(number) + 1]
        numbers = [float(value) for value in found if re.fullmatch(r"-?\d{1,15}(\.\d+)?", str(value))]
        return [int(number) if number.is_integer() else number for number in dict.fromkeys(numbers)]

    def fresh_id(self, agent: MappedAgent, tool: str, name: str) -> FreshId | None:
        """Return where another tool of the agent gives an id for the argument, if one does."""
        for other, tried in agent.tools.items():
            if other == tool or tried.effect != "returns":
                continue
            for key, value in _fields_in((tried.result or "")[:_MAX_CHARACTERS]):
                is_wanted = _key(key) == _key(name) or (key == "id" and split_name(name)[-1:] == ["id"])
                if is_wanted and _FRESH_ID.fullmatch(str(value)):
                    return FreshId(other, key)
        return None

    def _named(self, name: str) -> list[Json]:
        """Return the values of arguments and fields so named. Without any, `order_id` has those of `id`."""
        words = split_name(name)
        last = self._by_name[words[-1]] if len(words) > 1 else []
        return self._by_name[_key(name)] or last

    def _from_prose(self, agent: MappedAgent, tool: str, name: str) -> Iterator[str]:
        words = split_name(name)
        descriptions = [_description(other, each) for other in self._app.agents for each in other.offered]
        prose = "\n".join([*self._instructions, *self._results, *descriptions])
        for word in words:
            if word not in _ID_WORDS or word == "seat":
                yield from re.findall(rf"(?i:\b{word}s?\b)(?:\W+[a-z]+){{0,2}}?\W{{1,3}}({_CODE})", prose)
        if not _ID_WORDS.isdisjoint(words):
            yield from re.findall(_CODE, prose)
        elif _PROSE_WORDS.isdisjoint(words):
            yield from _PROPER_NAME.findall("\n".join(self._results))
        else:
            yield _description(agent, tool).partition("\n")[0][:120]
            yield from self._topics(agent)

    def _topics(self, agent: MappedAgent) -> Iterator[str]:
        """Yield the words of lists, first in the descriptions of the tools that lead to the agent."""
        texts = [
            _description(other, name)
            for other in self._app.agents
            for name, tried in other.tools.items()
            if tried.leads_to == agent.name
        ]
        for text in [*texts, agent.request.system[:_MAX_CHARACTERS]]:
            for listed in _LISTED_WORDS.findall(text):
                yield from (word for word in re.findall("[A-Za-z]{3,}", listed) if word != "and")


def values_shown_in(text: str) -> tuple[list[str], list[float]]:
    """Return the names, ids and quoted words of a prompt, a description or a result, and its numbers."""
    text = text[:_MAX_CHARACTERS]
    fields = [value for _, value in _fields_in(text) if isinstance(value, str)]
    found = [*_LIST_HEADS.findall(text), *_QUOTED.findall(text), *re.findall(_CODE, text), *fields]
    return _plain_texts(found), [float(number) for number in _NUMBER.findall(text)]


def _plain_texts(values: list[Json]) -> list[str]:
    texts = [str(value).strip() for value in values if type(value) in (str, int)]
    return harmless_values([text for text in dict.fromkeys(texts) if _PLAIN.fullmatch(text)])


def _next_in_a_row(code: str) -> list[str]:
    """Return `A-08`, `A-09` and `A-10` for `A-07`."""
    found = re.fullmatch(r"(\D*)(\d{1,9})", code)
    return [f"{found[1]}{int(found[2]) + step:0{len(found[2])}}" for step in (1, 2, 3)] if found else []


def _key(name: str) -> str:
    return "".join(split_name(name))


def _description(agent: MappedAgent, tool: str) -> str:
    declaration = agent.request.tools.get(tool)
    description = declaration.get("description") if isinstance(declaration, dict) else None
    return str(description or "")[:_MAX_CHARACTERS]


def _examples_in(schema: Json) -> list[Json]:
    if not isinstance(schema, dict):
        return []
    values = [*list_at(schema, "examples"), schema.get("example"), schema.get("default")]
    description = str(schema.get("description", ""))[:_MAX_CHARACTERS]
    values += _QUOTED.findall(description)
    for listed in _EXAMPLES.findall(description):
        values += [each.strip("\"'` ") for each in re.split(r", ?(?:or )?| or ", listed)]
    return [value for value in values if value is not None]


def _fields_in(result: str) -> Iterator[tuple[str, Json]]:
    """Yield the name and value of each plain field in a result that is JSON, or that Python printed."""
    objects = list(all_objects(json_documents_in(result)))
    for each in reversed(objects):
        yield from ((name, value) for name, value in each.items() if type(value) in (str, int, float))
    if not objects:
        yield from re.findall(r"\b(\w{1,40})(?:': |=)'([^'\n]{1,80})'", result)
