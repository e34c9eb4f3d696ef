import pytest

from parity import ParityError
from parity.base import jsontext
from parity.scenario.loading import ScenarioFile, discover, select
from tests.projects import HELLO

PLAIN = "prompt: Hi\nmodel:\n  - text: Hello\n"


def load(folder, content, name="a.yaml"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return ScenarioFile("a", folder / name).load()


def test_a_bom_and_crlf_change_nothing(tmp_path):
    text = PLAIN + "files:\n  a.txt: |\n    one\n    two\n"
    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == load(tmp_path, text)


@pytest.mark.parametrize("word", ["no", "2026-01-01", "1.10", "007", "true", "12:30", "1e3", "0x1F"])
def test_unquoted_text_stays_as_typed(tmp_path, word):
    scenario = load(tmp_path, f"prompt: {word}\nfiles:\n  {word}: {word}\nmodel:\n  - text: {word}\n")
    assert (scenario.prompt, scenario.model[0].text, scenario.files[word].text) == (word, word, word)


def test_a_key_left_empty_is_as_good_as_none(tmp_path):
    assert load(tmp_path, PLAIN + "description:\ntags:\nfiles:\n") == load(tmp_path, PLAIN)


def test_arguments_get_json_types_and_lose_nothing(tmp_path):
    args = '{a: no, b: 2026-01-01, c: 9007199254740993, d: "2", e: true, f: null, g: 0.1234567890123456789, h: 012}'
    scenario = load(tmp_path, f"prompt: Hi\nmodel:\n  - calls: [{{tool: t, args: {args}}}]\n")
    assert jsontext.dumps(scenario.calls[0].args) == (
        '{"a":"no","b":"2026-01-01","c":9007199254740993,"d":"2","e":true,"f":null,"g":0.1234567890123456789,"h":"012"}'
    )


def test_short_forms_and_unquoted_numbers(tmp_path):
    scenario = load(
        tmp_path,
        "prompt: Hi\nfiles: {run.sh: {text: x, mode: 0755}, b: {base64: AAEC}}\n"
        "model:\n  - &busy {status: 429, headers: {Retry-After: 1}}\n  - {<<: *busy, repeat: 2}\n  - {text: x, cut: reset}\n",
    )
    assert (scenario.files["run.sh"].mode, scenario.files["b"].content()) == ("755", b"\0\1\2")
    assert (scenario.model[1].headers, scenario.model[1].repeat, scenario.model[2].cut.how) == (
        {"retry-after": "1"},
        2,
        "reset",
    )


BOMB = "a: &a [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"{new}: &{new} [{','.join(['*' + old] * 9)}]\n"
    for old, new in zip("abcdefghi", "bcdefghij", strict=True)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "prompt: Hi\nmodel:\n  - txt: Hello\n",
            'a.yaml:3: model[0]: unknown key "txt". Did you mean "text"?',
        ),
        (
            PLAIN + "    finish: lenght\n",
            'a.yaml:4: model[0].finish: unknown value "lenght". Did you mean "length"?',
        ),
        (PLAIN + "    status: 500\n", 'a.yaml:3: model[0]: "status" cannot go with "text"'),
        (PLAIN + "    repeat: 0\n", 'a count of 1 or more, or "forever"'),
        (
            "prompt: Hi\nmodel:\n  - calls: [{args: {}}]\n",
            'a.yaml:3: model[0].calls[0]: the key "tool" is missing',
        ),
        ("prompt: Hi\nmodel: Hello\n", 'a.yaml:2: model: expected a list, found "Hello"'),
        ("prompt: Hi\n", 'the key "model" is missing'),
        (PLAIN + "prompt: Again\n", 'a.yaml:4: the key "prompt" is repeated'),
        (PLAIN + "files: {../x: a}\n", '"../x" must be a relative path'),
        (PLAIN + "files: {/etc/x: a}\n", '"/etc/x" must be a relative path'),
        (PLAIN + "files: {a: x, a/b: y}\n", '"a" is a file'),
        (PLAIN + "files: {a: x, ./a: y}\n", "name the same file"),
        (PLAIN + "files: {a: {base64: '!'}}\n", "not valid base64"),
        (PLAIN + "expect: {probes: {x: 1}}\n", 'unknown probe "x"'),
        ('prompt: "a\\0"\nmodel: []\n', "NUL"),
        ("prompt: Hi\nmodel: [{repeat: forever}, {text: x}]\n", "would never be played"),
        ("prompt: a: b\n", "a.yaml:1: not valid YAML"),
        ("prompt: !env X\n", "tag"),
        ("# nothing\n", "a.yaml: the file is empty"),
        ("- a\n", "expected keys and values, found a list"),
        (PLAIN.encode("utf-16"), "not UTF-8"),
        ("a: &a [*a]\n", "nests deeper"),
        (BOMB, "aliases expand"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_an_error_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(ParityError, match=r"a\.yaml") as error:
        load(tmp_path, content)
    assert message in str(error.value)


@pytest.fixture
def suite(tmp_path):
    for name in ("a.yaml", "files/b.yml", "files/c.json", "notes.md", ".hidden.yaml"):
        (tmp_path / "s" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "s" / name).touch()
    return discover(["s"], tmp_path)


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ([], "a files/b files/c"),
        (["a"], "a"),
        (["files"], "files/b files/c"),
        (["*/c", "a", "a"], "a files/c"),
        (["s/files/b.yml"], "files/b"),
    ],
)
def test_scenarios_are_picked_by_name_glob_or_file(suite, tmp_path, monkeypatch, words, names):
    monkeypatch.chdir(tmp_path)
    assert [file.name for file in select(suite, words)] == names.split()


def test_a_word_that_picks_nothing_is_an_error(suite):
    with pytest.raises(ParityError, match='Did you mean "files/b"'):
        select(suite, ["file/b"])


def test_two_scenarios_cannot_share_a_name(suite, tmp_path):
    (tmp_path / "s/a.json").touch()
    with pytest.raises(ParityError, match=r"a\.yaml: .*a\.json also has the name"):
        discover(["s"], tmp_path)


def test_the_core_pack_loads_and_each_scenario_declares_itself(tmp_path):
    scenarios = [file.load() for file in discover(["pack:core"], tmp_path)]
    assert len(scenarios) >= 60
    for scenario in scenarios:
        assert scenario.description and scenario.tags
        assert (
            {call.tool for call in scenario.calls if call.offered}
            <= set(scenario.requires)
            <= {"read", "write", "edit", "bash", "*"}
        )


def test_a_large_suite_is_read_like_a_small_one(project):
    project.set_up(scenarios={f"s{number:03}": HELLO for number in range(320)} | {"s200": {"prompt": "Hi."}})
    done = project("run")
    assert (done.returncode, done.stderr.count("scenarios/")) == (2, 1)
    assert 's200.json: the key "model" is missing' in done.stderr


def test_the_quick_pack_starts_an_agent_at_most_25_times_beside_its_tours(tmp_path):
    scenarios = [file.load() for file in discover(["pack:quick"], tmp_path)]
    # One more launch learns the agent's tools.
    assert 20 < sum(len(each.all_turns) for each in scenarios if not each.tour) + 1 <= 25
    assert all(each.description and each.only_if for each in scenarios)
