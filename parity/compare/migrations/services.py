"""Taking out of a trace what the second normalizing rules did not record of services and of ACP."""

from parity.base import Json, jsontext
from parity.trace.placeholders import unnumbered

_OLD_SCHEMA_FIELDS = ("name", "type", "required", "default", "in_key", "on_delete", "sql", "value")
_NEW_KEY_FIELDS = ("ttl_seconds", "renewed", "ids", "groups", "field_minutes_left", "databases")
_OLD_KEY_FIELDS = ("name", "type", "value", "minutes_left")


def as_under_rules_2(document: dict[str, Json]) -> None:
    """Edit a trace's document in place."""
    calls = [call for call in document.get("service_calls") or [] if not _is_unserved_mcp_request(call)]
    for call in calls:
        call["sent"].pop("extra", None)
    document["service_calls"] = calls or None
    for entry in document.get("tool_updates") or []:
        if isinstance(entry, dict):
            entry.pop("extra", None)
    for tables in (document.get("databases") or {}).values():
        if isinstance(tables, dict):
            _keep_old_tables(tables)


def _is_unserved_mcp_request(call: dict[str, Json]) -> bool:
    return call.get("batch") is None and call["sent"].keys() - {"extra"} == {"method", "headers"}


def _keep_old_tables(tables: dict[str, Json]) -> None:
    for name, changes in list(tables.items()):
        if name == "(schema)":
            changes = [_with_only(change, _OLD_SCHEMA_FIELDS) for change in changes]
        elif name == "keys":
            changes = list(map(_old_key_change, changes))
        elif name.startswith("("):
            changes = []
        else:
            continue
        tables[name] = sorted(
            filter(None, changes), key=lambda change: unnumbered(jsontext.canonical(change))
        )
        if not tables[name]:
            del tables[name]


def _old_key_change(change: dict[str, Json]) -> dict[str, Json] | None:
    """Return a change of a Redis key. That of an SQL table which is called `keys` stays as it is."""
    row = change.get("row", {})
    if not row.keys() <= {*_OLD_KEY_FIELDS, *_NEW_KEY_FIELDS}:
        return change
    has_expired = row.get("minutes_left") == 0
    if has_expired:
        return {"change": "deleted", "key": change["key"]} if "key" in change else None
    return _with_only(change, _OLD_KEY_FIELDS)


def _with_only(change: dict[str, Json], fields: tuple[str, ...]) -> dict[str, Json] | None:
    """Return the change with only these fields in its row, or None if it then changes nothing."""
    if "row" not in change:
        return change
    row = {name: value for name, value in change["row"].items() if name in fields}
    return change | {"row": row} if row else None
