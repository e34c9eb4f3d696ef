"""Calling an agent's install folders the same in every trace, however and wherever it was installed.

A run masks the folders that lie outside the project. One that has a placeholder already, such as
`<ROOT>/old`, is only noted, since both agents may name that very folder. A comparison then masks the folders
of all its traces in each of them, so two texts that were equal stay equal.
"""

from collections.abc import Iterable, Mapping, Sequence

from parity.base import Json
from parity.compare.migrations.install_folders import with_install_inferred
from parity.compare.normalize import RULES_VERSION, rewrite
from parity.trace.id_numbering import without_collisions
from parity.trace.install_folders import InstallFolder, InstallReplacer
from parity.trace.masking import Masker, scalars
from parity.trace.model import Trace


class _InstallMasker(Masker):
    """A rewriter that only masks install folders. It is a masker so that it also covers them on screens."""

    def __init__(self, folders: Iterable[InstallFolder], expected: Json) -> None:
        super().__init__()
        self._replacer = InstallReplacer(folders, kept="\n".join(scalars(expected, "")))

    def text(self, text: str, facet: str | None, key: str | None = None) -> str:
        return self._replacer.replace(text)

    def arguments(self, args: str) -> str:
        return self._replacer.replace(args)

    def value(self, value: Json, facet: str, key: str | None = None) -> Json:
        if isinstance(value, str):
            return self.text(value, facet)
        if isinstance(value, list):
            return [self.value(item, facet) for item in value]
        if isinstance(value, dict):
            entries = [(self.text(name, facet), self.value(item, facet)) for name, item in value.items()]
            return without_collisions(entries)
        return value


def with_install_noted(trace: Trace, folders: Mapping[str, InstallFolder], expected: Json) -> Trace:
    """Return a run's trace with a note of each folder that it names, and those masked that are to be.

    `folders` are by their path as the trace spells it. A path that is named in `expected`, which is what
    the scenario expects, stays in the trace.
    """
    texts = "\n".join(scalars(trace.to_document(), ""))
    named = {path: folder for path, folder in folders.items() if path in texts}
    if not named:
        return trace
    finder = InstallReplacer(named.values())
    finder.replace(texts)
    noted = [folder for folder in named.values() if folder.digest in finder.found]
    aside = trace.aside.model_copy(update={"install_folders": noted})
    to_mask = [folder for folder in noted if folder.is_masked]
    return _masked(trace.model_copy(update={"aside": aside}), to_mask, expected)


def with_installs_alike(traces: Sequence[Trace], expected: Json = None) -> list[Trace]:
    """Return the traces with the install folders of all masked in each, if their installs differ.

    A path that is named in `expected`, which is what the scenario expects, stays.
    """
    if not any(trace.aside.install_folders for trace in traces):
        return list(traces)
    traces = [with_install_inferred(trace, traces[-1]) for trace in traces]
    oldest_rules = min(trace.normalized or RULES_VERSION for trace in traces)
    notes = []
    for trace in traces:
        folders = trace.aside.install_folders
        notes.append([each for each in folders if oldest_rules <= (each.until_rules or RULES_VERSION)])

    all_folders = [folder for folders in notes for folder in folders]
    if all(folders == notes[0] for folders in notes):
        return list(traces)
    # Where only one side names its install, findings keep the path by which the user knows it.
    named = [folders for folders in notes if folders]
    have_two_installs = any(folders != named[0] for folders in named)
    if not have_two_installs and not any(each.is_masked or each.until_rules for each in all_folders):
        return list(traces)
    return [_masked(trace, all_folders, expected) for trace in traces]


def _masked(trace: Trace, folders: Sequence[InstallFolder], expected: Json) -> Trace:
    if not folders:
        return trace
    document = trace.to_document(with_all_metadata=True)
    rewrite(document, _InstallMasker(folders, expected))
    return Trace.model_validate(document)
