"""`like` and `profile`: an agent that takes the keys of another, or of a known program."""

from parity.base import Json
from parity.base.errors import suggestion
from parity.config.agent import SOURCES, UNUSED_BY
from parity.config.profiles import profile_keys, profile_names

_Keys = dict[str, Json]
# Their entries are independent of each other. Any other key is taken or replaced whole.
_MERGED = ("env", "home_files", "tools", "probes")


def with_inherited(agents: _Keys) -> _Keys:
    """The agents' tables as they would be if written out. What is not a table is left to be refused."""
    return {name: _written_out(name, agents) for name in agents}


def _written_out(name: str, agents: _Keys) -> Json:
    line = [name]
    while isinstance(table := agents[line[-1]], dict) and "like" in table:
        if not isinstance(like := table["like"], str) or like not in agents:
            hint = suggestion(str(like)[:100], agents.keys() - {line[-1]})
            raise ValueError(f'agents.{line[-1]}.like: there is no agent "{str(like)[:100]}". {hint}')
        if "profile" in table:
            raise ValueError(f'agents.{line[-1]}: give "like" or "profile", not both')
        if like in line:
            raise ValueError(f"agents.{name}.like: it goes round in a circle: {', '.join([*line, like])}")
        line.append(like)
    if isinstance(table, dict) and "profile" in table:
        if table["profile"] not in (names := profile_names()):
            shown = str(table["profile"])[:100]
            raise ValueError(
                f'agents.{line[-1]}.profile: there is no "{shown}". There are {", ".join(names)}'
            )
        table = _merged(line[-1], profile_keys(table["profile"]), table)
    for heir in reversed(line[:-1]):
        table = _merged(heir, table, agents[heir]) if isinstance(table, dict) else table
    return table


def _merged(name: str, base: _Keys, own: _Keys) -> _Keys:
    if own.get("driver") == "terminal" and "terminal" in base:
        base = base | {"command": base["terminal"]}
    left_out = [*UNUSED_BY.get(str(own.get("driver")), [])]
    left_out += [*SOURCES, "build"] if own.keys() & SOURCES else []
    left_out += ["terminal", "version"] if "command" in own else []
    if (
        "terminal" in left_out
        and own.get("driver", base.get("driver")) != "terminal"
        and "terminal" not in own
    ):
        left_out.append("emulator")
    keys = {key: value for key, value in base.items() if key not in left_out} | own
    if "command" in own and "resume" in keys.keys() - own.keys():
        raise ValueError(
            f'agents.{name}: it has its own "command", so give it its own "resume". '
            "Otherwise every turn after the first would start the program that it takes its keys from"
        )
    for key in _MERGED:
        if isinstance(base.get(key), dict) and isinstance(own.get(key), dict):
            keys[key] = base[key] | own[key]
    return {key: value for key, value in keys.items() if key not in ("like", "profile")}
