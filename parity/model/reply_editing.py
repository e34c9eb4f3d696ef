"""Applies a step's `edits` to the events of a stream, or to a whole body."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TypeAlias

from parity.base import Json
from parity.model.reply import Event, index_at
from parity.scenario.reply_edits import Edit, sse_lines

# The keys and list positions that lead to a field.
_Location: TypeAlias = tuple[str | int, ...]
# The keys under which an event holds a fragment of a call's arguments.
_ARGUMENT_KEYS = ("arguments", "partial_json", "input", "delta")
_ABSENT = object()


def edit_stream(events: list[Event], edits: list[Edit], *, is_sse: bool) -> tuple[list[Event], list[Edit]]:
    """Return the edited events, and the edits that changed nothing."""
    unapplied = []
    for edit in edits:
        edited = _apply(edit, events, is_sse=is_sse)
        if edited == events:
            unapplied.append(edit)
        events = edited
    return events, unapplied


def edit_body(body: Json, edits: list[Edit]) -> tuple[Json, list[Edit]]:
    """Return the edited body, and the edits that changed nothing, as all those that need events do."""
    stream_edits = [edit for edit in edits if edit.at is not None or edit.drop is not None]
    field_edits = [edit for edit in edits if edit not in stream_edits]
    [edited], unapplied = edit_stream([Event(body)], field_edits, is_sse=False)
    return edited.data, stream_edits + unapplied


def _apply(edit: Edit, events: list[Event], *, is_sse: bool) -> list[Event]:
    if edit.drop is not None:
        dropped = {index for index in _select(edit.drop, events) if _may_be_dropped(events[index])}
        return [event for index, event in enumerate(events) if index not in dropped]
    selected = _select(_place_of(edit), events)
    if edit.delay:
        return _delay(edit.delay, events, selected)
    edited = list(events)
    for index in selected:
        if edit.omit:
            edited[index] = _with_field(events[index], edit.omit, _ABSENT)
        elif edit.set_null:
            edited[index] = _with_field(events[index], edit.set_null, None)
        elif is_sse and not events[index].is_unframed:
            edited[index] = _respelled(events[index], edit)
    return [new for old, new in zip(events, edited, strict=True) if new == old or not _is_empty_union(new)]


def _is_empty_union(event: Event) -> bool:
    """Return whether this is a delta of Bedrock's that has lost its one value. No client can parse that."""
    if not (isinstance(event.data, dict) and event.data.keys() >= {"contentBlockIndex", "delta"}):
        return False
    return all(value is None or isinstance(value, dict) for _, value in _fields(event.data["delta"], ()))


def _place_of(edit: Edit) -> int | str | None:
    if edit.spell == "byte_order_mark":
        return 1
    if edit.at is None and edit.insert is not None:
        return "middle"
    return edit.at


def _select(place: int | str | None, events: list[Event]) -> list[int]:
    """Return the indexes of the events at a place."""
    if place is None:
        return list(range(len(events)))
    if isinstance(place, int):
        index = place - 1 if place > 0 else len(events) + place
    elif place in ("start", "middle", "end"):
        index = index_at(place, events)
    else:
        return [index for index, event in enumerate(events) if event.is_named(place)]
    return [index] if 0 <= index < len(events) else []


def _respelled(event: Event, edit: Edit) -> Event:
    if edit.insert is not None:
        return replace(event, blocks_before=(*event.blocks_before, edit.insert))
    if edit.attach is not None:
        return replace(event, added_lines=(*event.added_lines, *sse_lines(edit.attach)))
    lacks_name = edit.spell == "name_last" and not event.name
    lacks_json = edit.spell == "multiline_data" and isinstance(event.data, str)
    if edit.spell is None or lacks_name or lacks_json:
        return event
    return replace(event, spellings=event.spellings | {edit.spell})


def _holds_arguments(event: Event) -> bool:
    """Return whether an event has some of a call's arguments.

    No edit takes those away. The rest could be another command, which nobody wrote or checked.
    """
    return isinstance(event.fragment_of, int)


def _may_be_dropped(event: Event) -> bool:
    """Return whether an event can go without taking a call's arguments or an earlier edit with it."""
    carries_edit = bool(event.blocks_before) or "byte_order_mark" in event.spellings
    return not (carries_edit or _holds_arguments(event))


def _with_field(event: Event, path: str, value: Json) -> Event:
    data = event.data
    # The deepest come first, while the fields around them are still there.
    for location, _ in sorted(_editable_fields(event, path), key=lambda found: -len(found[0])):
        data = _replaced(data, location, value)
    return replace(event, data=data)


def _delay(path: str, events: list[Event], selected: list[int]) -> list[Event]:
    found = (
        (index, location, value)
        for index in selected
        for location, value in _editable_fields(events[index], path)
        if value is not None
    )
    first = next(found, None)
    if first is None:
        return events
    index, location, value = first
    source = events[index]
    for later in range(index + 1, len(events)):
        target = events[later]
        holder = _matching_holder(source.data, target.data, location[:-1])
        if holder is None:
            continue
        edited = list(events)
        edited[index] = replace(source, data=_replaced(source.data, location, _ABSENT))
        if holder.get(str(location[-1])) is None:
            edited[later] = replace(target, data=_replaced(target.data, location, value))
        return edited
    return events


def _matching_holder(source: Json, target: Json, location: _Location) -> dict[str, Json] | None:
    """Return the object at `location` in `target`, unless an index on the way says that it is another's."""
    for key in (*location, None):
        if isinstance(source, dict) and isinstance(target, dict):
            for index_key in ("index", "output_index", "contentBlockIndex"):
                if source.get(index_key) != target.get(index_key):
                    return None
        if key is None:
            break
        try:
            source = source[key]
            target = target[key]
        except (LookupError, TypeError):
            return None
    return target if isinstance(target, dict) else None


def _editable_fields(event: Event, path: str) -> Iterator[tuple[_Location, Json]]:
    """Yield the location and value of each field whose last keys are those of `path`."""
    wanted = path.split(".")
    for location, value in _fields(event.data, ()):
        keys = [key for key in location if isinstance(key, str)]
        if keys[-len(wanted) :] != wanted:
            continue
        may_be_arguments = keys[-1] in _ARGUMENT_KEYS or _has_arguments_within(value)
        if not (_holds_arguments(event) and may_be_arguments):
            yield location, value


def _has_arguments_within(value: Json) -> bool:
    return any(location[-1] in _ARGUMENT_KEYS for location, _ in _fields(value, ()))


def _fields(value: Json, location: _Location) -> Iterator[tuple[_Location, Json]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield (*location, key), item
            yield from _fields(item, (*location, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _fields(item, (*location, index))


def _replaced(holder: Json, location: _Location, value: Json) -> Json:
    """Return a copy with `value` at `location`. Events share objects, so none is changed in place."""
    key = location[0]
    copy = holder.copy()
    if len(location) > 1:
        copy[key] = _replaced(holder[key], location[1:], value)
    elif value is _ABSENT:
        del copy[key]
    else:
        copy[key] = value
    return copy
