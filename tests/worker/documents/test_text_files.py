"""Bytes to text, and text to passages."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from taskmill.documents import passages
from taskmill.documents.decoding import decode

WESTERN = "# Café\n\nZoë’s fee is £2,340 – “più o meno”.\n"
JAPANESE = "# 青葉橋\n\n青葉橋は佐藤花子が設計した。\n"
CHINESE = "这座大桥是由王小明在一九三一年设计的，全长一百二十米，现在是我们城市的重要标志。\n"
RUSSIAN = "Мост был спроектирован Идой Хольм и открыт для движения в начале прошлого века.\n"


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((WESTERN, e) for e in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]),
        *((JAPANESE, e) for e in ["utf-8", "utf-16", "cp932", "euc_jp"]),
        (CHINESE, "gb18030"),
        (RUSSIAN, "cp1251"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(text, encoding, line_end):
    assert decode(text.replace("\n", line_end).encode(encoding)).text == text


def test_passages_carry_their_headings():
    text = (
        "Intro.\n\n# A\n\n## B\n\nOne.\n\n```\n# no heading\n```\n\nC\n=\nx\n\nD\n===\n\nTwo.\n# E"
    )
    assert [heading for heading, _ in passages.split(text)] == ["", "A > B", "D", "E"]


@given(st.lists(st.sampled_from(["Word. ", "# Head\n", "\n", "語。", "x" * 900, "```\n", "- i\n"])))
def test_passages_are_exact_bounded_and_complete(parts):
    text = "".join(parts)
    found = passages.split(text)
    assert all(piece in text and 0 < len(piece) < 2500 for _, piece in found)
    assert sum(piece.count("- i") for _, piece in found) >= text.count("\n- i")
