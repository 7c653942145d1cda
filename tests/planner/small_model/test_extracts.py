"""Reports and summaries, made of the sources' own sentences."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_planner.small_model.salience import representative
from taskmill_planner.types import Passage


@pytest.fixture
def letters(tmp_path):
    folder = tmp_path / "letters"
    folder.mkdir()
    texts = {
        "a.md": "# Orn Bridge repair\n\nThe Orn Bridge reopened on 9 May 2024, after 12 weeks.",
        "b.md": "# Closure\n\nThe Orn Bridge closed on 2 February 2024 because of [rust].",
        "c.md": "# Canteen\n\nThe soup was nice.",
    }
    for name, text in texts.items():
        (folder / name).write_text(text)
    return folder


def test_a_report_is_made_of_the_sources_own_sentences(run, play, letters):
    play("briefing")
    result = run("Brief me on the Orn Bridge", docs=letters)
    assert sorted(Path(c.source).name for c in result.citations if c.verified) == ["a.md", "b.md"]
    assert r"because of \[rust\]." in result.report
    assert (result.state, result.markdown().count("reopened")) == ("done", 1)


def test_a_recommendation_is_not_pretended(run, play, letters):
    play("advice")
    result = run("Should we use the Orn Bridge or the ferry?", docs=letters)
    assert (result.state, bool(result.citations)) == ("partial", True)
    assert "- A recommendation, which takes a larger model" in result.report.splitlines()


@pytest.mark.parametrize("kind", ["briefing", "summary"])
def test_a_report_on_something_unknown_has_no_evidence(run, play, letters, kind):
    play(kind)
    assert run("Brief me on the Forth Crossing", docs=letters).stop_reason == "no_evidence"


@pytest.mark.parametrize("clauses", [40, 3000])
def test_a_summary_draws_on_the_whole_file(run, play, clauses, monkeypatch):
    monkeypatch.setenv("TASKMILL_EMBEDDING_MODEL", "openai:letters")
    text = " ".join(f"The tenant keeps room {n} clean and in good repair." for n in range(clauses))
    Path("lease.txt").write_text(text)
    play("summary")
    result = run("Summarize this document", docs="lease.txt")
    quarters = {int(citation.quote.split()[4]) * 4 // clauses for citation in result.citations}
    assert (result.state, quarters, len(result.citations)) == ("done", {0, 1, 2, 3}, 12)


def test_a_summary_of_a_folder_has_each_file(run, play, letters):
    play("summary")
    assert len({c.source for c in run("Summarize these", docs=letters).citations}) == 3


def test_a_summary_of_a_file_that_is_named_has_no_other(run, play, letters):
    play("summary")
    assert {c.source for c in run("Summarize b.md", docs=letters).citations} == {"letters/b.md"}


@given(st.lists(st.text(alphabet="Aab 1.\n", max_size=80), max_size=8), st.integers(1, 12))
def test_any_text_has_at_most_so_many_of_its_own_sentences_chosen(texts, most):
    quotes = representative([Passage(source="a", text=text) for text in texts], most)
    assert bool(quotes) == any(text.strip() for text in texts)
    assert len(quotes) <= most and all(quote.text in quote.passage.text for quote in quotes)
