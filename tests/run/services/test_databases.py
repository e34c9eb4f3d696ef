"""SQLite, PostgreSQL and Redis, on real servers."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import psycopg
import pytest
import redis
import trustme

import parity
from parity.config.services import ServiceConfig
from parity.run.services import postgres, postgres_server
from parity.run.services.redis import Redis
from tests.programs import require, require_program, require_sandbox
from tests.projects import writable
from tests.run.services.shops import ONE_CALL, failing, project_with, tool

pytestmark = pytest.mark.slow

SCHEMA = "create table tickets (id text primary key, state text, data text, made text);"
SEEDED = ONE_CALL | {
    "services": {"db": "insert into tickets (id, state) values ('a', 'open'), ('b', 'open')"}
}
CONNECT = {
    "sqlite": "sqlite3.connect(os.environ['DB'])",
    "postgres": "__import__('psycopg').connect(os.environ['DB'])",
}
CLOSE_A = "update tickets set state = 'closed' where id = 'a'"


def require_server(kind):
    if kind == "postgres":
        require(postgres._find_programs(), "PostgreSQL is not installed")
    elif kind == "redis":
        require_program("redis-server")


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def kind(request, tmp_path):
    require_server(request.param)
    (tmp_path / "schema.sql").write_bytes(b"\xef\xbb\xbf" + SCHEMA.encode() + b"\r\n")
    return request.param


def db(kind):
    return {"db": {"kind": kind, "setup": "schema.sql"}}


def executing(kind, *statements, last="link.commit()"):
    return tool(
        "global link",
        f"link = {CONNECT[kind]}",
        *(f'link.execute(f"""{each}""")' for each in statements),
        last,
    )


@pytest.mark.parametrize("sandbox", [False, True])
def test_only_the_rows_that_changed_are_traced(run, kind, sandbox):
    if sandbox:
        require_sandbox()
    code = executing(
        kind, CLOSE_A, "delete from tickets where id = 'b'", "insert into tickets (id) values ('c')"
    )
    assert run(code, SEEDED, db(kind), sandbox=sandbox).databases["db"] == {
        "tickets": [
            {"change": "deleted", "key": {"id": "b"}},
            {"change": "inserted", "row": {"id": "c", "state": None, "data": None, "made": None}},
            {"change": "updated", "key": {"id": "a"}, "row": {"state": "closed"}},
        ]
    }


def test_a_row_that_is_not_committed_and_one_with_a_wrong_value_show(compare, kind):
    sound = executing(kind, CLOSE_A)
    [finding] = compare(sound, executing(kind, CLOSE_A, last="pass"), SEEDED, db(kind)).findings
    assert (finding.path, finding.summary) == (
        "databases.db.tickets[0]",
        "only the reference updated this row",
    )
    assert failing(
        compare(sound, executing(kind, CLOSE_A.replace("closed", "CLOSED")), SEEDED, db(kind))
    ) == [("databases.db.tickets[0].row.state", "closed", "CLOSED")]


def test_order_fresh_ids_the_clock_and_the_spacing_of_json_do_not(compare, kind):
    def insert(state, data):
        return f"insert into tickets values ('{{uuid.uuid4()}}', '{state}', '{data}', '{{time.strftime('%FT%TZ')}}')"

    old = executing(kind, insert("x", "[1, 2]"), insert("y", "[]"))
    assert (
        compare(old, executing(kind, insert("y", "[]"), insert("x", "[1,2]")), SEEDED, db(kind)).findings
        == []
    )


def test_a_constraint_that_a_migration_lost_shows(compare, kind):
    made = ("create table t (a int unique)", "create table t (a int)")
    [(path, *_)] = failing(compare(*(executing(kind, each) for each in made), SEEDED, db(kind)))
    assert path.startswith('databases.db["(schema)"]')


def test_a_seed_that_fails_is_named(run, kind):
    with pytest.raises(parity.ParityError, match=r"services\.db: the scenario's seed: .*nothing"):
        run("", ONE_CALL | {"services": {"db": "delete from nothing"}}, db(kind))


def test_an_sqlite_file_in_the_workspace_is_compared_by_rows(compare):
    def writing(*values, mode="delete"):
        statements = [f"pragma journal_mode = {mode}", "create table t (a text)"]
        return executing(
            "sqlite", *statements, *(f"insert into t values ('{each}')" for each in values)
        ).replace("os.environ['DB']", "'app.db'")

    assert compare(writing("x", "y"), writing("y", "x", mode="wal")).findings == []
    assert failing(compare(writing("x"), writing("z"))) == [('databases["./app.db"].t[0].row.a', "x", "z")]
    assert 'files["app.db"]' in [path for path, *_ in failing(compare(writing("x"), tool("pass")))]


def test_the_agent_of_our_own_postgresql_cannot_run_programs(run):
    require_server("postgres")
    code = tool(
        f"return {CONNECT['postgres']}.execute('select rolsuper from pg_roles where rolname = user').fetchone()"
    )
    assert run(code, services={"db": {"kind": "postgres"}}).tool_calls[0].result == "(False,)"


def caching(*lines):
    return tool("r = __import__('redis').from_url(os.environ['DB'])", *lines, "return 'ok'")


def test_redis_is_compared_by_keys_and_their_time_to_live(compare, run):
    require_server("redis")
    services, seeded = (
        {"db": {"kind": "redis"}},
        ONE_CALL | {"services": {"db": "# Stock\nHSET h a 1 b 'two words'"}},
    )
    every = caching(
        "r.hset('h', 'a', 2); r.rpush('l', 'b', 'a'); r.sadd('s', 'b', 'a'); r.zadd('z', {'a': 1}); r.xadd('x', {'a': 1})"
    )
    rows = [each["row"]["value"] for each in run(every, seeded, services).databases["db"]["keys"]]
    assert rows == [["b", "a"], ["a", "b"], [{"a": "1"}], {"a": "1"}, {"a": "2", "b": "two words"}]
    assert failing(
        compare(caching("r.set('k', 1, ex=604800)"), caching("r.set('k', 1)"), seeded, services)
    ) == [("databases.db.keys[0].row.minutes_left", 10080, None)]


def test_a_missing_server_skips_with_a_hint(project):
    project_with(project, "", "", {"one": ONE_CALL}, '[services.db]\nkind = "redis"')
    result = project.results(env={"PATH": "", "PARITY_REQUIRE_ALL": ""})[1]["one"]
    assert (result["verdict"], "apt install redis-server" in result["reason"]) == ("skipped", True)
    assert project("run", env={"PATH": "", "PARITY_REQUIRE_ALL": "1"}).returncode == 2


def killed_in_a_turn(project, config, env):
    """The processes that `parity` had when it was killed."""
    mark = project.root / "reached"
    project_with(
        project,
        *[tool(f"open({str(mark)!r}, 'w')", "time.sleep(999)")] * 2,
        {"one": ONE_CALL},
        config,
        writable(project.root),
    )
    process = subprocess.Popen(
        [sys.executable, "-m", "parity", "run"], cwd=project.root, env=os.environ | env
    )
    while not mark.exists():
        assert process.poll() is None
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    names = {child.name() for child in children if child.is_running()}
    process.send_signal(signal.SIGKILL)
    process.wait()
    return children, names


@pytest.mark.parametrize(("kind", "program"), [("postgres", "postgres"), ("redis", "redis-server")])
def test_no_server_or_folder_is_left_after_a_kill(project, kind, program):
    require_server(kind)
    config = f'[services.db]\nkind = "{kind}"'
    # Not below pytest's folder, which the server's user may not enter.
    with tempfile.TemporaryDirectory() as temp:
        Path(temp).chmod(0o755)
        children, names = killed_in_a_turn(project, config, {"TMPDIR": temp})
        assert program in names
        assert project_with(project, "", "", {}, config).results(env={"TMPDIR": temp})[0] == 0
        alive = [each for each in children if each.is_running() and each.status() != psutil.STATUS_ZOMBIE]
        assert (alive, list(Path(temp).iterdir())) == ([], [])


def test_on_the_users_postgresql_only_our_own_databases_are_touched(project):
    require_server("postgres")
    config = '[services.db]\nkind = "postgres"\nurl = "$SERVER"'
    with (
        postgres_server._own_server(postgres._find_programs()) as url,
        psycopg.connect(url, autocommit=True) as admin,
    ):

        def names():
            return {name for (name,) in admin.execute("select datname from pg_database")}

        admin.execute("create database parity_mine")
        theirs = names()
        killed_in_a_turn(project, config, {"SERVER": url})
        assert names() > theirs
        project_with(project, executing("postgres", SCHEMA), tool("pass"), {}, config)
        assert project.results(env={"SERVER": url})[1]["one"]["verdict"] == "diverged"
        assert names() == theirs


def test_on_the_users_redis_only_empty_databases_are_used(project):
    require_server("redis")
    config = '[services.db]\nkind = "redis"\nurl = "$SERVER"'
    with (
        Redis("db", ServiceConfig(kind="redis"), project.root)._own_server() as url,
        redis.from_url(url[:-1] + "1") as own,
    ):
        own.set("mine", "kept")
        killed_in_a_turn(project, config, {"SERVER": url})
        assert len(own.info("keyspace")) > 1
        project_with(project, caching("r.set('k', 1)"), caching(), {}, config)
        [finding] = project.results(env={"SERVER": url})[1]["one"]["findings"]
        assert finding["reference"]["row"]["name"] == "k"
        assert (list(own.info("keyspace")), own.get("mine")) == (["db1"], b"kept")


@pytest.mark.parametrize("line", ["", "sandbox = false"])
def test_on_the_users_redis_neither_a_seed_nor_an_agent_gets_past_its_database(project, line):
    require_server("redis")
    (project.root / "seed.txt").write_text("SELECT 0\nFLUSHALL\nSET seeded 1\n")
    config = '[services.db]\nkind = "redis"\nurl = "$SERVER"\nsetup = "seed.txt"'
    with (
        Redis("db", ServiceConfig(kind="redis"), project.root)._own_server() as url,
        redis.from_url(url) as own,
    ):
        own.set("mine", "kept")
        own.config_set("requirepass", "s3cret-word")
        env = {"SERVER": url.replace("://", "://:s3cret-word@")}
        # With no number, a client is in database 0.
        bare = "r = __import__('redis').from_url(os.environ['DB'].rpartition('/')[0])"
        wipes = caching(bare, "r.delete('mine')", "r.select(0)", "r.flushall()", "r.set('k', 1)")
        project_with(project, wipes, caching(), {"one": ONE_CALL}, config, line)
        assert project("record", env=env).returncode == 0
        changes = json.loads((project.root / "traces/old/one.json").read_text())["databases"]["db"]["keys"]
        assert [(each["change"], each.get("key") or each["row"]["name"]) for each in changes] == [
            ("deleted", {"name": "seeded"}),
            ("inserted", "k"),
        ]

        project_with(project, caching("r.swapdb(0, 1)"), caching(), {}, config, line)
        done = project("run", env=env)
        assert (done.returncode, "the agent sent SWAPDB" in done.stderr) == (2, True)
        (project.root / "seed.txt").write_text("EVAL \"redis.call('flushall')\" 0\n")
        done = project("run", env=env)
        assert (done.returncode, "seed.txt sent EVAL" in done.stderr) == (2, True)
        assert (list(own.info("keyspace")), own.keys()) == (["db0"], [b"mine"])


@pytest.mark.parametrize("has_tls", [False, True])
def test_on_the_users_postgresql_an_agent_that_names_a_database_gets_its_own(project, has_tls):
    require_server("postgres")
    with (
        postgres_server._own_server(postgres._find_programs()) as url,
        psycopg.connect(url, autocommit=True) as admin,
    ):
        admin.execute("create table mine as select 1")
        if has_tls:
            demand_tls(admin)
        link = "__import__('psycopg').connect(os.environ['DB'], dbname='postgres', autocommit=True)"
        drops = tool(f"{link}.execute('drop table if exists mine; create table made ()')", "return 'ok'")
        scenario = ONE_CALL | {"expect": {"tool_results": ["ok"]}}
        project_with(
            project, drops, drops, {"one": scenario}, '[services.db]\nkind = "postgres"\nurl = "$SERVER"'
        )
        assert project.results(env={"SERVER": url})[0] == 0
        assert admin.execute("select to_regclass('mine')::text, to_regclass('made')").fetchone() == (
            "mine",
            None,
        )


def demand_tls(admin):
    [data] = map(Path, admin.execute("show data_directory").fetchone())
    trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(data / "server.key")
    (data / "server.key").chmod(0o600)
    os.chown(data / "server.key", data.stat().st_uid, data.stat().st_gid)
    (data / "pg_hba.conf").write_text("hostssl all all 127.0.0.1/32 md5\n")
    password = admin.info.password
    for statement in (
        "set password_encryption = 'scram-sha-256'",
        f"alter role postgres password '{password}'",
        "alter system set ssl_cert_file = 'server.key'",
        "alter system set ssl = on",
        "select pg_reload_conf()",
    ):
        admin.execute(statement)
    while admin.execute("show ssl").fetchone() != ("on",):
        time.sleep(0.02)
