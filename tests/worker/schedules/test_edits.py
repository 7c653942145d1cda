"""An edited schedule keeps its history, and a remote caller gains nothing by an edit."""

from pathlib import Path

import pytest

import taskmill
from support.dashboard import serving as dashboard
from support.table import columns_in
from support.web import HTML, html, paragraphs

FEE, LAW = "fee:number=What fee?", "law=Which law?"


def test_the_run_after_an_edit_uses_it_and_is_compared_with_the_last(
    client, cli, model, folder, serving, settled
):
    serving()
    client.add_schedule("watch", "Fees", docs=folder, column=FEE, every="1d", max_tokens=10**6)
    settled(1)
    flags = ("--column", FEE, "--column", LAW, "--every", "7d", "--unset", "max-tokens")
    edited = cli.json("schedule", "edit", "watch", *flags, "--docs", Path(folder).resolve())
    assert (edited["every"], edited["options"]["docs"]) == (7 * 86400, [folder])
    assert "max_tokens" not in edited["options"]
    client.run_schedule("watch")
    assert settled(2) == ["changed", "changed"]
    last, earlier = client.schedule("watch").runs
    changes = client.result(last.id).changes
    assert (changes.since, changes.changed, changes.removed) == (earlier.id, [], [])
    assert [(c.source, c.column, c.new) for c in changes.added] == [("d/a.txt", "law", "Scots law")]
    assert [columns_in(asked) for asked in model.calls("row")[2:]] == [["law"]] * 2
    paid = len(model.asked)
    client.run_schedule("watch")
    assert (settled(3)[-1], len(model.asked)) == ("unchanged", paid)


@pytest.mark.parametrize(
    ("edit", "said"),
    [
        ({}, "nothing to change"),
        ({"docs": "nowhere"}, "no file or folder"),
        ({"docs": None}, "nowhere to get its rows"),
        ({"column": "no equals sign"}, "NAME"),
        ({"encoding": "runic"}, "runic"),
        ({"notify": "nobody"}, "no target"),
        ({"timezone": "Europe/Oslo"}, "goes with"),
        ({"max_tokens": 0}, "1"),
        ({"colour": "red"}, "no option colour"),
    ],
)
def test_a_bad_edit_changes_nothing(client, folder, edit, said):
    added = client.add_schedule("watch", "Fees", docs=folder, column=FEE, web=False, every="1d")
    with pytest.raises(taskmill.UsageError, match=said):
        client.edit_schedule("watch", **edit)
    assert client.schedule("watch").options == added.options


def test_a_remote_edit_reaches_no_new_path_target_or_model(
    client, folder, docs, server, monkeypatch
):
    monkeypatch.setenv("TASKMILL_ALLOW_PRIVATE_URLS", "true")
    server.routes["/fees"] = (200, html("Fees", paragraphs("The fee is 5.")), HTML)
    added = client.add_schedule("watch", "Fees", docs=folder, column=FEE, every="1d")
    with dashboard(taskmill.Client()) as http:
        for edit in (
            *({name: docs} for name in ("docs", "reference", "columns")),
            {"notify": f"{server.url}/hook"},
            {"model": "local:notes/model.gguf"},
        ):
            assert http.patch("/api/schedules/watch", json=edit).status_code == 400
        assert (
            http.patch("/api/schedules/watch", json={"docs": []}).json()["options"] == added.options
        )
        edited = http.patch("/api/schedules/watch", json={"docs": [f"{server.url}/fees"]}).json()
    assert edited["options"]["docs"] == [folder, f"{server.url}/fees"]
    with client._database.store() as store:
        stored = store.schedules.get("watch")
    assert (stored.paths, stored.allows_private_urls) == ([str(Path(folder).resolve())], False)
