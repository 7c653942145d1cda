"""Named collections."""

import json
from pathlib import Path

import pytest

import taskmill
from support.script import call, cite, plan, results_in


@pytest.fixture
def two(client, docs):
    Path("hr").mkdir()
    Path("hr/leave.md").write_text("# Leave\n\nStaff get 28 days of holiday a year.")
    client.add_index("works", docs, description="Bridges and tunnels")
    client.add_index("handbook", ["hr"], description="Rules for staff: holiday and pay")
    return ["works", "handbook"]


def test_a_japanese_objective_uses_english_documents_on_another_machine(
    cli, redis, model, script, docs
):
    Path("hr.md").write_text("Staff get 28 days of holiday a year.")
    cli("index", "add", "handbook", "hr.md", "--description", "Rules for staff")
    cli("index", "add", "Works", docs, "--description", "Bridges and tunnels")
    assert cli("index", "list").stdout == (
        "handbook (1 file, 1 passage, en): Rules for staff\n"
        "works (3 files, 3 passages, en): Bridges and tunnels\n"
    )
    script.plan = plan("休暇の日数を調べる")
    script.task = (
        call("Search_handbook", query="days of holiday"),
        lambda asked: f"年28日です{cite(asked, '28 days')}。",
    )
    objective = cli(
        "submit", "休暇は何日ですか？", "--index", "works", "--index", "handbook"
    ).stdout
    Path("hr.md").unlink()
    cli("index", "remove", "handbook")  # the objective keeps its copy
    cli("worker", "--burst")

    result = cli.json("result", objective.strip())
    assert (result["report"].split("\n")[0], result["citations"][0]["source"]) == (
        "年28日です [1]。",
        "hr.md",
    )
    tools = {t["function"]["name"]: t["function"] for t in model.calls("task")[0].body["tools"]}
    assert tools["Search_handbook"]["description"] == (
        "Find passages in this collection: Rules for staff. "
        'The text is in the language "en": write the query in that.'
    )
    assert not {"Search", "Fetch", "SQL"} & tools.keys()


def test_each_tool_searches_its_own_collection_alone(run, script, model, two):
    script.task = (call("Search_works", query="holiday for Holm"),)
    run(index=two)
    (found,) = results_in(model.calls("task")[1])
    assert ("Holm was born" in found, "28 days" in found) == (True, False)


def test_adding_again_embeds_what_changed_and_drops_what_is_gone(
    redis, model, cli, docs, monkeypatch
):
    monkeypatch.setenv("TASKMILL_EMBEDDING_MODEL", "openai:letters")
    cli("index", "add", "works", docs, "--description", "Bridges")
    model.embedded.clear()
    Path("notes/tunnel.txt").write_text("The tunnel is shut.")
    Path("notes/people.md").unlink()

    done = cli("index", "add", "works", docs, "--json")
    assert "1 new or changed, 1 unchanged, 1 gone." in done.stderr
    assert json.loads(done.stdout) == {
        "name": "works",
        "description": "Bridges",
        "language": "en",
        "files": 2,
        "passages": 2,
    }
    assert [text for text in model.embedded if text.endswith(".")] == ["\nThe tunnel is shut."]
    assert len(redis.keys("*:document:*:users")) == 2
    cli("index", "remove", "works")
    assert {key.split(b":")[1] for key in redis.scan_iter()} == {b"format", b"storage"}


def test_a_failed_update_leaves_the_index_as_it_was(client, two):
    before = client.indexes()
    Path("hr/leave.md").write_bytes(bytes(range(256)) + b"\0\0\0a")
    with pytest.raises(taskmill.UsageError, match="left as it was"):
        client.add_index("handbook", "hr")
    assert client.indexes() == before


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda client: client.add_index("my docs", "hr", description="x"), "letters from a to z"),
        (lambda client: client.add_index("new", "hr"), "--description"),
        (lambda client: client.submit("Go", index="hand"), "There are: handbook, works."),
        (lambda client: client.remove_index("hand"), "There is no index 'hand'"),
    ],
)
def test_mistakes_are_named_with_their_mend(client, two, attempt, message):
    with pytest.raises(taskmill.UsageError, match=message):
        attempt(client)
    assert (len(client.indexes()), client.objectives()) == (2, [])
