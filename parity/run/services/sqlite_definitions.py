"""What the SQL of an SQLite table or index says beyond what the pragmas report.

SQLite keeps a definition only as it was written. The clauses that the pragmas cover are taken out of it, and
whatever is left is compared, apart from case, spacing, quotes and comments.
"""

import re
from collections.abc import Iterator

from parity.run.services.database_rows import Row

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)|'(?:[^']|'')*'|"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^\]]*\]|[\w$.]+|\S""",
    re.DOTALL,
)
_STARTS_A_TABLE_CONSTRAINT = ("constraint", "primary", "unique", "check", "foreign")
_STARTS_A_COLUMN_CONSTRAINT = (
    *_STARTS_A_TABLE_CONSTRAINT,
    *("not", "null", "default", "collate", "references", "generated", "as"),
)
# Words that the pragmas cover, or that only spell out what holds anyway. None stands for any one token.
_COVERED = [
    ("constraint", None),
    ("on", "delete", "set", None),
    ("on", "delete", "no", "action"),
    ("on", "delete", None),
    ("on", "update", "no", "action"),
    ("on", "conflict", "abort"),
    ("not", "deferrable"),
    ("initially", "immediate"),
    ("collate", "binary"),
    ("generated", "always"),
    ("default", "-", None),
    ("default", "+", None),
    ("default", "x", None),
    ("default", None),
    ("not", "null"),
    ("primary", "key"),
    ("foreign", "key"),
    ("null",),
    ("unique",),
    ("asc",),
    ("virtual",),
]
_PLAIN_COLUMNS = re.compile(r"\([^\s(),]+(?: asc)?(?: , [^\s(),]+(?: asc)?)*\)")


def table_rows(table: str, sql: str) -> Iterator[Row]:
    """Yield a row for each check of a table, and for each clause or option that says more."""
    tokens = _grouped(sql)
    start = next(index for index, token in enumerate(tokens) if token.startswith("("))
    options = sorted(" ".join(option) for option in _split_at_commas(tokens[start + 1 :]) if option)
    if options:
        yield {"name": f"table {table}", "options": options}
    for clause in _split_at_commas(_grouped(tokens[start][1:-1])):
        yield from _clause_rows(table, clause)


def index_rows(table: str, sql: str) -> Iterator[Row]:
    """Yield a row for an index with a condition, an expression, a collation or a descending column."""
    tokens = _grouped(sql)
    start = next(index for index, token in enumerate(tokens) if token.startswith("("))
    definition = " ".join(tokens[start:])
    if not _PLAIN_COLUMNS.fullmatch(definition):
        kind = "unique index" if tokens[1] == "unique" else "index"
        yield {"name": f"{kind} on {table} {definition}"}


def _clause_rows(table: str, clause: list[str]) -> Iterator[Row]:
    subject = f"table {table}"
    if clause[0] not in _STARTS_A_TABLE_CONSTRAINT:
        subject = f"column {table}.{clause[0]}"
        is_constraint = [word in _STARTS_A_COLUMN_CONSTRAINT for word in clause[1:]]
        clause = clause[1 + [*is_constraint, True].index(True) :]
    rest: list[str] = []
    while clause:
        size = _covered_size(clause)
        if size:
            clause = clause[size:]
        elif clause[0] == "check":
            yield {"name": f"table {table} check {clause[1]}"}
            clause = clause[2:]
        elif clause[0] == "references":
            has_columns = len(clause) > 2 and clause[2].startswith("(")
            clause = clause[3 if has_columns else 2 :]
        else:
            # The word after `set` must not be read as the start of a clause.
            size = 2 if clause[0] == "set" else 1
            rest += clause[:size]
            clause = clause[size:]
    if rest and _PLAIN_COLUMNS.fullmatch(rest[0]):
        # A constraint on one column may stand with the column or after all columns.
        columns = rest.pop(0)[1:-1]
        subject = f"column {table}.{columns}"
    if rest:
        yield {"name": f"{subject} {' '.join(rest)}"}


def _covered_size(words: list[str]) -> int:
    """Return how many words at the start are covered."""
    for pattern in _COVERED:
        start = words[: len(pattern)]
        if len(start) == len(pattern) and all(
            each in (None, word) for each, word in zip(pattern, start, strict=True)
        ):
            return len(pattern)
    return 0


def _grouped(sql: str) -> list[str]:
    """Return the tokens in one spelling, with all that is between two parentheses as one token."""
    levels: list[list[str]] = [[]]
    for token in _TOKEN.findall(sql):
        if token == "(":
            levels.append([])
        elif token == ")" and len(levels) > 1:
            inner = levels.pop()
            is_doubled = len(inner) == 1 and inner[0].startswith("(")
            levels[-1].append(inner[0] if is_doubled else f"({' '.join(inner)})")
        elif not token.startswith(("--", "/*")):
            levels[-1].append(_one_spelling(token))
    return levels[0]


def _one_spelling(token: str) -> str:
    if token.startswith("'"):
        return token
    if token[0] not in '"`[':
        return token.lower()
    name = token[1:-1]
    is_plain = re.fullmatch(r"\w+", name) and name.lower() not in _STARTS_A_COLUMN_CONSTRAINT
    return name.lower() if is_plain else token


def _split_at_commas(tokens: list[str]) -> list[list[str]]:
    parts: list[list[str]] = [[]]
    for token in tokens:
        if token == ",":
            parts.append([])
        else:
            parts[-1].append(token)
    return parts
