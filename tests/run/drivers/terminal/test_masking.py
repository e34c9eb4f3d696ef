from pathlib import Path

import pytest

from parity.compare.verdict import judge_traces
from parity.trace.masking import Mask, Masker
from parity.trace.path_masking import PathMasker
from parity.trace.screen import Screen
from parity.trace.screen_masking import masked_grid
from tests.run.drivers.terminal.tuis import screen, trace_of


def masked(layout, digits="0123456789ab", rules=(), wrapped=()):
    run = Path(f"/tmp/parity{digits}")
    own = {"WORKSPACE": run / "workspace", "HOME": run / "home", "TMP": run / "tmp", "RUN": run}
    masker = Masker(places=PathMasker(own, [], 24242), rules=rules)
    return Screen.of(masked_grid(screen(layout(str(own["WORKSPACE"])), 60).grid(), masker, "one", wrapped))


def test_a_masked_value_keeps_its_cells_and_its_style():
    result = masked(lambda path: f"漢 \x1b[1m{path}\x1b[m/a <DIV> took 1.5s |")
    assert result.lines == [f"漢 {'<WORKSPACE>':¤<33}/a <DIV> took ¤¤¤¤ |"]
    assert result.styles == {"1": "4-36 bold"}


@pytest.mark.parametrize(
    ("layout", "wrapped"),
    [
        (lambda path, at: f"in {path[:at]}\n{path[at:]} now", {0}),
        (lambda path, at: f"│ {path[:at]}  │\n│ {path[at:]} │ now", ()),
        (lambda path, at: f"{path[:at]}… now", ()),
        (lambda path, at: f"…{path[at:]} now", ()),
    ],
    ids=["wrapped by the terminal", "wrapped in a box", "end cut", "start cut"],
)
def test_a_path_is_masked_wherever_it_is_broken(layout, wrapped):
    for at in range(1, 33):
        one, other = (
            masked(lambda path, at=at: layout(path, at), digits, wrapped=wrapped)
            for digits in ("0123456789ab", "fedcba987654")
        )
        assert one == other, at
        assert [*map(len, one.lines)] == [*map(len, layout("x" * 33, at).split("\n"))]
        assert one.text.endswith("now")


def test_text_that_only_ends_like_the_folder_is_kept():
    assert masked(lambda path: "+++ b/home.txt …ab/c").text == "+++ b/home.txt …ab/c"


def test_a_users_mask_hides_glyph_and_style_in_its_capture():
    def layout(path):
        return "\x1b[31m⠋\x1b[m Thinking"

    assert masked(layout, rules=[Mask(pattern="[⠋⠙]", facet="screens", key="one")]) == Screen(
        lines=["¤ Thinking"]
    )
    assert masked(layout, rules=[Mask(pattern="[⠋⠙]", key="other")]).text == "⠋ Thinking"


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("took 9.8s, ok", "took 10.25s, ok", "match"),
        ("│ took 9.8s ok     │", "│ took 10.2s ok    │", "match"),
        ("a ─────── (9.8s)", "a ────── (10.2s)", "match"),
        ("took 9.8s \x1b[1mok", "took 10.2s \x1b[1mok", "match"),
        ("took 9.8s \x1b[1mok", "took 10.2s ok", "diverged"),
        ("took 9.8s ok", "took 10.2s ook", "diverged"),
        ("│ took 9.8s ok     │", "│ took 10.2s ok   │", "diverged"),
        ("took 9.8s  ok", "took 9.7s ok", "diverged"),
    ],
)
def test_a_duration_may_change_width_and_nothing_else(one, other, verdict):
    assert judge_traces(trace_of(a=one), trace_of(a=other)).verdict == verdict
