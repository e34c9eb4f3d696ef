"""reports/parity.html: one file that needs no network.

Text from agents reaches the page only through Jinja's autoescape, or as JSON that the script puts into
text nodes. The page's policy allows no script but its own.
"""

import hashlib
from base64 import b64encode
from pathlib import Path

import orjson
from jinja2 import Environment, StrictUndefined

from parity.base.safe_text import counted, some, visible
from parity.gate.decision import Decision
from parity.report import summary
from parity.report.html.content import ORDER, PageContent, PictureOf, TraceOf, finding_card
from parity.report.snippets import mask_snippet
from parity.suite.results import Results

_HERE = Path(__file__).parent


def html_report(
    results: Results, decision: Decision, trace_of: TraceOf, picture_of: PictureOf = lambda *_: None
) -> str:
    """`trace_of(scenario, role)` gives the traces, one scenario at a time."""
    content = PageContent(results)
    data = orjson.dumps(content.data(trace_of, picture_of)).decode()
    timeline, views, style, page = (
        (_HERE / name).read_text(encoding="utf-8")
        for name in ("timeline.js", "page.js", "page.css", "page.html")
    )
    script = timeline + views
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    return environment.from_string(page).render(
        results=results,
        decision=decision,
        content=content,
        order=ORDER,
        summary=summary,
        shown=finding_card,
        mask_snippet=mask_snippet,
        counted=counted,
        some=some,
        style=style,
        script=script,
        script_digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # JSON holds `<` only inside strings, where it can be an escape. Then nothing can close the element.
        data=data.replace("<", "\\u003c"),
    )
