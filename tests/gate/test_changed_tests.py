import json

from tests.projects import HELLO, SOUND
from tests.versions.sources import SHOUTS, git


def committed(project, top):
    project.set_up(SOUND, SHOUTS, dict.fromkeys(["kept", "edited", "gone"], HELLO))
    git(top, "init", "-q", "-b", "main")
    git(top, "add", "project" if top != project.root else ".")
    git(top, "commit", "-q", "-m", "First")
    return project


def warnings(project):
    return json.loads(project("gate", "--base", "main", "--brief", "--json").stdout).get("warnings", [])


def test_the_gate_lists_each_edit_to_what_it_judges_by(project):
    committed(project, project.root.parent)
    project.config.write_bytes(b"\xef\xbb\xbf# Ours\r\n" + project.config.read_bytes())
    assert warnings(project) == []

    project.scenario("edited", HELLO | {"may_fail": True})
    project.scenario("néw", HELLO)
    (project.root / "scenarios/gone.json").unlink()
    project.paste('ignore = ["*"]\n[[masks]]\npattern = "[0-9]+"\n[compare]\nfiles = "off"')
    project.paste('[[waivers]]\nscenario = "*"\npath = "*"\nreason = "It is fine."')
    assert [each.removeprefix("since main, ") for each in warnings(project)] == [
        'a mask was added: "[0-9]+"',
        'a waiver was added: "It is fine."',
        "parity.toml was changed at agents.new.ignore, compare.files",
        "scenarios were deleted: project/scenarios/gone.json",
        "scenarios were changed: project/scenarios/edited.json",
        "scenarios were added: project/scenarios/néw.json",
    ]
    project("report")
    assert "a waiver was added" in (project.root / "PARITY_REPORT.md").read_text()


def test_a_base_that_is_not_there_is_an_error_before_anything_runs(project):
    assert project.set_up()("gate", "--base", "main").returncode == 2
    done = committed(project, project.root)("gate", "--base=--output=x")
    assert (done.returncode, "--base" in done.stderr, (project.root / ".parity").exists()) == (2, True, False)
