import json

import pytest

from tests.projects import ECHO, HELLO, SOUND, Project, writable

HOSTILE = "<script>alert(1)</script></script><!-- <img src=x onerror=alert(1)> | `` ``` ]]> \x1b[2J \0 \ud83d \uffff [a](b) @me **b**\n# h"
_PRINTABLE = HOSTILE.encode("ascii", "ignore").decode().replace("\0", "")


@pytest.fixture(scope="session")
def reported(tmp_path_factory):
    """A project with one cause in three scenarios, a waiver and an empty milestone, after `run` and `report`."""
    new = "tools['echo'] = lambda a: 'Result: ' + a['text']\ntools['spare'] = str\nplain = ask\nask = lambda: plain(n=1)\nprint(loop() + '!' * (prompt == 'shout'))\nprint('all over', file=sys.stderr)"

    def echo(text, steps=1):
        before = [{"calls": [{"tool": "read", "args": {"path": "a"}}], "repeat": steps}]
        model = [*before, {"calls": [{"tool": "echo", "args": {"text": text}}]}, {"text": "Done."}]
        return {"files": {"a": "text"}, "prompt": "Go.", "model": model, "milestone": "M2"}

    scenarios = {
        "echo/long": echo("far down", 30),
        "echo/pear": echo("pear"),
        "echo/plum": echo("a plum"),
        "plain": HELLO | {"milestone": "M1", "tags": ["greeting"]},
        "shout": HELLO | {"prompt": "shout", "milestone": "M1"},
        "skip": HELLO | {"requires": ["bash"]},
        "short": {"prompt": "Hi", "model": [{"text": "a"}, {"text": "b"}]},
    }
    config = "".join(f'[[milestones]]\nid = "M{n}"\ntitle = "Step {n}"\n' for n in (1, 2, 3))
    config += '[[waivers]]\nscenario = "shout"\npath = "final_text"\nreason = "It is keen."\n'
    project = Project(tmp_path_factory.mktemp("reported"))
    project.set_up(
        "tools['spare'] = str\n" + SOUND, new, scenarios, config, both='version = ["echo", "v1.2"]'
    )
    assert (project("run").returncode, project("report").returncode) == (1, 0)
    return project


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """Markup and bad text from every source: results, files, schemas, stderr, names and reasons."""
    name = "x <b>|`&\"'"
    new = f"""
        text = {HOSTILE!a}
        tools["echo"] = lambda args: text
        schemas["echo"] = {{text: text}}
        open({name!r}, "w").write({_PRINTABLE!r})
        sys.stderr.buffer.write(text.encode("utf-8", "surrogatepass") + f" {{os.getcwd()}} {{__file__}}".encode())
        print(loop())
    """
    words = json.dumps(_PRINTABLE)
    config = f'[[milestones]]\nid = "M"\ntitle = {words}\n[[waivers]]\nscenario = "*"\npath = "files*"\nreason = {words}\nowner = {words}'
    project = Project(tmp_path_factory.mktemp("hostile"))
    project.set_up(
        SOUND, new, {name: ECHO | {"description": HOSTILE, "milestone": "M", "tags": [HOSTILE]}}, config
    )
    project.printed = project("run").stdout
    assert project("report").returncode == 0
    return project


@pytest.fixture(scope="session")
def varied(tmp_path_factory):
    """Four causes that share values and scenarios, and one of each thing that is not judged."""
    folder = tmp_path_factory.mktemp("varied")
    old = f"""
        if prompt == "count":
            with open({str(folder / "count.log")!r}, "a") as log:
                print(loop(), "x" * log.tell())
                log.write(".")
        else:
            print(loop())
    """
    new = """
        tools["echo"] = lambda a: "Result: " + a["text"].replace("total 100", "total 900").replace("paypal", "p\u0430ypal")
        if prompt == "files":
            for number in range(120):
                open(f"a{number}.tmp", "w").write("x")
            open("z.txt", "w").write("stray")
        print(loop())
    """

    def echo(text):
        model = [{"calls": [{"tool": "echo", "args": {"text": text}}]}, {"text": "Done."}]
        return {"prompt": "Go.", "model": model, "milestone": "M2"}

    filler = "".join(f"line {number} is as it was\n" for number in range(600))
    scenarios = {f"echo/{letter}": echo(f"the letter {letter}") for letter in "abcdefgh"} | {
        "long": echo(f"{filler}total 100\n{filler}"),
        "shop": echo("pay with paypal"),
        "files": HELLO | {"prompt": "files", "milestone": "M2"},
        "plain": HELLO | {"milestone": "M1"},
        "count": HELLO | {"prompt": "count"},
        "skip": HELLO | {"requires": ["bash"]},
        "short": {"prompt": "Hi", "model": [{"text": "a"}, {"text": "b"}]},
    }
    config = "".join(f'[[milestones]]\nid = "M{n}"\ntitle = "Step {n}"\n' for n in (1, 2))
    config += """[[waivers]]\nscenario = "files"\npath = 'files["a*'\nreason = "Scratch files."\n"""
    config += '[[waivers]]\nscenario = "shop"\npath = "*"\nreason = "For a week."\nexpires = 2020-01-01\n'
    project = Project(folder).set_up(old, new, scenarios, config, both=writable(folder))
    assert (project("run").returncode, project("report").returncode) == (1, 0)
    project.page = project.root / "reports/parity.html"
    causes = json.loads((project.root / "reports/parity.json").read_text())["causes"]
    project.ids = [cause["id"] for cause in causes]
    project.id_of = lambda words: next(cause["id"] for cause in causes if words in cause["edit"])
    return project
