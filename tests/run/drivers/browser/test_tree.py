"""The accessibility tree, as the script reads it in a real browser."""

import html
import json
import re
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from playwright.sync_api import sync_playwright

from parity.run.drivers.browser.session import PageSnapshot
from parity.run.drivers.browser.tab import SCRIPT
from tests.programs import require_program

pytestmark = pytest.mark.slow
SAME = [
    ("<p class=a>Hello there</p>", "<div><span>Hel</span><span>lo\n   there </span></div>"),
    (
        "<button>Send</button>",
        "<div role=button aria-label=Send><svg></svg><i aria-hidden=true>send</i></div>",
    ),
    ("<button aria-label=Send></button>", "<input type=submit value=Send>"),
    ("<button disabled>Go</button>", "<span role=button aria-disabled=true>Go</span>"),
    ("<b>a</b> <i>b</i>", "<strong>a </strong><em>b</em><i class=icon></i>"),
    ("<p><a href=/>a</a> b</p>", "<p style=white-space:pre-wrap><a href=/>a</a> b</p>"),
    ("<h2>Title</h2>", "<div role=heading aria-level=2>Title</div>"),
    ("a<br>b", "<section><p>a</p><form><p>b</p></form></section><p hidden>c</p>"),
    ("<textarea aria-label=M>a</textarea>", "<div contenteditable aria-label=M><p>a</p></div>"),
    ("<p>a b</p>", "<div><template shadowrootmode=open>a <slot></slot></template>b</div>"),
    ("<p>a</p>", "<p>a</p><div role=status style='width:1px;height:1px;overflow:hidden'>Loading</div>"),
]
DIFFERENT = [
    ("<p>Hi</p>", "<p>Hi</p><p>Hi</p>"),
    ("<p>Hi</p>", "<p>Hi</p><p aria-hidden=true>Hi</p>"),
    ("<p>Hi</p>", "<p style=opacity:0>Hi</p>"),
    ("<p>Hi</p>", "<div style='height:0;overflow:hidden'><p>Hi</p></div>"),
    ("<p>Hi</p>", "<p style=visibility:hidden>Hi</p>"),
    ("<button>Go</button>", "<button style=opacity:0>Go</button>"),
    ("<p>&lt;b&gt;x&lt;/b&gt;</p>", "<p><b>x</b></p>"),
    ("<p>‹strong›x‹/›</p>", "<p><b>x</b></p>"),
    ("<p>a <b>b</b></p>", "<p>a<b>b</b></p>"),
    ("<pre>a\n  b</pre>", "<pre>a\nb</pre>"),
    ("<pre>a\n\nb</pre>", "<pre>a\nb</pre>"),
    ("<p style=white-space:pre-wrap>a\nb</p>", "<p>a\nb</p>"),
    ("<a href=/a>docs</a>", "<a href=/b>docs</a>"),
    ("<ol start=2><li>a</ol>", "<ol><li>a</ol>"),
    ("<ol><li>a</ol>", "<ul><li>a</ul>"),
    ("<button>Go</button>", "<button disabled>Go</button>"),
    ("<button aria-label=Go>Yes</button>", "<button aria-label=Go>No</button>"),
    ("<h1>a <code>b</code></h1>", "<h1>a b</h1>"),
    ("<input type=checkbox checked>", "<input type=checkbox>"),
    ("<input value=a>", "<input value=b>"),
    ("<select><option selected>a<option>b</select>", "<select><option>a<option selected>b</select>"),
    ("<details open><summary>a</summary>b</details>", "<details><summary>a</summary>b</details>"),
    ("<iframe srcdoc=a></iframe>", "<iframe srcdoc=b></iframe>"),
    ("<svg><text>a</text></svg>", "<svg><text>b</text></svg>"),
    ("<p>a</p>", "<style>p::after { content: '!' }</style><p>a</p>"),
]


@pytest.fixture(scope="module")
def page():
    program = require_program("chromium")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program).new_page()
        page.route("**/*", lambda route: route.abort())
        yield page


def ask(page, markup, *order):
    page.set_content(markup)
    return page.evaluate(SCRIPT, order)


def tree(page, markup):
    return json.loads(ask(page, markup, "read"))["lines"]


def test_other_markup_for_the_same_page_gives_the_same_tree(page):
    for ours, theirs in SAME:
        assert tree(page, ours) == tree(page, theirs) != ["document"]


def test_what_a_user_would_notice_gives_another_tree(page):
    assert [pair for pair in DIFFERENT if tree(page, pair[0]) == tree(page, pair[1])] == []


def test_a_link_within_a_page_from_a_file_reads_as_one_within_a_site(page, tmp_path):
    file = tmp_path / "index.html"
    file.write_text("<a href=help/a.html#b>In</a><a href=../c.html>Out</a>")
    with closing(page.context.browser.new_page()) as other:
        other.goto(file.as_uri())
        lines = json.loads(other.evaluate(SCRIPT, ["read"]))["lines"][1:]
    assert lines == [
        '  link "In" [url=/help/a.html#b]',
        f'  link "Out" [url={tmp_path.parent.as_uri()}/c.html]',
    ]


def test_roles_and_names_are_those_that_playwright_finds(page):
    markup = """<header><nav aria-label=Top><a href=#>Home <img alt=logo></a></nav></header><main><h1>Chat</h1>
    <label for=a>Name</label><input id=a><label><input type=checkbox> Keep</label><input type=search placeholder=Find>
    <span id=l>Level</span><input type=range aria-labelledby=l><button title=Close></button><hr>
    <fieldset><legend>More</legend><input type=number aria-label=Count></fieldset><dialog open aria-label=Ask>x</dialog></main>"""
    ours = re.findall(r'(?m)^ +(?!text:)(\w+)( "[^"]*")?', "\n".join(tree(page, markup)))
    theirs = re.findall(r'(?m)^ *- (?!text:|/|img)(\w+)( "[^"]*")?', page.locator("body").aria_snapshot())
    assert ours == theirs
    assert len(ours) == 14


@settings(max_examples=40)
@given(st.lists(st.text('a <&‹›"é😀', min_size=1), min_size=1, max_size=5))
def test_text_reads_the_same_however_spans_divide_it_and_can_be_waited_for(page, pieces):
    spans = "".join(f"<span>{html.escape(piece)}</span>" for piece in pieces)
    snapshot = PageSnapshot(**json.loads(ask(page, spans, "read")))
    assert snapshot.lines == tree(page, html.escape("".join(pieces)))
    assert snapshot.shows("".join(pieces))


def test_text_that_cannot_be_seen_ends_no_wait(page):
    snapshot = PageSnapshot(
        **json.loads(ask(page, "<p>See <a href=#>this</a>, <b>now</b>.<p style=opacity:0>Later", "read"))
    )
    assert (snapshot.shows("See this, now."), snapshot.shows("Later")) == (True, False)


@pytest.mark.parametrize(
    ("markup", "name", "outcome"),
    [
        ("<button>Copy</button><button id=it>Copy</button><p>Copy</p>", "Copy", "it"),
        ("<div style=height:5000px></div><div id=it>Allow  once</div>", "Allow once", "it"),
        ("<button id=it class=stop></button>", "css=.stop", "it"),
        ("<button>Go</button><div style='position:fixed;inset:0'></div>", "Go", "something covers it"),
        ("<button>Go on</button>", "Go", "nothing has that name"),
        ("", "css=[", "that is no CSS selector"),
    ],
)
def test_what_a_click_lands_on(page, markup, name, outcome):
    found = ask(page, markup, "click", name)
    assert (
        found.get("obstacle") or page.evaluate("(at) => document.elementFromPoint(...at).id", found["point"])
    ) == outcome


def test_typing_goes_to_the_focused_box_or_else_the_only_one(page):
    assert "several" in ask(page, "<input><input>", "type")["obstacle"]
    page.focus("input")
    assert page.evaluate(SCRIPT, ["type"]) == {}
    assert ask(page, "<input disabled><input id=it value=a>", "type") == {}
    page.keyboard.type("b")
    assert page.input_value("#it") == "ab"
