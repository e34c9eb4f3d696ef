"""Two screens as the page draws them, in colour and with the differing cells marked."""

from parity.base import Json
from parity.base.safe_text import visible
from parity.screen.cells import Row, is_wide, padded, stretches
from parity.screen.mismatches import marks, mismatches
from parity.screen.style import NAMED_COLOURS, Style
from parity.trace.screen import Screen

_UNDERLINES = {"single": "solid", "curly": "wavy"}


def painted(reference: Screen | None, candidate: Screen | None) -> tuple[list[Json], bool]:
    """Each side's picture, and whether the two are alike."""
    screens = reference, candidate
    grids = [screen.grid() if screen else [] for screen in screens]
    found = mismatches(*grids) if reference and candidate else mismatches([], [])
    differing = found.glyphs + found.styles
    height = max(map(len, grids))
    pictures: list[Json] = []
    for side, (screen, grid) in enumerate(zip(screens, grids, strict=True)):
        marked = marks(differing, side)
        rows = [
            _spans(row, {x for at, x in marked if at == y})
            for y, row in enumerate(grid + [[]] * (height - len(grid)))
        ]
        pictures.append(screen and {"columns": screen.columns, "rows": rows})
    return pictures, not differing


def _spans(row: Row, marked: set[int]) -> list[Json]:
    """Text, its width in cells, its CSS, the style in words, and whether it is marked."""
    row = padded(row, max(marked, default=-1) + 1)
    # A glyph from another font may have any width, so each wide one gets a box of its own.
    boxes = [x if is_wide(cell.glyph) else x - 1 if not cell.glyph else None for x, cell in enumerate(row)]
    spans: list[Json] = []
    for run in stretches([(cell.style, x in marked, boxes[x]) for x, cell in enumerate(row)]):
        text = "".join(row[x].glyph if _is_emoji(row[x].glyph) else visible(row[x].glyph) for x in run)
        style = row[run.start].style
        spans.append([text, len(run), _css(style), str(style), run.start in marked])
    return spans


def _is_emoji(glyph: str) -> bool:
    """One that is held together by a joiner or selector, which `visible` would spell out."""
    bare = glyph.replace("\u200d", "").replace("\ufe0f", "")
    return bool(bare) and not bare.isascii() and visible(bare) == bare


def _css(style: Style) -> str:
    """`read_style` admits only known words, so nothing of an agent's gets in here."""
    ink, paper = _colour(style.fg) or "var(--screen-ink)", _colour(style.bg)
    if style.reverse:
        ink, paper = paper or "var(--screen-paper)", ink
    lines = {"underline": style.underline, "line-through": style.strike, "overline": style.overline}
    rules = {
        "color": f"color-mix(in srgb, {ink} 55%, transparent)" if style.dim else ink,
        "background": paper,
        "font-weight": "700" if style.bold else "",
        "font-style": "italic" if style.italic else "",
        "text-decoration-line": " ".join(name for name, is_on in lines.items() if is_on),
        "text-decoration-style": _UNDERLINES.get(style.underline, style.underline),
        "text-decoration-color": _colour(style.underline_colour),
    }
    return ";".join(f"{name}:{value}" for name, value in rules.items() if value)


def _colour(colour: str) -> str:
    return f"var(--ansi-{colour})" if colour in NAMED_COLOURS else colour
