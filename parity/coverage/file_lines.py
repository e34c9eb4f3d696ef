"""A side's rows of the line table: where each line ran, and what kept a changed one from running."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from parity.base.secret_masking import Secrets
from parity.compare.facets.shared import Role
from parity.coverage.counts import Spectra, entered
from parity.coverage.outline import Statement
from parity.coverage.sources import Source
from parity.coverage.table import ChangedLine, FileLines, pack
from parity.coverage.words import checksums

_GUARD_CHARACTERS = 120
_SHORT_HEADER_CHARACTERS = 50


def files_of_side(
    role: Role,
    sources: Mapping[str, Source],
    paths: Mapping[str, str],
    changed: set[Statement],
    secrets: Secrets,
) -> list[FileLines]:
    """Return the rows of the side's own files, and of the dependencies' files that have changed."""
    wanted = [
        source
        for _, source in sorted(sources.items())
        if source.is_own or not changed.isdisjoint(source.outline.statements)
    ]
    _count_constants_where_read([source.spectra for source in wanted if source.is_own], changed)
    files = [_file_lines(role, each, paths[each.name], changed, secrets) for each in wanted]
    return [file for file in files if file.lines]


def _count_constants_where_read(spectra: list[Spectra], changed: set[Statement]) -> None:
    """Have a changed constant count only where a statement ran that names it, if there is any such."""
    constants = {each.constant for file in spectra for each in file.ran if each.constant and each in changed}
    read: dict[str, int] = defaultdict(int)
    for file in spectra if constants else []:
        for statement, scenarios in file.ran.items():
            if not statement.is_import:
                for name in constants.intersection(statement.tokens) - {statement.constant}:
                    read[name] |= scenarios
    for file in spectra:
        for statement in file.ran.keys() & changed:
            if statement.constant in read:
                file.ran[statement] &= read[statement.constant]


def _file_lines(
    role: Role, source: Source, path: str, changed: set[Statement], secrets: Secrets
) -> FileLines:
    spectra = source.spectra
    statements = source.outline.statements
    by_line = defaultdict(list)
    for statement in statements:
        if statement in spectra.ran:
            by_line[statement.line].append(statement)

    ran = {}
    facts = {}
    for line, on_line in by_line.items():
        edited = [each for each in on_line if each in changed]
        if edited:
            # Of a line's changed statements, the one that ran least stands for it.
            statement = min(edited, key=lambda each: _as_change(each, spectra).bit_count())
            ran[line] = _as_change(statement, spectra)
            guard = _guard(statement, source, spectra)
            facts[line] = ChangedLine(
                function=statement.function.line if statement.function else 0,
                guard=guard and secrets.hide(guard[: 4 * _GUARD_CHARACTERS])[:_GUARD_CHARACTERS],
                words=sorted(_words(edited)) if ran[line] else [],
            )
        elif source.is_own:
            ran[line] = spectra.ran[on_line[0]]

    conditions = [each for line in ran for each in by_line[line][:1] if _has_own_body(each, spectra)]
    ends = {line: by_line[line][0].end[0] for line in ran}
    return FileLines(
        side=role,
        file=source.name,
        path=path,
        is_own=source.is_own,
        lines=pack(ran),
        true=pack({each.line: spectra.ran[_body(each, spectra)[0]] for each in conditions}),
        false=pack({each.line: spectra.was_false[each] for each in conditions}),
        changed=facts,
        ends={line: end for line, end in ends.items() if end > line},
    )


def _as_change(statement: Statement, spectra: Spectra) -> int:
    """Return where a changed statement ran. A function's header or decorator counts only with a call."""
    function = statement.function
    if function and (statement is function or statement.kind == "decorator"):
        return entered(function, spectra)
    return spectra.ran[statement]


def _body(statement: Statement, spectra: Spectra) -> list[Statement]:
    return [
        each for each in statement.children if each in spectra.ran and not (each.slot or each.is_function)
    ]


def _has_own_body(statement: Statement, spectra: Spectra) -> bool:
    """Return whether the statement is a condition of which it can be told that it was true."""
    return statement.is_conditional and bool(_body(statement, spectra))


def _words(statements: Iterable[Statement]) -> set[int]:
    return checksums(token for each in statements for token in each.tokens if not token.startswith("<"))


def _guard(statement: Statement, source: Source, spectra: Spectra) -> str | None:
    """Return the outermost condition, or function, past which no run got on its way to the statement."""
    text_of = source.outline.text_of
    if statement.function and statement.kind == "decorator":
        statement = statement.function
    while statement.parent and not _was_reached(statement.parent, spectra):
        statement = statement.parent
    if statement.is_function:
        return _function_in_short(statement, text_of(statement))
    parent = statement.parent
    if parent is None:
        return f"a use of {statement.constant}" if statement.constant else None
    earlier = []
    for sibling in parent.children:
        if sibling is statement:
            break
        if sibling.slot == statement.slot and spectra.ran.get(sibling) and not sibling.is_function:
            earlier.append(sibling)
    if earlier and not spectra.ran.get(statement) and statement.kind not in ("elif_clause", "except_clause"):
        return f"after {text_of(earlier[-1])}"
    if statement.kind in ("except_clause", "case_clause"):
        return text_of(statement)
    if statement.slot == "else":
        return f"else of {text_of(parent)}"
    return statement.slot or text_of(parent)


def _function_in_short(function: Statement, header: str) -> str:
    """Return a function's header without a long list of parameters, or where one that has no name stands."""
    *outer, name = function.scope.split(".")
    if not name:
        place = next(filter(None, reversed(outer)), None)
        return f"a call of the function in {place}" if place else header
    if len(header) <= _SHORT_HEADER_CHARACTERS:
        return header
    return header.partition("(")[0] + "(…)"


def _was_reached(statement: Statement, spectra: Spectra) -> bool:
    if statement.is_function:
        return bool(entered(statement, spectra))
    # Of what no tracer could tell, and of all that runs on import, there is nothing to say.
    return statement not in spectra.ran or bool(spectra.ran[statement]) or not statement.function
