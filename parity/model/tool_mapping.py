"""Maps tool names and arguments between a scenario and one agent, in both directions."""

import re
from collections.abc import Mapping, Sequence

from parity.base import Json, jsontext
from parity.base.patterns import PLACEHOLDER, as_texts, fill
from parity.config.agent import Tool
from parity.model.text_calls import TextCalls
from parity.scenario.model import Scenario
from parity.scenario.step import Call, Step

# Stands for any call id, since some agents replace an id with one of their own.
_ANY_ID = ""


class _TemplateMismatch(Exception):
    """The value does not fit the template, or the template names an argument that is absent."""


class ToolMap:
    def __init__(self, tools: Mapping[str, Tool], places: Mapping[str, str]) -> None:
        """`places` holds the run's folders by name, which a template may use beside the arguments."""
        self._tools = tools
        self.places = places
        self.text_calls = TextCalls(tools, places)
        # From the id, name and arguments of each served call to the scenario's tool and arguments. A served
        # call thus maps back for certain, even where a template could be read in two ways.
        self._served: dict[tuple[str, str, str], tuple[str, str]] = {}
        # The tool and arguments of each served call, as the scenario has them.
        self._unmapped: set[tuple[str, str]] = set()

    def agent_name(self, tool: str) -> str:
        """Return the agent's name for one of the scenario's tools."""
        if tool not in self._tools:
            return tool
        return self._tools[tool].name or tool

    def scenario_names(self, name: str) -> list[str]:
        """Return the scenario's names for one of the agent's tools, or `name` if nothing maps to it."""
        return self._tools_mapped_to(name) or [name]

    def to_agent(self, call: Call, call_id: str) -> tuple[str, str]:
        """Return the tool name and the argument text to serve, and remember the call."""
        name = self.agent_name(call.tool)
        if call.raw_args is not None:
            scenario_args = call.raw_args
            agent_args = call.raw_args
        else:
            scenario_args = jsontext.dumps(call.args or {})
            agent_args = jsontext.dumps(self.arguments(call.tool, call.args or {}))
        canonical_args = jsontext.canonical_text(agent_args)
        for key in (call_id, _ANY_ID):
            self._served[key, name, canonical_args] = (call.tool, scenario_args)
        self._unmapped.add((call.tool, jsontext.canonical_text(scenario_args)))
        return name, agent_args

    def to_scenario(self, call_id: str, name: str, args: str) -> tuple[str, str]:
        """Return the scenario's tool and argument text for a call of the agent's, as far as it maps back."""
        tools = self._tools_mapped_to(name)
        if not tools:
            return name, args
        canonical_args = jsontext.canonical_text(args)
        for key in (call_id, _ANY_ID):
            if (key, name, canonical_args) in self._served:
                return self._served[key, name, canonical_args]
        for tool in tools:
            try:
                scenario_args = self._scenario_arguments(self._templates(tool), jsontext.loads(args))
                return tool, jsontext.dumps(scenario_args)
            except (_TemplateMismatch, ValueError):
                continue
        if len(tools) == 1:
            return tools[0], args
        return name, args

    def skips_mapping(self, name: str, args: str) -> bool:
        """Return whether a call came back in the scenario's terms, which the agent was never served."""
        canonical_args = jsontext.canonical_text(args)
        was_served = (_ANY_ID, name, canonical_args) in self._served
        return (name, canonical_args) in self._unmapped and not was_served

    def arguments(self, tool: str, args: dict[str, Json]) -> dict[str, Json]:
        """Return the agent's arguments for the scenario's."""
        templates = self._templates(tool)
        used = set(PLACEHOLDER.findall(jsontext.dumps(templates)))
        result = {key: value for key, value in args.items() if key not in used}
        for key, template in templates.items():
            try:
                result[key] = self._render(template, args)
            except _TemplateMismatch:
                continue  # The scenario leaves that argument out, so the agent's is left out too.
        return result

    def _tools_mapped_to(self, name: str) -> list[str]:
        return [tool for tool in self._tools if self.agent_name(tool) == name]

    def _templates(self, tool: str) -> dict[str, Json]:
        return self._tools[tool].args if tool in self._tools else {}

    def _render(self, template: Json, args: dict[str, Json]) -> Json:
        if isinstance(template, dict):
            return {key: self._render(item, args) for key, item in template.items()}
        if isinstance(template, list):
            return [self._render(item, args) for item in template]
        if not isinstance(template, str):
            return template
        values = {**self.places, **args}
        lone_placeholder = PLACEHOLDER.fullmatch(template)
        if lone_placeholder and lone_placeholder[1] in values:
            return values[lone_placeholder[1]]
        # Braces that name no argument stay, as in `${HOME}`, unless the text then uses no argument at all.
        names = set(PLACEHOLDER.findall(template))
        has_unknown_name = not names.issubset(values)
        if has_unknown_name and names.isdisjoint(args):
            raise _TemplateMismatch
        return fill(template, as_texts(values))

    def _scenario_arguments(self, templates: dict[str, Json], agent_args: Json) -> dict[str, Json]:
        """Return the arguments from which the templates would render `agent_args`."""
        if not isinstance(agent_args, dict):
            raise _TemplateMismatch
        captured: dict[str, Json] = {}
        for key, template in templates.items():
            if key not in agent_args:
                raise _TemplateMismatch
            self._capture(template, agent_args[key], captured)
        rest = {key: value for key, value in agent_args.items() if key not in templates}
        if rest.keys() & captured.keys():
            raise _TemplateMismatch
        return captured | rest

    def _capture(self, template: Json, value: Json, captured: dict[str, Json]) -> None:
        """Match a value against a template, and add the value of each placeholder to `captured`."""
        if isinstance(template, dict) and isinstance(value, dict) and template.keys() == value.keys():
            for key, inner_template in template.items():
                self._capture(inner_template, value[key], captured)
        elif isinstance(template, list) and isinstance(value, list) and len(template) == len(value):
            for inner_template, inner_value in zip(template, value, strict=True):
                self._capture(inner_template, inner_value, captured)
        elif isinstance(template, str):
            for name, part in _match_text(fill(template, self.places), value):
                first_capture = captured.setdefault(name, part)
                if jsontext.canonical(first_capture) != jsontext.canonical(part):
                    raise _TemplateMismatch
        elif jsontext.canonical(template) != jsontext.canonical(value):
            raise _TemplateMismatch


def _match_text(template: str, value: Json) -> list[tuple[str, Json]]:
    """Return each placeholder of a text template with the part of `value` that stands in its place."""
    lone_placeholder = PLACEHOLDER.fullmatch(template)
    if lone_placeholder:
        return [(lone_placeholder[1], value)]
    if not isinstance(value, str):
        raise _TemplateMismatch
    pieces = PLACEHOLDER.split(template)
    fixed_texts = pieces[::2]
    names = pieces[1::2]
    pattern = "(.*?)".join(re.escape(text) for text in fixed_texts)
    match = re.fullmatch(pattern, value, re.DOTALL)
    if match is None:
        raise _TemplateMismatch
    return list(zip(names, match.groups(), strict=True))


def in_scenario_names(scenario: Scenario, mappings: Sequence[Mapping[str, Tool]]) -> Scenario:
    """Return the scenario with each tool that it calls by an agent's own name under the mapped name."""
    mapped_names = {name for mapping in mappings for name in mapping}
    maps = [ToolMap(mapping, {}) for mapping in mappings]

    def renamed(call: Call) -> Call:
        for tools in [] if call.tool in mapped_names or not call.offered else maps:
            name, args = tools.to_scenario("", call.tool, call.raw_args or jsontext.dumps(call.args or {}))
            if name != call.tool:
                arguments = {"args": jsontext.loads(args)} if call.raw_args is None else {}
                return call.model_copy(update={"tool": name} | arguments)
        return call

    def renamed_steps(steps: list[Step]) -> list[Step]:
        return [step.with_calls(lambda call: [renamed(call)]) for step in steps]

    def names(tools: list[str]) -> list[str]:
        return [renamed(Call(tool=tool)).tool for tool in tools]

    if all(renamed(Call(tool=tool)).tool == tool for tool in [*scenario.tools, *scenario.requires]):
        return scenario
    conversations = {
        name: each.model_copy(update={"model": renamed_steps(each.model)})
        for name, each in scenario.conversations.items()
    }
    expected = scenario.expect.tool_calls
    expect = scenario.expect.model_copy(update={"tool_calls": expected and names(expected)})
    changes = {"conversations": conversations, "requires": names(scenario.requires), "expect": expect}
    return scenario.with_steps([renamed_steps(turn.model) for turn in scenario.all_turns]).model_copy(
        update=changes
    )
