"""One small program in Node and one in Python, laid out as each installer leaves them.

Each layout installs it in a folder, and returns its command and its environment. The program prints the
paths of its own docs and of a library.
"""

import json
import os
import shlex
import sys
import venv

_CLI_JS = """#!/usr/bin/env node
const docs = require("path").join(__dirname, "..", "docs", process.env.PAGE ?? "a.md");
const model = `${process.env.OPENAI_BASE_URL}/chat/completions`;
const body = JSON.stringify({ model: "m", messages: [{ role: "user", content: process.argv[2] }] });
const headers = { authorization: "Bearer k", "content-type": "application/json" };
require("http").request(model, { method: "POST", headers, agent: false }, (response) => {
  response.resume();
  console.log("Hello.", docs, require("url").pathToFileURL(require.resolve("dep")).href, process.argv[1]);
}).end(body);
"""
_CLI_PY = """
import json, os, sys, urllib.request
import dep

def main():
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": sys.argv[1]}]}).encode()
    headers = {"authorization": "Bearer k", "content-type": "application/json"}
    urllib.request.urlopen(urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers))
    print("Hello.", os.path.join(os.path.dirname(__file__), "docs", os.environ.get("PAGE", "a.md")), dep.__file__)

if __name__ == "__main__":
    main()
"""
_PNPM_SHIM = """#!/bin/sh
basedir=$(dirname "$(echo "$0" | sed -e 's,\\\\,/,g')")

case `uname` in
    *CYGWIN*) basedir=`cygpath -w "$basedir"`;;
esac

if [ -x "$basedir/node" ]; then
  exec "$basedir/node"  "$basedir/../@acme/app/dist/cli.js" "$@"
else
  exec node  "$basedir/../@acme/app/dist/cli.js" "$@"
fi
"""


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def executable(path, text):
    write(path, text).chmod(0o755)
    return path


def _link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(os.path.relpath(target, path.parent))
    return str(path)


def _node_package(folder, libraries):
    write(folder / "package.json", json.dumps({"name": "@acme/app", "bin": {"app": "dist/cli.js"}}))
    write(libraries / "dep/index.js", "")
    return executable(folder / "dist/cli.js", _CLI_JS)


def _npm_local(prefix):
    cli = _node_package(prefix / "node_modules/@acme/app", prefix / "node_modules")
    return [_link(prefix / "node_modules/.bin/app", cli)], {}


def _npm_global(prefix):
    package = prefix / "lib/node_modules/@acme/app"
    return [_link(prefix / "bin/app", _node_package(package, package / "node_modules"))], {}


def _on_the_path(prefix):
    _npm_global(prefix)
    return ["app"], {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def _pnpm(prefix):
    store = prefix / "node_modules/.pnpm"
    package = store / "@acme+app@1.0.0/node_modules/@acme/app"
    _node_package(package, store / "dep@2.0.0/node_modules")
    _link(store / "@acme+app@1.0.0/node_modules/dep", store / "dep@2.0.0/node_modules/dep")
    _link(prefix / "node_modules/@acme/app", package)
    return [str(executable(prefix / "node_modules/.bin/app", _PNPM_SHIM))], {}


def _node_checkout(folder):
    return ["node", "--no-warnings", str(_node_package(folder, folder / "node_modules"))], {}


def _wrapper(folder):
    _npm_local(folder / "app")
    script = (
        '#!/usr/bin/env bash\nset -eu\nHERE="$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)"\n'
        'export NO_COLOR=1\nexec env A=b "${HERE}/app/node_modules/.bin/app" \\\n  "$@"\n'
    )
    return [str(executable(folder / "scripts/run", script))], {}


def _shell_command(folder):
    [program], _ = _npm_global(folder)
    return ["sh", "-c", f'umask 022 && {shlex.quote(program)} "$0"'], {}


NODE_LAYOUTS = {
    "npm-local": _npm_local,
    "npm-global": _npm_global,
    "path": _on_the_path,
    "checkout": _node_checkout,
    "pnpm": _pnpm,
    "wrapper": _wrapper,
    "shell": _shell_command,
}


def _environment(folder):
    """Make a virtual environment with the library, and return its folder of packages."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    write(packages / "dep/__init__.py", "")
    return packages


def _python_package(folder):
    write(folder / "app/__init__.py", "")
    return write(folder / "app/cli.py", _CLI_PY)


def _console_script(folder):
    # This is the form for a Python whose path has a space.
    start = f"#!/bin/sh\n'''exec' \"{folder}/bin/python\" \"$0\" \"$@\"\n' '''\n"
    code = "import sys\nfrom app.cli import main\nif __name__ == '__main__':\n    sys.exit(main())\n"
    return executable(folder / "bin/app", start + code)


def _pip(folder):
    _python_package(_environment(folder))
    return [str(_console_script(folder))], {}


def _tool(folder):
    [script], _ = _pip(folder / "share/uv/tools/app")
    return [_link(folder / "bin/app", script)], {}


def _module(folder):
    _pip(folder)
    return [str(folder / "bin/python"), "-u", "-m", "app.cli"], {}


def _editable(folder):
    _python_package(folder / "checkout/src")
    write(_environment(folder / "env") / "__editable__.app-1.0.pth", f"{folder}/checkout/src\n")
    return [str(_console_script(folder / "env"))], {}


def _python_path(folder):
    _python_package(folder)
    write(folder / "dep/__init__.py", "")
    return [sys.executable, "-S", "-m", "app.cli"], {"PYTHONPATH": str(folder)}


def _python_checkout(folder):
    _environment(folder / ".venv")
    write(folder / "pyproject.toml", "")
    return [str(folder / ".venv/bin/python"), str(_python_package(folder))], {}


PYTHON_LAYOUTS = {
    "pip": _pip,
    "module": _module,
    "tool": _tool,
    "editable": _editable,
    "python-path": _python_path,
    "checkout": _python_checkout,
}
