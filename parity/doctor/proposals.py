"""The keys that checkups call for, and writing them into the config."""

from parity.base import Json
from parity.base.tomltext import table
from parity.base.userfile import plain
from parity.config.editing import ConfigEditor
from parity.config.project import ProjectFolder
from parity.doctor.checkup import Checkup
from parity.trace.masking import Mask

Keys = dict[tuple[str, ...], Json]


def proposed_keys(checkup: Checkup, project: ProjectFolder) -> Keys:
    """A list holds what the agent has already, since it replaces that."""
    agent = project.config.agent(checkup.agent.name)
    folders = sorted({path.partition("/")[0] for path in checkup.files})
    keys: Keys = {
        **{("tools", name): plain(tool) for name, tool in checkup.new_tools.items()},
        ("answer",): checkup.new_answer and plain(checkup.new_answer),
        ("pace",): checkup.new_pace,
        ("final_text",): checkup.new_final_text,
        ("side_calls",): checkup.new_side_calls and plain([*agent.side_calls, *checkup.new_side_calls]),
        ("ignore",): folders and [*agent.ignore, *folders],
    }
    return {key: value for key, value in keys.items() if value}


def proposed_masks(checkups: list[Checkup]) -> list[Mask]:
    return [*dict.fromkeys(mask for checkup in checkups for mask in checkup.masks)]


def write_proposals(checkups: list[Checkup], project: ProjectFolder) -> list[str]:
    """Returns what is left for the user to add."""
    file, left = ConfigEditor(project), []
    tables: dict[str, list[Keys]] = {}
    for checkup in checkups:
        tables.setdefault(file.table_of(checkup.agent.name), []).append(proposed_keys(checkup, project))
    for name, versions in tables.items():
        for key, value in {key: value for keys in versions for key, value in keys.items()}.items():
            if any(keys.get(key) != value for keys in versions):
                left.append(
                    f'{".".join(key)} for {name}, whose versions differ. Give one a table with "like".'
                )
            elif not file.assign(("agents", name, *key), value):
                left.append(f"{'.'.join(key)} for {name}, which belongs in an inline table.")
    for mask in map(plain, proposed_masks(checkups)):
        if not file.append("masks", mask, table("[[masks]]", mask)):
            left.append(f"The mask {mask['pattern']}")
    file.save()
    return left
