"""An agent is shown each thing once, is told its limits, and gets the links that others saw."""

import re

import pytest

import taskmill
from support.script import answer, call, cite, plan, results_in, task, title_of, unmet
from support.web import paragraphs


def unsearched(title, **fields):
    return task(title, **fields) | {"search": ""}


@pytest.fixture
def listed(site):
    links = "".join(f'<p><a href="/firm/{n}">Firm {n}.</a></p>' for n in range(50))
    site.add("/firms", "Firms", links)
    site.add("/firm/7", "Firm 7", paragraphs("Firm 7 has nine staff."))
    return f"{site.url}/firms"


def test_one_fetch_shows_all_the_links_of_a_list(run, script, model, listed):
    script.plan, script.task = plan(unsearched("List them")), (call("Fetch", url=listed),)
    run(f"Read {listed}", web=True)
    (shown,) = results_in(model.calls("task")[1])
    assert (shown.count("/firm/"), "part" in shown) == (50, False)


def test_links_travel_with_the_finding(run, script, model, listed):
    def agent(asked):
        if title_of(asked) == "Pick one":
            if not results_in(asked):
                return call("Fetch", url=listed)
            return f"Firm 7. {cite(asked, 'Firm 7')}"
        if not results_in(asked):
            (url,) = re.findall(r"<(\S+)>", asked.text)
            return call("Fetch", url=url)
        return f"Firm 7 has nine staff {cite(asked, 'nine staff')}."

    script.plan = plan(unsearched("Pick one"), unsearched("Count its staff", after=[1]))
    script.task = agent
    assert run(f"Read {listed}", web=True).tasks[1].result == "Firm 7 has nine staff."


def test_an_earlier_finding_is_shown_once_however_often_it_is_recalled(run, script, model, docs):
    def agent(asked):
        if title_of(asked) == "What is the toll?":
            return f"Its toll is 7 EUR {cite(asked, '7 EUR')}."
        count = len(results_in(asked))
        return call("Search", query=f"toll {count}") if count < 3 else answer("No.", found=False)

    script.plan, script.review = plan("What is the toll?"), (unmet("Who pays the toll?"),)
    script.task, script.screen = agent, {"keep": [1]}
    run(docs=docs)
    assert model.calls("task")[-1].text.count("Task t1:") == 1


def test_a_sentence_has_one_number_as_a_snippet_and_on_its_page(run, script, model, site):
    url, said = f"{site.url}/birch/pricing", "Invoices are sent by email"
    snippet = f"{said}, and you can cancel at any time."
    site.routes["/search"] = (200, {"results": [{"url": url, "title": "B", "content": snippet}]})
    script.plan = plan("How does it invoice?", evidence=True)
    script.task = (call("Fetch", url=url), lambda asked: f"{said} {cite(asked, said)}.")
    (citation,) = run(web=True).citations
    assert len(set(re.findall(rf"^(\[\d+\]) {said}", model.calls("task")[1].text, re.M))) == 1
    assert citation.location != "search snippet"


def test_an_agent_is_told_of_its_last_turn_and_of_the_most_subtasks(run, script, model):
    script.task = lambda asked: call("Python", code=f"print({len(results_in(asked))})")
    run()
    *_, before, last_with_tools, _ = model.calls("task")
    assert ("last turn" in before.text, "last turn" in last_with_tools.text) == (False, True)
    assert "up to 30 subtasks" in str(before.body["tools"])


def test_a_plan_under_review_shows_its_queries_and_sends_none(run, script, site, docs):
    script.plan = plan(task("Compare them") | {"search": "backup price"}, "Ask about tolls")
    (request,) = run(docs=docs, web=True, review_plan=True).pending
    queries = [shown["queries"] for shown in request.arguments["tasks"]]
    assert (queries, site.visits) == ([["backup price"], ["Ask about tolls"]], [])


def test_approving_search_covers_the_search_of_an_index(run, client, docs):
    client.add_index("notes", docs, description="Notes")
    assert run(index="notes", approve="Search").pending[0].tool == "Search_notes"


def test_no_tool_of_the_users_may_be_named_find(run):
    def find(text: str) -> str:
        """Find something."""
        return text

    with pytest.raises(taskmill.UsageError, match=r"(?i)find"):
        run(tools=[find])
