"""What counts as a changed line."""

import ast
import graphlib
import inspect
import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from parity.coverage.change import changed_statements
from parity.coverage.outline import outline_of


def changed(old, new, language="python"):
    """The changed lines of each side."""
    sides = [outline_of(textwrap.dedent(text).encode(), language).statements for text in (old, new)]
    found = changed_statements(*sides)
    return [sorted({each.line for each in side if each in found}) for side in sides]


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("python", "x = f(1, 'a')", '# Why.\nx = f(\n    1,  # One.\n    "a",\n)'),
        ("python", "def f():\n  'Old.'\n  return 1, 2", 'def f():\n    """New."""\n    return (1, 2)'),
        ("python", "x = 0XFF + 1E3", "x = 0xff + 1e3"),
        ("python", "x = 1\ny = '''a\nb'''\n", "x = 1\r\ny = '''a\r\nb'''\r\n"),
        ("python", "import a\nimport b", "import b\nimport a"),
        ("python", "def f():\n  a()\ndef g():\n  b()", "def g():\n  b()\ndef f():\n  a()"),
        ("javascript", "if (a) b('x')", 'if (a) {\n  /* Why. */ b("x");\n}'),
        ("python", "x = {'a': lambda: 1}", 'x = {"a": lambda: 1}'),
        ("javascript", "x = {'a': b => 1}", "x = {a: (b) => 1}"),
        ("javascript", "f([1, 2], {a})", "f([1, 2,], { a, });"),
        ("typescript", "function f(a: string) { g(a) }", "type A = 1\nfunction f(a: A): void { g(a!) }"),
    ],
)
def test_comments_formatting_types_and_order_are_no_change(language, old, new):
    assert changed(old, new, language) == [[], []]


@pytest.mark.parametrize(
    ("language", "old", "new"),
    [
        ("python", "x = (a + b) * c", "x = a + b * c"),
        ("python", "x = (a)", "x = (a,)"),
        ("python", "x = a[b]", "x = a[b,]"),
        ("python", "x = 'a b'", "x = 'a  b'"),
        ("python", "x = '{a}'", "x = f'{a}'"),
        ("python", "x = f'{a:.2f}'", "x = f'{a:.3f}'"),
        ("python", "def f():\n  x = 1", "def f():\n  global x\n  x = 1"),
        ("python", "def f():\n  if a:\n    b()\n  c()", "def f():\n  if a:\n    b()\n    c()"),
        ("python", "def f():\n  a()\n  b()", "def f():\n  b()\n  a()"),
        ("python", "def f():\n  a()", "@cache\ndef f():\n  a()"),
        ("javascript", "x = [a, b]", "x = [a, , b]"),
        ("javascript", "x = `a ${b}`", "x = `a  ${b}`"),
        ("javascript", "function f() { return a }", "function f() { return\na }"),
        ("javascript", "function f() { if (a) b(); else c() }", "function f() { if (a) { b(); c() } }"),
    ],
)
def test_a_small_edit_with_a_meaning_is_a_change(language, old, new):
    assert changed(old, new, language) != [[], []]


def test_code_that_moved_into_a_helper_leaves_only_the_call_and_the_header():
    body = "  a()\n  b()\n  c()\n"
    assert changed(f"def f():\n{body}", f"def f():\n  g()\ndef g():\n{body}") == [[], [2, 3]]


def test_code_that_moved_between_two_functions_changes_both():
    body = "  a()\n  b()\n  c()\n"
    old = f"def f():\n{body}  d()\ndef g():\n  e()"
    assert changed(old, f"def f():\n  d()\ndef g():\n{body}  e()") == [[2, 3, 4], [4, 5, 6]]


@pytest.mark.parametrize("ending", ["", "def h():\n  e()\n"])
def test_leaving_out_the_functions_that_both_versions_have_loses_no_change(ending):
    old = f"def f():\n  a()\ndef g():\n  b()\n{ending}".encode()
    new = old.replace(b"b()\n", b"b()\n  c()\n")
    sides = [outline_of(one, "python", other).statements for one, other in ((old, new), (new, old))]
    assert [each.line for each in changed_statements(*sides)] == [5]
    assert 2 not in [each.line for each in sides[0]]


REAL = inspect.getsource(graphlib)


def test_a_real_module_is_the_same_after_python_has_written_it_anew():
    assert changed(REAL, ast.unparse(ast.parse(REAL))) == [[], []]


@given(st.data())
@settings(max_examples=40, derandomize=True, deadline=None)
def test_any_name_that_is_edited_in_a_real_module_is_one_changed_line(data):
    tree = ast.parse(REAL)
    name = data.draw(st.sampled_from([node for node in ast.walk(tree) if isinstance(node, ast.Name)]))
    name.id = "edited"
    text = ast.unparse(tree)
    old_lines, [new_line] = changed(REAL, text)
    assert len(old_lines) == 1
    assert "edited" in text.splitlines()[new_line - 1]
