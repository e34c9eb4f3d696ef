"""Which statements differ between two sides. Code that has only moved does not."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence

from parity.base.align import align
from parity.coverage.outline import Statement

# This many statements in a row that went from one function to another have moved. Fewer may be chance.
_SHORTEST_MOVE = 3

_Sides = tuple[list[Statement], list[Statement]]


def changed_statements(old: list[Statement], new: list[Statement]) -> set[Statement]:
    """Return the statements of either side that the other lacks. Which file holds one does not matter."""
    scopes: dict[tuple[str, bool], _Sides] = defaultdict(lambda: ([], []))
    for side, statements in enumerate(_without_same_functions(old, new)):
        for statement in statements:
            scopes[statement.scope, statement.function is None][side].append(statement)

    removed: list[list[Statement]] = []
    added: list[list[Statement]] = []
    for (_, is_top_level), (before, after) in scopes.items():
        pairs = align((list(map(_key, before)), list(map(_key, after))))
        lost = [before[left] for left, right in pairs if left is not None and right is None]
        gained = [after[right] for left, right in pairs if left is None and right is not None]
        if is_top_level:
            # Imports and constants are sorted and moved about, and all of them run in any order.
            lost, gained = _without_common(lost, gained, list(map(_key, lost)), list(map(_key, gained)))
        removed.append(lost)
        added.append(gained)
    changed = {statement for statements in removed + added for statement in statements}
    # Statements that go from one function to another, both of which stay, change what each of them does.
    one_sided = {each.scope for each in old} ^ {each.scope for each in new}
    return changed - _moved(removed, added, one_sided) - _moved(added, removed, one_sided)


def _key(statement: Statement) -> Hashable:
    """Return what is equal for two statements that say the same, at the same depth of their functions."""
    slots = []
    inner = statement
    while inner.parent and not inner.is_function and inner.parent.function is statement.function:
        slots.append(inner.slot.replace("'", '"').replace(" ", ""))
        inner = inner.parent
    return tuple(slots), _text(statement)


def _text(statement: Statement) -> str:
    return " ".join(statement.tokens)


def _without_same_functions(old: list[Statement], new: list[Statement]) -> _Sides:
    """Leave out each function that both sides have, so that functions of one name are not mixed up."""
    functions: list[dict[Statement | None, list[Statement]]] = [defaultdict(list), defaultdict(list)]
    for side, statements in zip(functions, (old, new), strict=True):
        for statement in statements:
            side[statement.function].append(statement)
        side.pop(None, None)
    keys = [[(body[0].scope, *map(_key, body)) for body in side.values()] for side in functions]
    headers = [[header for header in side if header] for side in functions]
    left, right = _without_common(headers[0], headers[1], keys[0], keys[1])
    kept = {None, *left, *right}
    return [each for each in old if each.function in kept], [each for each in new if each.function in kept]


def _without_common(
    old: list[Statement], new: list[Statement], old_keys: Sequence[Hashable], new_keys: Sequence[Hashable]
) -> _Sides:
    def unmatched(
        items: list[Statement], keys: Sequence[Hashable], others: Counter[Hashable]
    ) -> list[Statement]:
        rest = []
        for item, key in zip(items, keys, strict=True):
            others[key] -= 1
            if others[key] < 0:
                rest.append(item)
        return rest

    return unmatched(old, old_keys, Counter(new_keys)), unmatched(new, new_keys, Counter(old_keys))


def _moved(own: list[list[Statement]], others: list[list[Statement]], one_sided: set[str]) -> set[Statement]:
    """Return one side's changed statements that went, in a row, into a new scope or out of a removed one."""
    scopes_by_run = defaultdict(set)
    for run in _runs(others):
        scopes_by_run[tuple(map(_text, run))].add(run[0].scope)
    moved: set[Statement] = set()
    for run in _runs(own):
        elsewhere = scopes_by_run[tuple(map(_text, run))] - {run[0].scope}
        if elsewhere and (run[0].scope in one_sided or elsewhere & one_sided):
            moved.update(run)
    return moved


def _runs(scopes: list[list[Statement]]) -> Iterator[list[Statement]]:
    for statements in scopes:
        for start in range(len(statements) - _SHORTEST_MOVE + 1):
            yield statements[start : start + _SHORTEST_MOVE]
