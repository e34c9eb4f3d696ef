"""The outline of a file in a language that has no parser here, from the lines that an LCOV file names."""

import re

from parity.coverage.outline import Outline, Statement

_CONDITION_LINE = re.compile(r"\W*(if|else|elif|match|case|switch|when|for|while|catch|unless)\b|.*=> \{$")
_NO_CODE_LINE = re.compile(r"[\s{}()\[\];,]*($|//|/\*|\* |\*/|#( |$))")


def outline_by_lines(source: bytes, executable: set[int]) -> Outline:
    """Take each executable line of a file in any language for a statement, nested by its indentation."""
    outline = Outline(source.split(b"\n"))
    enclosing: list[Statement] = []
    for number, line in enumerate(outline.lines, 1):
        text = line.decode(errors="replace").rstrip()
        if _NO_CODE_LINE.match(text):
            continue
        column = len(line) - len(line.lstrip())
        while enclosing and enclosing[-1].column >= column:
            enclosing.pop()
        guards = [each for each in enclosing if each.kind == "condition"] or enclosing[:1]
        statement = Statement(number, column, guards[-1] if guards else None, "", end=(number, len(line)))
        statement.kind = "condition" if _CONDITION_LINE.match(text) else ""
        statement.function = enclosing[0] if enclosing else None
        statement.tokens = re.findall(r'"(?:\\.|[^"\\])*"|//.*|\w+|\S', text)
        if statement.tokens[-1].startswith("//"):
            statement.tokens.pop()
        enclosing.append(statement)
        if number in executable:
            outline.statements.append(statement)
    return outline
