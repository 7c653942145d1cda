"""What is taken from a folder or an archive, and what is left out."""

import io
import zipfile
from pathlib import Path

import pytest

import taskmill
from support.readings import SAMPLES
from support.script import cite, plan
from taskmill.documents import archives, sources, unwanted
from taskmill_config.settings import Settings

KEY = "-----BEGIN PRIVATE KEY-----\nMIIE"


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def gathered(contents, *also):
    for name, content in contents.items():
        (path := Path("d", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    found = sources.gather(["d", *also], Settings())
    return list(found.documents), {left.name: left.reason for left in found.unread}


def test_keys_and_dependencies_are_left_out_of_a_folder_and_named():
    secret = {".env": "A=1", "id_rsa": "x", "secrets.yaml": "a: 1", "notes.txt": KEY}
    secret["database.yml"] = "host: db\npassword: hunter22"
    others = {"node_modules/a/b.js": "1", "env/pyvenv.cfg": "", "vendor/Trade secrets.md": "Terms."}
    taken, unread = gathered(secret | others)
    assert taken == ["d/vendor/Trade secrets.md"]
    assert unread == {f"d/{name}": unwanted.LOOKS_SECRET for name in secret} | {
        "d/node_modules": unwanted.HOLDS_DEPENDENCIES,
        "d/env": unwanted.HOLDS_DEPENDENCIES,
    }


def test_a_file_that_is_named_is_read_whatever_it_looks_like():
    assert gathered({"secrets.yaml": KEY}, "d/secrets.yaml") == (["d/secrets.yaml"], {})


def test_each_file_of_an_archive_is_a_document_under_a_harmless_name():
    inner = zipped({"b.md": "B.", "key.txt": KEY})
    members = {"../../a.md": "A.", "in.zip": inner, "__MACOSX/._a.md": "x", "c.exe": "MZ"}
    taken, unread = gathered({"all.zip": zipped(members), "torn.zip": inner[:30]})
    assert taken == ["d/all.zip/a.md", "d/all.zip/in.zip/b.md"]
    assert list(unread) == ["d/all.zip/in.zip/key.txt", "d/all.zip/c.exe", "d/torn.zip"]


@pytest.mark.parametrize(
    ("limit", "why"),
    [("DEEPEST", "1 deep"), ("MOST_FILES", "over 1 files"), ("_ANY_MAY_UNPACK_TO_MB", "over 1 MB")],
)
def test_an_archive_over_a_limit_is_named_and_the_rest_is_read(monkeypatch, limit, why):
    monkeypatch.setattr(archives, limit, 1)
    bomb = zipped({"in.zip": zipped({"a.txt": "a" * 1_000_001})})
    taken, unread = gathered({"a.zip": bomb, "b.md": "B."})
    assert (taken, why in str(unread)) == (["d/b.md"], True)


def test_the_report_names_an_assumed_encoding_and_the_option_overrides_it(run, script):
    script.plan, path = plan("What does the rent rise to?"), SAMPLES / "utf8-one-bad-byte.txt"
    assert f"- {path.name}: it was read as " in run(docs=path).report
    script.task = lambda asked: f"It rises {cite(asked, 'rises')}."
    told = run("What does the rent rise to?", docs=path, encoding="UTF8")
    assert "--encoding" not in told.report
    assert "The café’s rent rises to €1,450 in May." in [c.quote for c in told.citations]


@pytest.mark.parametrize(
    "options", [{"encoding": "klingon", "docs": SAMPLES}, {"encoding": "cp1250"}]
)
def test_a_useless_encoding_is_refused(client, options):
    with pytest.raises(taskmill.UsageError, match="encoding"):
        client.submit("Read it", **options)
