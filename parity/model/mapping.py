"""Between a scenario's tools and one agent's names and arguments for them, in both directions."""

import re
from collections.abc import Mapping

from parity.base import Json, jsontext
from parity.base.patterns import PLACEHOLDER, as_texts, fill
from parity.config.agent import Tool
from parity.model.text_calls import TextCalls
from parity.scenario.step import Call


class _NoFit(Exception):
    """The value does not fit the template, or the template names an argument that is absent."""


class ToolMap:
    def __init__(self, tools: Mapping[str, Tool], places: Mapping[str, str]) -> None:
        self._tools = tools
        self.places = places
        self.in_text = TextCalls(tools, places)
        # What was served maps back for certain, even where a template could be read in two ways.
        self._served: dict[tuple[str, str, str], tuple[str, str]] = {}
        self._originals: set[tuple[str, str]] = set()

    def agent_name(self, tool: str) -> str:
        return (self._tools[tool].name if tool in self._tools else None) or tool

    def scenario_names(self, name: str) -> list[str]:
        """The scenario's names for one of the agent's tools. Its own, where nothing maps to it."""
        return [tool for tool in self._tools if self.agent_name(tool) == name] or [name]

    def to_agent(self, call: Call, call_id: str) -> tuple[str, str]:
        """The tool name and argument text to serve."""
        name = self.agent_name(call.tool)
        if call.raw_args is not None:
            original = served = call.raw_args
        else:
            original = jsontext.dumps(call.args or {})
            served = jsontext.dumps(self.arguments(call.tool, call.args or {}))
        for key in (call_id, ""):  # Some agents replace the id with one of their own.
            self._served[key, name, jsontext.canonical_text(served)] = call.tool, original
        self._originals.add((call.tool, jsontext.canonical_text(original)))
        return name, served

    def to_scenario(self, call_id: str, name: str, args: str) -> tuple[str, str]:
        """A call that the agent sent back, in the scenario's terms as far as it maps back."""
        tools = self.scenario_names(name)
        if tools[0] not in self._tools or self.agent_name(tools[0]) != name:
            return name, args
        value = jsontext.canonical_text(args)
        if known := self._served.get((call_id, name, value)) or self._served.get(("", name, value)):
            return known
        for tool in tools:
            try:
                return tool, jsontext.dumps(self._read_back(self._templates(tool), jsontext.loads(args)))
            except (_NoFit, ValueError):
                continue
        return tools[0] if len(tools) == 1 else name, args

    def skips_mapping(self, name: str, args: str) -> bool:
        """Whether a call came back in the scenario's spelling, which the agent was never served."""
        sent = name, jsontext.canonical_text(args)
        return sent in self._originals and ("", *sent) not in self._served

    def _templates(self, tool: str) -> dict[str, Json]:
        return self._tools[tool].args if tool in self._tools else {}

    def arguments(self, tool: str, args: dict[str, Json]) -> dict[str, Json]:
        """The scenario's arguments as the agent's."""
        templates = self._templates(tool)
        used = set(PLACEHOLDER.findall(jsontext.dumps(templates)))
        result = {key: value for key, value in args.items() if key not in used}
        for key, template in templates.items():
            try:
                result[key] = self._render(template, args)
            except _NoFit:
                continue  # The scenario leaves that argument out, so the agent's is left out too.
        return result

    def _render(self, template: Json, args: dict[str, Json]) -> Json:
        if isinstance(template, dict):
            return {key: self._render(item, args) for key, item in template.items()}
        if isinstance(template, list):
            return [self._render(item, args) for item in template]
        if not isinstance(template, str):
            return template
        values = {**self.places, **args}
        if (only := PLACEHOLDER.fullmatch(template)) and only[1] in values:
            return values[only[1]]
        # Braces that name no argument stay, as in `${HOME}`, unless the text then uses no argument at all.
        names = set(PLACEHOLDER.findall(template))
        if names - values.keys() and not names & args.keys():
            raise _NoFit
        return fill(template, as_texts(values))

    def _read_back(self, templates: dict[str, Json], sent: Json) -> dict[str, Json]:
        if not isinstance(sent, dict):
            raise _NoFit
        found: dict[str, Json] = {}
        for key, template in templates.items():
            self._match(template, sent.get(key, _NoFit), found)
        rest = {key: value for key, value in sent.items() if key not in templates}
        if rest.keys() & found.keys():
            raise _NoFit
        return found | rest

    def _match(self, template: Json, value: Json, found: dict[str, Json]) -> None:
        if value is _NoFit:
            raise _NoFit
        if isinstance(template, dict) and isinstance(value, dict) and template.keys() == value.keys():
            for key, item in template.items():
                self._match(item, value[key], found)
        elif isinstance(template, list) and isinstance(value, list) and len(template) == len(value):
            for item, sent in zip(template, value, strict=True):
                self._match(item, sent, found)
        elif isinstance(template, str):
            for name, part in self._match_text(fill(template, self.places), value):
                if jsontext.canonical(found.setdefault(name, part)) != jsontext.canonical(part):
                    raise _NoFit
        elif jsontext.canonical(template) != jsontext.canonical(value):
            raise _NoFit

    @staticmethod
    def _match_text(template: str, value: Json) -> list[tuple[str, Json]]:
        if only := PLACEHOLDER.fullmatch(template):
            return [(only[1], value)]
        pieces = PLACEHOLDER.split(template)
        pattern = "(.*?)".join(map(re.escape, pieces[::2]))
        if not isinstance(value, str) or not (match := re.fullmatch(pattern, value, re.DOTALL)):
            raise _NoFit
        return list(zip(pieces[1::2], match.groups(), strict=True))
