"""One value of a real run is changed. Either that is a finding, or the docs list it as hidden."""

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from parity.compare.verdict import judge_traces
from parity.trace.model import Trace
from tests.projects import ECHO, record
from tests.trace.strategies import at, places, with_value

AGENT = """
import time, uuid
from datetime import UTC, datetime, timedelta
now, here = datetime.now(UTC), os.getcwd()
said = dict.fromkeys({slots!r}, {old})
said[{slot!r}] = {new}
messages.insert(0, {{"role": "system", "content": f"Mind {{said['instruction']}} today."}})
schemas["echo"] = {{"type": "object", "properties": {{"text": {{"default": said["schema"]}}}}}}
tools["echo"] = lambda args: f"got {{said['result']}}"
plain = ask
ask = lambda: plain(mood=said["setting"] if len(messages) > 2 else 1)
json.dump({{"value": said["file"]}}, open("out.json", "w"))
print(loop(), said["answer"])
"""
SLOTS = ["instruction", "schema", "result", "setting", "file", "answer"]
# The values in one row differ only in what docs/reference/traces.md lists as hidden.
VALUES = [
    ["now.isoformat()", "now.strftime('%Y-%m-%dT%H:%M:%SZ')"],
    ["(now + timedelta(hours=1)).isoformat()", "(now + timedelta(seconds=3610)).isoformat()"],
    ["(now - timedelta(days=1)).isoformat()"],
    ["str(now.replace(tzinfo=None))"],
    ["str(now.date())"],
    ["now.strftime('%d/%m/%Y')"],
    ["int(time.time())", "time.time()"],
    ["int(time.time() * 1000)"],
    ["'took 2ms'", "'took 0.3s'"],
    ["'took 3600s'"],
    ["'took 7200s'"],
    ["str(uuid.uuid4())", "uuid.uuid4().hex", "str(uuid.uuid1())"],
    ["str(uuid.UUID(int=0))"],
    ["str(uuid.uuid5(uuid.NAMESPACE_URL, 'a'))"],
    ["here"],
    ["here[1:]"],
    ["os.environ['HOME']"],
    ["'<WORKSPACE>'"],
    ["500"],
    ["501"],
]
ROWS = st.sampled_from(VALUES)


def run(folder, old, slot, new):
    return record(folder, AGENT.format(slots=SLOTS, old=old, slot=slot, new=new), ECHO).trace


@pytest.mark.slow
@settings(max_examples=settings().max_examples // 2)
@given(ROWS, st.sampled_from(SLOTS), st.data())
def test_a_value_that_the_agent_changes(tmp_path_factory, row, slot, data):
    other = data.draw(ROWS | st.just(row))
    old = data.draw(st.sampled_from(row))
    new = data.draw(st.sampled_from(other))
    # The rest of the run holds a steady word, so that no id in it is the same as the changed one.
    traces = [run(tmp_path_factory.mktemp("run"), "'steady'", slot, value) for value in (old, new)]
    assert bool(judge_traces(*traces).findings) == (other != row)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return run(tmp_path_factory.mktemp("run"), "f'{now.isoformat()} {uuid.uuid4()} {here}'", "file", "500")


@settings(max_examples=settings().max_examples * 2)
@given(st.data())
def test_a_value_that_is_changed_in_its_trace(recorded, data):
    document = recorded.to_document()
    leaves = [path for path in places(document) if type(at(document, path)) in (str, int, bool)]
    # An objection's sentence is parity's own wording, and only its rule is compared. `played` is the scenario.
    path = data.draw(
        st.sampled_from([path for path in leaves if path[0] not in ("aside", "provider_refuses", "played")])
    )
    old = at(document, path)
    new = not old if isinstance(old, bool) else old + 1 if isinstance(old, int) else old + " changed"
    try:
        changed = Trace.model_validate(with_value(document, path, new))
    except ValidationError:
        assume(False)
    judgement = judge_traces(recorded, changed)
    assert judgement.findings or judgement.verdict == "inconclusive"
