"""Programs for a tool that runs Python: each kind of block around each kind of statement.

Agents execute these. None imports anything or opens a file, and all keep to the signs of `dictionary.py`.
"""

_STATEMENTS = (
    'print("alpha")',
    'print(int("alpha"))',
    "print(undefined_name)",
    'assert not "alpha", "bravo"',
    "first, *rest = sorted({key: key**2 for key in range(3) if key}.items())",
    'print(f"{1.5:06.2f} {\'naïve 😀\'[::-1]!r}", (size := 2) % 3, sep="-")',
    'print(*["alpha", 1], **{"sep": "+"})',
    "print([*range(2), *{3} - {4}], {**{1: 2}}, 1 == 1.0 != 2, -(7 % -3), None or () and 1)",
    'print("alpha " * 20_000)',
)
_MANAGER = """\
class Manager:
    def __enter__(self):
        return self
    def __exit__(self, kind, error, trace):
        print(kind)
        return {handles}
with Manager():
    BODY"""
_BLOCKS = (
    "BODY",
    "if 0 or [0]:\n    BODY\nelse:\n    pass",
    "for index in range(3):\n    if index == 1:\n        continue\n    BODY\nelse:\n    print(index)",
    "while True:\n    BODY\n    break",
    "try:\n    BODY\nexcept (ValueError, NameError) as error:\n    print(error)\nelse:\n    print(0)",
    'try:\n    BODY\nfinally:\n    print("delta")',
    _MANAGER.format(handles=False),
    _MANAGER.format(handles=True),
    "def work(one=1, *more, **named):\n    BODY\n    return one, more, named\nprint(work(key=3))",
    "def each():\n    yield 1\n    BODY\nprint(list(each()))",
    "def twice(call):\n    return lambda: [call(), call()]\n@twice\ndef work():\n    BODY\nprint(work())",
    "class Shop(dict):\n    @property\n    def size(self):\n        BODY\nprint(Shop().size)",
    'match [1, "alpha"]:\n    case [1, str(word)]:\n        BODY',
)
PYTHON_PROGRAMS = tuple(
    block.replace("BODY", statement) + '\nprint("omega")' for block in _BLOCKS for statement in _STATEMENTS
)
