"""What a search aims at: where the changed functions lie, and what stands in and around the change."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from parity.base.secret_masking import Secrets
from parity.coverage.branches import Branch
from parity.coverage.literals import Literals
from parity.coverage.outline import PYTHON, Statement
from parity.coverage.sources import SideCode, Source


@dataclass(eq=False)
class Aim:
    # From the changed statements, the conditions that lead to them, and the constants that those name.
    near: Literals = field(default_factory=Literals)
    # From the rest of the changed functions, and of the agents' own code.
    far: Literals = field(default_factory=Literals)
    # By the path of a loaded file: where each changed function starts and ends, in the units of a `Branch`.
    _spans: dict[str, list[tuple[int, int]]] = field(default_factory=lambda: defaultdict(list))
    _own_paths: set[str] = field(default_factory=set)

    def add_side(
        self, side: SideCode, sources: Iterable[Source], changed: set[Statement], secrets: Secrets
    ) -> None:
        paths = {id(counts): path for path, counts in side.counts.items()}
        for source in sources:
            statements = source.outline.statements
            near = _with_what_leads_there(statements, changed)
            # A changed constant acts in the functions that name it.
            functions = {each.function for each in near if each.function}
            for counts, places in source.places() if functions else []:
                self._spans[paths[id(counts)]] += _spans_of(functions, places)
                if source.is_own:
                    self._own_paths.add(paths[id(counts)])
            for statement in statements:
                is_wanted = source.is_own or statement in near or statement.function in functions
                if is_wanted and not statement.is_import and not _holds_secret(source, statement, secrets):
                    literals = self.near if statement in near else self.far
                    literals.add(statement, is_python=source.language == PYTHON)

    def is_in_change(self, branch: Branch) -> bool:
        spans = self._spans.get(branch.path, [])
        return any(start <= branch.end and branch.start <= end for start, end in spans)

    def is_in_own_change(self, branch: Branch) -> bool:
        return branch.path in self._own_paths and self.is_in_change(branch)


def _with_what_leads_there(statements: list[Statement], changed: set[Statement]) -> set[Statement]:
    near = changed.intersection(statements)
    constants = {each.constant for each in near if each.constant}
    if constants:
        near |= {each for each in statements if not constants.isdisjoint(each.tokens)}
    for statement in list(near):
        parent = statement.parent
        while parent and not parent.is_function:
            near.add(parent)
            parent = parent.parent
    named = {token for each in near for token in each.tokens}
    return near | {each for each in statements if each.constant and each.constant in named}


def _spans_of(functions: set[Statement], places: dict[Statement, int]) -> Iterator[tuple[int, int]]:
    by_function = defaultdict(list)
    for statement, place in places.items():
        # The header also runs where the function is only defined.
        if statement.function in functions and not (statement.is_function or statement.kind == "decorator"):
            by_function[statement.function].append(place)
    return ((min(each), max(each)) for each in by_function.values())


def _holds_secret(source: Source, statement: Statement, secrets: Secrets) -> bool:
    """Scenarios get committed, so none may be made of a key that stands in the code."""
    text = source.outline.text_of(statement)
    return secrets.hide(text) != text
