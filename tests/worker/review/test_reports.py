"""A report never passes for up to date while it may hold a value that a person corrected."""

import pytest

from support.dashboard import serving
from support.script import answer, call, cite, results_in
from support.server import Fail


@pytest.fixture
def corrected(run, client, deals, script):
    def quoting(asked):
        if not results_in(asked):
            return call("SQL", query="SELECT source, fee FROM results WHERE fee > 0")
        return answer(f"The fee is 1200 GBP a month {cite(asked, 'The fee is 1200')}.")

    script.task = quoting
    first = run(**deals)
    client.correct(first.id, "a.md", "fee", 1300)
    return first


def test_a_revision_is_shown_the_corrections_and_stays_out_of_date(
    corrected, client, script, model
):
    script.revise = lambda asked: answer(f"It is 1200 GBP {cite(asked, 'The fee is 1200')}.")
    client.ask(corrected.id, revise="Make it shorter")
    assert "a reviewer set fee to 1300 GBP a month" in model.calls("revise")[0].text
    now = client.status(corrected.id)
    assert (now.version, now.corrections_since_report) == (2, 1)


def test_a_follow_up_can_cite_a_correction(corrected, client, script):
    script.chat = lambda asked: answer(f"It is 1300 GBP {cite(asked, 'a reviewer set')}.")
    turn = client.ask(corrected.id, "What is the fee?")
    assert [claim.verdict for claim in turn.claims] == ["supported"]
    with serving(client) as http:
        pages = [http.get(f"/objectives/{turn.id}{end}") for end in ("", "/review", "/audit")]
    assert [page.status_code for page in pages] == [200] * 3


@pytest.mark.parametrize("reply", ["", Fail(400)])
def test_a_rewrite_that_fails_leaves_the_report(corrected, client, script, reply):
    script.task = lambda asked: reply
    turn = client.ask(corrected.id, rewrite=True)
    assert (turn.state, "wrote no report" in turn.reason) == ("failed", True)
    now = client.status(corrected.id)
    assert (now.version, now.corrections_since_report) == (1, 1)
