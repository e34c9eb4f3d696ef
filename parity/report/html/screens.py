"""Two screens as the page draws them, in colour and with the differing cells marked."""

from parity.base import Json
from parity.base.printable_text import visible
from parity.screen.cells import Row, equal_runs, is_wide, padded
from parity.screen.mismatches import mismatch_positions, mismatches
from parity.screen.style import NAMED_COLOURS, Style
from parity.trace.screen import Screen

_UNDERLINES = {"single": "solid", "curly": "wavy"}


def draw_screens(reference: Screen | None, candidate: Screen | None) -> tuple[list[Json], bool]:
    """Return each side's picture, or None for a side with no screen, and whether no cell differs."""
    our_grid = reference.grid() if reference else []
    their_grid = candidate.grid() if candidate else []
    differing = []
    if reference and candidate:
        found = mismatches(our_grid, their_grid)
        differing = found.glyphs + found.styles
    height = max(len(our_grid), len(their_grid))
    pictures = [
        _picture(reference, our_grid, height, mismatch_positions(differing, 0)),
        _picture(candidate, their_grid, height, mismatch_positions(differing, 1)),
    ]
    return pictures, not differing


def _picture(screen: Screen | None, grid: list[Row], height: int, marked: set[tuple[int, int]]) -> Json:
    if screen is None:
        return None
    rows = []
    for y in range(height):
        row = grid[y] if y < len(grid) else []
        marked_columns = {x for marked_y, x in marked if marked_y == y}
        rows.append(_spans(row, marked_columns))
    return {"columns": screen.columns, "rows": rows}


def _spans(row: Row, marked: set[int]) -> list[Json]:
    """Split a row into spans: text, its width in cells, its CSS, the style in words, and whether marked."""
    row = padded(row, max(marked, default=-1) + 1)
    keys = [(cell.style, x in marked, _wide_glyph_column(cell.glyph, x)) for x, cell in enumerate(row)]
    spans: list[Json] = []
    for run in equal_runs(keys):
        text = "".join(_printable_glyph(row[x].glyph) for x in run)
        style = row[run.start].style
        spans.append([text, len(run), _css(style), str(style), run.start in marked])
    return spans


def _wide_glyph_column(glyph: str, x: int) -> int | None:
    """Return where the wide glyph that covers a cell starts, or None for a narrow one.

    A glyph from another font may have any width, so each wide one gets a span of its own.
    """
    if is_wide(glyph):
        return x
    # The second cell of a wide glyph is empty.
    return None if glyph else x - 1


def _printable_glyph(glyph: str) -> str:
    """Return `visible(glyph)`, but keep an emoji whole, whose joiner or selector that would spell out."""
    bare = glyph.replace("\u200d", "").replace("\ufe0f", "")
    is_emoji = not bare.isascii() and visible(bare) == bare
    return glyph if is_emoji else visible(glyph)


def _css(style: Style) -> str:
    """Return a style as CSS. `read_style` admits only known words, so no text of an agent's gets in."""
    ink = _colour(style.fg) or "var(--screen-ink)"
    paper = _colour(style.bg)
    if style.reverse:
        foreground = ink
        ink = paper or "var(--screen-paper)"
        paper = foreground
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
