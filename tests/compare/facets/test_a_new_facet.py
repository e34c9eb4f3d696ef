"""A facet takes one file and one line, here in a copy of the package."""

import json
import shutil

import pytest

from parity.report.files import FORMATS
from tests.programs import REPO

pytestmark = pytest.mark.slow
LAST_FIELD = "    later_settings: list[LaterSetting] = []\n"
LINE = "    farewell: str | None = None\n"
FILE = """
from parity.compare.facets.shared import Facet


class FarewellFacet(Facet):
    def observe(self, launches):
        return launches[-1].stderr.strip() or None
"""


def test_it_is_recorded_masked_compared_and_shown_in_every_report(project, tmp_path):
    package = shutil.copytree(REPO / "parity", tmp_path / "site/parity")
    model = package / "trace/model.py"
    model.write_text(model.read_text().replace(LAST_FIELD, LAST_FIELD + LINE))
    (package / "compare/facets/farewell.py").write_text(FILE)
    env = {"PYTHONPATH": str(package.parent)}
    code = "print(loop()); print({!r}, __import__('uuid').uuid4(), os.getcwd(), 'pid', os.getpid(), file=sys.stderr)"
    mask = '[[masks]]\nfacet = "farewell"\npattern = "pid (.+)"'
    project.set_up(code.format("adieu"), code.format("ciao"), config=mask)

    ran = project("run", env=env)
    assert (ran.returncode, project("report", env=env).returncode) == (1, 0)
    for report in [ran.stdout, *((project.root / name).read_text() for name in FORMATS)]:
        text = report.replace("&lt;", "<").replace("&gt;", ">").replace("\\u003c", "<")
        assert all(f"{word} <UUID:1> <WORKSPACE> pid <MASKED>" in text for word in ("adieu", "ciao"))
        assert "farewell" in text

    project.paste('[compare]\nfarewell = "note"')
    assert project("run", env=env).returncode == 0
    assert "farewell" in json.loads(project("schema", "trace", env=env).stdout)["properties"]
