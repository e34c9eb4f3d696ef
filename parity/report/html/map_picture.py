"""The layout of the picture of an app's map: a box for each agent, in columns by distance."""

from collections import Counter
from dataclasses import dataclass

from parity.base import Json
from parity.base.printable_text import shortened
from parity.coverage.summary import Coverage

BOX_WIDTH = 230
LINE_HEIGHT = 18
_COLUMN_GAP = 70
_MARGIN = 14
_LONGEST_NAME = 26
_MOST_TOOLS = 12


@dataclass(frozen=True)
class Box:
    name: str
    x: int
    y: int
    was_reached: bool
    # The tools that lead to no other agent, and whether each was called.
    tools: list[tuple[str, bool]]

    @property
    def height(self) -> int:
        return (len(self.tools) + 1) * LINE_HEIGHT + _MARGIN


@dataclass(frozen=True)
class MapPicture:
    boxes: list[Box]
    # Each is an SVG path, the tool that leads that way, and whether it leads on to a later column.
    arrows: list[tuple[str, str, bool]]

    @property
    def width(self) -> int:
        return max(box.x for box in self.boxes) + BOX_WIDTH + _COLUMN_GAP // 2

    @property
    def height(self) -> int:
        return max(box.y + box.height for box in self.boxes) + _MARGIN


def map_picture(document: Json, coverage: Coverage | None) -> MapPicture | None:
    """Lay out a stored map. One agent alone needs no picture."""
    if not (document and coverage and coverage.agents and document["agents"][1:]):
        return None
    links = [
        (agent["name"], tool["leads_to"], name)
        for agent in document["agents"]
        for name, tool in agent["tools"].items()
        if tool and tool["leads_to"]
    ]
    columns: dict[str, int] = {}
    bottoms = Counter[int]()
    boxes = {}
    # The map lists each agent after the one from which it was first reached.
    for agent in document["agents"]:
        name = agent["name"]
        sources = [columns[source] + 1 for source, target, _ in links if target == name and source in columns]
        column = columns[name] = min(sources, default=0)
        plain = [tool for tool, facts in agent["tools"].items() if not (facts and facts["leads_to"])]
        tools = [
            (shortened(tool, _LONGEST_NAME), tool in coverage.tools.called) for tool in plain[:_MOST_TOOLS]
        ]
        if plain[_MOST_TOOLS:]:
            tools.append((f"and {len(plain) - _MOST_TOOLS} more", True))
        x, y = 1 + column * (BOX_WIDTH + _COLUMN_GAP), bottoms[column] + _MARGIN
        boxes[name] = Box(shortened(name, _LONGEST_NAME), x, y, name in coverage.agents.reached, tools)
        bottoms[column] = y + boxes[name].height
    arrows = [
        (_curve(boxes[source], boxes[target]), tool, columns[target] > columns[source])
        for source, target, tool in links
        if target in boxes and source != target
    ]
    return MapPicture(list(boxes.values()), arrows)


def _curve(source: Box, target: Box) -> str:
    """Return a path between the sides that face each other. Within one column, it goes round on the right."""
    start = source.x if target.x < source.x else source.x + BOX_WIDTH
    end = target.x if target.x > source.x else target.x + BOX_WIDTH
    bend = (start + end) // 2 + (_COLUMN_GAP // 2 if start == end else 0)
    # Arrows that lead back run a little lower, so that the two ways do not cover each other.
    drop = LINE_HEIGHT if target.x > source.x else LINE_HEIGHT + _MARGIN // 2
    start_y, end_y = source.y + drop, target.y + drop
    return f"M{start} {start_y} C{bend} {start_y} {bend} {end_y} {end} {end_y}"
