"""Reading files as people save them, and finding things in them."""

import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import taskmill
from support.script import plan
from taskmill.knowledge import passages, sources
from taskmill.knowledge.decoding import decode

WESTERN = "# Café\n\nZoë’s fee is £2,340 – “più o meno”.\n"
JAPANESE = "# 青葉橋\n\n青葉橋は佐藤花子が設計した。\n"
CHINESE = "这座大桥是由王小明在一九三一年设计的，全长一百二十米，现在是我们城市的重要标志。\n"
RUSSIAN = "Мост был спроектирован Идой Хольм и открыт для движения в начале прошлого века.\n"


@pytest.fixture
def search(run, script):
    def search(query, docs, **settings):
        script.plan = plan(query)
        calls = taskmill.Client().trace(run(docs=docs, settings=settings).id)
        found = next(call.output for call in calls if (call.step, call.kind) == ("t1", "tool"))
        return [Path(passage["source"]).name for passage in found.get("passages", ())]

    return search


def write(**files):
    Path("d").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("d", f"{name}.md").write_text(text)
    return "d"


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
    assert decode(text.replace("\n", line_end).encode(encoding)) == text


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


@pytest.mark.parametrize(
    ("query", "best"),
    [
        ("Where can I leave my automobile?", "parking.md"),
        ("ZX-4471", "part.md"),
        ("青葉橋を設計したのは誰？", "ja.md"),
        ("大桥有多长？", "zh.md"),
    ],
)
def test_search_by_meaning_and_by_keyword_in_any_script(search, query, best):
    docs = write(
        parking="Cars go in the garage.",
        other="Part ZX-4417 is sold out.",
        part="Part ZX-4471 is in stock.",
        ja=JAPANESE,
        ja2="大阪の名物はたこ焼きです。",
        zh=CHINESE,
        zh2="今天的天气很好。",
    )
    assert search(query, docs)[0] == best


def test_search_follows_a_name_to_the_passage_about_it(search):
    firms = {
        name: f"# {name} Ltd\n\nThe hourly rate is £9." for name in ["Ash", "Elm", "Oak", "Yew"]
    }
    docs = write(hall="# Town hall\n\nThe lift is serviced by Oak Ltd. Elm Ltd does tea.", **firms)
    found = search("What hourly rate do we pay for servicing the town hall's lift?", docs)
    assert found[:2] == ["hall.md", "Oak.md"]


def test_an_edit_is_seen_and_only_it_is_embedded_again(search, model):
    remote = {"embedding_model": "openai:letters"}
    assert search("quince", write(a="Apples.", b="Pears."), **remote)
    model.embedded.clear()
    assert search("quince", write(b="A quince."), **remote)[0] == "b.md"
    assert [text for text in model.embedded if text.endswith(".")] == ["\nA quince."]


def test_a_new_vector_width_means_embedding_again(search, model):
    docs = write(a="Apples.", b="Pears.")
    search("pears", docs, embedding_model="openai:letters")
    model.embedding_width = 20
    assert search("pears", docs, embedding_model="openai:letters")[0] == "b.md"
    assert model.embedded.count("\nPears.") == 2


def test_what_cannot_be_read_is_named_and_the_rest_goes_on(run, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "LARGEST_FILE_MB", 1)
    folder = Path(write(good="Fine.", big="x" * 1_000_001, **{".hidden": "Secret."}))
    (folder / "scan.pdf").write_bytes(b"%PDF")
    (folder / "binary.txt").write_bytes(bytes(range(256)) + b"\0\0\0a")
    (tmp_path / "outside.md").write_text("Private.")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    os.mkfifo(folder / "pipe.md")
    assert run(docs="d").report.split("could not be read\n\n")[1].splitlines() == [
        "- d/big.md: it is over 1 MB",
        "- d/link.md: it links outside the folder",
        "- d/pipe.md: it isn't a regular file",
        "- d/scan.pdf: only text and Markdown are read",
        "- d/binary.txt: it isn't text",
    ]


def test_documents_are_freed_with_their_last_user(client, redis, docs):
    first, second = client.submit("One", docs=docs), client.submit("Two", docs=f"{docs}/people.md")
    client.delete(first)
    assert len(redis.keys("*:document:*.md")) == 1
    client.delete(second)
    assert not redis.keys("*:document:*") + redis.keys("*:collection:*")
