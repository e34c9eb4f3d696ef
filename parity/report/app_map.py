"""The map of an app, as `parity doctor` prints it."""

from collections.abc import Iterator

import click

from parity.base.printable_text import counted, short_list, visible
from parity.generate.app_map import AppMap, MappedAgent

_MAX_LISTED = 30


def map_lines(app: AppMap) -> Iterator[str]:
    yield f"  Its map has {counted(len(app.agents), 'agent')} and {counted(len(app.tools), 'tool')}:"
    for agent in sorted(app.agents, key=lambda agent: agent.is_aside):
        way = f"after {agent.way.in_words()}" if agent.way else "asks from the start"
        yield f"    {click.style(agent.name, bold=True)}  {visible(way)}"
        for label, names in _rows(agent).items():
            if names:
                yield f"      {label:14} {visible(short_list(names, _MAX_LISTED))}"
    if app.is_partial:
        yield "    Exploring ended at a limit, so there may be more."


def _rows(agent: MappedAgent) -> dict[str, list[str]]:
    tried = agent.tools
    leading = agent.leading_or_ending
    return {
        "tools": [name for name in agent.offered if name not in leading],
        "leads to": list(dict.fromkeys(tool.leads_to for tool in tried.values() if tool.leads_to)),
        "ends its turn": [name for name, tool in tried.items() if tool.effect == "ends"],
        "timed out": [name for name, tool in tried.items() if tool.effect == "hangs"],
        "in background": [name for name, tool in tried.items() if tool.effect == "races"],
        "answers": list(agent.options) if agent.other_options else [],
    }
