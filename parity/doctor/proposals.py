"""The keys that checkups call for, and writing them into the config."""

from dataclasses import dataclass, field

from parity.base import Json
from parity.base.tomltext import table
from parity.base.validation import to_plain_data
from parity.config.editing import ConfigEditor
from parity.config.project import ProjectFolder
from parity.doctor.checkup import Checkup
from parity.trace.masking import Mask

# Values by their path in an agent's table.
Keys = dict[tuple[str, ...], Json]


def proposed_keys(checkup: Checkup, project: ProjectFolder) -> Keys:
    """Return the keys to set for an agent. A list replaces the agent's own, so it holds those items too."""
    agent = project.config.agent(checkup.agent.name)
    keys: Keys = {("tools", name): to_plain_data(tool) for name, tool in checkup.new_tools.items()}
    if checkup.new_request:
        keys[("request",)] = checkup.new_request
    if checkup.new_model_hosts:
        keys[("model_hosts",)] = [*agent.model_hosts, *checkup.new_model_hosts]
    if checkup.new_answer:
        keys[("answer",)] = to_plain_data(checkup.new_answer)
    if checkup.new_pace:
        keys[("pace",)] = checkup.new_pace
    if checkup.new_final_text:
        keys[("final_text",)] = checkup.new_final_text
    if checkup.new_side_calls:
        keys[("side_calls",)] = to_plain_data([*agent.side_calls, *checkup.new_side_calls])
    if checkup.files:
        folders = sorted({path.partition("/")[0] for path in checkup.files})
        keys[("ignore",)] = [*agent.ignore, *folders]
    return keys


def proposed_masks(checkups: list[Checkup]) -> list[Mask]:
    return [*dict.fromkeys(mask for checkup in checkups for mask in checkup.masks)]


@dataclass
class Written:
    """What came of writing the proposals."""

    # By the name of an agent's table.
    keys: dict[str, Keys] = field(default_factory=dict)
    masks: list[Mask] = field(default_factory=list)
    # What the user must add.
    left: list[str] = field(default_factory=list)


def write_proposals(checkups: list[Checkup], project: ProjectFolder) -> Written:
    file = ConfigEditor(project)
    # Several versions of an agent may share one table.
    by_table: dict[str, list[Keys]] = {}
    for checkup in (each for each in checkups if not each.error):
        by_table.setdefault(file.table_of(checkup.agent.name), []).append(proposed_keys(checkup, project))

    written = Written()
    left = written.left
    for name, versions in by_table.items():
        merged: Keys = {}
        for keys in versions:
            merged |= keys
        for key, value in merged.items():
            dotted = ".".join(key)
            if any(keys.get(key) != value for keys in versions):
                left.append(f'{dotted} for {name}, whose versions differ. Give one a table with "like".')
            elif not file.assign(("agents", name, *key), value):
                left.append(f"{dotted} for {name}, which belongs in an inline table.")
            else:
                written.keys.setdefault(name, {})[key] = value
    for mask in proposed_masks(checkups):
        entries = to_plain_data(mask)
        if file.append("masks", entries, table("[[masks]]", entries)):
            written.masks.append(mask)
        else:
            left.append(f"The mask {mask.pattern}")
    file.save()
    return written
