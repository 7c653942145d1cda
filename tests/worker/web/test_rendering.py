"""Reports as HTML, and the layout of the task graph."""

from itertools import combinations
from types import SimpleNamespace

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill.service.views import Task
from taskmill.web import graph
from taskmill.web.refusals import refusal_of
from taskmill.web.rendering import _report_html as report_html
from taskmill_config.errors import Command, Flag, UsageError
from taskmill_config.settings import Settings


def rendered(report):
    citations, files = [SimpleNamespace(n=1)], ["a chart.png"]
    result = SimpleNamespace(
        id="x", language="en", report=report, citations=citations, files=files, version=None
    )
    return lxml.html.fragment_fromstring(str(report_html(result, "/")), create_parent="div")


@pytest.mark.parametrize(
    ("report", "path", "found"),
    [
        ("True [1][2].", "//button/text()", ["1"]),
        (r"Typed \[1\], `rows[1]`", "//button", []),
        ("True [1](2019)", "//p/text()", ["True ", "(2019)"]),
        ("9 km [unverified].", "//mark/text()", ["unverified"]),
        ("![](a%20chart.png)", "//img/@src", ["/api/objectives/x/files/a%20chart.png"]),
        ("![](https://example.com/a.png) ![](/queue)", "//img", []),
        (
            "[a](https://example.com) [b](/?token=x) [c](//d.example)",
            "//@href",
            ["https://example.com"],
        ),
        ("| a |\n|--:|\n| 1 |", "//td/@class", ["right"]),
        ("橋は**「青葉」**と、**50%**です", "//strong/text()", ["「青葉」", "50%"]),
        ("长度**（米）**是 ** 否 **", "//strong/text()", ["（米）"]),
        ("[3]: see-below", "//p/text()", ["[3]: see-below"]),
    ],
)
def test_what_a_report_may_show(report, path, found):
    assert rendered(report).xpath(path) == found


PIECES = [
    *(
        "<script>",
        "<img src=x onerror=y>",
        "[1]",
        "[unverified]",
        "![",
        "[",
        "](",
        ")",
        '"',
        "<",
        ">",
    ),
    *(
        "javascript:y",
        "data:text/html,y",
        "https://a.example/",
        "a%20chart.png",
        " onclick=y ",
        "&#x6a;",
    ),
    *("\n", "\n\n", "# ", "- ", "```", "`", "**", "|", "\n|--|\n", "a"),
]
TAGS = """div p br a img button mark span h3 h4 ul ol li pre code em strong blockquote hr
table thead tbody tr th td"""
ATTRIBUTES = {"href", "title", "rel", "src", "alt", "class", "popovertarget", "aria-label"}


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_no_report_brings_a_script_or_a_request(report):
    for element in rendered(report).iter():
        assert element.tag in TAGS.split() and set(element.attrib) <= ATTRIBUTES
        assert element.get("src", "/api/objectives/x/").startswith("/api/objectives/x/")
        assert element.get("href", "https:").startswith(("https:", "/api/objectives/x/"))


@given(st.lists(st.sets(st.integers(1, 12), max_size=3), max_size=12))
def test_no_task_covers_another_and_each_follows_what_it_needs(needs):
    blank = {"title": "", "state": "done", "result": None, "parent": None, "activity": None}
    tasks = [
        Task(id=f"t{n}", depends_on=[f"t{m}" for m in needed if n < m <= len(needs)], **blank)
        for n, needed in enumerate(needs, start=1)
    ]
    nodes = {node.task.id: node for node in graph.lay_out(tasks).nodes}
    assert len(nodes) == len(tasks)
    for one, other in combinations(nodes.values(), 2):
        assert abs(one.x - other.x) >= graph.WIDTH or abs(one.y - other.y) >= graph.HEIGHT
    assert all(nodes[before].x < nodes[t.id].x for t in tasks for before in t.depends_on)


@pytest.mark.parametrize(
    ("parts", "on_a_terminal", "on_a_page"),
    [
        (["Raise ", Flag("max_cost"), "."], "Raise --max-cost.", "Raise “Dollars”."),
        ([Flag("from_"), " is unknown."], "--from is unknown.", "“Earlier objectives” is unknown."),
        (["Give ", Flag("every", "1d")], "Give --every 1d", "Give “Every” 1d"),
        ([Flag("each", "row")], "--each row", "“One for each entry of a list”"),
        (["None.", Command("See `taskmill status`.")], "None. See `taskmill status`.", "None."),
        (["Can't read --docs.pdf"], "Can't read --docs.pdf", "Can't read --docs.pdf"),
    ],
)
def test_a_page_names_its_fields_and_no_flags(parts, on_a_terminal, on_a_page):
    refusal = refusal_of(UsageError(*parts), Settings())
    assert (refusal.message, refusal.for_people) == (on_a_terminal, on_a_page)


def test_a_refusal_hides_keys_and_names_its_field_as_the_form_does():
    error = UsageError("sk-made-up-key is no id.")
    error.option = "from_"
    refusal = refusal_of(error, Settings(openai_api_key="sk-made-up-key"))
    assert (refusal.for_people, refusal.field) == ("[hidden] is no id.", "from")
