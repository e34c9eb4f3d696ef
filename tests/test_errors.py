"""Every error that is worded in the source ends with what to do next."""

import ast
import re

from tests.test_layout import PACKAGE, SOURCES

_VERBS = (
    "Add|Allow|Change|Check|Choose|Create|First|Flatten|For|Give|Install|Leave|List|Look|Make|Mend|Name|Pass|Put|Remove|"
    "Rename|Renew|Restore|Return|Rewrite|Run|Save|Say|Set|Split|Start|Stop|To|Try|Upgrade|Use|With|Write"
)
# A value in the last place, such as a suggestion, is worded elsewhere.
_ENDS_WELL = re.compile(
    rf"(?:\A|[.\n](?:\{{\}})? ?)(?:{_VERBS})\b(?:(?!\. [A-Z]).)*\Z|(?:\A|[.:] ?)\{{\}}\.?\Z|: (?:pip|parity) [^.]+\.?\Z"
)


def messages():
    for path, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "ParityError":
                pieces = getattr(node.args[0], "values", node.args[:1])
                yield path, "".join(each.value if isinstance(each, ast.Constant) else "{}" for each in pieces)


def test_errors_end_with_what_to_do():
    found = list(messages())
    assert len(found) > 100
    assert [
        f"{path.relative_to(PACKAGE)}: {text}" for path, text in found if not _ENDS_WELL.search(text)
    ] == []


def test_the_rule_can_fail():
    assert not _ENDS_WELL.search("Give it a name. The file {} is empty.")
