import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.screen.cells import trimmed
from parity.testkit import MemoryScreen
from parity.trace.screen import Screen


def drawn(text, **size):
    return MemoryScreen(text.replace("~", "\x1b["), **size)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("~1;31ma", "~31m~1ma"),
        ("~31ma", "~38;5;1ma"),
        ("~38;5;196ma", "~38;2;255;0;0ma"),
        ("~48;5;244ma", "~48:2::128:128:128ma"),
        ("~1;2m~22ma", "a"),
        ("~1;3;31m ~ma", " a"),
        ("~7;31;44ma", "~34;41ma"),
        ("~7;31m ", "~41m "),
        ("~8ma", ""),
        ("~4;7;44m~K", "~44m" + " " * 80),
        ("~44m~2J", "~44m" + " " * 80 * 24),
        ("e\u0301", "é"),
        ("a\u00a0b", "a~3Gb"),
        ("\x1b(0lqk\x1b(B", "┌─┐"),
        ("a~2b", "aaa"),
        ("漢~2Gx", " x"),
        ("a\nb~S", "b"),
        ("a~?1049hmenu~?1049lb", "ab"),
        ("~>4;2m~?4m~=1u~2 q\x1b]8;;http://a\x1b\\a\x1bP+q\x1b\\", "a"),
    ],
)
def test_what_paints_the_same_is_equal(one, other):
    assert drawn(one) == drawn(other)


def test_every_attribute_of_a_glyph_counts():
    codes = ["0", *"1234579", "21", "4:3", "53", "31", "91", "41", "38;2;205;0;0", "38;5;160", "4;58;5;1"]
    assert len({str(drawn(f"~{code}ma")) for code in codes}) == len(codes)


def test_what_shows_on_a_blank_counts():
    codes = ["0", "41", "42", "4", "4;31", "7", "9"]
    assert len({str(drawn(f"~{code}m ")) for code in codes}) == len(codes)


def test_wide_and_joined_characters_take_their_cells():
    family = "👨\u200d👩\u200d👧"
    screen = drawn(f"漢q\u0323{family}~1m|漢", columns=7)
    assert [cell.glyph for cell in screen.cells[0]] == ["漢", "", "q\u0323", family, "", "|", " "]
    assert screen.text == f"漢q\u0323{family}|\n漢"


def test_it_gives_a_snapshot_and_cells_to_assert_on():
    screen = MemoryScreen(b"ok \x1b[2;31mfailed\x1b[0m\n\n\x1b[44m  ")
    assert str(screen) == "|ok failed\n  4-9 dim fg=red\n|\n|\n  1-2 bg=blue"
    assert {(cell.style.fg, cell.style.dim) for cell in screen.find("failed")} == {("red", True)}
    with pytest.raises(AssertionError, match="ok failed"):
        screen.find("passed")


_NUMBERS = st.lists(
    st.sampled_from([*"0123457", "", "9", "38", "41", "48", "300", "4:3", "1049"]), max_size=5
)
_CODES = st.builds(
    "\x1b[{}{}{}".format,
    st.sampled_from(["", "", "?"]),
    _NUMBERS.map(";".join),
    st.sampled_from("mmmmHJKLMPX@ABCDGSTbdghlrsu"),
)
_TEXT = st.text("ab 漢é\u0301\ufe0f\n\r\t\b\x0e\x0f", max_size=8)


@given(st.lists(_CODES | _TEXT, max_size=20).map("".join))
def test_any_output_is_drawn_and_is_stored_without_loss(output):
    grid = [trimmed(row) for row in MemoryScreen(output, columns=9, rows=4).cells]
    stored = Screen.model_validate(Screen.of(grid).model_dump()).grid()
    assert stored + [[]] * (4 - len(stored)) == grid


def test_pyte_is_loaded_only_to_draw():
    code = "import sys, parity.testkit, parity.run.runner, parity.compare.verdict; sys.exit('pyte' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
