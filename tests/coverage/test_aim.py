import pytest

from parity.base.secret_masking import Secrets
from parity.compare.facets.shared import Role
from parity.coverage.branches import Branch, branches_of
from parity.coverage.collector import LineCollector
from parity.coverage.literals import Literals
from parity.coverage.outline import outline_of
from parity.run.process.tracers.hits import Hits, Layout, NodeScript, PythonFile

OLD = """\
LIMIT = 750
API_KEY = "hunter2hunter2hunter2"

def refund(amount, tier):
    if tier == "gold":
        if amount > LIMIT:
            return ask(API_KEY, "manager")
    return "done"

def cancel(days):
    return days > 14
"""


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", r"""x = f(a > 1_000, "<think>", f"one{b > 2.5}two\n", re.compile(r"^A-\d"))"""),
        ("typescript", r"""x = f(a > 1e3, '<think>', `one${b > 2.5}two\n`, /^A-\d/g);"""),
    ],
)
def test_literals_are_read_alike_in_each_language(language, code):
    literals = Literals()
    [statement] = outline_of(code.encode(), language).statements
    literals.add(statement, is_python=language == "python")
    assert [text for text in literals.texts if text] == ["<think>", "one", "two\n"]
    assert (literals.numbers, literals.patterns) == ([1000, 2.5], [r"^A-\d"])


def test_the_aim_has_the_change_with_its_conditions_and_constants_and_no_secret(tmp_path):
    collector = LineCollector(["a"], tmp_path, is_one_agent=True)
    for role, text in zip(Role, (OLD, OLD.replace("manager", "owner")), strict=True):
        path = tmp_path / role / "shop.py"
        path.parent.mkdir()
        path.write_text(text)
        hits = Hits(layout=Layout(homes=[str(path.parent)]), python={str(path): PythonFile(lines={1})})
        collector.add("a", role, hits, {})
    aim = collector.aim(Secrets())
    assert ({*aim.near.texts}, {*aim.near.numbers}) == ({"gold", "manager", "owner"}, {750})
    assert ({*aim.far.texts}, {*aim.far.numbers}) == ({"done"}, {14})
    assert [line for line in range(12) if aim.is_in_change(Branch(str(path), line, line))] == [5, 6, 7, 8]


def test_a_block_that_runs_as_often_as_its_function_is_a_new_branch():
    """V8 lists such a block only while it has not run."""
    without, within = (
        [*branches_of(Hits(node=[NodeScript(path="a", ranges=each)]))]
        for each in ([0, 90, 1, 30, 40, 0], [0, 90, 1])
    )
    assert (without, within) == ([Branch("a", 0, 30), Branch("a", 40, 90)], [Branch("a", 0, 90)])
