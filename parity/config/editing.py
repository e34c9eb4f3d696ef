"""Adding to `parity.toml`, and leaving every byte that is there as it is."""

import re
import tomllib

from parity.base import Json
from parity.base.errors import ParityError
from parity.base.storage import shown, write_atomically
from parity.base.tomltext import table, toml
from parity.base.visible import visible
from parity.config.project import ProjectFolder

_INLINE = re.compile(r"""(?m)^\ufeff?[ \t]*["']?waivers["']?[ \t]*=[ \t]*\[""")


def waiver_lines(entries: dict[str, Json], comment: str) -> list[str]:
    return [f"# {visible(comment)}", *table("[[waivers]]", entries)]


def add_waiver(project: ProjectFolder, entries: dict[str, Json], comment: str) -> None:
    path = project.path.resolve()
    old = path.read_bytes().decode("utf-8", "surrogateescape")
    end, lines = "\r\n" if "\r\n" in old else "\n", waiver_lines(entries, comment)
    texts = [old + end * (1 if old.endswith("\n") else 2) + end.join(lines) + end]
    # A list that is written inline cannot be added to with a table.
    texts += [f"{old[: at.end()]}{end}  {toml(entries)},{old[at.end() :]}" for at in _INLINE.finditer(old)]
    before = _parsed(old)
    for text in texts:
        after = _parsed(text)
        if before and after and entries in after.pop("waivers", []) and after == _less_waivers(before):
            mode = path.stat().st_mode
            write_atomically(path, text.encode("utf-8", "surrogateescape"))
            path.chmod(mode)
            return
    raise ParityError(
        "\n".join([f"{shown(path)}: parity could not add this waiver. Add it by hand:", *lines])
    )


def _less_waivers(document: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in document.items() if key != "waivers"}


def _parsed(text: str) -> dict[str, Json] | None:
    try:
        # As text, since NaN is not equal to itself.
        return tomllib.loads(text.removeprefix("\ufeff"), parse_float=str)
    except ValueError:
        return None
