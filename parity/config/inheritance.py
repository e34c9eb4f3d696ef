"""Resolving `like` and `profile`, by which an agent takes the keys of another or of a known program."""

from parity.base import Json
from parity.base.errors import suggestion
from parity.config.agent import SOURCES, UNUSED_BY
from parity.config.profiles import profile_keys, profile_names

_Table = dict[str, Json]
# These tables are merged entry by entry, since their entries are independent. Any other key is taken whole.
_MERGED_KEYS = ("env", "home_files", "tools", "probes")


def resolve_inheritance(agents: _Table) -> _Table:
    """Return the agents' tables with every inherited key written out.

    A value that is not a table is passed on, for the validation to refuse.
    """
    return {name: _resolve_agent(name, agents) for name in agents}


def _resolve_agent(name: str, agents: _Table) -> Json:
    *heirs, ancestor = _follow_likes(name, agents)
    table = agents[ancestor]
    if not isinstance(table, dict):
        return table
    if "profile" in table:
        table = _merge(ancestor, _read_profile(ancestor, table["profile"]), table)
    for heir in reversed(heirs):
        table = _merge(heir, table, agents[heir])
    return table


def _follow_likes(name: str, agents: _Table) -> list[str]:
    """Return `name`, the agent that it is like, the agent that that one is like, and so on."""
    chain = [name]
    while True:
        current = chain[-1]
        table = agents[current]
        if not isinstance(table, dict) or "like" not in table:
            return chain
        parent = table["like"]
        if not isinstance(parent, str) or parent not in agents:
            given = str(parent)[:100]
            hint = suggestion(given, agents.keys() - {current})
            raise ValueError(f'agents.{current}.like: there is no agent "{given}". {hint}')
        if "profile" in table:
            raise ValueError(f'agents.{current}: give "like" or "profile", not both')
        if parent in chain:
            circle = ", ".join([*chain, parent])
            raise ValueError(f"agents.{name}.like: it goes round in a circle: {circle}")
        chain.append(parent)


def _read_profile(agent_name: str, profile: Json) -> _Table:
    known = profile_names()
    if profile not in known:
        given = str(profile)[:100]
        raise ValueError(f'agents.{agent_name}.profile: there is no "{given}". There are {", ".join(known)}')
    return profile_keys(profile)


def _merge(name: str, base: _Table, own: _Table) -> _Table:
    """Return the table of the agent `name`: its `own` keys on top of those that it inherits from `base`."""
    if own.get("driver") == "terminal" and "terminal" in base:
        base = base | {"command": base["terminal"]}
    not_inherited = _keys_not_inherited(base, own)
    inherited = {key: value for key, value in base.items() if key not in not_inherited}
    if "command" in own and "resume" in inherited and "resume" not in own:
        raise ValueError(
            f'agents.{name}: it has its own "command", so give it its own "resume". '
            "Otherwise every turn after the first would start the program that it takes its keys from"
        )
    merged = inherited | own
    for key in _MERGED_KEYS:
        if isinstance(base.get(key), dict) and isinstance(own.get(key), dict):
            merged[key] = base[key] | own[key]
    merged.pop("like", None)
    merged.pop("profile", None)
    return merged


def _keys_not_inherited(base: _Table, own: _Table) -> set[str]:
    """Return the keys that would not fit the agent's own driver, source or command."""
    keys = set(UNUSED_BY.get(str(own.get("driver")), []))
    if own.keys() & SOURCES:
        keys.update([*SOURCES, "build"])
    if "command" in own:
        keys.update(["terminal", "version"])
    driver = own.get("driver", base.get("driver"))
    has_own_terminal = driver == "terminal" or "terminal" in own
    if "terminal" in keys and not has_own_terminal:
        keys.add("emulator")
    return keys
