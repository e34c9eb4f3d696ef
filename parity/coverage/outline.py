"""A source file as its statements, without comments and formatting."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import PurePath

from tree_sitter import Language, Node, Parser

from parity.base.storage import MB

PYTHON = "python"
_LANGUAGES = {".py": PYTHON, "": PYTHON, ".ts": "typescript", ".mts": "typescript", ".cts": "typescript"}
_LANGUAGES |= {".tsx": "tsx", ".js": "javascript", ".mjs": "javascript", ".cjs": "javascript"}
_LANGUAGES |= {".jsx": "javascript"}

# The names below are those of tree-sitter's grammars for Python, JavaScript and TypeScript.
_BLOCKS = {"module", "block", "program", "statement_block"}
_FUNCTIONS = {"function_definition", "lambda", "function_declaration", "generator_function_declaration"}
_FUNCTIONS |= {"function_expression", "generator_function", "arrow_function", "method_definition"}
_CLASSES = {"class_definition", "class_declaration", "abstract_class_declaration", "class"}
_CLAUSES = {"elif_clause", "except_clause", "except_group_clause", "case_clause"}
# These hold statements, and are not lines that run.
_SLOTS = {"else_clause", "finally_clause", "catch_clause", "switch_case", "switch_default"}
_NOT_RUN = {"comment", "line_continuation", "hash_bang_line", "empty_statement"}
_NOT_RUN |= {"interface_declaration", "type_alias_declaration", "ambient_declaration"}
_NOT_RUN |= {"function_signature", "method_signature", "abstract_method_signature", "index_signature"}
_NOT_RUN |= {"type_annotation", "type_arguments", "type_parameters", "accessibility_modifier"}
# These do not run either, but they change what their function does.
_DECLARATIONS = {"global_statement", "nonlocal_statement"}
_NUMBERS = {"integer", "float", "number"}
# Formatters add and remove these. The tree's shape keeps what they mean.
_PUNCTUATION = {",", ";", "(", ")", "{", "}", "string_end", '"', "'"}
_TRANSPARENT = {"parenthesized_expression", "formal_parameters", "required_parameter"}
_SAME_AS = {"expression_list": "tuple", "pattern_list": "tuple_pattern"}
_CONDITIONALS = ("if_statement", "elif_clause")
_NAMING_FIELDS = {"variable_declarator": "name", "pair": "key", "assignment_expression": "left"}
_NAMING_FIELDS |= {"field_definition": "property", "public_field_definition": "name", "assignment": "left"}
_IMPORTS = ("import_statement", "import_from_statement")

# Among a statement's tokens, each node of its tree starts with `<` and its kind, and ends with this.
CLOSING = "</>"
_NOT_BLANK = re.compile(rb"\S")


@dataclass(eq=False, slots=True)
class Statement:
    """A simple statement, or the header of a compound one or of a function."""

    # Lines count from 1, and columns are in bytes.
    line: int
    column: int
    parent: "Statement | None"
    # The path of names of the function or class that it is in, or for a function's header, that it starts.
    scope: str
    # The header of the function that it is in, or that it is.
    function: "Statement | None" = None
    # The header of the `else`, `catch` or `case` between it and its parent.
    slot: str = ""
    kind: str = ""
    # Where its own text ends: at its end, or where its body starts.
    end: tuple[int, int] = (0, 0)
    # The last line of its body.
    last_line: int = 0
    tokens: list[str] = field(default_factory=list)
    children: list["Statement"] = field(default_factory=list)
    # For a Python function, the line by which the tracer knows it.
    entry_line: int = 0
    # For an assignment outside any block, the name that it sets.
    constant: str = ""

    @property
    def is_function(self) -> bool:
        return self.function is self

    @property
    def is_import(self) -> bool:
        return self.kind in _IMPORTS or (self.kind == "export_statement" and "<export_clause" in self.tokens)

    @property
    def is_conditional(self) -> bool:
        return self.kind in _CONDITIONALS


@dataclass
class Outline:
    lines: list[bytes]
    # In the order of the text.
    statements: list[Statement] = field(default_factory=list)
    # Each module that the file imports, as a path, and whether it does so only in a function.
    imports: list[tuple[str, bool]] = field(default_factory=list)

    def text_of(self, statement: Statement) -> str:
        """Return the statement's own text, on one line."""
        end_line, end_column = statement.end
        lines = self.lines[statement.line - 1 : end_line]
        lines[-1] = lines[-1][:end_column]
        lines[0] = lines[0][statement.column :]
        return " ".join(b" ".join(lines).decode(errors="replace").split())


def language_of(name: str) -> str | None:
    return _LANGUAGES.get(PurePath(name).suffix)


def outline_of(source: bytes, language: str, other_version: bytes = b"") -> Outline:
    """Parse a file, less the bodies of the functions that `other_version` has letter for letter.

    Raises RecursionError for code that is nested very deeply.
    """
    reader = _Reader(source, language == PYTHON, other_version)
    reader.read_block(_parser(language).parse(source).root_node, None, "", "")
    return reader.outline


@cache
def _parser(language: str) -> Parser:
    import tree_sitter_javascript
    import tree_sitter_python
    import tree_sitter_typescript

    grammars = {
        PYTHON: tree_sitter_python.language,
        "javascript": tree_sitter_javascript.language,
        "typescript": tree_sitter_typescript.language_typescript,
        "tsx": tree_sitter_typescript.language_tsx,
    }
    return Parser(Language(grammars[language]()))


def _is_telling_comma(comma: Node) -> bool:
    """Return whether the comma makes a tuple of an index, as in `a[b,]`, or a hole, as in `[a,,b]`."""
    parent = comma.parent
    if parent is None:
        return False
    if parent.type == "subscript":
        return len(parent.children_by_field_name("subscript")) == 1
    before = comma.prev_sibling if parent.type in ("array", "array_pattern") else None
    return before is not None and before.type in ("[", ",")


def _is_key(node: Node) -> bool:
    return node.parent is not None and node.parent.child_by_field_name("key") == node


class _Reader:
    def __init__(self, source: bytes, is_python: bool, other_version: bytes) -> None:
        self._source = source
        # Searching a larger one for each function would take longer than reading them.
        self._other_version = other_version if len(other_version) <= MB else b""
        self._is_python = is_python
        self.outline = Outline(source.split(b"\n"))

    def read_block(self, node: Node, parent: Statement | None, scope: str, slot: str) -> None:
        """Read a block, or the one statement that stands in the place of a block."""
        for child in node.named_children if node.type in _BLOCKS else [node]:
            declared = child.child_by_field_name("declaration") if child.type == "export_statement" else None
            inner = declared or child
            if inner.type in _BLOCKS:
                self.read_block(inner, parent, scope, slot)
            elif inner.type == "decorated_definition":
                self._read_decorated(inner, parent, scope, slot)
            elif inner.type in _FUNCTIONS:
                self._read_function(inner, parent, scope, slot)
            elif inner.type in _DECLARATIONS:
                if parent and parent.function:
                    self._read_parts(inner, parent.function, scope)
            elif self._can_run(inner, parent):
                self._read_statement(inner, parent, scope, slot)

    def _can_run(self, node: Node, parent: Statement | None) -> bool:
        if node.type in _NOT_RUN:
            return False
        if not self._is_python:
            return not (node.child_count > 1 and node.children[1].type == "type")
        inner = node.children[0] if node.type == "expression_statement" and node.child_count == 1 else node
        if inner.type in ("string", "concatenated_string", "ellipsis"):
            return False
        is_bare_annotation = inner.type == "assignment" and not inner.child_by_field_name("right")
        return not (is_bare_annotation and parent and parent.function)

    def _begin(self, node: Node, parent: Statement | None, scope: str, slot: str) -> Statement:
        row, column = node.start_point
        end_row, end_column = node.end_point
        function = parent.function if parent else None
        statement = Statement(row + 1, column, parent, scope, function, slot, node.type)
        statement.end = end_row + 1, end_column
        statement.last_line = end_row + 1
        self.outline.statements.append(statement)
        if parent:
            parent.children.append(statement)
        return statement

    def _read_statement(self, node: Node, parent: Statement | None, scope: str, slot: str) -> Statement:
        statement = self._begin(node, parent, scope, slot)
        if node.type in _IMPORTS:
            self.outline.imports += [(name, bool(statement.function)) for name in self._imported(node)]
        self._read_parts(node, statement, scope)
        return statement

    def _read_decorated(self, node: Node, parent: Statement | None, scope: str, slot: str) -> None:
        *decorators, definition = (child for child in node.named_children if child.type != "comment")
        statements = [self._read_statement(each, parent, scope, slot) for each in decorators]
        if definition.type not in _FUNCTIONS:
            self._read_statement(definition, parent, scope, slot)
            return
        function = self._read_function(definition, parent, scope, slot)
        function.entry_line = node.start_point[0] + 1
        for statement in statements:
            statement.scope = function.scope
            statement.function = function

    def _read_function(self, node: Node, parent: Statement | None, scope: str, slot: str) -> Statement:
        name = node.child_by_field_name("name")
        scope = f"{scope}.{self._text(name) if name else ''}"
        header = self._begin(node, parent, scope, slot)
        header.function = header
        header.entry_line = -header.line if node.type == "lambda" else header.line
        body = node.child_by_field_name("body")
        for child in node.children:
            if child != body:
                self._read_part(child, header, scope)
            elif child.type in _BLOCKS:
                self._end_at(header, child)
                if not self._is_in_other_version(node):
                    self.read_block(child, header, scope, "")
            else:
                self._end_at(header, child)
                self._read_part(child, self._begin(child, header, scope, ""), scope)
        return header

    def _is_in_other_version(self, function: Node) -> bool:
        if not self._other_version:
            return False
        parent = function.parent
        start = parent.start_byte if parent and parent.type == "decorated_definition" else function.start_byte
        # What comes next shows that the other version's function ends there too.
        following = _NOT_BLANK.search(self._source, function.end_byte)
        if following is None:
            return self._other_version.endswith(self._source[start:])
        return self._source[start : following.end()] in self._other_version

    def _read_parts(self, node: Node, statement: Statement, scope: str) -> None:
        kind = node.type
        if kind in _CLASSES or kind in _NAMING_FIELDS:
            name = node.child_by_field_name(_NAMING_FIELDS.get(kind, "name"))
            scope = ".".join([scope, self._text(name).strip("'\"")[:60]]) if name else scope
            if name and name.type == "identifier" and kind not in _CLASSES and not statement.parent:
                statement.constant = statement.constant or self._text(name)
        elif kind in ("call_expression", "call"):
            self._note_late_import(node)
        bodies = []
        if kind.endswith("_statement") and not self._is_python:
            bodies = [node.child_by_field_name(name) for name in ("body", "consequence")]
        is_shown = kind not in _TRANSPARENT
        if is_shown:
            statement.tokens.append("<" + _SAME_AS.get(kind, kind))
        for child in node.children:
            if bodies and child in bodies and child.type != "switch_body":
                self._end_at(statement, child)
                self.read_block(child, statement, scope, "")
            else:
                self._read_part(child, statement, scope)
        if is_shown:
            statement.tokens.append(CLOSING)

    def _read_part(self, node: Node, statement: Statement, scope: str) -> None:
        """Add a part of a statement to its tokens, or read it as statements of their own."""
        kind = node.type
        if kind == "," and _is_telling_comma(node):
            statement.tokens.append(kind)
        if kind in _PUNCTUATION or kind in _NOT_RUN:
            return
        if kind == "string_start" or kind in _NUMBERS:
            statement.tokens.append(self._text(node).rstrip("'\"").lower())
        elif kind in ("string_content", "string_fragment", "escape_sequence"):
            statement.tokens.append(re.sub(r"\\(['\"])|\r(?=\n)", r"\1", self._text(node)))
        elif kind in _BLOCKS:
            self._end_at(statement, node)
            self.read_block(node, statement, scope, "")
        elif not node.child_count or kind == "format_specifier":
            statement.tokens.append(self._text(node))
        elif kind == "string" and not self._is_python and _is_key(node):
            statement.tokens.append(self._text(node)[1:-1])
        elif kind == "non_null_expression":
            self._read_part(node.children[0], statement, scope)
        elif kind in _FUNCTIONS:
            self._read_function(node, statement, scope, "")
        elif kind in _CLAUSES:
            self._end_at(statement, node)
            self._read_statement(node, statement, scope, "else")
        elif kind in _SLOTS:
            self._read_slot(node, statement, scope)
        else:
            self._read_parts(node, statement, scope)

    def _read_slot(self, node: Node, statement: Statement, scope: str) -> None:
        self._end_at(statement, node)
        is_else = node.type == "else_clause"
        bodies = node.children_by_field_name("body") or (node.named_children if is_else else [])
        bodies = bodies or [child for child in node.named_children if child.type in _BLOCKS]
        if not bodies:
            # It is a `case` that falls through.
            self._read_parts(node, statement, scope)
            return
        header = self._source[node.start_byte : bodies[0].start_byte].decode(errors="replace")
        slot = "else" if is_else else " ".join(header.split("\n")[0].split()).rstrip(":")
        for body in bodies:
            self.read_block(body, statement, scope, slot)

    def _end_at(self, statement: Statement, body: Node) -> None:
        """End the statement's own text ahead of its first body."""
        before = body.prev_sibling
        while before and before.type == "comment":
            before = before.prev_sibling
        row, column = before.end_point if before else body.start_point
        statement.end = min(statement.end, (row + 1, column))

    def _imported(self, node: Node) -> Iterator[str]:
        source = node.child_by_field_name("source")
        if source:
            yield self._text(source)[1:-1]
            return
        package = node.child_by_field_name("module_name")
        prefix = self._text(package) if package else ""
        dots = len(prefix) - len(prefix.lstrip("."))
        folder = "./" * bool(dots) + "../" * (dots - 1) + prefix[dots:].replace(".", "/")
        if package:
            yield folder
        for name in node.children_by_field_name("name"):
            module = self._text(name).split()[0].replace(".", "/")
            yield f"{folder}/{module}" if package else module

    def _note_late_import(self, call: Node) -> None:
        start = self._source[call.start_byte : call.start_byte + 300]
        found = re.match(rb"(?:import|require)\(\s*[\"'](\.[^\"']*)", start)
        if found:
            self.outline.imports.append((found[1].decode(errors="replace"), True))
        found = re.match(rb"(?:importlib\.)?import_module\(\s*[\"'](\w[\w.]*)[\"']", start)
        if found:
            self.outline.imports.append((found[1].decode().replace(".", "/"), True))

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")
