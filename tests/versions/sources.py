"""Real repositories and registries that hold versions of a tiny agent."""

import io
import json
import subprocess
import sys
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.projects import HELLO, SOUND, agent_command

PYTHON = json.dumps(sys.executable)
RUNS = f'command = [{PYTHON}, "-S", "{{install}}/agent.py", "{{prompt}}"]'
SHOUTS = "print(loop().upper())"


def git(folder, *words):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]
    return subprocess.check_output(["git", *who, *map(str, words)], cwd=folder, text=True).strip()


def commit(folder, code=SOUND, message="Change", tag=None):
    folder.mkdir(parents=True, exist_ok=True)
    if not any((each / ".git").exists() for each in (folder, *folder.parents[:2])):
        git(folder, "init", "-q", "-b", "main")
    agent_command(folder / "agent.py", code)
    git(folder, "add", "agent.py")
    git(folder, "commit", "-q", "--allow-empty", "-m", message)
    if tag:
        git(folder, "tag", tag)
    return git(folder, "rev-parse", "HEAD")


def configure(project, keys="", source='git = "{root}"', pair=("app@main", "app"), runs=RUNS):
    names = f'reference = "{pair[0]}"\ncandidate = "{pair[1]}"\n'
    project.config.write_text(f"{names}[agents.app]\n{source}\n{runs}\n{keys}\n")
    project.scenario("hello", HELLO)
    return project


def _code(folder, code):
    agent_command(folder / "scratch.txt", code)
    return (folder / "scratch.txt").read_text()


def wheels(root, releases):
    """The package `tiny-agent`, where uv finds it and nothing else."""
    folder = root / "wheels"
    folder.mkdir()
    (root / "uv.toml").write_text('no-index = true\nfind-links = ["wheels"]\nno-cache = true\n')
    for version, code in releases.items():
        wheel(folder, "tiny_agent", version, {"tiny_agent.py": _code(folder, code)})


def wheel(folder, name, version, files):
    info = f"{name}-{version}.dist-info"
    about = {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name.replace('_', '-')}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    about[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, *about, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        for path, text in (files | about).items():
            archive.writestr(path, text)


class _Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *words):
        pass


@contextmanager
def npm_registry(root, releases):
    """The package `tiny-agent`, on a registry that the project's `.npmrc` names."""
    folder = root / ".registry"
    folder.mkdir()
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Quiet, directory=folder)) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        versions = {}
        for version, code in releases.items():
            manifest = {"name": "tiny-agent", "version": version}
            with tarfile.open(folder / f"{version}.tgz", "w:gz") as archive:
                for name, text in {
                    "package.json": json.dumps(manifest),
                    "agent.py": _code(folder, code),
                }.items():
                    member = tarfile.TarInfo(f"package/{name}")
                    member.size = len(text.encode())
                    archive.addfile(member, io.BytesIO(text.encode()))
            versions[version] = manifest | {"dist": {"tarball": f"{address}/{version}.tgz"}}
        listing = {"name": "tiny-agent", "dist-tags": {"latest": [*releases][-1]}, "versions": versions}
        (folder / "tiny-agent").write_text(json.dumps(listing))
        (root / ".npmrc").write_text(f"registry={address}/\ncache={folder}/cache\n")
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
