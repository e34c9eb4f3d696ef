"""The texts, numbers, patterns and names that stand in statements."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from parity.coverage.outline import CLOSING, Statement

_OPENING = re.compile(r"<[a-z_]+")
_STRINGS = ("<string", "<template_string")
_NUMBER = re.compile(r"\d[\d_]{0,18}(\.\d{1,9})?(e\d)?")
_NAME = re.compile(r"[A-Za-z_]\w{1,40}")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt\\])")
_ESCAPED_LETTERS = {"n": "\n", "r": "\r", "t": "\t", "\\": "\\"}


@dataclass
class Literals:
    """Each list is in the order of the code."""

    texts: list[str] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    patterns: list[str] = field(default_factory=list)
    # Of variables, functions and fields.
    names: list[str] = field(default_factory=list)

    def add(self, statement: Statement, *, is_python: bool) -> None:
        for node, tokens in _runs_of_tokens(statement):
            if node == "<regex":
                self.patterns += tokens[1:2]
            elif node in _STRINGS:
                self._add_string(tokens, is_python=is_python)
            else:
                self.names += filter(_NAME.fullmatch, tokens)
                self.numbers += [float(each.replace("_", "")) for each in tokens if _NUMBER.fullmatch(each)]

    def add_value(self, value: str | float) -> None:
        if isinstance(value, str):
            self.texts.append(value)
        else:
            self.numbers.append(value)

    def _add_string(self, tokens: list[str], *, is_python: bool) -> None:
        # Python's first token is the prefix, unless these tokens follow a value in braces.
        has_prefix = is_python and re.fullmatch("[rbfut]{0,2}", tokens[0])
        text = "".join(tokens[1:] if has_prefix else tokens).strip("`")
        if has_prefix and "r" in tokens[0]:
            self.patterns.append(text)
        else:
            self.texts.append(_ESCAPE.sub(_unescaped, text))


def _runs_of_tokens(statement: Statement) -> Iterator[tuple[str, list[str]]]:
    """Yield the tokens that stand in a row directly inside one node, with that node's opening."""
    nodes = [""]
    run: list[str] = []
    for token in [*statement.tokens, CLOSING]:
        if token != CLOSING and not _OPENING.fullmatch(token):
            run.append(token)
            continue
        if run:
            yield nodes[-1], run
        run = []
        if token != CLOSING:
            nodes.append(token)
        elif len(nodes) > 1:
            nodes.pop()


def _unescaped(escape: re.Match[str]) -> str:
    return _ESCAPED_LETTERS.get(escape[1]) or chr(int(escape[1][1:], 16))
