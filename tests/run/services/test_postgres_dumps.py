"""A `setup` that the real `pg_dump` wrote."""

import subprocess

import psycopg
import pytest

import parity
from parity.run.services import postgres, postgres_server
from tests.run.services.shops import ONE_CALL
from tests.run.services.test_databases import CLOSE_A, db, executing, require_server

pytestmark = pytest.mark.slow
SOURCE = r"""
create role "Shop owner"; create role clerk;
create table tickets (id text primary key, state text, number serial);
insert into tickets values ('a', 'open'), ('b', E'two\nlines\tand \\.'), ('ALTER x OWNER TO y;', null);
alter table tickets owner to "Shop owner", enable row level security, force row level security;
create policy only_a on tickets to clerk using (id = 'a');
grant all on tickets to clerk;
"""


@pytest.fixture(scope="module")
def dump():
    require_server("postgres")
    programs = postgres._find_programs()
    with postgres_server._own_server(programs) as admin:
        with psycopg.connect(admin) as connection:
            connection.execute(SOURCE)
        yield lambda *options: subprocess.check_output([programs / "pg_dump", *options, admin], text=True)


@pytest.mark.parametrize(
    ("options", "line_end"), [([], "\n"), (["--clean", "--if-exists", "-n", "public"], "\r\n")]
)
def test_a_dump_makes_the_database_and_rows_behind_a_policy_are_read(run, tmp_path, dump, options, line_end):
    (tmp_path / "schema.sql").write_text(dump(*options), newline=line_end)
    code = executing("postgres", CLOSE_A.partition(" where")[0], "select nextval('tickets_number_seq')")
    changes = run(code, ONE_CALL, db("postgres")).databases["db"]
    assert changes["tickets"] == [{"change": "updated", "key": {"id": "a"}, "row": {"state": "closed"}}]
    assert changes.keys() == {"tickets", "(sequences)"}


def test_a_dump_that_would_make_a_database_is_refused(run, tmp_path, dump):
    (tmp_path / "schema.sql").write_text(dump("--create", "--clean"))
    with pytest.raises(parity.ParityError, match="without --create"):
        run("", ONE_CALL, db("postgres"))
