"""Storing files, and finding things in them."""

import os
import shutil
import threading
from datetime import date
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

import taskmill
from support import files
from support.script import cite, plan
from taskmill.documents import sources
from taskmill.documents.kinds import KINDS, Kind
from taskmill.retrieval import library, parsed_documents
from taskmill.retrieval.embedding import Embedder
from taskmill.store import Store
from taskmill.store.connection import Connection
from taskmill_config.loading import load_settings
from taskmill_planner.types import Quote

JAPANESE = "# 青葉橋\n\n青葉橋は佐藤花子が設計した。\n"
CHINESE = "这座大桥是由王小明在一九三一年设计的，全长一百二十米，现在是我们城市的重要标志。\n"


@pytest.fixture
def search(run, script):
    def search(query, docs, **settings):
        script.plan = plan(query)
        calls = taskmill.Client().trace(run(query, docs=docs, settings=settings).id)
        found = next(call.output for call in calls if (call.step, call.name) == ("t1", "Search"))
        return [Path(passage["source"]).name for passage in found.get("passages", ())]

    return search


def write(**files):
    Path("d").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("d", f"{name}.md").write_text(text)
    return "d"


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
    docs = write(
        hall="# Town hall\n\nThe lift is serviced by Oak Ltd yearly. Elm Ltd does tea.", **firms
    )
    found = search("What hourly rate do we pay for servicing the town hall's lift?", docs)
    assert found[:2] == ["hall.md", "Oak.md"]


@pytest.mark.parametrize("firm", ["Oak Lifts", "Elm Catering"])
def test_search_follows_the_name_that_the_query_gives(search, firm):
    docs = write(
        hall="# Dunmore hall\n\nThe lift is serviced by Oak Lifts. Elm Catering does tea.",
        Oak="# Terms with Oak Lifts\n\nThe hourly rate is £9.",
        Elm="# Terms with Elm Catering\n\nThe hourly rate is £7.",
        **{f"note{n}": f"# Note {n}\n\nNothing happened." for n in range(6)},
    )
    found = search(f"What hourly rate does Dunmore hall pay {firm}?", docs)
    assert found[:2] == ["hall.md", f"{firm[:3]}.md"]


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
    monkeypatch.setitem(KINDS, ".md", Kind("text", 1))
    folder = Path(write(good="Fine.", big="x" * 1_000_001, **{".hidden": "Secret."}))
    (folder / "torn.pdf").write_bytes(files.pdf("Typed.")[:50])
    (folder / "old.ppt").touch()
    (folder / "shown.md").symlink_to(".hidden.md")
    (folder / "binary.txt").write_bytes(bytes(range(256)) + b"\0\0\0a")
    (tmp_path / "outside.md").write_text("Private.")
    (folder / "link.md").symlink_to(tmp_path / "outside.md")
    os.mkfifo(folder / "pipe.md")
    *listed, torn = run(docs="d").report.split("could not be read\n\n")[1].splitlines()
    assert listed == [
        "- d/big.md: it is over 1 MB",
        "- d/link.md: it links outside the folder",
        "- d/old.ppt: .ppt files aren't read; save it as PPTX",
        "- d/pipe.md: it isn't a regular file",
        "- d/shown.md: it links to a hidden file",
        "- d/binary.txt: it doesn't look like text; if it is, name its encoding with --encoding",
    ]
    assert torn.startswith("- d/torn.pdf: it is damaged")


def test_documents_are_freed_with_their_last_user(client, redis, docs):
    first, second = client.submit("One", docs=docs), client.submit("Two", docs=f"{docs}/people.md")
    client.delete(first)
    assert len(redis.keys("*:document:*.md")) == 1
    client.delete(second)
    assert not redis.keys("*:document:*") + redis.keys("*:collection:*")


@pytest.fixture
def stored(redis, model):
    """Upload sources, and give their collection with a maker of libraries that share nothing."""
    settings = load_settings(embedding_model="openai:letters", allow_private_urls=True)
    connection = Connection(settings.redis_url.get_secret_value(), settings.key_prefix)
    documents = Store(connection, settings).documents

    def stored(*given):
        gathered = sources.gather(given, settings)
        collection = gathered.store(documents, "test", lambda _: None)
        return collection, lambda: library.Library(documents, Embedder(settings))

    return stored


@pytest.mark.parametrize(
    ("name", "data", "location"),
    [
        ("a.pdf", files.pdf("Contents", "The toll is 7 EUR."), "page 2"),
        ("a.docx", files.word("Fees", "The toll is 7 EUR."), "Fees"),
        ("a.csv", b"item;fee\n\ntoll;7 EUR\n", "row 3"),
    ],
    ids=["pdf", "docx", "csv"],
)
def test_a_citation_names_its_place(run, script, name, data, location):
    Path(name).write_bytes(data)
    script.plan = plan("What is the toll?")
    script.task = lambda asked: f"It is 7 EUR {cite(asked, '7 EUR')}."
    cited = [c for c in run("What is the toll?", docs=name).citations if "7 EUR" in c.quote]
    assert [(c.source, c.location, c.verified) for c in cited] == [(name, location, True)]


def test_tables_and_quotes_come_from_the_stored_file(stored, model):
    book = files.workbook(Staff=[["Name", "Age"], ["Ida", 41]], Rooms=[["Room"], ["Hall"]])
    Path(write(a="Apples."), "Firm.xlsx").write_bytes(files.saved(book))
    collection, fresh = stored("d")
    shutil.rmtree("d")
    staff, rooms = fresh().tables(collection)
    assert (staff.name, rooms.name, rooms.source) == ("firm_staff", "firm_rooms", "d/Firm.xlsx")
    assert fresh().table_data(staff) != fresh().table_data(rooms)
    assert not model.embedded
    row = fresh().open(collection, print).passages[0]
    assert fresh().holds(Quote(passage=row, text="| Name: Ida | Age: 41 |"))
    forged = row.model_copy(update={"text": "| Name: Ida | Age: 14 |"})
    assert not fresh().holds(Quote(passage=forged, text=forged.text))


def test_interrupted_reading_goes_on_where_it_stopped(stored, monkeypatch):
    monkeypatch.setattr(parsed_documents, "_FILES_AT_ONCE", 1)
    collection, fresh = stored(write(a="Apples.", b="Pears."))
    heard = []

    def interrupt(doing):
        heard.append(doing)
        raise InterruptedError

    digests = fresh()._documents.manifest(collection).digests
    for parsed in ([True, False], [True, True]):
        with pytest.raises(InterruptedError):
            fresh().open(collection, interrupt)
        assert fresh().parsed.are_parsed(digests) == parsed
    assert heard == ["reading files: 0 of 2 done"] * 2
    assert len(fresh().open(collection, lambda _: None).passages) == 2


def test_a_url_is_a_source_with_its_dates(stored):
    Path(write(), "a.html").write_text('<meta name="date" content="2021-03-04"><p>Apples.</p>')
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="d")) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}/a.html"
        collection, fresh = stored(url, f"{url}x")
        site.shutdown()
    (found,) = fresh().open(collection, print).passages
    assert (found.source, found.published) == (url, "2021-03-04")
    assert found.retrieved == date.today().isoformat()
    (missing,) = fresh().unread(collection, "auto")
    assert (missing.name, "404" in missing.reason) == (f"{url}x", True)


def test_similarity_is_the_same_whatever_was_compared_before():
    embedder = Embedder(load_settings())
    text, others = "Count the boats", ["Count the ships", "Bake a cake", "Count the boats"]
    vectors = embedder.embed([text, *others])
    expected = (vectors[1:] @ vectors[0]).tolist()
    assert embedder.similarity("Bake a pie", others) != pytest.approx(expected, abs=0.1)
    assert embedder.similarity(text, others) == pytest.approx(expected, abs=1e-5)
    assert embedder.similarity(text, others[::-1]) == pytest.approx(expected[::-1], abs=1e-5)
    assert embedder.similarity(text, []) is None
    assert embedder.similarity(text, [*others, JAPANESE]) is None
    assert embedder.similarity(JAPANESE, others) is None
