"""reports/parity.html: one file that needs no network.

Text from agents reaches the page only through Jinja's autoescape, or as JSON that the script puts into
text nodes. The page's policy allows no script but its own.
"""

import hashlib
from base64 import b64encode
from pathlib import Path

import orjson
from jinja2 import Environment, StrictUndefined

from parity.base.printable_text import counted, short_list, visible
from parity.gate.decision import Decision
from parity.report import coverage, summary
from parity.report.html import map_picture
from parity.report.html.changed_files import changed_files
from parity.report.html.content import VERDICT_ORDER, PageContent, finding_card
from parity.report.snippets import mask_snippet
from parity.suite.stored_results import StoredResults

_HERE = Path(__file__).parent


def html_report(run: StoredResults, decision: Decision) -> str:
    results = run.results
    content = PageContent(results)
    data = orjson.dumps(content.data(run.trace, run.picture)).decode()
    script = _read_asset("timeline.js") + _read_asset("page.js")
    script_digest = hashlib.sha256(script.encode()).digest()
    environment = Environment(
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    return environment.from_string(_read_asset("page.html")).render(
        results=results,
        decision=decision,
        content=content,
        files=changed_files(results, content.causes, run.lines),
        picture=map_picture.map_picture(run.app_map, results.coverage),
        layout=map_picture,
        order=VERDICT_ORDER,
        summary=summary,
        coverage=coverage,
        shown=finding_card,
        mask_snippet=mask_snippet,
        counted=counted,
        some=short_list,
        style=_read_asset("page.css"),
        script=script,
        script_digest=b64encode(script_digest).decode(),
        # JSON holds `<` only inside strings, where it can be an escape. Then nothing can close the element.
        data=data.replace("<", "\\u003c"),
    )


def _read_asset(name: str) -> str:
    return (_HERE / name).read_text(encoding="utf-8")
