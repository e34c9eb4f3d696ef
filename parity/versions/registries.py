"""Versions that are releases of a package."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from parity.base.errors import ParityError
from parity.base.patterns import fill
from parity.versions.tools import Tools

_SEMVER = re.compile(r"(\d+)\.(\d+)\.(\d+)(-[\w.-]+)?")


@dataclass(frozen=True)
class _Packages:
    packages: tuple[str, ...]
    root: Path

    def _at(self, pin: str) -> list[str]:
        return [fill(each, {"version": pin}) for each in self.packages]

    def _name(self, pattern: str, example: str) -> str:
        """That of the first package which takes the version."""
        for package in self.packages:
            if found := re.fullmatch(pattern, package):
                return found[1]
        raise ParityError(f'to look releases up, one package must be written as in "{example}". Write it so.')


@dataclass(frozen=True)
class Npm(_Packages):
    def pin(self, version: str, tools: Tools) -> str:
        if _SEMVER.fullmatch(version):
            return version
        if not (found := self._view(f"@{version}", "version", tools)):
            raise ParityError(
                f'npm has no release or tag "{version}" of it. List them with: npm view PACKAGE versions'
            )
        return max(found, key=_order)

    def install(self, pin: str, folder: Path, tools: Tools) -> None:
        # npm reads a project's registry settings from the prefix.
        if (settings := self.root / ".npmrc").exists():
            (folder / ".npmrc").symlink_to(settings)
        quiet = ["--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
        tools.run(["npm", "install", "--prefix", folder, *quiet, *self._at(pin)], self.root)

    def between(self, old: str, new: str, tools: Tools) -> list[str]:
        if _order(old) > _order(new):
            raise ParityError(f"{old} is newer than {new}. Name the older one first.")
        releases = [each for each in self._view("", "versions", tools) if "-" not in each]
        return [*sorted((r for r in releases if _order(old) < _order(r) < _order(new)), key=_order), new]

    def _view(self, suffix: str, field: str, tools: Tools) -> list[str]:
        name = self._name(r"(@?[^@]+)@\{version\}", "some-cli@{version}")
        found = json.loads(tools.run(["npm", "view", "--json", name + suffix, field], self.root) or "[]")
        return [each for each in ([found] if isinstance(found, str) else found) if _SEMVER.fullmatch(each)]


def _order(version: str) -> tuple[list[int], bool]:
    numbers, _, early = version.partition("-")
    return [*map(int, numbers.split("."))], not early


@dataclass(frozen=True)
class Pip(_Packages):
    def pin(self, version: str, tools: Tools) -> str:
        if version == "latest":
            return self._newest("", tools)
        return self._newest(f"=={version}", tools) if "*" in version else version

    def install(self, pin: str, folder: Path, tools: Tools) -> None:
        # It reads `.python-version` where it runs.
        tools.run(["uv", "venv", "-q", "--no-project", "--allow-existing", folder], self.root)
        tools.run(["uv", "pip", "install", "-q", "--python", folder, *self._at(pin)], self.root)

    def between(self, old: str, new: str, tools: Tools) -> list[str]:
        # uv cannot list releases, but it can name the newest below a given one.
        found, first = [new], self._newest(f"=={old}", tools)
        while (earlier := self._newest(f">={old},<{found[-1]}", tools)) != first:
            found.append(earlier)
        return found[::-1]

    def _newest(self, condition: str, tools: Tools) -> str:
        name = self._name(r"([\w.-]+) *(?:\[.*\])? *== *\{version\}", "some-sdk=={version}")
        words = ["uv", "pip", "compile", "-q", "--no-deps", "--no-header", "--no-annotate", "-"]
        return tools.run(words, self.root, stdin=name + condition).split()[-1].partition("==")[2]
