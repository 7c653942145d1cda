"""A strong model gets its window, the tools that a person would use, and no silent loss."""

import os
from itertools import pairwise
from pathlib import Path

import pytest

from support import files
from support.script import cite, plan, results_in, task, title_of
from support.server import Say
from support.using import making

LARGE = {"context_tokens": 128_000, "embedding_model": "openai:letters"}
CLAUSE = "Clause {1} of licence {0} lets the holder copy and share the work, if this notice stays. "


def without_a_search(script):
    script.plan = plan(task("Read them all") | {"search": ""})


@pytest.fixture
def licences(script):
    """28 files, of 60,000 tokens in all."""
    without_a_search(script)
    Path("d").mkdir()
    for number in range(28):
        Path(f"d/{number}.txt").write_text("".join(CLAUSE.format(number, n) for n in range(82)))
    return [("ReadFile", {"name": f"{number}.txt"}) for number in range(28)]


def conclusion(asked):
    return f"The holder may copy the work {cite(asked, 'Clause 81 of licence 27')}."


def test_files_are_read_once_at_little_more_than_their_size(run, script, model, licences):
    turns = [Say(calls=tuple(licences[start : start + 7])) for start in range(0, 28, 7)]
    script.task = (*turns, conclusion)
    assert run(docs="d", settings=LARGE).state == "done"
    prompts = [asked.text for asked in model.calls("task")]
    assert all(later.startswith(earlier) for earlier, later in pairwise(prompts))
    assert prompts[-1].count("lets the holder") == 28 * 82
    others = sum(len(asked.text) for asked in model.asked if asked.text not in prompts)
    assert len(prompts[-1]) + others < 1.3 * sum(map(os.path.getsize, Path("d").iterdir()))


def test_what_was_cut_is_said_to_be_and_can_be_read_again(run, script, model, licences):
    script.task = (*(Say(calls=(made,)) for made in [*licences[:6], licences[0]]), "Done.")
    run(docs="d", settings=LARGE | {"context_tokens": 16_000}, max_tokens=10**6)
    results = results_in(model.calls("task")[7])
    assert "was cut" in results[0]
    assert results[-1].count("of licence 0 ") == 82


def test_each_of_many_calls_is_run_or_refused(run, script, docs):
    told = making(script, *(("Search", {"query": f"bridge {n}"}) for n in range(70)))
    run(docs=docs, settings=LARGE)
    assert [text.startswith("Not run") for text in told[:70]] == [False] * 64 + [True] * 6


def test_a_task_answers_before_its_share_of_the_budget_ends(run, script, model, licences):
    def agent(asked):
        if "Answer now" in asked.text:
            return f"The holder may copy the work {cite(asked, 'Clause 1 ')}."
        return Say(calls=(licences[len(results_in(asked))],))

    script.task = agent
    assert run(docs="d", settings=LARGE, max_tokens=100_000).state == "done"


def test_planner_agent_and_writer_know_the_files(run, script, model, docs):
    Path(docs, "a.pdf").write_bytes(files.pdf("One.", "Two."))
    script.task = lambda asked: f"Leeds {cite(asked, 'Leeds')}"
    script.plan = plan("Where was Holm born?")
    run(docs=docs)
    assert all(
        "notes/a.pdf (2 pages, 4 tokens)" in model.calls(c)[0].text for c in ("plan", "task")
    )
    assert "notes/tunnel.txt" in model.calls("finish")[0].text


def test_a_first_search_is_the_plans_and_never_precedes_a_result(run, client, script, docs):
    first = task("Who designed it?") | {"search": "Orn Bridge designer"}
    script.plan = plan(first, task("Find that person's town", after=[1]) | {"search": "that town"})
    script.task = lambda asked: f"Ida Holm {cite(asked, 'designed')}" if title_of(asked) else ""
    calls = client.trace(run(docs=docs).id)
    searches = [(c.step, c.input["query"]) for c in calls if c.name == "Search"]
    assert searches[1:] == [("t1", "Orn Bridge designer")]


@pytest.mark.parametrize(
    ("name", "arguments", "has", "lacks"),
    [
        ("Search", {"query": "Holm", "file": "bridge.md"}, "designed by", "oboe"),
        ("Search", {"query": "Holm", "file": "none.md"}, "no text file", "oboe"),
        (
            "Find",
            {"text": "ida  HOLM"},
            "notes/bridge.md: 1 found\nIt stands in 1 of the 4",
            "oboe",
        ),
        ("Find", {"text": r"\d+ (km|EUR)\b", "is_pattern": True}, "tunnel.txt: 2 found", "Holm"),
        ("Find", {"text": "(km"}, "in 0 of the 4 files", "Vell"),
        ("Find", {"text": "(km", "is_pattern": True}, "no regular expression", "Vell"),
        ("ReadFile", {"name": "a.pdf", "pages": "2-3"}, "Rent is due.", "Parties"),
        ("ReadFile", {"name": "a.pdf", "pages": 9}, "on such a page", "Rent"),
        ("ReadFile", {"name": "a.pdf", "section": "payment"}, "Rent is due.", "Parties"),
        ("ReadFile", {"name": "people.md", "section": "Holm"}, "oboe", "Rent"),
    ],
)
def test_the_tools_that_a_person_would_use(run, script, docs, name, arguments, has, lacks):
    Path(docs, "a.pdf").write_bytes(files.pdf("1. Parties", "2. Payment\n\nRent is due.", "End."))
    without_a_search(script)
    told = making(script, (name, arguments))
    run(docs=docs)
    assert has in told[0]
    assert lacks not in told[0]


def test_a_search_says_when_its_best_hits_are_shown_already(run, script, docs):
    without_a_search(script)
    told = making(script, ("ReadFile", {"name": "people.md"}), ("Search", {"query": "Holm oboe"}))
    run(docs=docs)
    assert "Its best hit is one of them." in told[1]
