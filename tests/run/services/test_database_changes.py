"""Whatever another program would notice in a database is a finding, and another spelling of it is none.

The services are opened without an agent, which makes a case take a fraction of a second.
"""

import sqlite3
import time
from contextlib import closing

import psycopg
import pytest
import redis

from parity.api.trace import BehaviorTrace
from parity.compare.verdict import judge_traces
from parity.config.services import ServiceConfig
from parity.run.services import postgres, postgres_server
from parity.run.services.redis import Redis
from tests.programs import require
from tests.run.services.served import traced
from tests.run.services.test_databases import require_server

TABLE = "create table t (id integer primary key, a text, b integer);"
TRIGGER_FUNCTION = "create function f() returns trigger language plpgsql as $$ begin return new; end $$;"
# A statement with a gap, and two things to fill it with.
POSTGRES_DIFFERENCES = [
    ("create table u (a numeric(10,{}))", "2", "0"),
    ("alter table t alter a type varchar({})", "10", "20"),
    ("create table u (a timestamp({})[])", "0", "3"),
    ("create view v as select a from t where b {} 1", ">", "<"),
    ("create view v with (security_barrier={}) as select a from t", "true", "false"),
    ("insert into t values (1); create materialized view v as select id from t with {} data", "", "no"),
    ("create type e as enum ({})", "'a', 'b'", "'b', 'a'"),
    ("create type c as (a {})", "int", "text"),
    ("create domain d as int check (value > {})", "0", "1"),
    ("create type r as range (subtype = {})", "int4", "int8"),
    (TRIGGER_FUNCTION + "create trigger g {} insert on t for each row execute function f()", "before", "after"),
    (TRIGGER_FUNCTION + "create trigger g after insert on t execute function f(); {}", "", "alter table t disable trigger g"),
    ("create function f() returns int language sql {} as 'select 1'", "security definer", ""),
    ("create aggregate m (int) (sfunc = {}, stype = int)", "int4larger", "int4smaller"),
    ("create operator === (function = {}, leftarg = int, rightarg = int)", "int4eq", "int4ne"),
    ("create rule r as on {} to t do instead nothing", "delete", "update"),
    ("create sequence s increment {}", "1", "2"),
    ("create sequence s; select setval('s', {})", "5", "6"),
    ("create table u (id serial); insert into u values ({})", "1", "default"),
    ("create table u (a int generated {} as identity)", "always", "by default"),
    ("create table u (a int, b int generated always as (a {} 2) stored)", "+", "*"),
    ("create table u (a text {})", 'collate "C"', ""),
    ("create table u (a int not null {})", "primary key", "unique"),
    ("create table u (a int unique {})", "deferrable", ""),
    ("create {} table u ()", "unlogged", ""),
    ("create table u () {}", "inherits (t)", ""),
    ("create table u (a int) partition by list (a); create table v partition of u for values in ({})", "1", "2"),
    ("alter table t {} row level security", "enable", "disable"),
    ("create policy p on t using (b = {})", "1", "2"),
    ("create policy p on t to {} using (true)", "public", "pg_monitor"),
    ("grant {} on t to public", "select", "update"),
    ("grant select ({}) on t to public", "a", "b"),
    ("alter default privileges grant {} on tables to public", "select", "update"),
    ("comment on column t.a is '{}'", "x", "y"),
    ("comment on index t_pkey is '{}'", "x", "y"),
    ("create schema {}", "a", "b"),
    ("create extension {}", "citext", "pgcrypto"),
    ("select lo_from_bytea(0, '{}')", "x", "y"),
    ("do $$ begin execute format('alter database %I set work_mem = {}', current_database()); end $$", "100", "200"),
    ("notify jobs, '{}'", "x", "y"),
    ("select pg_notify('user:' || {}, 'x')", "1 + 1", "1 + 2"),
    ("begin; notify jobs; {}", "commit", "rollback"),
]  # fmt: skip
POSTGRES_SPELLINGS = [
    ("create table u (a {})", "decimal(10, 2)", "NUMERIC(10,2)"),
    ("create table u (a int, constraint {0} primary key (a), constraint {0}2 check (a > 0))", "x", "y"),
    ("create table u ({})", "a int, b text", "b text, a int"),
    ("create view v as {}", "select a from t", "SELECT t.a\nFROM public.t"),
    ("create table u (id serial, a int references t); create type e as enum ('a'); {}", "", "analyze"),
    ("insert into t values (1); {}", "", "create temp table u (id serial primary key); drop table u"),
    ("{}", "create unique index on t (a)", "alter table t add unique (a)"),
    ("{}", "notify jobs, '[1, 2]'", "select pg_notify('jobs', '[1,2]')"),
]
SQLITE_DIFFERENCES = [
    ("create table u (a numeric(10,{}))", "2", "0"),
    ("create table u (a int check (a {} 0))", ">", ">="),
    ("create table u (a text check (a in ('{}')))", "x", "X"),
    ("create table u (a text {})", "collate nocase", ""),
    ("create table u (a int unique {})", "on conflict replace", ""),
    ("create table u (a integer primary key {})", "autoincrement", ""),
    ("create table u (a int, b int as (a {} 2))", "+", "*"),
    ("create table u (a int primary key) {}", "strict", "without rowid"),
    ("create table u (a int references t on update set {})", "null", "default"),
    ("create table u (a int references t {})", "deferrable initially deferred", ""),
    ("create table u (a int references t ({}))", "id", "b"),
    ("create unique index i on t (a) where b = {}", "1", "2"),
    ("create index i on t ({}(a))", "lower", "upper"),
    ("create index i on t (a {})", "desc", ""),
    ("create view v as select {} from t", "a", "b"),
    ("create trigger g after {} on t begin select 1; end", "insert", "delete"),
    ("create table u (a integer primary key autoincrement); insert into u values ({}); delete from u", "1", "9"),
    ("pragma application_id = {}", "1", "2"),
]  # fmt: skip
SQLITE_SPELLINGS = [
    ("create table {}", "u (a int check (a>0))", 'IF NOT EXISTS "u" ("a" INT, /* x */ CONSTRAINT c CHECK((a > 0)))'),
    ("create table u ({})", "a int not null primary key", "a int not null, primary key (a asc)"),
    ("create table u ({})", "a int default -1 references t on update cascade", "a int null default -1, foreign key (a) references t (id) on delete no action on update cascade"),
    ("create table u {}", "(a text collate nocase, b int)", "(a text COLLATE NOCASE); alter table u add b int"),
    ("create index {}", "i on t (a) where b=1", "j ON `t`([a]) WHERE b = 1"),
]  # fmt: skip
STREAM = "XADD s * a 1; XADD s * a 2; XGROUP CREATE s g 0; "
READ = "XREADGROUP GROUP g me STREAMS s >; "
REDIS_DIFFERENCES = [
    ("SELECT {}; SET k 1", "1", "2"),
    ("SELECT 3; SET k {}", "1", "2"),
    ("PUBLISH news {}", "a", "b"),
    ("PUBLISH {} a", "news", "sport"),
    ("{}", "PUBLISH c a; PUBLISH c b", "PUBLISH c b; PUBLISH c a"),
    ("MULTI; PUBLISH news a; {}", "EXEC", "DISCARD"),
    ("EVAL redis.call('publish','news','{}') 0", "a", "b"),
    ("XADD s 1-1 a 1; XGROUP CREATE s g 0; " + READ + "{}", "XACK s g 1-1", "PING"),
    (STREAM + "{}", "XREADGROUP GROUP g me NOACK STREAMS s >", "PING"),
    (STREAM + READ + "{}", "XAUTOCLAIM s g other 0 0", "PING"),
    ("XGROUP CREATE s {} $ MKSTREAM", "g", "h"),
    ("XADD s {} a 1", "1-1", "2-1"),
    ("SET k 1 EX {}", "60", "5"),
    ("HSET k a 1; PEXPIRE k {}", "30000", "30500"),
    ("SET k {} PX 1; SLEEP", "a", "b"),
    ("{}", "EXPIRE seeded 600", "PING"),
    ("SETBIT k {} 1", "1", "2"),
    ("PFADD k {}", "a", "b"),
    ("GEOADD k {} 1 here", "1", "2"),
    ("CONFIG SET maxmemory-policy {}", "allkeys-lru", "noeviction"),
    ("ACL SETUSER guest {}", "on", "off"),
    ("SCRIPT LOAD return({})", "1", "2"),
    ("FUNCTION LOAD #!lua\tname=l\nredis.register_function('f',function()return({})end)", "1", "2"),
]
REDIS_SPELLINGS = [
    ("{}", "SET k 1 EX 60", "SET k 1; PEXPIRE k 60000"),
    ("{}", "SETEX k 60 1", "SET k 1; EXPIREAT k IN_A_MINUTE"),
    ("SET k 1 EX 60; {}", "SET k 2 NX EX 5", "PING"),
    ("SET a 2 EX 50; SET k 1 PX 200; {}", "SLEEP", "PING"),
    ("{}", "SET lock 1 PX 1; DEL lock; SLEEP", "PING"),
    (STREAM + READ + "{}", "PING", "GET k"),
    ("{}", "PUBLISH news a", "EVAL redis.call('publish','news','a') 0"),
]


def send(kind, address, text):
    if kind == "postgres":
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(text)
    elif kind == "sqlite":
        with closing(sqlite3.connect(address)) as connection:
            connection.executescript(text)
    else:
        connection = redis.from_url(address).connection_pool.get_connection()
        for command in text.replace("IN_A_MINUTE", str(int(time.time()) + 60)).split("; "):
            if command == "SLEEP":
                time.sleep(0.3)
            else:
                connection.send_command(*(word.replace("\t", " ") for word in command.split(" ")))
                connection.read_response()
        connection.disconnect()


def after(kind, text, **config):
    seed = "SET seeded 1 EX 600" if kind == "redis" else TABLE
    return traced({"kind": kind} | config, lambda address: send(kind, address, text), seed)


def failing_paths(kind, template, old, new, **config):
    require_server(kind)
    traces = [after(kind, template.format(each), **config) for each in (old, new)]
    assert all(isinstance(trace.databases["it"], dict) for trace in traces)
    return [finding.path for finding in judge_traces(*traces).findings if finding.blocks]


def cases(**by_kind):
    return [
        pytest.param(kind, *case, marks=[] if kind == "sqlite" else [pytest.mark.slow])
        for kind, listed in by_kind.items()
        for case in listed
    ]


@pytest.mark.parametrize(
    ("kind", "template", "old", "new"),
    cases(sqlite=SQLITE_DIFFERENCES, postgres=POSTGRES_DIFFERENCES, redis=REDIS_DIFFERENCES),
)
def test_a_difference_is_a_finding(kind, template, old, new):
    assert failing_paths(kind, template, old, new)


@pytest.mark.parametrize(
    ("kind", "template", "old", "new"),
    cases(sqlite=SQLITE_SPELLINGS, postgres=POSTGRES_SPELLINGS, redis=REDIS_SPELLINGS),
)
def test_another_spelling_is_none(kind, template, old, new):
    assert failing_paths(kind, template, old, new) == []


@pytest.mark.slow
def test_no_id_of_the_server_shows_in_any_kind_of_object():
    require_server("postgres")
    each_in_a_schema = [
        f"create schema s{number}; set search_path = s{number}; {TABLE} {template.format(old)}"
        for number, (template, old, _) in enumerate(POSTGRES_DIFFERENCES)
    ]
    first, second = (after("postgres", ";".join(each_in_a_schema)) for _ in range(2))
    assert len(first.databases["it"]["(objects)"]) > len(POSTGRES_DIFFERENCES)
    assert first.to_json() == second.to_json()


@pytest.mark.slow
def test_a_length_and_a_time_to_live_are_one_finding_each():
    assert failing_paths("postgres", *POSTGRES_DIFFERENCES[0]) == ['databases.it["(schema)"][0].row.declared']
    assert failing_paths("redis", "SET k 1 EX {}", "60", "5") == ["databases.it.keys[0].row.ttl_seconds"]


@pytest.mark.slow
def test_on_the_users_postgresql_notifications_are_heard_too():
    require_server("postgres")
    notifies = TRIGGER_FUNCTION.replace("begin", "begin perform pg_notify('new-row', new.a);")
    trigger = "create trigger g after insert on t for each row execute function f();"

    def act(address):
        with psycopg.connect(address, autocommit=True) as connection:
            connection.execute(f"{notifies} {trigger} insert into t values (1, 'x'); NOTIFY Jobs, 'y'")
            connection.execute("select pg_notify(%s, %s)", ["user:7", "z"])

    with postgres_server._own_server(postgres._find_programs()) as url:
        changes = traced({"kind": "postgres", "url": url}, act, TABLE).databases["it"]["(messages)"]
    heard = {each["row"]["channel"]: each["row"]["messages"] for each in changes}
    assert heard == {"new-row": ["x"], "jobs": ["y"], "user:7": ["z"]}


@pytest.mark.slow
def test_on_the_users_redis_databases_and_expiries_are_told_apart_without_a_monitor(tmp_path):
    require_server("redis")
    with Redis("db", ServiceConfig(kind="redis"), tmp_path)._own_server() as url, redis.from_url(url) as own:
        assert failing_paths("redis", "SELECT {}; SET k 1", "1", "2", url=url)
        assert failing_paths("redis", "SET k 1 EX {}", "60", "5", url=url)
        assert failing_paths("redis", "{}SET k 1 EX 60", "SELECT 0; ", "", url=url) == []
        assert "cmdstat_monitor" not in own.info("commandstats")
        assert own.info("keyspace") == {}


@pytest.mark.parametrize(
    ("kind", "text", "old_changes"),
    [
        (
            "sqlite",
            "create index i on t (a) where b; pragma application_id = 1",
            {"(schema)": [{"change": "inserted", "row": {"name": "t (a)", "type": "index"}}]},
        ),
        pytest.param(
            "postgres",
            "alter table t add c varchar(3); comment on column t.a is 'x'; create view v as select; notify a",
            {"(schema)": [{"change": "inserted", "row": {"name": "t.c", "type": "varchar", "required": False, "default": None}}]},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "redis",
            "SET a 1 EX 50; XGROUP CREATE b g $ MKSTREAM; SET c 1 PX 1; EXPIRE seeded 590; PUBLISH a b; SELECT 1; SET a 1; SLEEP",
            {
                "keys": [
                    {"change": "inserted", "row": {"name": "a", "type": "string", "value": "1", "minutes_left": 1}},
                    {"change": "inserted", "row": {"name": "b", "type": "stream", "value": [], "minutes_left": None}},
                ]
            },
            marks=pytest.mark.slow,
        ),
    ],
)  # fmt: skip
def test_an_older_baseline_is_not_held_to_what_it_could_not_record(kind, text, old_changes):
    require_server(kind)
    baseline = BehaviorTrace(normalized=2, databases={"it": old_changes})
    assert judge_traces(baseline, after(kind, text)).verdict == "match"
    assert (
        judge_traces(baseline.model_copy(update={"normalized": 3}), after(kind, text)).verdict == "diverged"
    )


@pytest.mark.slow
def test_the_expiry_of_a_field_is_compared():
    require_server("redis")
    try:
        paths = failing_paths("redis", "HSET k a 1; HEXPIRE k {} FIELDS 1 a", "60", "600")
    except redis.ResponseError:
        require(False, "Fields expire only from Redis 7.4 on")
    assert paths == ["databases.it.keys[0].row.field_minutes_left.a"]
