"""Sentences, names, languages and sizes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill_planner.text.language import language_of
from taskmill_planner.text.sentences import sentences
from taskmill_planner.text.sizes import estimate_tokens, squeeze
from taskmill_planner.text.words import names


@pytest.mark.parametrize(
    ("separator", "expected"),
    [
        (
            " ",
            ["Dr. J. Holm paid $3.50, e.g. for tea.", "Was it good?", 'She said "yes."', "Fine."],
        ),
        (" ", ["Orn Inc. Holdings pays on 3. Oktober.", "That was agreed. [2]", "Go on."]),
        (" ", ['The 5" pipe costs $4.', "Delivery takes a week.", 'The 6" pipe costs $9.']),
        ("\n", ["1. First item.", "## 2.1. Prices"]),
        ("", ["橋は「青葉。」と呼ばれる。", "長さは120メートルだ！", "以上"]),
        ("\n", ["- one", "- two", "| a. B | c |", "Name: Ida", "Phone: 12"]),
        (
            " ",
            ["This line is long enough that an editor would have had to wrap\nIda's name.", "Go."],
        ),
    ],
)
def test_sentences(separator, expected):
    assert sentences(separator.join(expected)) == expected


@given(st.text(alphabet="aA1 .!。\n-|") | st.text())
def test_sentences_lose_nothing(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())


def test_names():
    text = "Visitors meet Ida Holm at Oakum & Daughters in Leeds."
    assert names(text) == ["Ida Holm", "Oakum & Daughters", "Leeds"]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Who designed 青葉橋 and what is the toll?", "en"),
        ("Brightwell Servicesの料金はいくらですか", "ja"),
        ("这座桥是谁设计的？", "zh"),
        ("Wer hat die Brücke entworfen?", "de"),
        ("¿Quién diseñó el puente?", "es"),
        ("Quel est le prix du pont ?", "fr"),
        ("Wat is de opzegtermijn van het contract en de prijs?", "nl"),
        ("Vat de contracten samen", "nl"),
        ("Jaki jest okres wypowiedzenia umowy?", "pl"),
        ("Кто построил мост?", "ru"),
        ("Who is Jürgen Müller?", "en"),
        ("Tell me about Gabriel García Márquez", "en"),
        ("Summarize résumé.pdf", "en"),
        ("Was kostet die Miete?", "de"),
        ("42", "en"),
        ("hello", "en"),
        ("Review example.com pricing", "en"),
        ("Do market research on Acme", "en"),
        ("Summarize MIT license terms", "en"),
        ("Compare Los Angeles vs Las Vegas rents", "en"),
        ("Who founded 任天堂?", "en"),
        ("Brightwell Services的费用是多少？", "zh"),
    ],
)
def test_language(text, language):
    assert language_of(text) == language


@given(st.text())
def test_any_text_has_a_language(text):
    assert len(language_of(text)) == 2


@given(st.lists(st.text(alphabet="a \n橋", max_size=300), max_size=6), st.integers(0, 400))
def test_squeezed_texts_fit_and_are_cut_only_if_they_must_be(texts, room):
    fitted = squeeze(texts, room)
    assert sum(map(estimate_tokens, fitted)) <= room
    assert (fitted == texts) == (sum(map(estimate_tokens, texts)) <= room)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("The tenant may not: (a) Sublet the flat (b) Keep pets (c) Smoke.", 1),
        ("(a) The rent is due. (b) The flat is let. (c) It ends.", 3),
        ("The warranty does not cover (1) Tools or (2) Prototypes.", 1),
        ("The fee covers 1) Rent and 2) Rates.", 1),
        ("Notice is due within ten (10) Business Days. (2) The fee is fixed.", 2),
        ("WOMEN.COM and EDIETS.COM agree. It ends.", 2),
    ],
)
def test_an_item_is_not_cut_from_the_words_that_govern_it(text, count):
    assert len(sentences(text)) == count
