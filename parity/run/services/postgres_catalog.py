"""Reading every object of a PostgreSQL database from its catalogs, whatever its kind.

All catalogs and all their columns are read, but for those that are named here. So a kind of object or an
option that a later PostgreSQL adds is compared too.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import psycopg
from psycopg.sql import SQL, Composable, Identifier, Literal
from psycopg.types.numeric import Oid

from parity.base import Json, jsontext
from parity.run.services.database_rows import Row
from parity.trace.id_numbering import without_collisions

# Lower ids belong to what comes with PostgreSQL. Of that, only the schema `public` can be changed.
_FIRST_USER_OID = 16384
_PUBLIC_OID = 2200
_CATALOGS = """
select c.relname::text, array_agg(a.attname::text order by a.attnum)
from pg_class c join pg_attribute a on a.attrelid = c.oid
where c.relnamespace = 'pg_catalog'::regnamespace and c.relkind = 'r' and not c.relisshared
    and a.attnum > 0 and a.atttypid in ('oid'::regtype, 'regproc'::regtype)
    and has_table_privilege(c.oid, 'select')
group by 1
"""
# These hold the planner's statistics, bookkeeping, or what `_DEFINITIONS` gives with another object.
_SKIPPED_CATALOGS = [
    "pg_statistic",
    "pg_statistic_ext_data",
    "pg_depend",
    "pg_init_privs",
    "pg_attrdef",
    "pg_enum",
    "pg_index",
    "pg_largeobject",
]
# Where the object lies on disk, counters, what follows from other objects, and what `_DEFINITIONS` spells.
_SKIPPED_COLUMNS = {
    "oid", "objoid", "classoid", "objsubid", "relname", "relnamespace", "reltype", "relfilenode", "relpages",
    "reltuples", "relallvisible", "relallfrozen", "reltoastrelid", "relhasindex", "relnatts", "relchecks",
    "relhasrules", "relhastriggers", "relhassubclass", "relrewrite", "relfrozenxid", "relminmxid",
    "relpartbound", "attrelid", "attname", "atttypid", "attlen", "attnum", "attndims", "attcacheoff",
    "atttypmod", "attbyval", "attalign", "attstorage", "attnotnull", "atthasdef", "atthasmissing",
    "attmissingval", "attislocal", "attinhcount", "attcollation", "typname", "typnamespace", "typarray",
    "typrelid", "typdefaultbin", "typinput", "typoutput", "typreceive", "typsend", "typlen", "typbyval",
    "typalign", "typstorage", "typdelim", "typcategory", "polname", "polrelid", "polqual", "polwithcheck",
    "prqual", "partattrs", "partexprs", "partclass", "partcollation", "seqrelid", "nspname",
}  # fmt: skip
# What these columns hold unless someone says otherwise.
_USUAL_VALUES = {
    "relam": "heap",
    "relpersistence": "p",
    "relreplident": "d",
    "relispopulated": True,
    "attstattarget": -1,
    "typisdefined": True,
    "typtypmod": -1,
    "tgenabled": "O",
    "ev_enabled": "O",
}
# By catalog, more fields for a row `c`, in PostgreSQL's own spelling. With `definition` they replace the row.
_DEFINITIONS = {
    "pg_class": "'bound', pg_get_expr(relpartbound, oid), 'partitioned by', pg_get_partkeydef(oid),"
    " 'query', case when relkind in ('v', 'm') then pg_get_viewdef(oid) end",
    "pg_attribute": "'declared', format_type(atttypid, atttypmod),"
    " 'is plain', atttypmod < 0 and (select typtype != 'd' from pg_type where oid = atttypid),"
    " 'collation',"
    "   nullif(attcollation, (select typcollation from pg_type where oid = atttypid))::regcollation,"
    " 'generated', (select pg_get_expr(adbin, adrelid) from pg_attrdef"
    "   where adrelid = attrelid and adnum = attnum and attgenerated != '')",
    "pg_type": "'labels', array(select enumlabel from pg_enum"
    "   where enumtypid = c.oid order by enumsortorder),"
    " 'checks', array(select pg_get_constraintdef(oid) from pg_constraint"
    "   where contypid = c.oid and contype = 'c' order by 1)",
    "pg_proc": "'definition', case when prokind != 'a' then pg_get_functiondef(oid) end",
    "pg_trigger": "'definition', pg_get_triggerdef(oid)",
    "pg_rewrite": "'definition', pg_get_ruledef(oid)",
    "pg_constraint": "'definition', pg_get_constraintdef(oid), 'table', conrelid::regclass",
    "pg_statistic_ext": "'definition', pg_get_statisticsobjdef(oid)",
    "pg_policy": "'using', pg_get_expr(polqual, polrelid), 'with check', pg_get_expr(polwithcheck, polrelid)",
    "pg_largeobject_metadata": "'definition', md5(lo_get(oid))",
}
_BESIDE_A_DEFINITION = ("proacl", "proowner", "tgenabled", "ev_enabled", "lomacl")
# The rows that count. Indexes and most constraints are in the table `(schema)`, without their names.
_CONDITIONS = {
    "pg_class": "relkind not in ('i', 'I', 't') and relpersistence != 't'",
    "pg_attribute": "attnum > 0 and not attisdropped and attrelid not in (select seqrelid from pg_sequence)",
    "pg_namespace": "nspname !~ '^pg_'",
    "pg_constraint": "contype in ('p', 'x') or contype = 'u' and condeferrable",
    "pg_trigger": "not tgisinternal",
}
# The catalog of the object that a row with no id of its own describes, where that is not `pg_class`.
_DESCRIBED_CATALOGS = {"pg_aggregate": "pg_proc", "pg_range": "pg_type", "pg_ts_config_map": "pg_ts_config"}
# What is a mere part of another object or of an extension, or lasts only as long as a connection.
_PARTS = f"""
select objid from pg_depend where objid >= {_FIRST_USER_OID} and objsubid = 0 and (
    deptype = 'e'
    or deptype = 'i' and not exists (
        select from pg_class where oid = objid and relkind in ('S', 'c', 'p'))
    or refobjid in (select oid from pg_namespace where nspname ~ '^pg_temp')
    or refobjid in (select oid from pg_class where relpersistence = 't'))
"""
_NAMES = """
select oid, format_type(oid, null) from pg_type where oid = any(%(ids)s)
union all select oid, oid::regclass::text from pg_class where oid = any(%(ids)s)
union all select oid, oid::regprocedure::text from pg_proc where oid = any(%(ids)s)
union all select oid, nspname::text from pg_namespace where oid = any(%(ids)s)
union all select oid, amname::text from pg_am where oid = any(%(ids)s)
union all select oid, collname::text from pg_collation where oid = any(%(ids)s)
union all select oid, opcname::text from pg_opclass where oid = any(%(ids)s)
union all select oid, lanname::text from pg_language where oid = any(%(ids)s)
union all select oid, spcname::text from pg_tablespace where oid = any(%(ids)s)
union all select oid, nullif(rolname, user)::text from pg_roles where oid = any(%(ids)s)
"""
_DATABASE = """
select jsonb_build_object('grants', datacl, 'connections', nullif(datconnlimit, -1),
    'comment', shobj_description(oid, 'pg_database'),
    'settings', array(
        select unnest(setconfig) from pg_db_role_setting where setdatabase = d.oid order by 1))::text
from pg_database d where datname = current_database()
"""


class _CatalogRow(NamedTuple):
    catalog: str
    # The object that the row describes.
    oid: int
    kind: str
    identity: str
    fields: Row
    definitions: Row


def objects_in(connection: psycopg.Connection[Any]) -> dict[str, Row]:
    """Return the fields of each object, by a name such as `view open_tickets` or `column tickets.state`."""
    id_columns = dict(connection.execute(_CATALOGS).fetchall())
    queries = [_query(name, ids) for name, ids in id_columns.items() if name not in _SKIPPED_CATALOGS]
    parts = {oid for (oid,) in connection.execute(_PARTS.encode())}
    found = connection.execute(SQL(" union all ").join(queries)).fetchall()
    rows = [
        _CatalogRow(*start, jsontext.loads(fields), jsontext.loads(definitions))  # type: ignore[call-arg]
        for *start, fields, definitions in found
    ]
    names = _names_of_ids(connection, rows, id_columns)
    counted = {row.oid for row in rows if "oid" in row.fields} - parts

    fields_by_object = defaultdict[str, list[tuple[str, Json]]](list)
    for row in rows:
        is_comment = row.catalog == "pg_description" and (row.oid not in parts or row.kind == "index")
        if row.oid in counted or is_comment:
            fields = _meaningful_fields(row, id_columns[row.catalog], names)
            fields_by_object[_object_name(row)] += fields.items()
    for (text,) in connection.execute(_DATABASE):
        fields_by_object["database"] += jsontext.loads(text).items()
    user = connection.info.user
    return {name: _as_row(fields, user) for name, fields in fields_by_object.items()}


def _query(catalog: str, id_columns: list[str]) -> Composable:
    """Return the query for a catalog's rows, each with the kind and the name of the object it describes."""
    column = "0"
    described = _DESCRIBED_CATALOGS.get(catalog, "pg_class")
    owner: Composable = Literal(catalog if "oid" in id_columns else described)
    if "classoid" in id_columns:
        owner = Identifier("classoid")
        column = "objsubid"
    elif catalog == "pg_largeobject_metadata":
        owner = Literal("pg_largeobject")
    elif catalog == "pg_attribute":
        column = "attnum"
    template = (
        "select {name}, {id}::oid, o.type, o.identity, to_jsonb(c)::text, {definitions}::text"
        " from pg_catalog.{catalog} c, pg_identify_object({owner}::regclass, {id}, {column}) o"
        " where ({id}::oid >= {first} or {id}::oid = {public}) and ({condition})"
    )
    return SQL(template).format(
        name=Literal(catalog),
        catalog=Identifier(catalog),
        id=Identifier("c", "oid" if "oid" in id_columns else id_columns[0]),
        owner=owner,
        column=SQL(column),
        definitions=SQL(f"jsonb_build_object({_DEFINITIONS.get(catalog, '')})"),
        condition=SQL(_CONDITIONS.get(catalog, "true")),
        first=_FIRST_USER_OID,
        public=_PUBLIC_OID,
    )


def _names_of_ids(
    connection: psycopg.Connection[Any], rows: list[_CatalogRow], id_columns: dict[str, list[str]]
) -> dict[str, str | None]:
    """Return the name for each id in the rows, which is another in each run. The agent's role has none."""
    ids = {each for row in rows for each in _ids_in(row, id_columns[row.catalog])}
    names: dict[str, str | None] = {str(row.oid): row.identity for row in rows if "oid" in row.fields}
    found = connection.execute(_NAMES, {"ids": [Oid(int(each)) for each in ids if int(each) < 2**32]})
    names |= {str(oid): name for oid, name in found}
    return names | {"0": None}


def _ids_in(row: _CatalogRow, id_columns: list[str]) -> Iterator[str]:
    for name, value in row.fields.items():
        if name in id_columns or isinstance(value, list):
            values = value if isinstance(value, list) else [value]
            yield from (each for each in values if isinstance(each, str) and each.isdecimal())


def _meaningful_fields(row: _CatalogRow, id_columns: list[str], names: dict[str, str | None]) -> Row:
    fields = {name: value for name, value in row.fields.items() if name not in _SKIPPED_COLUMNS}
    if row.definitions.get("definition"):
        fields = {name: value for name, value in fields.items() if name in _BESIDE_A_DEFINITION}
    for name, value in fields.items():
        if name in id_columns:
            fields[name] = names.get(value, value)
        elif isinstance(value, list):
            fields[name] = [names.get(each, each) if isinstance(each, str) else each for each in value]
    if row.catalog == "pg_constraint":
        # The name holds the definition.
        return fields
    return fields | row.definitions


def _object_name(row: _CatalogRow) -> str:
    if row.catalog == "pg_constraint":
        return f"constraint {row.definitions['table']} {row.definitions['definition']}"
    if row.catalog == "pg_largeobject_metadata":
        return f"large object {row.definitions['definition']}"
    kind = "column" if row.kind.endswith(" column") else row.kind
    return f"{kind} {row.identity}".replace(" public.", " ")


def _as_row(fields: list[tuple[str, Json]], user: str) -> Row:
    """Return the fields that say something. Several rows of one catalog may describe an object."""
    said = []
    for name, value in sorted(fields, key=jsontext.canonical):
        if value and value not in ("-", _USUAL_VALUES.get(name)):
            is_grants = name.endswith("acl") or name == "grants"
            said.append((name, _grants(value, user) if is_grants else value))
    return without_collisions(said)


def _grants(items: list[str], user: str) -> list[str]:
    """Return grants such as `reader=r/owner` without the giver, and with one name for the agent's role."""
    grants = []
    for item in items:
        role, _, rights = item.rpartition("/")[0].rpartition("=")
        role = "(agent)" if role.strip('"') == user else role or "public"
        grants.append(f"{role}={rights}")
    return sorted(grants)
