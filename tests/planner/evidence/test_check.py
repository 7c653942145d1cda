"""What a citation, a figure or a URL is worth."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_planner.briefs import Situation
from taskmill_planner.evidence.check import Checker
from taskmill_planner.evidence.figures import figures
from taskmill_planner.evidence.numbering import Numbering
from taskmill_planner.evidence.spans import spans_of
from taskmill_planner.text.numbers import number as cell_number
from taskmill_planner.types import Limits, Observation, Passage


def check(claim, *sources, objective="Tell me"):
    passages = [Passage(source=f"{n}.md", text=text) for n, text in enumerate(sources)]
    shown = Numbering()
    shown.admit(Observation(passages=passages), objective)
    situation = Situation(objective=objective, today="2026-12-25", limits=Limits(window_tokens=0))
    text, quotes, _ = Checker(situation, shown).check(claim)
    return text, [quote.text for quote in quotes]


@pytest.mark.parametrize(
    ("claimed", "stated", "holds"),
    [
        ("１２０", "120", True),
        ("39", "38.85", True),
        ("38.9", "38.85", True),
        ("1,234.5", "1.234,5", True),
        ("12500", "12 500", True),
        ("12%", "12.4 %", True),
        ("-19.90", "-$19.90", True),
        ("-52.30", "52,30-", True),
        ("12480.50", "12 480,50 €", True),
        ("2.400", "2.400 €", True),
        ("-0.33", "-0.327", True),
        ("2026-11-12", "12 November 2026", True),
        ("1 200", "1,200", True),
        ("15.03.2024", "2024-03-15", True),
        ("12%", "12", False),
        ("64.18", "-$64.18", False),
        ("2.4", "2.400 €", False),
        ("6", "six", False),
        ("5 June 2025", "05/06/2025", False),
        ("5 June 2025", "05/06/2025 and 25/06/2025", True),
        ("6 May 2025", "05/06/2025 and 06/25/2025", True),
        ("5 June 2025", "05.06.2025", True),
        ("2,300", "2,340", False),
        ("2020", "2019", False),
        ("5", "what they may be", False),
        ("38", "38.85", False),
        ("38.85", "39", False),
        ("1.3 million", "1,234,567", False),
        ("-0.33", "0.33", False),
        ("90", "900", False),
        ("https://a.example/x", "https://a.example/x.", True),
        ("https://a.example/y", "https://a.example/x", False),
    ],
)
def test_code_alone_passes_only_a_figure_that_its_quote_has_as_digits(claimed, stated, holds):
    text, quotes = check(f"The value is {claimed} [1]", f"The value is {stated} here.")
    assert ("[unverified]" not in text, bool(quotes)) == (holds, holds)


@given(st.integers(0, 10**12), st.integers(1, 1000))
def test_a_whole_number_matches_itself_and_no_other(number, off):
    source = f"We sold {number:,} units."
    assert check(f"We sold {number} [1].", source) == (f"We sold {number} [1].", [source])
    assert check(f"We sold {number + off} [1].", source)[1] == []


def test_a_figure_from_the_objective_needs_no_evidence():
    text, _ = check("In 2031 it opens [1].", "It opens then.", objective="What of 2031?")
    assert text == "In 2031 it opens [1]."


@pytest.mark.parametrize("name", ["03.pdf", "offer-77.docx", "fees_88.XLSX", "77-données.md"])
def test_a_files_name_is_no_figure(name):
    claim = f"The lease is signed, unlike {name} [1]."
    assert check(claim, "The lease is signed.")[0] == claim


def test_a_figure_beside_a_files_name_is_checked_in_text_without_spaces():
    assert "[unverified]" in check("家賃は500円でa.md [1]", "家賃は900円です。")[0]


@pytest.mark.parametrize(("claimed", "holds"), [("a.csv?v=77", True), ("b.csv?v=77", False)])
def test_the_url_of_a_file_is_checked_whole(claimed, holds):
    source = "The data is at https://a.example/a.csv?v=77 now."
    text, _ = check(f"Find the data at https://a.example/{claimed} [1].", source)
    assert ("[unverified]" not in text) == holds


def test_todays_date_needs_no_evidence_but_its_parts_do():
    assert check("As of 25 December 2026.")[0] == "As of 25 December 2026."
    assert check("It costs 25.")[0] == "It costs 25 [unverified]."


@given(st.integers(1, 10**9), st.sampled_from(["({:,})", "({:,.2f})", "$({:,})", "-{:,}", "{:,}"]))
def test_a_cell_is_the_same_number_to_the_check_and_to_sql(value, form):
    cell = form.format(value)
    (figure,) = figures(f"| Other income: {cell} |")
    assert figure.values[0] == float(cell_number(cell).by_point)
    assert figure.values[0] == (value if cell[0].isdigit() else -value)


@pytest.mark.parametrize(
    ("claim", "source"),
    [
        ("Other income was −1200 [1].", "| Other income: (1,200) |"),
        ("Sales changed by -6.2% [1].", "| Comparable sales: (6.2)% |"),
        ("Notice is 90 days [1].", "Notice is ninety (90) days."),
        ("Notice is ninety (90) days [1].", "Notice is 90 days."),
    ],
)
def test_brackets_mean_a_loss_in_a_cell_and_need_not_in_a_sentence(claim, source):
    assert check(claim, source) == (claim, [source])


PRICES = "Acme charges 1,200 EUR a year. Borg charges 900 EUR a year. Acme is not certified."


@pytest.mark.parametrize(
    ("claim", "checked"),
    [
        ("Borg is 300 EUR cheaper [1][2].", "Borg is 300 EUR cheaper [unverified]."),
        ("Borg charges 900. Acme [1].", "Borg charges 900 [unverified]. Acme [1]."),
        ("Acme costs 1,200 [1]. Borg 9 [2].", "Acme costs 1,200 [1]. Borg 9 [2] [unverified]."),
        ("Borg charges 1,200 EUR a year.", "Borg charges 1,200 EUR a year [unverified]."),
        ("Acme is certified.", None),
        ("**Key Takeaway:** Acme charges more [1].", None),
        ("**Acme charges 1,200 EUR.** [1]", "**Acme charges 1,200 EUR.** [1]"),
        ("Acme charges most [[1]].", "Acme charges most [1]."),
        ("Write ``` first. It costs 77 [9].", "Write ``` first. It costs 77 [unverified]."),
        *((text, None) for text in ["### 2.1 Prices", "Sell B2B."]),
        *((text, None) for text in ["| 1 | Acme |", "Use `rows[0]` here."]),
        *((text, None) for text in ["Acme charges most (§4.4) [1].", "![In 2016](a-2016.png)"]),
        *((text, None) for text in ["**Borg.** Acme charges most [1].", "See sales-2016.png."]),
    ],
)
def test_claims_as_a_strong_model_writes_them(claim, checked):
    assert check(claim, PRICES)[0] == (checked or claim)


def test_markers_are_renumbered_and_markdown_is_kept():
    source = "Apples cost 3. Pears cost 4. Plums cost 5."
    claim = "# Fruit\n\n1. Plums: 5. [3]\n\n| Apples | 3 [1] |\n\n```\nx = y[2] + 99\n```"
    expected = "# Fruit\n\n1. Plums: 5. [1]\n\n| Apples | 3 [2] |\n\n```\nx = y[2] + 99\n```"
    assert check(claim, source) == (expected, ["Plums cost 5.", "Apples cost 3."])


@given(st.text(alphabet="ab 12.,[]\n-|`#。"), st.text(alphabet="ab 12.\n"))
def test_every_quote_is_in_its_source_and_is_pointed_to(claim, source):
    text, quotes = check(claim, source)
    assert all(quote in source for quote in quotes)
    assert all(f"[{n}]" in text for n in range(1, len(quotes) + 1))


def claims(text, *passages):
    shown = Numbering()
    shown.admit(Observation(passages=passages), "Tell me")
    situation = Situation(objective="Tell me", today="2026-12-25", limits=Limits(window_tokens=0))
    return [claim.statement for claim in Checker(situation, shown).claims(text)]


@pytest.mark.parametrize(
    "text",
    [
        "Acme [1] charges more than Borg [2], and so `a[2] + b[1]` holds for args[0].",
        "| Firm | Fee |\n|---|---|\n| Acme [1] | 1,200 |\n| Borg | 900 [2] |",
        "Acme charges 1,200. [1] Borg charges 900. [2]",
    ],
)
def test_citations_stay_where_they_stand_and_code_is_left_alone(text):
    assert check(text, PRICES)[0] == text


@pytest.mark.parametrize(
    "code", ["x = 3_208_323 / 8_000_000\nprint(round(x * 100,1))", "print(f'{3208323 / 8e6:.1%}')"]
)
def test_a_program_may_write_a_sources_figures_in_its_own_way(code):
    source = Passage(source="a.md", text="It has 3,208,323 of 8,000,000 shares.")
    (found,) = claims("Its share is 40.1 [2].", source, Passage(source="c", text="40.1", code=code))
    assert found.verdict == "computed"


@given(st.text(alphabet="ab 1.[]\n-|`#*:\\"))
def test_claims_never_overlap(text):
    edges = [edge for span in spans_of(text) for edge in (span.start, span.end)]
    assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("text", "claimed"),
    [
        (
            "**J. J. Thomson** won it [1]. It was 1906 [1].",
            ["**J. J. Thomson** won it.", "It was 1906."],
        ),
        ("He wrote Tick, Tick... Boom! [1]", ["He wrote Tick, Tick... Boom!"]),
    ],
)
def test_a_name_is_not_cut_into_two_claims(text, claimed):
    assert [found.text for found in claims(text, Passage(source="a", text="In 1906."))] == claimed


def test_a_cell_has_only_its_own_citations_or_those_given_for_its_row():
    table = "| Firm | Fee | Tax | Source |\n|---|---|---|---|\n"
    table += "| A | 1 [1] | no | |\n| B | 2 | no | [2] |"
    found = claims(table, Passage(source="a", text="A costs 1. B costs 2."))
    assert [len(s.quotes) for s in found if s.verdict] == [1, 0, 1, 1]


def test_a_cells_claim_keeps_the_heading_in_its_tables_corner():
    *_, cell = spans_of("## Results\n\n| Quarter | 2024 |\n|---|---|\n| Revenue | 9 |\n")
    assert (cell.context, cell.label) == ("Results > a table headed Quarter", "Revenue, 2024")
