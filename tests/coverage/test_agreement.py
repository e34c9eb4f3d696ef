"""On real libraries, the lines that ran are those that coverage.py and c8 name."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import coverage
import markdown_it
import mdurl
import pytest

from tests.coverage.shops import NODE, PYTHON, calling, exported, lcov_lines, put, set_up
from tests.coverage.test_tracers import NODE_TOOLS, node_tool
from tests.programs import REPO, python

pytestmark = pytest.mark.slow

TEXT = (REPO / "docs/how-to/releasing.md").read_text()
RENDER = "from markdown_it import MarkdownIt\n\ndef render(args):\n    return MarkdownIt('js-default').render(args['text'])\n"
WORDS = "run -abc --no-color --size=3 --a.b.c x --list 1 --list 2 -- rest"
PARSE = 'import parse from "./yargs/build/lib/index.js";\nexport const run = (args) => JSON.stringify(parse(args.text));\n'


def files_of(folder, prefix, *patterns):
    paths = [path for pattern in patterns for path in folder.glob(pattern)]
    return {f"{prefix}/{path.relative_to(folder)}": path.read_text() for path in paths}


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_python_agrees_with_coverage_py(project, version, tmp_path):
    files = {"mini.py": PYTHON["mini.py"], "work.py": RENDER}
    files["agent.py"] = "import mini, work\nmini.tools['render'] = work.render\nprint(mini.loop())\n"
    for module in markdown_it, mdurl:
        files |= files_of(Path(module.__file__).parent, module.__name__, "**/*.py")
    scenarios = {"render": calling("render", text=TEXT)}
    assert (
        set_up(project, files, files, [python(version), "{dir}/agent.py"], scenarios)("run").returncode == 0
    )
    ours = exported(project)

    # Alone in a folder, since the other packages are for this Python.
    shutil.copytree(Path(coverage.__file__).parent, tmp_path / "tools/coverage")
    put(project.root / "new", {"alone.py": f"import work\nwork.render({{'text': {TEXT!r}}})\n"})
    for words in ["run", "--include=markdown_it/*", "alone.py"], ["json", "-q"]:
        command = [python(version), "-m", "coverage", *words]
        environment = os.environ | {"PYTHONPATH": str(tmp_path / "tools")}
        subprocess.run(command, cwd=project.root / "new", env=environment, check=True, capture_output=True)

    compared = 0
    for name, theirs in json.loads((project.root / "new/coverage.json").read_text())["files"].items():
        source = files[name].splitlines()
        # coverage.py counts the docstring of an attribute as a statement.
        expected = {
            line: has_run
            for key, has_run in (("executed_lines", True), ("missing_lines", False))
            for line in theirs[key]
            if not source[line - 1].lstrip().startswith('"""')
        }
        if expected:
            lines = lcov_lines(ours, f"new/{name}")
            assert {line: lines[line] for line in lines.keys() - theirs["excluded_lines"]} == {
                line: expected[line] for line in expected.keys() - theirs["excluded_lines"]
            }, name
            compared += len(expected)
    assert compared > 3000


def test_node_agrees_with_c8(project):
    c8 = node_tool("c8")
    files = files_of(NODE_TOOLS / "yargs-parser", "yargs", "build/lib/*.js", "package.json")
    files |= {"mini.mjs": NODE["mini.mjs"], "work.mjs": PARSE}
    files["agent.mjs"] = (
        'import { loop } from "./mini.mjs";\nimport { run } from "./work.mjs";\nconsole.log(await loop({ run }));\n'
    )
    scenarios = {"parse": calling("run", text=WORDS)}
    assert set_up(project, files, files, ["node", "{dir}/agent.mjs"], scenarios)("run").returncode == 0
    ours = exported(project)

    put(
        project.root / "new",
        {"alone.mjs": f'import {{ run }} from "./work.mjs";\nrun({{ text: "{WORDS}" }});\n'},
    )
    subprocess.run([c8, "-r", "lcovonly", "node", "alone.mjs"], cwd=project.root / "new", check=True)
    theirs = (project.root / "new/coverage/lcov.info").read_text()

    compared = 0
    for name in ("index.js", "string-utils.js", "tokenize-arg-string.js", "yargs-parser.js"):
        expected = lcov_lines(theirs, f"lib/{name}")
        # c8 counts a line as run if its indentation did. Its own branches and functions say where that is so.
        starts = unrun_starts(theirs, f"lib/{name}")
        for line, has_run in lcov_lines(ours, f"lib/{name}").items():
            assert has_run == expected[line] or (not has_run and line in starts), (name, line)
            compared += 1
    assert compared > 500


def unrun_starts(lcov, ending):
    """The lines on which a branch or a function starts that never ran."""
    [record] = [each for each in lcov.split("end_of_record") if f"{ending}\n" in each]
    rows = [line.replace(":", ",", 1).split(",") for line in record.splitlines()]
    uncalled = {row[2] for row in rows if row[:2] == ["FNDA", "0"]}
    lines = {int(row[1]) for row in rows if row[0] == "FN" and row[2] in uncalled}
    return lines | {int(row[1]) for row in rows if row[0] == "BRDA" and row[-1] == "0"}
