"""Every importer, on what the real program wrote. `samples/making` says how."""

import json
import re
import sys
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from parity.base.validation import to_plain_data
from parity.importers.formats import IMPORTERS
from parity.importers.log_records import binary_records
from tests.importers.logs import SAMPLES, call, read, scenarios, trajectory, unread

FILES = sorted(path.name for path in SAMPLES.glob("*.*"))
TEXTS = [name for name in FILES if not name.endswith(".binpb")]
REFUND = "One of A1 and B2 never came. Please refund it."


@cache
def whole(name):
    return scenarios(read(name))


def test_every_importer_has_a_sample_that_is_read_whole():
    found = read(*FILES)
    assert (set(found.reader.formats), unread(found)) == ({each.name for each in IMPORTERS}, {})


@pytest.mark.parametrize(
    "name",
    [
        "openinference.binpb",
        "openai.binpb",
        "langfuse.json",
        "langsmith.jsonl",
        "langsmith-langchain.jsonl",
        "langsmith-langchain-js.jsonl",
    ],
)
def test_one_run_is_the_same_scenario_whatever_traced_it(name):
    [scenario] = whole(name).values()
    assert to_plain_data(scenario) == {
        "tags": ["imported"],
        "origin": "imported",
        "prompt": "Open a ticket for person1@example.com and close it.",
        "model": [
            {
                "text": "One moment.",
                "calls": [{"tool": "open_ticket", "args": {"email": "person1@example.com"}}],
            },
            {
                "take": {"id": {"jmespath": "[0].id"}},
                "calls": [{"tool": "close_ticket", "args": {"ticket": "{id}"}}],
            },
            {"text": "Ticket {id} is closed."},
        ],
    }


@pytest.mark.parametrize("name", ["pydantic-ai.binpb", "ai-sdk.jsonl", "ai-sdk-legacy.jsonl"])
def test_traces_are_joined_into_sessions_with_their_sub_agents_and_errors(name):
    found = whole(name)
    assert sorted([turn.prompt for turn in each.all_turns] for each in found.values()) == [
        ["Do you sell oolong?"],
        ["How do I return a kettle?", "Please try again."],
        ["I have moved to 12 Elm Street.", "Where do I live?"],
        [REFUND],
        ["The teapot in order A1 came broken."],
    ]
    assert found["How do I return a kettle?"].steps[-1].status == 401
    assert found[REFUND] == whole("pydantic-ai-console.txt")[REFUND]
    ticket = found["The teapot in order A1 came broken."]
    [rater] = ticket.conversations.values()
    assert (rater.when.system[:17], rater.model[0].text) == ("Rate the priority", "high")
    assert "Your ticket is {ticket}." in ticket.steps[-1].text


@pytest.mark.parametrize("name", ["codex.jsonl", "claude-code.jsonl", "gemini-cli.jsonl", "atif.json"])
def test_a_coding_session_gets_its_files_its_paths_and_a_sandbox(name):
    [scenario] = whole(name).values()
    assert [turn.prompt for turn in scenario.turns] == ["Mend the typo in notes.txt.", "Thank you."]
    assert [len(step.calls) for step in scenario.steps] == [2, 1, 1, 2, 0, 0]
    assert to_plain_data(scenario.files) == {
        "notes.txt": {"text": "teh end\n\nof it\n"},
        "src/app.py": {"text": "print('hi')\n"},
    }
    assert to_plain_data(scenario.steps[3].calls[0]) == {
        "tool": "bash",
        "args": {"command": "echo {job} > {workspace}/job.txt"},
    }
    assert scenario.needs_sandbox
    if name != "atif.json":
        assert to_plain_data(scenario.services) == {"help": {"search": [{"text": "Use sed."}]}}


@pytest.mark.parametrize(
    ("program", "marker", "place"),
    [
        ("claude-code", r'"isSidechain": true', "main/subagents/agent-1.jsonl"),
        ("codex", r'"id": "([\w-]+)", "parent_thread_id"', "rollout-{}.jsonl"),
        ("gemini-cli", r'"sessionId": "([\w-]+)".*"kind": "main"', "{}/helper.jsonl"),
    ],
)
def test_a_sub_agent_is_found_in_its_own_file_beside_the_session(tmp_path, program, marker, place):
    text = (SAMPLES / f"{program}-helper.jsonl").read_text()
    second = re.search(f"(?m)^.*{marker}", text)
    main, helper = text[: second.start()], text[second.start() :]
    if program == "gemini-cli":
        main, helper = helper, main
    (path := tmp_path / place.format(*second.groups())).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(helper)
    (tmp_path / "main.jsonl").write_text(main)
    for named in (tmp_path, tmp_path / "main.jsonl"):
        [scenario] = scenarios(found := read(named)).values()
        steps = scenario.conversations["helper"].model
        assert (found.sessions, len(steps), steps[0].calls[0].args) == (1, 2, {"command": "ls | wc -l"})


def test_a_trajectory_goes_on_in_the_files_that_it_names(tmp_path):
    helper = trajectory(prompt="Rate this one.", answer="Low.")
    main = trajectory(call("ask")) | {"continued_trajectory_ref": "more.json"}
    main["steps"][1]["observation"]["results"][0]["subagent_trajectory_ref"] = [
        {"trajectory_path": "helper.json"}
    ]
    for name, document in (("main", main), ("helper", helper), ("more", trajectory(prompt="More."))):
        (tmp_path / f"{name}.json").write_text(json.dumps(document))
    [scenario] = scenarios(read(tmp_path / "main.json")).values()
    assert (len(scenario.turns), scenario.conversations["mini"].model[0].text) == (2, "Low.")


@pytest.mark.parametrize(
    ("name", "setting"),
    [
        ("openai", "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ("openinference", "OPENINFERENCE_HIDE_INPUTS"),
        ("pydantic-ai", "include_content"),
    ],
)
def test_spans_with_no_content_name_the_setting(name, setting):
    found = read(f"{name}-no-content.binpb")
    [advice] = found.reader.spans.empty
    assert (found.sessions, setting in advice) == (0, True)


def _as_a_list(data):
    return json.dumps([*map(json.loads, data.splitlines())], indent=2).encode()


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        *((name, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")) for name in TEXTS),
        ("ai-sdk.jsonl", lambda data: b"\n".join(reversed(data.splitlines()))),
        ("ai-sdk.jsonl", lambda data: data * 2),
        ("langsmith.jsonl", _as_a_list),
        ("langsmith.jsonl", lambda data: b"[\n" + b",\n".join(data.splitlines()) + b"\n]"),
        ("langfuse.json", lambda data: b"\n" + json.dumps(json.loads(data)["data"]).encode()),
    ],
)
def test_a_file_is_read_however_it_was_saved(tmp_path, name, saved):
    (tmp_path / "log").write_bytes(saved((SAMPLES / name).read_bytes()))
    assert (scenarios(found := read(tmp_path / "log")), unread(found)) == (whole(name), {})


def test_protobuf_may_have_the_collectors_lengths_between_its_requests(tmp_path):
    data = (SAMPLES / "openai.binpb").read_bytes()
    with (SAMPLES / "openai.binpb").open("rb") as file:
        requests = [data[each.first : each.last] for each in binary_records(file)]
    (tmp_path / "log").write_bytes(b"".join(len(each).to_bytes(4) + each for each in requests))
    assert (scenarios(found := read(tmp_path / "log")), unread(found)) == (whole("openai.binpb"), {})


def test_a_mixed_file_gives_what_it_can_and_names_the_rest(tmp_path):
    names = ["langsmith.jsonl", "pydantic-ai-console.txt", "codex.jsonl"]
    noise = b'INFO started\n{"level": "info"}\n{"resourceSpans": [5]}\n"\xff"\n'
    data = noise + b"".join((SAMPLES / name).read_bytes() for name in names)
    (tmp_path / "log").write_bytes(data + b'{"resourceSpans": [{"scopeSp')
    found, last = read(tmp_path / "log"), data.count(b"\n") + 1
    assert scenarios(found) == {prompt: each for name in names for prompt, each in whole(name).items()}
    assert unread(found) == {
        "not whole JSON": [(1, 1)],
        "in no format that parity knows": [(2, 2)],
        "not as OpenTelemetry writes it": [(3, 3)],
        "not UTF-8": [(4, 4)],
        "cut off": [(last, last)],
    }


@pytest.mark.parametrize("lost", [0, 1])
def test_a_step_whose_span_was_lost_is_rebuilt_from_the_next_request(tmp_path, lost):
    lines = (SAMPLES / "langsmith.jsonl").read_text().splitlines()
    lines.remove([line for line in lines if json.loads(line)["run_type"] == "llm"][lost])
    (tmp_path / "log").write_text("\n".join(lines))
    assert scenarios(read(tmp_path / "log")) == whole("langsmith.jsonl")


def test_a_request_that_failed_and_was_sent_again_is_one_step_more(tmp_path):
    runs = [*map(json.loads, (SAMPLES / "langsmith.jsonl").read_text().splitlines())]
    failed = runs[3] | {
        "id": "x",
        "outputs": None,
        "error": "Error code: 429",
        "start_time": runs[2]["end_time"],
    }
    (tmp_path / "log").write_text(json.dumps([*runs, failed]))
    [scenario] = scenarios(read(tmp_path / "log")).values()
    assert [step.status or len(step.calls) for step in scenario.steps] == [1, 429, 1, 0]


def test_protobuf_without_its_extra_says_how_to_install_that(monkeypatch):
    monkeypatch.setitem(sys.modules, "opentelemetry.proto.trace.v1.trace_pb2", None)
    [problem] = unread(read("openai.binpb"))
    assert "agent-parity[otlp]" in problem


def test_a_file_that_powershell_wrote_names_its_encoding(tmp_path):
    (tmp_path / "log").write_text((SAMPLES / "codex.jsonl").read_text(), "utf-16")
    assert [*unread(read(tmp_path / "log"))] == ["the file is UTF-16. Save it as UTF-8"]


def test_one_document_that_is_cut_off_gives_the_spans_ahead_of_the_cut(tmp_path):
    lines = (SAMPLES / "ai-sdk.jsonl").read_text().splitlines()
    text = json.dumps({"resourceSpans": [json.loads(line)["resourceSpans"][0] for line in lines]})
    (tmp_path / "log").write_text(text[: len(text) // 3])
    assert scenarios(found := read(tmp_path / "log"))[REFUND] == whole("ai-sdk.jsonl")[REFUND]
    assert unread(found) == {"cut off": [(1, 1)]}


@given(st.sampled_from(FILES), st.floats(0.01, 0.99))
def test_a_file_cut_anywhere_says_so_and_invents_no_call(tmp_path_factory, name, share):
    data = (SAMPLES / name).read_bytes()
    cut = int(len(data) * share)
    (path := tmp_path_factory.mktemp("cut") / "log").write_bytes(data[:cut])
    found = read(path)
    assert unread(found) or b"\n" in data[cut - 1 : cut + 1]
    tools = {each.tool for scenario in whole(name).values() for each in scenario.calls}
    assert all({each.tool for each in scenario.calls} <= tools for scenario in scenarios(found).values())


def _places(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _places(value[key])


@given(
    st.sampled_from([name for name in TEXTS if "console" not in name]),
    st.lists(st.integers(0, 10**6), min_size=5, max_size=30),
    st.sampled_from(
        [None, 5, "", "x", [], {}, [5], {"type": "text", "text": 5}, True, [{"type": "text", "text": {}}]]
    ),
)
def test_values_of_the_wrong_type_never_end_in_a_traceback(tmp_path_factory, name, picks, wrong):
    text = (SAMPLES / name).read_text()
    documents = [*map(json.loads, text.splitlines() if name.endswith("l") else [text])]
    places = [*_places(documents)]
    for holder, key in (places[pick * 7919 % len(places)] for pick in picks):
        holder[key] = wrong
    (path := tmp_path_factory.mktemp("wrong") / "log").write_text("\n".join(map(json.dumps, documents)))
    found = read(path)
    assert len(scenarios(found)) <= found.sessions <= len(documents) + 5


def imported(tmp_path, documents):
    (path := tmp_path / "log.jsonl").write_text("".join(json.dumps(each) + "\n" for each in documents))
    [scenario] = scenarios(read(path)).values()
    return scenario


def test_langfuses_export_to_blob_storage_is_read_as_its_api_is(tmp_path):
    rows = []
    for observation in json.loads((SAMPLES / "langfuse.json").read_text())["data"]:
        row = {
            re.sub("[A-Z]", lambda found: "_" + found[0].lower(), key): each
            for key, each in observation.items()
        }
        rows.append(row | {"start_time": row["start_time"].replace("T", " ").removesuffix("Z")})
    assert [imported(tmp_path, rows)] == [*whole("langfuse.json").values()]


def model_run(number, inputs, outputs):
    run = {"id": number, "trace_id": "t", "run_type": "llm", "start_time": f"2027-01-01T00:00:0{number}"}
    return run | {"inputs": inputs, "outputs": outputs}


@pytest.mark.parametrize("by_alias", [False, True])
def test_geminis_own_contents_are_read(tmp_path, by_alias):
    from google.genai import types

    def plain(model):
        return model.model_dump(mode="json", by_alias=by_alias, exclude_none=by_alias)

    asking = types.ModelContent(
        [
            types.Part(text="Hm.", thought=True),
            types.Part.from_function_call(name="tide", args={"at": "Oslo"}),
        ]
    )
    result = types.UserContent([types.Part.from_function_response(name="tide", response={"output": "High"})])
    history = [types.UserContent("How is the tide?"), asking, result]
    config = plain(types.GenerateContentConfig(system_instruction=types.UserContent("Be brief.")))
    replies = [(asking, "STOP"), (types.ModelContent("It is hi"), "MAX_TOKENS")]
    runs = [
        model_run(
            number,
            {"contents": [*map(plain, history[: 2 * number + 1])], "config": config},
            plain(
                types.GenerateContentResponse(
                    candidates=[types.Candidate(content=content, finish_reason=finish)]
                )
            ),
        )
        for number, (content, finish) in enumerate(replies)
    ]
    scenario = imported(tmp_path, runs)
    assert (scenario.prompt, to_plain_data(scenario.model)) == (
        "How is the tide?",
        [{"calls": [{"tool": "tide", "args": {"at": "Oslo"}}]}, {"text": "It is hi", "finish": "length"}],
    )


@pytest.mark.parametrize(
    "name", [name for name in TEXTS if name.startswith(("langsmith", "ai-sdk", "pydantic-ai"))]
)
def test_a_reply_that_hit_the_length_limit_keeps_its_finish(tmp_path, name):
    text = re.sub(r'"stop(?=\\*")', '"length', (SAMPLES / name).read_text())
    # The Responses API gives the reason in another field.
    text = text.replace('"incomplete_details": null', '"incomplete_details": {"reason": "max_output_tokens"}')
    (path := tmp_path / name).write_text(text)
    assert "length" in [step.finish for each in scenarios(read(path)).values() for step in each.steps]
    assert not any(step.finish for each in whole(name).values() for step in each.steps)
