"""Finding the install folders in a trace from before they were noted."""

from collections.abc import Iterator

from parity.trace.install_folders import InstallFolder, InstallReplacer, paths_in_place_of_installs
from parity.trace.masking import scalars
from parity.trace.model import Trace

_FIRST_TO_NOTE_INSTALLS = 3


def with_install_inferred(trace: Trace, newer: Trace) -> Trace:
    """Return an older trace with a note of the folders that its prompt has where `newer` names its install.

    Earlier releases let such a difference in a prompt pass, and the older agent may be installed no more.
    """
    folders = newer.aside.install_folders
    is_older = (trace.normalized or _FIRST_TO_NOTE_INSTALLS) < _FIRST_TO_NOTE_INSTALLS
    if not is_older or not folders or trace.aside.install_folders:
        return trace
    replacer = InstallReplacer(folders)
    older_lines = [line for line in _prompt_lines(trace) if "/" in line or "<" in line]
    found = []
    for line in map(replacer.replace, _prompt_lines(newer)):
        if "<" in line:
            for older_line in older_lines:
                found += paths_in_place_of_installs(line, older_line) or []
    # An install has one folder of each name, so a line that names a deeper one names another file.
    paths: dict[str, str] = {}
    for placeholder, path in sorted(found, key=lambda pair: len(pair[1])):
        paths.setdefault(placeholder, path)
    noted = [InstallFolder.of(path, placeholder) for placeholder, path in paths.items()]
    return trace.model_copy(update={"aside": trace.aside.model_copy(update={"install_folders": noted})})


def _prompt_lines(trace: Trace) -> Iterator[str]:
    for each in trace.with_conversations:
        later = [setting.value for setting in each.later_settings]
        for text in scalars([each.instructions, each.tool_schemas, later], ""):
            yield from text.splitlines()
