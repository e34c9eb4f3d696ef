"""Config lines guessed from what an agent sent and printed."""

import re
from collections.abc import Hashable, Iterable, Iterator

from parity.base import Json, jsontext
from parity.base.words import literal, tokens
from parity.compare.facets.shared import Finding
from parity.config.agent import SideCall
from parity.model.conversation import ModelRequest

_TELLING_KEYS = ("type", "role", "kind", "event")


def guess_side_call(request: ModelRequest, main: ModelRequest) -> SideCall | None:
    """A rule that picks out `request` and never the conversation."""
    for kind, key in (("system", "system"), ("user", "prompt")):
        theirs, ours = (_text(each, kind) for each in (request, main))
        for line in theirs.split("\n"):
            phrase = re.match(r"\W*((?:[A-Za-z',:-]+ ?){1,8})", line)
            if phrase and len(words := phrase[1].strip()) >= 8 and words not in ours:
                name = "-".join(re.findall("[a-z]+", words.lower())[-3:])
                return SideCall.model_validate({"name": name, key: words})
    if (model := request.params.get("model")) != main.params.get("model"):
        return SideCall(name="other-model", model=f"^{re.escape(str(model))}$")
    return SideCall(name="no-tools", has_tools=False) if main.tools and not request.tools else None


def guess_final_text(stdout: str, answer: str) -> dict[str, str] | None:
    """Where in `stdout` the answer stands."""
    for line in reversed([stdout, *stdout.split("\n")]):
        try:
            document = jsontext.loads(line)
        except ValueError:
            continue
        if isinstance(document, dict) and (path := next(_paths_to(answer, document), None)):
            return {"jmespath": _selector(document, path)}
        # Some agents print all their events as one array.
        if not isinstance(document, list):
            continue
        for event in reversed(document):
            if isinstance(event, dict) and (path := next(_paths_to(answer, event), None)):
                return {"jmespath": f"[] | {_selector(event, path)}"}
    before, found, after = stdout.rpartition(answer)
    if not found:
        return None
    # Anchor on the last words before the answer, and the first after it, that hold no digit.
    lead = re.search(r"[^\d\n]{0,30}\n*\Z", before) if before else None
    trail = re.match(r"\s*[^\d\n]{0,20}", after) if after.strip() else None
    start = ".*" + literal(lead[0]) if lead and lead[0].strip() else r"\A" + r"[^\n]*\n" * before.count("\n")
    end = (
        literal(trail[0])
        if trail and trail[0].strip()
        else r"\n[^\n]*" * after.rstrip("\n").count("\n") + r"\n*\Z"
    )
    pattern = f"(?s){start}(.*?){end}"
    match = re.search(pattern, stdout)
    return {"regex": pattern} if match and match[1].rstrip("\n") == answer else None


def without_reorderings(noise: list[Finding]) -> list[Finding]:
    """Less what only changed places. A mask for that would hide the values, which are steady."""
    places: dict[Hashable, list[Finding]] = {}
    for finding in noise:
        parts = finding.path.parts
        places.setdefault(parts[:-1] if isinstance(parts[-1], int) else parts, []).append(finding)
    return [
        finding
        for group in places.values()
        if _words(each.reference for each in group) != _words(each.candidate for each in group)
        for finding in group
    ]


def _words(values: Iterable[Json]) -> list[str]:
    return sorted(token for value in values for token in tokens(str(value)))


def _text(request: ModelRequest, kind: str) -> str:
    texts = [item.text for item in request.items if item.kind == kind]
    return "\n".join(texts if kind == "system" else texts[-1:])


def _paths_to(answer: str, value: Json, path: str = "") -> Iterator[str]:
    if value == answer:
        yield path
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _paths_to(answer, item, f"{path}.{key if key.isidentifier() else jsontext.dumps(key)}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _paths_to(answer, item, f"{path}[{index}]")


def _selector(document: dict[str, Json], path: str) -> str:
    tests = [
        f"{key}=='{value}'"
        for key in _TELLING_KEYS
        if re.fullmatch(r"[\w./-]+", str(value := document.get(key) or ""))
    ]
    first = path[1:].partition(".")[0]
    if isinstance(member := document.get(first), dict) and (inner := member.get("type")):
        tests.append(f"{first}.type=='{inner}'")
    return f"[{'?' + ' && '.join(tests) if tests else ''}]{path} | [-1]"
